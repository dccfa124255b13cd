"""Writes docs/job-reference.md from the model, so that the two cannot differ."""

import inspect
import json
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

import msgspec
from msgspec.structs import fields

from archivecrawl.job.config.keys import Key, bare_type, is_section, readers
from archivecrawl.job.config.model import JobConfig
from archivecrawl.job.config.rule import Condition, RuleTable
from archivecrawl.job.config.values import (
    Section,
    import_path,
    pattern,
    seconds,
    size,
    true_false_or_auto,
)

_OPENING = """\
# Job reference

Every key of `job.toml`. All are optional. This page is generated from the job model by
`python -m archivecrawl.job.config.reference`.

- `[section] key` is also the Scrapy setting `ARCHIVE_SECTION_KEY`, and `-s section.key=VALUE` on
  the command line.
- Later sources win: defaults, the profile, project settings, `job.toml`, the command line. Tables
  merge, and a list replaces the one below it.
- A time is a number of seconds, or text such as `"90s"`, `"15m"`, `"2h"` or `"7d"`. A size is a
  number of bytes, or text such as `"500kB"`, `"20MB"` or `"1GiB"`.
- A pattern is a Python regular expression, searched for anywhere. Write it between single quotes.
  One with a space or a letter beyond ASCII is also tried on the URL with its UTF-8 escapes undone.

[Scope](scope.md), [filters](filters.md) and [extending](extending.md) have examples.
"""

_BY_READER = {
    seconds: "time",
    size: "size",
    pattern: "pattern",
    import_path: "import path",
    true_false_or_auto: 'true, false or `"auto"`',
}
_BY_TYPE = {bool: "true or false", int: "whole number", float: "number", str: "text"}
_RULE = bare_type(RuleTable)


def reference() -> str:
    sections = [*_sections(JobConfig, "", "Top level"), *_sections(_RULE, "rule", "A rule")]
    return "\n".join([_OPENING, *sections])


def choices(hint: Any) -> tuple[str, ...]:
    kind = bare_type(hint)
    return get_args(kind) if get_origin(kind) is Literal else ()


def as_toml(value: Any) -> str:
    """On one line."""
    value = msgspec.to_builtins(value)
    if isinstance(value, dict):
        pairs = ", ".join(f"{as_toml(key)} = {as_toml(item)}" for key, item in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_toml, value))}]"
    if isinstance(value, int | float) and not isinstance(value, bool) and value == int(value):
        return f"{int(value):_}" if value >= 10_000 else str(int(value))
    return json.dumps(value, ensure_ascii=False)


def _sections(model: type[Section], name: str, title: str) -> Iterator[str]:
    """A table's keys, then the tables within it."""
    rows: list[str] = []
    inner: list[str] = []
    for field in fields(model):
        path = f"{name}.{field.name}".lstrip(".")
        if not is_section(field.type):
            rows.append(_row(field, model))
        elif name:
            keys = ", ".join(f"`{each.name}`" for each in fields(field.type))
            rows.append(f"| `{field.name}` | table | | {keys} |")
        else:
            inner += _sections(field.type, path, f"`[{path}]`")
        kind = bare_type(field.type)
        item = bare_type(get_args(kind)[0]) if get_origin(kind) is tuple else None
        if is_section(item) and not issubclass(item, Condition):
            inner += _sections(item, path, f"`[[{path}]]`")
    about = [inspect.cleandoc(model.__doc__), ""] if model.__doc__ else []
    head = ["| Key | Value | Default | Meaning |", "|---|---|---|---|"]
    yield "\n".join([f"## {title}", "", *about, *head, *rows, ""])
    yield from inner


def _row(field: msgspec.structs.FieldInfo, model: type[Section]) -> str:
    if field.required:
        default = "required"
    else:
        factory: Any = field.default_factory
        value = field.default if factory is msgspec.NODEFAULT else factory()
        default = "" if model is _RULE or value in ("", (), {}) else f"`{as_toml(value)}`"
    cells = (f"`{field.name}`", _value(field.type), default, Key((), field.type, None).help)
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _value(hint: Any) -> str:
    kind = bare_type(hint)
    if options := choices(hint):
        return ", ".join(f"`{as_toml(option)}`" for option in options)
    if get_origin(kind) is tuple:
        return f"list: {_value(get_args(kind)[0])}"
    if kind in (_RULE, Condition):
        return "[rule](#a-rule)"
    named = (_BY_READER[read] for read in readers(hint) if read in _BY_READER)
    return next(named, _BY_TYPE.get(kind, "table"))


if __name__ == "__main__":
    print(reference(), end="")
