"""The layers of a job's settings. Each is checked by itself, so that an error can name it."""

import json
import re
import tomllib
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, get_origin

import msgspec

from archivecrawl.common.errors import BadSettings, did_you_mean
from archivecrawl.common.urls import PrefixSet, scope_surt, site_prefixes
from archivecrawl.job.config.check import Place, check
from archivecrawl.job.config.keys import Key, all_keys, bare_type
from archivecrawl.job.config.model import JobConfig
from archivecrawl.job.text import open_text

Layer = dict[str, Any]

MAX_FILE_SIZE = 10_000_000
_TOO_LARGE = "Long lists of seeds belong in seeds.txt."

#: The `ARCHIVE_` settings that are no key of job.toml.
OTHER_SETTINGS = ("ARCHIVE_EXTRACTORS", "ARCHIVE_JOB", "ARCHIVE_RUN", "ARCHIVE_SEEDS_FILE")

#: Picks the gentler of two values of a key of `[politeness]`.
_GENTLER = {"min_delay": max, "delay_factor": max, "max_delay": max, "connections": min}

#: The keys of `[fetch]` that may hold a site's secrets.
_SECRET_KEYS = ("headers", "cookie_file", "logins", "credentials")

_TOKENS = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*'|#.*|\S""")


def layer_from_file(path: Path, model: Any = JobConfig) -> Layer:
    return layer_from_toml(open_text(path, MAX_FILE_SIZE, _TOO_LARGE).read(), str(path), model)


def layer_from_toml(text: str, source: str, model: Any = JobConfig) -> Layer:
    if len(text) > MAX_FILE_SIZE:
        raise BadSettings(f"{source}: larger than 10 MB. {_TOO_LARGE}")
    try:
        layer, problems = check(tomllib.loads(text), model)
    except tomllib.TOMLDecodeError as error:
        raise BadSettings(f"{source}: not valid TOML: {error}{_toml_advice(error, text)}") from None
    except RecursionError:
        raise BadSettings(f"{source}: nested too deeply") from None
    if problems:
        lines = text.split("\n")
        raise BadSettings(
            "\n".join(
                f"{source}, line {_line_of(problem.place, lines)}: {problem.key}: {problem.cause}"
                for problem in problems
            )
        )
    return layer


def layer_from_settings(settings: Mapping[str, Any]) -> Layer:
    """From `ARCHIVE_SECTION_KEY` settings, whose values may all be strings."""
    keys = {key.setting: key for key in all_keys()}
    layer: Layer = {}
    errors = []
    for name, value in settings.items():
        if name in OTHER_SETTINGS:
            continue
        if name not in keys:
            errors.append(f"setting {name}: unknown.{did_you_mean(name, [*keys, *OTHER_SETTINGS])}")
            continue
        checked, problems = check(nested(keys[name].path, _structured(value, keys[name])))
        errors += [f"setting {name}: {problem.cause}" for problem in problems]
        layer = merge(layer, checked)
    if errors:
        raise BadSettings("\n".join(errors))
    return layer


def merge(*layers: Layer) -> Layer:
    """Later layers win. Tables merge; a list replaces an earlier list."""
    merged: Layer = {}
    for layer in layers:
        for name, value in layer.items():
            below = merged.get(name)
            both_tables = isinstance(value, dict) and isinstance(below, dict)
            merged[name] = merge(merged[name], value) if both_tables else value
    return merged


def amended(settings: Layer, changes: Layer) -> Layer:
    """A run's settings under the operator's changes, whose politeness binds overrides too.

    An override keeps its own value only where that is the gentler one.
    """
    politeness = {k: v for k, v in changes.get("politeness", {}).items() if k in _GENTLER}

    def bound(override: Layer) -> Layer:
        own = override.get("politeness", {})
        values = {k: _GENTLER[k](own[k], value) for k, value in politeness.items() if k in own}
        return merge(override, {"politeness": values}) if values else override

    overrides = list(map(bound, settings.get("overrides", ())))
    return merge(settings, changes, {"overrides": overrides} if overrides else {})


def nested(path: tuple[str, ...], value: Any) -> Layer:
    """The layer that sets one key."""
    return {path[0]: nested(path[1:], value) if path[1:] else value}


