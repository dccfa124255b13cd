"""Import maps, by the HTML standard's algorithms to parse them, merge them and resolve by them."""

import re
from collections.abc import Iterator
from functools import lru_cache
from hashlib import sha1
from itertools import islice
from typing import Any, Self

import msgspec

from archivecrawl.common.urls import resolve
from archivecrawl.extract.guess import MAX_GUESS_LENGTH

#: By specifier: its address, or None if importing it is an error.
_Rules = dict[str, str | None]
#: A scope, a specifier and its address.
_Rule = tuple[str, str, str | None]

#: Characters of one map as it is written, and of a page's rules with their URLs resolved.
_MAX_PARSED = 1_000_000
#: The rules that travel with each of a page's scripts take at most this many characters.
_MAX_CARRIED = 32_000
#: A prefix or a scope with more slashes than this never matches.
_MAX_SLASHES = 30
#: The scope of the top-level `imports`.
_EVERYWHERE = ""
_SCHEME = re.compile(r"[a-z][a-z\d+.-]*+:", re.IGNORECASE)
_SPECIAL = ("http:", "https:", "ftp:", "file:", "ws:", "wss:")


class ImportMap:
    """All of a page's import maps in one. False if there are none."""

    def __init__(self, scopes: dict[str, _Rules] | None = None) -> None:
        self._scopes = scopes or {}
        self._room = _MAX_PARSED

    def __bool__(self) -> bool:
        return bool(self._scopes)

    @classmethod
    @lru_cache(maxsize=32)
    def from_text(cls, text: str) -> Self:
        """Takes what `as_text` gave, or an empty text."""
        return cls(msgspec.json.decode(text or "{}"))

    def add(self, text: str, base: str) -> list[str]:
        """Merges in a map, whose rules yield to earlier ones. Returns the modules that it names."""
        named = []
        for scope, key, address in _parse(text, base):
            self._room -= len(scope) + len(key) + len(address or "")
            if self._room < 0:
                break
            if key not in (rules := self._scopes.setdefault(scope, {})):
                rules[key] = address
                named += [address] if address and not key.endswith("/") else []
        return named

    def resolve(self, specifier: str, importer: str) -> str | None:
        """What a script at `importer` gets: a URL or a relative one; None if the import fails."""
        url = _as_url(specifier, importer)
        name = url or specifier
        keys = list(_prefixes(name)) if not url or url.startswith(_SPECIAL) else [name]
        for scope in (*_prefixes(importer), _EVERYWHERE):
            rules = self._scopes.get(scope, {})
            if rules and (key := next((each for each in keys if each in rules), "")):
                address = rules[key]
                if address is None or key == name:
                    return address
                found = resolve(name.removeprefix(key), address)
                # An import may not climb out of its prefix's folder.
                return found if found and found.startswith(address) else None
        return url and specifier

    def as_text(self) -> tuple[str, bool]:
        """What a script needs of the map, and whether all of that had room.

        The modules that a map names are fetched with its page. So a rule for one bare name is
        needed only where it overrules a prefix.
        """
        prefixes = {key for rules in self._scopes.values() for key in rules if key.endswith("/")}
        needed = [
            (scope, key, address)
            for scope, rules in self._scopes.items()
            for key, address in rules.items()
            if _SCHEME.match(key) or not prefixes.isdisjoint(_prefixes(key))
        ]
        kept: dict[str, _Rules] = {}
        room = _MAX_CARRIED
        for scope, key, address in sorted(needed, key=lambda rule: rule[1] not in prefixes):
            room -= len(key) + len(address or "") + (0 if scope in kept else len(scope))
            if room < 0:
                break
            kept.setdefault(scope, {})[key] = address
        return msgspec.json.encode(kept).decode() if kept else "", min(room, self._room) >= 0

    def prefix_digest(self) -> str:
        """Tells apart the maps that lead to other unnamed modules. Empty if there is no prefix."""
        prefixes = sorted(
            (scope, key, address or "")
            for scope, rules in self._scopes.items()
            for key, address in rules.items()
            if key.endswith("/")
        )
        digest = sha1(msgspec.json.encode(prefixes), usedforsecurity=False)
        return digest.hexdigest()[:12] if prefixes else ""


def _parse(text: str, base: str) -> Iterator[_Rule]:
    """A map's rules. A browser ignores the whole of a map that has the wrong shape."""
    try:
        written = msgspec.json.decode(text) if len(text) <= _MAX_PARSED else None
    except (ValueError, RecursionError):
        return
    if not isinstance(written, dict):
        return
    imports, scopes, integrity = (
        written.get(key, {}) for key in ("imports", "scopes", "integrity")
    )
    if not _are_tables(imports, scopes, integrity) or not _are_tables(*scopes.values()):
        return
    yield from _rules(_EVERYWHERE, imports, base)
    for scope, table in reversed(scopes.items()):
        if url := table and resolve(scope, base):
            yield from _rules(url, table, base)


def _are_tables(*values: Any) -> bool:
    return all(isinstance(value, dict) for value in values)


def _rules(scope: str, table: dict[str, Any], base: str) -> Iterator[_Rule]:
    """The last first, since it wins if two keys spell one URL."""
    for key, value in reversed(table.items()):
        address = (isinstance(value, str) and _as_url(value, base)) or ""
        fits_key = address.endswith("/") or not key.endswith("/")
        is_valid = fits_key and 0 < len(address) <= MAX_GUESS_LENGTH
        if key:
            yield scope, _as_url(key, base) or key, address if is_valid else None


def _as_url(specifier: str, base: str) -> str | None:
    """None for a bare name, such as `three` or `lib/a.js`."""
    if specifier.startswith(("/", "./", "../")):
        return resolve(specifier, base)
    return resolve(specifier) if _SCHEME.match(specifier) else None


def _prefixes(text: str) -> Iterator[str]:
    """The text, and then its starts that end in a slash, the longest first."""
    yield text
    ends = [slash.end() for slash in islice(re.finditer("/", text), _MAX_SLASHES)]
    yield from (text[:end] for end in reversed(ends))
