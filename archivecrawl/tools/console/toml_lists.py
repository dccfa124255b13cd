"""Rewrites a TOML list so that every comment inside it stays, and stays with its item."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import tomlkit
from tomlkit.items import Array, Item

_BETWEEN_ITEMS = re.compile(r"(?:[\s,]|#[^\n]*+)*+")
#: Pairing corrected items takes time by the square of their number.
_MAX_CORRECTIONS = 100


@dataclass
class _Entry:
    source: str
    above: Sequence[str] = ()
    beside: str = ""


def has_comments(written: Array) -> bool:
    opening, entries, closing = _read(written)
    return bool(opening or closing or any(entry.above or entry.beside for _, entry in entries))


def rewritten(written: Array, values: Sequence[Any]) -> Item:
    """A corrected item keeps its comments. A removed item that has any becomes a comment."""
    opening, entries, closing = _read(written)
    wanted = set(map(str, values))
    kept: dict[str, _Entry] = {}
    removed: dict[str, _Entry] = {}
    for value, entry in entries:
        if value in wanted and value not in kept:
            kept[value] = entry
        elif entry.above or entry.beside:
            removed[value] = entry
    lines = []
    for value in values:
        entry = kept.pop(str(value)) if str(value) in kept else _corrected(value, removed)
        lines += [*entry.above, f"{entry.source}, {entry.beside}".rstrip()]
    for entry in removed.values():
        lines += [*entry.above, f"# {' '.join(entry.source.splitlines())}, {entry.beside}".rstrip()]
    body = "".join(f"    {line}\n" for line in (*lines, *closing))
    return tomlkit.value(f"[{opening and ' '}{opening}\n{body}]")


def _corrected(value: Any, removed: dict[str, _Entry]) -> _Entry:
    """A new item, with the comments of a removed one that it resembles."""
    source = tomlkit.item(value).as_string()
    like = len(removed) <= _MAX_CORRECTIONS and get_close_matches(str(value), removed, 1)
    old = removed.pop(like[0]) if like else _Entry("")
    return _Entry(source, old.above, old.beside)


def _read(written: Array) -> tuple[str, list[tuple[str, _Entry]], list[str]]:
    """The comment after the opening bracket, each value with its entry, and the last comments."""
    text = written.as_string()
    opening, above, place = _comments(text, 1)
    entries = []
    for item in written:
        source = tomlkit.item(item).as_string()
        beside, below, place = _comments(text, place + len(source))
        entries.append((str(item), _Entry(source, above, beside)))
        above = below
    return opening, entries, above


def _comments(text: str, start: int) -> tuple[str, list[str], int]:
    """The comment on this line, those on the lines up to the next item, and where that begins."""
    gap = _BETWEEN_ITEMS.match(text, start)
    assert gap
    first, *others = (line.lstrip(" \t,").rstrip() for line in gap[0].split("\n"))
    return first, list(filter(None, others)), gap.end()
