"""Links in CSS, by the tokens of CSS Syntax Level 3: only those that can hold or hide a URL."""

import re
import sys
from collections.abc import Iterator

from archivecrawl.common.urls import MAX_URL_LENGTH
from archivecrawl.extract.document import Document, Reference
from archivecrawl.extract.sniff import Format
from archivecrawl.items import Hop

_ESCAPED = r"\\(?:[0-9a-fA-F]{1,6}+(?:\r\n|\s)?|\r\n|.)"
_TOKEN = re.compile(
    rf"""
      /\*(?P<comment>.*?)(?:\*/|\Z)
    | "(?P<double>(?:[^"\\\n\r\f]++|{_ESCAPED})*+)(?:"|\Z|(?P<broken>))
    | '(?P<single>(?:[^'\\\n\r\f]++|{_ESCAPED})*+)(?:'|\Z|(?P<broken_too>))
    | \((?P<open>) | \)(?P<close>) | @(?P<rule>(?:[\w-]++|{_ESCAPED})*+) | ;(?P<end>)
    | \\(?:[0-9a-fA-F]{{1,6}}+\s?|.)
    """,
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_NAME = re.compile(rf"(?:[\w#@-]|[^\x00-\x7f]|{_ESCAPED})++", re.DOTALL | re.ASCII)
_BARE_URL = re.compile(
    rf"""\s*+(?!["'])((?:[^\s"'()\\\x00-\x1f\x7f]++|(?!\\[\n\r\f]){_ESCAPED})*+)\s*+"""
    r"((?:[^)\\]++|\\.?)*+)\)?",
    re.DOTALL | re.ASCII,
)
_ESCAPE = re.compile(_ESCAPED, re.DOTALL | re.ASCII)
_SOURCE_MAP = re.compile(r"[#@] sourceMappingURL=(\S++)\s*+")
_TAKE_STRINGS = ("url", "src", "image-set", "-webkit-image-set", "image")
_LONGEST_NAME = 40
_MAX_DEPTH = 100


class CssExtractor:
    """Finds the URLs and imports of a stylesheet."""

    def extract(self, document: Document) -> None:
        if document.format is Format.CSS:
            document.add_all(css_references(document.text))


def css_references(text: str) -> Iterator[Reference]:
    position, rule = 0, ""
    functions: list[str] = []
    while token := _TOKEN.search(text, position):
        position, kind, written = token.end(), token.lastgroup, ""
        if kind == "open":
            name = _name_before(text, token.start())
            if name == "url" and (bare := _BARE_URL.match(text, position)):
                position, is_bad = bare.end(), bare.start(2) < bare.end(2)
                written = "" if is_bad else _if_short(bare, 1)
            else:
                functions[_MAX_DEPTH:] = [name]
        elif kind == "close":
            del functions[-1:]
        elif kind in ("double", "single"):
            if functions[-1] in _TAKE_STRINGS if functions else rule == "import":
                written = _if_short(token, kind)
        elif kind == "rule":
            rule = _unescape(_if_short(token, kind)).lower()
        elif kind == "end":
            rule = ""
        elif kind == "comment" and (found := _SOURCE_MAP.fullmatch(text, *token.span(kind))):
            yield _if_short(found, 1), Hop.EMBED, "js/sourcemap"
        if written:
            if rule != "namespace":
                yield _unescape(written), Hop.EMBED, "css/import" if rule == "import" else "css"
            rule = ""


def _if_short(match: re.Match[str], group: int | str) -> str:
    """What is too long for a URL is not even copied."""
    return match[group] if match.end(group) - match.start(group) <= MAX_URL_LENGTH else ""


def _name_before(text: str, end: int) -> str:
    before = text[max(end - _LONGEST_NAME, 0) : end]
    names = _NAME.findall(before)
    return _unescape(names[-1]).lower() if names and before.endswith(names[-1]) else ""


def _unescape(text: str) -> str:
    return _ESCAPE.sub(_character, text) if "\\" in text else text


def _character(escape: re.Match[str]) -> str:
    written = escape[0][1:]
    if written[0] not in "0123456789abcdefABCDEF":
        return written.strip("\n\r\f")
    code = int(written, 16)
    return chr(code) if 0 < code <= sys.maxunicode and not 0xD800 <= code < 0xE000 else "\ufffd"
