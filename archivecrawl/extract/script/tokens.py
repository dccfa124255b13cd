"""The strings of a script, or of JSON. Comments and regular expressions are stepped over."""

import re
from collections.abc import Generator, Iterator

_TEMPLATE_TEXT = r"(?:[^`\\$]++|\\.|\$(?!\{))*+"
# No alternative can fail after a long search, which keeps the time linear. A slash starts a
# regular expression only where a division could not stand, or if a method of one follows it.
_AFTER_CODE = rf"""
      "(?P<double>(?:[^"\\\n]++|\\\r?.)*+)"?
    | '(?P<single>(?:[^'\\\n]++|\\\r?.)*+)'?
    | `(?P<template>{_TEMPLATE_TEXT})(?:`|\Z)
    | `(?P<piece>{_TEMPLATE_TEXT})(?:\$\{{)?
    | //[#@][ ]sourceMappingURL=(?P<sourcemap>[^\s"'`]++)
    | //[^\n]*+
    | /\*.*?(?:\*/|\Z)
    | /(?:(?<=[(,=:\[!&|?{{;>]/)|(?<=[(,=:\[!&|?{{;>\s]\s/)|(?<=return/)|(?<=return\s/)
         |(?=(?:[^/\\\n]|\\.){{1,100}}+/[a-z]{{0,6}}+\.(?:test|exec|source)\b))
       (?:[^/\\\[\n]++|\\.|\[(?:[^\]\\\n]++|\\.)*+\]?)*+/?
    | /
"""
_FLAGS = re.VERBOSE | re.DOTALL
# Each starts by passing over code, and strings that can be no URL.
_TOKEN = re.compile(rf"""(?:[^"'`/]++|"[^"\\\n./]*+"){{0,1000}}+ (?:{_AFTER_CODE})?""", _FLAGS)
#: In a template's `${…}`, braces must be counted to find where its text goes on.
_GAP_TOKEN = re.compile(rf"""[^"'`/{{}}]*+ (?:(?P<brace>[{{}}])|{_AFTER_CODE})?""", _FLAGS)
_NEXT_PIECE = re.compile(rf"(?P<piece>{_TEMPLATE_TEXT})(?:`|\$\{{)?", _FLAGS)
_MAX_NESTING = 100
_ESCAPE = re.compile(
    r"\\(?:x([0-9a-fA-F]{2})|u([0-9a-fA-F]{4})|u\{([0-9a-fA-F]{1,5})\}|\r?\n|(.))", re.DOTALL
)
_LETTERS = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f", "v": "\v", "0": "\0"}


def tokens(text: str) -> Iterator[re.Match[str]]:
    """Matches whose `lastgroup` is `sourcemap`, or else a string, as written between its quotes.

    A template with gaps gives each `piece` of its text, and the strings in the gaps.
    """
    position = 0
    while True:
        for token in _TOKEN.finditer(text, position):
            if kind := token.lastgroup:
                yield token
                if kind == "piece":
                    position = yield from _rest_of_template(text, token.end())
                    break
        else:
            return


def _rest_of_template(text: str, position: int) -> Generator[re.Match[str], None, int]:
    """Starts in its first gap, and returns where it ends."""
    opened = ["${"]
    while opened and position < len(text) and len(opened) < _MAX_NESTING:
        token = _GAP_TOKEN.match(text, position)
        assert token
        if token["brace"] == "{":
            opened.append("{")
        elif token["brace"] and opened.pop() == "${":
            token = _NEXT_PIECE.match(text, token.end())
            assert token
        position = token.end()
        if token.lastgroup not in (None, "brace"):
            yield token
        if token.lastgroup == "piece" and text.startswith("${", token.end("piece")):
            opened.append("${")
    return position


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
