"""Java's format for properties, as `java.util.Properties.load` reads it."""

import re
from collections.abc import Iterator

_SPACE = " \t\f"
_ENTRY = re.compile(r"((?:\\.|[^\\=: \t\f])*+)[ \t\f]*+[=:]?[ \t\f]*+(.*)", re.DOTALL)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|(.?))", re.DOTALL)
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}


def parse_properties(text: str) -> dict[str, str]:
    entries = filter(None, map(_ENTRY.match, _logical_lines(text)))
    return {_unescaped(entry[1]): _unescaped(entry[2]) for entry in entries}


def _logical_lines(text: str) -> Iterator[str]:
    """A line that ends in an odd number of backslashes goes on in the next."""
    parts: list[str] = []
    for line in re.split(r"\r\n?|\n", f"{text}\n"):
        line = line.lstrip(_SPACE)
        if not parts and line[:1] in ("", "#", "!"):
            continue
        if (len(line) - len(line.rstrip("\\"))) % 2:
            parts.append(line[:-1])
        else:
            yield "".join([*parts, line])
            parts.clear()


def _unescaped(text: str) -> str:
    """Java drops a backslash that begins no escape, which patterns often fall foul of."""
    units = _ESCAPE.sub(
        lambda found: chr(int(found[1], 16)) if found[1] else _CONTROLS.get(found[2], found[2]),
        text,
    )
    return units.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
