"""Links in OOXML (Word, Excel, PowerPoint), OpenDocument and EPUB files.

Each is a ZIP of XML members. Only the places that hold hyperlinks are read, so no namespace or
schema is taken for a link.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from archivecrawl.extract.document import Document, Reference
from archivecrawl.extract.html.attributes import element_references
from archivecrawl.extract.sniff import Format
from archivecrawl.extract.values import title_text
from archivecrawl.extract.xml.elements import Element, elements_in
from archivecrawl.extract.zips import TooLarge, Unreadable, Zip
from archivecrawl.items import Hop

_CONTEXT = "office"
#: What the first members of such a file are called. It tells a damaged one from any other ZIP.
_FIRST_NAMES = re.compile(rb"mimetype|\[Content_Types\]\.xml|(?:_rels|docProps|word|xl|ppt)/")
#: A Word field, as in `HYPERLINK \l "part" "https://example.is/"`. Its `\l` names a bookmark.
_FIELD = re.compile(
    r'\s*+HYPERLINK\s*+(?:\\[lot]\s*+"[^"]*+"\s*+|\\[hmn]\s*+)*+(?:"([^"]*+)"|([^\s"\\]++))',
    re.IGNORECASE,
)
#: A spreadsheet's formula whose address is written out, and not computed.
_FORMULA = re.compile(r'HYPERLINK\(\s*+"([^"]*+)"\s*+[,;)]', re.IGNORECASE)
_ON_THE_WEB = re.compile(r"\s*+(?:https?|ftp)://", re.IGNORECASE)
#: No field's instruction is read in more pieces than this.
_MAX_PIECES = 1000

_Reader = Callable[[Iterable[Element]], Iterator[Reference]]


class _Kind(NamedTuple):
    """A family of formats: the member that shows it, and where its title and links are."""

    sign: str
    titled: tuple[str, ...]
    linking: tuple[str, ...]
    #: A member without any of these words has no link, and is not parsed. Most of a sheet is cells.
    words: tuple[bytes, ...]
    references: _Reader


class OfficeExtractor:
    """Finds the links and the title of an office document or an e-book."""

    def extract(self, document: Document) -> None:
        if document.format is not Format.ZIP:
            return
        is_office = bool(_FIRST_NAMES.search(document.head))
        try:
            package = Zip(document.whole(), document.capture.config.extract.max_size)
            if kind := next((each for each in _KINDS if each.sign in package.names), None):
                is_office = True
                _read(document, package, kind)
        except TooLarge:
            if is_office:
                document.cut_short("size")
        except Unreadable:
            if is_office:
                document.capture.annotations.append("office:unreadable")


def _read(document: Document, package: Zip, kind: _Kind) -> None:
    capture, is_damaged = document.capture, False
    # The smallest first, so that one huge sheet cannot use up the limit before the others.
    for name in package.names_by_size(kind.titled + kind.linking):
        try:
            content = package.read(name)
        except Unreadable:
            is_damaged = True
            continue
        if name.endswith(kind.titled) and not capture.title:
            titles = (each.text for each in elements_in(content) if each.tag == "dc:title")
            capture.title = title_text(next(titles, ""))
        if name.endswith(kind.linking) and any(word in content for word in kind.words):
            document.add_all(kind.references(elements_in(content)))
    if is_damaged:
        raise Unreadable


def _ooxml(elements: Iterable[Element]) -> Iterator[Reference]:
    instruction: list[str] = []
    for element in elements:
        name, attributes = element.name, element.attributes
        if name == "relationship" and attributes.get("targetmode") == "External":
            target, role = attributes.get("target", ""), attributes.get("type", "")
            if role.endswith(("/image", "/video", "/audio", "/media")):
                yield from _if_on_the_web(target, Hop.EMBED)
            elif role.endswith("/hyperlink"):
                yield from _hyperlink(target)
        elif name == "instrtext" and len(instruction) < _MAX_PIECES:
            # Word splits an instruction wherever it was edited.
            instruction.append(element.text)
        elif name in ("fldchar", "fldsimple"):
            simple = (value for key, value in attributes.items() if key.endswith(":instr"))
            if field := _FIELD.match(next(simple, "".join(instruction))):
                yield from _hyperlink(field[1] or field[2] or "")
            instruction.clear()
        elif name == "f":
            yield from _in_formula(element.text)


def _open_document(elements: Iterable[Element]) -> Iterator[Reference]:
    for element in elements:
        address = element.attributes.get("xlink:href", "")
        if element.name in ("image", "plugin"):
            yield from _if_on_the_web(address, Hop.EMBED)
        elif address.startswith(("../", "/")):
            # The package counts as a folder, so `../a.pdf` lies beside it.
            yield from _hyperlink(address.removeprefix("../"))
        else:
            yield from _if_on_the_web(address, Hop.LINK)
        yield from _in_formula(element.attributes.get("table:formula", ""))


def _epub(elements: Iterable[Element]) -> Iterator[Reference]:
    """A relative link leads to another member of the book."""
    for element in elements:
        if element.name == "item":
            yield from _if_on_the_web(element.attributes.get("href", ""), Hop.EMBED)
        # The `link`s of a book's metadata, and a `head`'s profile, name vocabularies.
        elif element.name not in ("link", "head"):
            for address, hop, _ in element_references(element.name, element.attributes):
                if hop in (Hop.LINK, Hop.EMBED):
                    yield from _if_on_the_web(address, hop)


def _in_formula(formula: str) -> Iterator[Reference]:
    for address in _FORMULA.findall(formula):
        yield from _if_on_the_web(address, Hop.LINK)


def _hyperlink(address: str) -> Iterator[Reference]:
    """A path with backslashes is on its author's disk or network."""
    if "\\" not in address or _ON_THE_WEB.match(address):
        yield address, Hop.LINK, _CONTEXT


def _if_on_the_web(address: str, hop: Hop) -> Iterator[Reference]:
    if _ON_THE_WEB.match(address):
        yield address, hop, _CONTEXT


_KINDS = (
    _Kind(
        sign="[Content_Types].xml",
        titled=("core.xml",),
        linking=(".rels", ".xml"),
        words=(b"TargetMode", b"HYPERLINK", b"instrText"),
        references=_ooxml,
    ),
    _Kind(
        sign="META-INF/container.xml",
        titled=(".opf",),
        linking=(".opf", ".xhtml", ".html", ".htm", ".xml", ".svg"),
        words=(b"://",),
        references=_epub,
    ),
    _Kind(
        sign="META-INF/manifest.xml",
        titled=("meta.xml",),
        linking=("content.xml", "styles.xml"),
        words=(b"xlink:href", b"HYPERLINK"),
        references=_open_document,
    ),
)
