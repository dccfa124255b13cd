"""Writes the translated settings as a job.toml that says where each is from."""

import json
import re
import textwrap
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from archivecrawl.job.config.keys import hints
from archivecrawl.job.config.model import JobConfig
from archivecrawl.job.config.reference import as_toml
from archivecrawl.tools.cxml.report import ImportReport, Outcome
from archivecrawl.tools.cxml.rules import Rule
from archivecrawl.tools.cxml.sheets import SiteSettings
from archivecrawl.tools.cxml.translation import Translation, is_secret

_WIDTH = 100


def job_toml(t: Translation, overrides: list[SiteSettings], report: ImportReport) -> str:
    lines = [
        *_comment(f"Imported from Heritrix's {report.source}, whose beans the comments name."),
        *_comment("Times are seconds, and sizes bytes."),
        *_comment("docs/heritrix.md says what differs, and docs/job-reference.md lists every key."),
        *_comment("To try a URL against this file:  archivecrawl why JOB URL"),
        *_losses(report),
    ]
    order = list(hints(JobConfig))
    # Within a table, the long lists come last.
    keys = sorted(t.settings, key=lambda key: (order.index(_table(key)), key == "scope.rules"))
    for table, its_keys in groupby(keys, _table):
        lines += ["", f"[{table}]"]
        for key in its_keys:
            lines += _setting(key, key.partition(".")[2], t.settings[key], t.origins.get(key, ""))
    for override in overrides:
        lines += ["", *_comment(f"Sheets: {override.origin}"), "[[overrides]]"]
        lines += _setting("match", "match", override.match, "")
        for key, value in override.settings.items():
            lines += _setting(key, key, value, "")
    return "\n".join(lines) + "\n"


def _table(key: str) -> str:
    return key.partition(".")[0]


def _losses(report: ImportReport) -> Iterator[str]:
    lost = [row for row in report.rows if row.outcome is Outcome.NOT_TRANSLATED and not row.blocks]
    if lost:
        yield from ("#", "# Not translated, though the crawl is no wider or harsher for it:")
        yield from (line for row in lost for line in _comment(f"- {row}", indent="  "))
    if report.blocking:
        yield ""
        yield from _comment(
            "Not translated either, and each may have narrowed the crawl or made it gentler. The "
            "job does not start while any is listed. Write a rule or a setting in place of each, "
            "or decide to do without it, and then remove its line."
        )
        yield "untranslated = ["
        yield from (f"    {_value(str(row))}," for row in report.blocking)
        yield "]"


def _setting(key: str, written: str, value: Any, origin: str) -> Iterator[str]:
    parts = written.split(".", 2 if written == key else 1)
    name = ".".join(map(_key, parts))
    if is_secret(key, value) and key != "fetch.cookie_file":
        yield from _comment('A password is safer as "${NAME}", a variable of the environment.')
    has_rules = isinstance(value, list) and any(isinstance(item, Rule) for item in value)
    if not has_rules and (not isinstance(value, list) or len(_value(value)) < _WIDTH - len(name)):
        yield from _with_comment(f"{name} = {_value(value)}", origin)
    elif has_rules and len(value) == 1:
        yield from _with_comment(f"{name} = [{_value(value[0].table)}]", value[0].origin)
    else:
        yield f"{name} = ["
        for origin, items in groupby(value, lambda item: item.origin if has_rules else ""):
            yield from (f"    {line}" for line in _comment(origin))
            yield from (f"    {_value(item.table if has_rules else item)}," for item in items)
        yield "]"


def _with_comment(line: str, comment: str) -> list[str]:
    lines = _comment(comment)
    if len(lines) == 1 and len(line) + len(lines[0]) + 2 <= _WIDTH:
        return [f"{line}  {lines[0]}"]
    return [*lines, line]


def _comment(text: str, indent: str = "") -> list[str]:
    text = "".join(character if character.isprintable() else " " for character in text)
    return textwrap.wrap(
        text, _WIDTH, initial_indent="# ", subsequent_indent=f"# {indent}", break_on_hyphens=False
    )


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _value(name)


def _value(value: Any) -> str:
    """As `as_toml`, but with bare keys, and with patterns between single quotes."""
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{_key(k)} = {_value(v)}' for k, v in value.items())} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_value, value))}]"
    if not isinstance(value, str):
        return as_toml(value)
    if re.search(r'[\\"]', value) and "'" not in value and value.isprintable():
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
