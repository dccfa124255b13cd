"""Parses the `-s KEY=VALUE` options."""

from collections.abc import Iterable

from archivecrawl.common.errors import JobError, did_you_mean
from archivecrawl.job.config.keys import all_keys


def parse_settings(pairs: Iterable[str]) -> dict[str, str]:
    """Scrapy settings from `KEY=VALUE`, where KEY is a setting or a key of job.toml."""
    keys = {key.name: key.setting for key in all_keys()}
    settings = {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        name = name.strip()
        if not equals:
            raise JobError(f"-s {pair}: expected KEY=VALUE")
        if name.lower() not in keys and ("." in name or not name.isupper()):
            raise JobError(f"-s {name}: unknown key.{did_you_mean(name, keys)}")
        if f"ARCHIVE_{name}" in keys.values() and name.lower() not in keys:
            raise JobError(f'-s {name}: unknown key. Did you mean "ARCHIVE_{name}"?')
        settings[keys.get(name.lower(), name)] = value
    if of_scrapy := {name: settings[name] for name in settings if not name.startswith("ARCHIVE_")}:
        from archivecrawl.crawl.install.settings import check_command_line

        check_command_line(of_scrapy)
    return settings
