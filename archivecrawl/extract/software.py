"""What is known of the tools of wikis, blogs and forums: software.toml, and the user's files."""

import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, lru_cache
from importlib.resources import files
from typing import Annotated, Any, NamedTuple
from urllib.parse import quote, unquote

import msgspec

from archivecrawl.common.urls.patterns import BoundedPattern
from archivecrawl.job.config.layers import layer_from_file
from archivecrawl.job.config.values import Pattern, Section
from archivecrawl.job.job import Job

_LONGEST_NAME = 200


def _with_group(value: Any) -> Any:
    if isinstance(value, str) and not re.compile(value).groups:
        raise ValueError(f"{value!r} has no group in parentheses, which would be the name")
    return value


def _not_empty(value: Any) -> Any:
    if value == "":
        raise ValueError("an empty text would be found everywhere")
    return value


class Software(Section, frozen=True):
    """One program's table. software.toml explains the keys."""

    marks: tuple[Annotated[str, _not_empty], ...] = ()
    names: dict[str, Annotated[Pattern, _with_group]] = msgspec.field(default_factory=dict)
    tools: tuple[Annotated[Pattern, _not_empty], ...] = ()
    history: tuple[Annotated[Pattern, _not_empty], ...] = ()
    content: tuple[Annotated[Pattern, _not_empty], ...] = ()
    lists: tuple[str, ...] = ()


class Site(NamedTuple):
    """A program's patterns, with the names that one installation gives to things."""

    tools: tuple[BoundedPattern, ...]
    history: tuple[BoundedPattern, ...]
    content: tuple[BoundedPattern, ...]
    lists: tuple[str, ...]


def load_software(job: Job) -> dict[str, Software]:
    """By name. A table in a later file replaces an earlier one of that name."""
    paths = (job.folder.path / name for name in job.config.scope.software_files)
    tables = [_built_in(), *(layer_from_file(path, dict[str, Software]) for path in paths)]
    latest = {name.lower(): (name, table) for each in tables for name, table in each.items()}
    return msgspec.convert(dict(latest.values()), dict[str, Software])


@cache
def _built_in() -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath("software.toml").read_text(encoding="utf-8"))


def site_of(software: Software, page: str) -> Site:
    names = {}
    for name, pattern in software.names.items():
        with suppress(TimeoutError):
            if 0 < len(found := _compiled(pattern).first_group(page)) <= _LONGEST_NAME:
                names[name] = unquote(found)
    escaped = {name: re.escape(value) for name, value in names.items()}
    kinds = (software.tools, software.history, software.content)
    tools, history, content = (tuple(map(_compiled, _filled(k, software, escaped))) for k in kinds)
    quoted = {name: quote(value) for name, value in names.items()}
    return Site(tools, history, content, tuple(_filled(software.lists, software, quoted)))


def search(pattern: BoundedPattern, text: str) -> object:
    try:
        return pattern.search(text)
    except TimeoutError:
        return None


def _filled(texts: tuple[str, ...], software: Software, values: dict[str, str]) -> Iterator[str]:
    """The texts with the values in place of their `{name}`s, except those that lack a value."""
    for text in texts:
        needed = [name for name in software.names if f"{{{name}}}" in text]
        if all(name in values for name in needed):
            for name in needed:
                text = text.replace(f"{{{name}}}", values[name])
            yield text


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> BoundedPattern:
    return BoundedPattern(pattern, "It counts as not matching.")
