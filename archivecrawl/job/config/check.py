"""Checks a table of settings against the model, and reads its values as people write them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple, get_args, get_origin

import msgspec
from msgspec.structs import fields

from archivecrawl.common.errors import did_you_mean
from archivecrawl.job.config.keys import all_keys, bare_type, hints, is_section, readers
from archivecrawl.job.config.model import JobConfig
from archivecrawl.job.config.values import BOOLEANS, Section

Place = tuple[str | int, ...]

_TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_GROUPED = re.compile(r"\d{1,3}\.000")


class Problem(NamedTuple):
    """One mistake in a table of settings, and the path of keys that leads to it."""

    place: Place
    cause: str

    @property
    def key(self) -> str:
        steps = (f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in self.place)
        return "".join(steps).lstrip(".")


def check(table: Mapping[str, Any], model: Any = JobConfig) -> tuple[dict[str, Any], list[Problem]]:
    """The table with only plain values of the model's types, and all that is wrong with it."""
    checker = _Checker()
    return checker.value(table, model, ()), checker.problems


class _Checker:
    def __init__(self) -> None:
        self.problems: list[Problem] = []

    def value(self, value: Any, hint: Any, place: Place) -> Any:
        try:
            value = self._structure(value, bare_type(hint), place)
            for read in readers(hint):
                value = read(value)
            return _scalar(value, hint)
        except ValueError as error:
            self.problems.append(Problem(place, str(error)))
            return None

    def _structure(self, value: Any, kind: Any, place: Place) -> Any:
        if get_origin(kind) is tuple:
            values = value if isinstance(value, list | tuple) else [value]
            return [self.value(v, get_args(kind)[0], (*place, i)) for i, v in enumerate(values)]
        if not is_section(kind) and get_origin(kind) is not dict:
            return value
        if not isinstance(value, Mapping):
            raise ValueError(f"expected a table, not {value!r}")
        if is_section(kind):
            return self._section(value, kind, place)
        return {k: self.value(v, get_args(kind)[1], (*place, k)) for k, v in value.items()}

    def _section(self, table: Mapping[str, Any], kind: type[Section], place: Place) -> Any:
        known = hints(kind)
        checked = {}
        for written, value in _with_free_keys(table, known).items():
            name = written.lower().replace("-", "_")
            if name in checked:
                self.problems.append(Problem((*place, written), "is given twice"))
            elif name in known:
                checked[name] = self.value(value, known[name], (*place, written))
            else:
                self.problems.append(Problem((*place, written), _unknown(name, known)))
        for field in fields(kind):
            if field.required and field.name not in checked:
                self.problems.append(Problem(place, f'needs the key "{field.name}"'))
        return checked


def _with_free_keys(table: Mapping[str, Any], known: Mapping[str, Any]) -> Mapping[str, Any]:
    """Moves the keys that a section does not know into its `free_keys`, if it has that."""
    if "free_keys" not in known:
        return table
    own = {name: value for name, value in table.items() if name.lower() in known}
    free = own.pop("free_keys") if isinstance(own.get("free_keys"), Mapping) else {}
    free = {**free, **{name: value for name, value in table.items() if name.lower() not in known}}
    return {"free_keys": dict(_flattened(free))} | own if free else own


def _flattened(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """TOML reads `dc.language = "is"` as a table within a table. This makes it one key again."""
    for name, value in table.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _unknown(name: str, known: Mapping[str, Any]) -> str:
    homes = [key.path[:-1] for key in all_keys() if key.path[-1] == name]
    if homes:
        places = (
            f"under [{'.'.join(home)}]" if home else "above the first table" for home in homes
        )
        return f"unknown key here. It belongs {' or '.join(places)}."
    return "unknown key." + did_you_mean(name, known)


def _scalar(value: Any, hint: Any) -> Any:
    kind = bare_type(hint)
    if get_origin(kind) is Literal:
        choice, choices = str(value).strip().lower(), get_args(kind)
        if choice not in choices:
            expected = f"expected one of {', '.join(choices)}, not {value!r}."
            raise ValueError(expected + did_you_mean(choice, choices))
        return choice
    if kind not in _TYPE_NAMES:
        return value
    if kind is bool and isinstance(value, str):
        value = BOOLEANS.get(value.lower(), value)
    if kind is int and isinstance(value, str) and _GROUPED.fullmatch(value):
        raise ValueError(f"{value!r} could be read in two ways. Write it without the point")
    try:
        plain = msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError:
        raise ValueError(f"expected {_TYPE_NAMES[kind]}, not {value!r}") from None
    try:
        return msgspec.convert(plain, hint)
    except msgspec.ValidationError as error:
        bound = str(error).rpartition("` ")[2]
        raise ValueError(f"expected {_TYPE_NAMES[kind]} {bound}, not {value!r}") from None
