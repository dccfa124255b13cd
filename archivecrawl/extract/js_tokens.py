"""The strings of a script, or of JSON. Comments and regular expressions are stepped over."""

import re
from collections.abc import Iterator

# No alternative can fail after a long search, which keeps the time linear. A slash starts a
# regular expression only where a division could not stand.
_TOKEN = re.compile(
    r"""
    (?:[^"'`/]++|"[^"\\\n./]*+"){0,1000}+  # code, and strings that can be no URL
    (?:
      "(?P<double>(?:[^"\\\n]++|\\\r?.)*+)"?
    | '(?P<single>(?:[^'\\\n]++|\\\r?.)*+)'?
    | `(?P<template>(?:[^`\\]++|\\.)*+)`?
    | //[#@][ ]sourceMappingURL=(?P<sourcemap>[^\s"'`]++)
    | //[^\n]*+
    | /\*.*?(?:\*/|\Z)
    | /(?:(?<=[(,=:\[!&|?{;>]/)|(?<=[(,=:\[!&|?{;>\s]\s/)|(?<=return/)|(?<=return\s/))
       (?:[^/\\\[\n]++|\\.|\[(?:[^\]\\\n]++|\\.)*+\]?)*+/?
    | /
    )?
    """,
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(
    r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|u\{([0-9a-fA-F]{1,5})\}|\r?\n|(.))", re.DOTALL
)
_LETTERS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "0": "\0"}


def tokens(text: str) -> Iterator[re.Match[str]]:
    """Matches whose `lastgroup` is `sourcemap`, or else a string, as written between its quotes."""
    return (token for token in _TOKEN.finditer(text) if token.lastgroup)


def unescape(written: str) -> str:
    if "\\" not in written:
        return written
    text = _ESCAPE.sub(_character, written)
    # Escapes spell what lies beyond the basic plane in two halves.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _character(escape: re.Match[str]) -> str:
    if digits := escape[1] or escape[2] or escape[3]:
        return chr(int(digits, 16))
    return _LETTERS.get(escape[4], escape[4] or "")
