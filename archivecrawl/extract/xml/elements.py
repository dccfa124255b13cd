"""The elements of an XML document, however broken.

A strict parser gives up, or drops text, at the first bare `&`, and feeds and sitemaps are full of
them. This reads no DTD, so it expands no entity of the document's own and fetches nothing.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from frostwork.encoding import decode

from archivecrawl.common.urls import MAX_URL_LENGTH, resolve
from archivecrawl.extract.document import Document
from archivecrawl.extract.html.tokens import ATTRIBUTES, PIECES, parse_tag, unescape_value

_MAX_DEPTH = 100
#: Of a tag or of an element's text, no more bytes than this are read.
_MAX_TEXT = 1_000_000
_TOKEN = re.compile(
    rf"""
      (?P<text>[^<]++)
    | </(?P<end>[^\s<>]*+)[^<>]*+>?
    | <!\[CDATA\[(?P<data>(?:[^\]]++|\](?!\]>)){PIECES})(?:\]\]>)?
    | <!--(?:[^-]++|-(?!->)){PIECES}(?:-->)?
    | <![^<>]*+>?
    | <(?P<start>[^\s/<>]++{ATTRIBUTES})(?:>|(?P<unfinished>))
    """.encode(),
    re.VERBOSE | re.DOTALL,
)


@dataclass(slots=True, eq=False)
class Element:
    """An XML element, with its parent but not its children."""

    #: In lower case, as are the names of attributes, and with its prefix. That of a processing
    #: instruction starts with `?`.
    tag: str
    attributes: dict[str, str]
    parent: "Element | None"
    #: What its references are resolved against, by `xml:base`.
    base: str
    #: Without its prefix.
    name: str = field(init=False)
    #: Empty if it has children.
    text: str = ""

    def __post_init__(self) -> None:
        self.name = self.tag.rpartition(":")[2]
        if (base := self.attributes.get("xml:base")) and len(base + self.base) <= MAX_URL_LENGTH:
            self.base = resolve(base, self.base) or self.base


def elements(document: Document) -> Iterator[Element]:
    """Yields each element as it ends, so children come before their parents."""
    content, encoding = document.content, document.encoding
    if encoding.startswith(("UTF-16", "ISO-2022")):
        content, encoding = document.text.encode(), "UTF-8"
    return elements_in(content, encoding, document.url)


def elements_in(content: bytes, encoding: str = "UTF-8", base: str = "") -> Iterator[Element]:
    """The same for bytes in an encoding that spells ASCII as ASCII does."""
    opened: list[Element] = []
    pieces: list[str] = []
    room = 0
    for token in _TOKEN.finditer(content):
        if not (kind := token.lastgroup) or (kind in ("text", "data") and room <= 0):
            continue
        start, end = token.span(kind)
        written = decode(content[start : min(end, start + _MAX_TEXT)], encoding)
        if kind in ("text", "data"):
            pieces.append(unescape_value(written) if kind == "text" else written)
            room -= token.end() - token.start()
            continue
        if kind == "end" and pieces:
            opened[-1].text = "".join(pieces).strip()
        pieces, room = [], 0
        if kind == "end":
            yield from _close(opened, written.lower())
        elif kind == "start":
            parent = opened[-1] if opened else None
            tag, attributes = parse_tag(written.rstrip("/?"))
            element = Element(tag, attributes, parent, parent.base if parent else base)
            if written.endswith(("/", "?")) or len(opened) >= _MAX_DEPTH:
                yield element
            else:
                opened.append(element)
                room = _MAX_TEXT
    yield from reversed(opened)


def _close(opened: list[Element], tag: str) -> Iterator[Element]:
    """Ends the innermost element of this name, and any that were left open inside it."""
    if any(element.tag == tag for element in reversed(opened)):
        while (element := opened.pop()).tag != tag:
            yield element
        yield element