class Overrides:
    """Finds the settings that `[[overrides]]` give a URL: Heritrix's sheets."""

    def __init__(self, settings: Layer) -> None:
        self._base = {name: settings[name] for name in settings.keys() - {"overrides", "seeds"}}
        self._layers: defaultdict[str, list[Layer]] = defaultdict(list)
        for override in settings.get("overrides", ()):
            layer = {name: table for name, table in override.items() if name != "match"}
            for_ftp = _without_web_secrets(layer)
            for site in override["match"]:
                for prefix in site_prefixes(site):
                    self._layers[prefix].append(layer)
                    if "://" not in site:
                        self._layers["ftp" + prefix.removeprefix("http")].append(for_ftp)
        self._prefixes = PrefixSet(self._layers)
        self._configs: dict[tuple[int, ...], JobConfig] = {}

    def config_for(self, url: str) -> JobConfig | None:
        """None if no override matches."""
        if not self._layers:
            return None
        layers = [layer for prefix in self._matches(url) for layer in self._layers[prefix]]
        if not layers:
            return None
        key = tuple(map(id, layers))
        if key not in self._configs:
            self._configs[key] = msgspec.convert(merge(self._base, *layers), JobConfig)
        return self._configs[key]

    def budget_prefix(self, url: str) -> str:
        """The path under which a URL's budgets are counted apart from the rest of its host's."""
        for prefix in reversed(self._matches(url)):
            if any("limits" in layer for layer in self._layers[prefix]):
                return prefix.partition(")/")[2]
        return ""

    def _matches(self, url: str) -> list[str]:
        """The matching prefixes, the least specific first."""
        return list(self._prefixes.matches(scope_surt(url)))[::-1] if self._layers else []


def _without_web_secrets(override: Layer) -> Layer:
    """What an override gives to its sites' `ftp:` URLs, whose requests travel in clear."""
    fetch = override.get("fetch", {})
    kept = {key: value for key, value in fetch.items() if key not in _SECRET_KEYS}
    if any(each["site"].startswith("ftp:") for each in fetch.get("credentials", ())):
        kept["credentials"] = fetch["credentials"]
    return override | {"fetch": kept}


def _structured(value: Any, key: Key) -> Any:
    """A command line gives lists and tables as JSON, as Scrapy's do, or as TOML."""
    if not isinstance(value, str) or get_origin(bare_type(key.hint)) not in (tuple, dict):
        return value
    if not value:
        return type(key.default)()
    # A pattern such as `[0-9]` or `[12]` is no list of text.
    if re.match(r"""\s*(\{|\[\s*["'{\]])""", value):
        with suppress(ValueError):
            return json.loads(value)
        with suppress(ValueError):
            return tomllib.loads(f"value = {value}")["value"]
    return value


def _toml_advice(error: tomllib.TOMLDecodeError, text: str) -> str:
    place = re.search(r"line (\d+), column (\d+)", str(error))
    found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
    if not found.isprintable() and not found.isascii():
        return f". There is an invisible character there (U+{ord(found):04X}). Type it again."
    if "Unescaped" in str(error):
        return ". Write patterns between single quotes, as in '\\.pdf$'."
    if "Invalid value" in str(error):
        return '. Text needs straight quotes around it, as in "2h".'
    return ""


def _line_of(place: Place, lines: list[str]) -> int:
    """Where a key is written: tomllib keeps no positions, so each step is looked for in turn."""
    found = 0
    for step, following in zip(place, (*place[1:], None), strict=True):
        if isinstance(step, int):
            continue
        written = re.compile(rf"""^(?:[^#]*[\s\[{{,.])?["']?{re.escape(step)}["']?\s*[=.\]]""")
        hits = [n for n in range(found, len(lines)) if written.search(lines[n])]
        tables = [n for n in hits if lines[n].lstrip().startswith("[[")]
        if isinstance(following, int) and following < len(tables):
            found = tables[following]
        elif hits:
            found = hits[0]
            if isinstance(following, int):
                found = _line_of_element(following, found, lines)
    return found + 1


def _line_of_element(index: int, start: int, lines: list[str]) -> int:
    """Where an element begins, in a list that opens on the line `start`."""
    depth = 0
    for number in range(start, len(lines)):
        for token in _TOKENS.findall(lines[number]):
            if depth == 1 and not index and token[0] != "#":
                return number
            depth += (token in ("[", "{")) - (token in ("]", "}"))
            index -= token == "," and depth == 1
        if depth <= 0:
            break
    return start
