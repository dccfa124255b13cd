"""Cuts an HTML page into blocks of text, each with its links and the box that it stands in.

It builds only as much of a tree as shows what belongs together, in time linear in the page.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from html import unescape
from itertools import accumulate

from archivecrawl.common.urls import MAX_URL_LENGTH
from archivecrawl.extract.html.tokens import ATTRIBUTES, PIECES, parse_tag

_MAX_DEPTH = 60
_TOKEN = re.compile(
    rf"""
      (?P<text>[^<]++)
    | </(?P<end>[a-z][^\s/>]*+)[^>]*+>?
    | <(?P<raw>script|style|title|textarea)(?=[\s/>])(?:[^<]++|<(?!/(?P=raw))){PIECES}
    | <(?P<start>[a-z][^\s/>]*+{ATTRIBUTES})>?
    | <!--(?:[^-]++|-(?!->)){PIECES}(?:-->)?
    | <[!?][^>]*+>?
    """,
    re.VERBOSE | re.ASCII | re.IGNORECASE,
)


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


HEADINGS = _names("h1 h2 h3 h4 h5 h6")
_VOID = _names("area base br col embed hr img input link meta param source track wbr")
_INLINE = _names(
    """a abbr b bdi button cite code del em font i ins label mark noscript picture q s select small
    span strong sub sup svg time u"""
)
#: The start of one of these ends an open one of the same kind.
_SIBLINGS = {"a": "a", "li": "li", "td": "td", "th": "td", "tr": "tr", "dd": "dd", "dt": "dd"}
_UNREAD = _names("button iframe noframes noscript select svg template time")
#: What a box of readers' comments is called, in a class or in its title.
COMMENTS = r"comments?|commentaires|comentarios|kommentar(?:er?)?|athugasemdir|umm(?:ae|æ)li"
_FURNITURE_NAME = re.compile(
    rf"""(?<![a-z])(?:(?P<COMMENTS>{COMMENTS})|(?P<NOTICE>cookies?|consent|gdpr|(?:alert)?dialog)
    |ads?|advert[a-z]{{0,8}}|auglysing[a-z]{{0,2}}|sponsor[a-z]{{0,3}}|promo
    |most-?(?:read|viewed)|popular|trending|related|recommended|share|sharing|sidebar|newsletter
    |weather|ticker|clock|counter|views|footer|menu|nav|navigation|complementary)(?![a-z])""",
    re.VERBOSE,
)
#: Classes such as `has-sidebar` and `tag-weather` describe an element, and do not name it.
_DESCRIBING = ("has-", "with-", "no-", "tag-", "category-")
#: Stands for a `br`. It is white space that markup does not have.
_BREAK = "\v"
_FEED_TYPES = ("application/rss+xml", "application/atom+xml")


class Furniture(Enum):
    """What a box is by its tag or its name, if that is not the page's own content."""

    COMMENTS = auto()
    #: A cookie banner or another dialog.
    NOTICE = auto()
    #: A menu, an advert or the like.
    OTHER = auto()


_FURNITURE_TAGS = dict.fromkeys(("aside", "footer", "nav"), Furniture.OTHER)
_FURNITURE_TAGS["dialog"] = Furniture.NOTICE


@dataclass(slots=True, eq=False)
class Box:
    """An element. Its blocks are those from `start` up to `end`."""

    tag: str
    classes: str
    parent: "Box | None"
    start: int
    end: int = 0
    furniture: Furniture | None = None
    #: These hold for all that is inside it: the link, the heading, the nearest block element.
    href: str = ""
    heading: str = ""
    block: "Box | None" = None
    is_unread: bool = False


@dataclass(slots=True, eq=False)
class Block:
    """A run of text between block-level tags, or one picture."""

    box: Box
    text: str = ""
    picture: str = ""
    heading: str = ""
    #: The characters that are in links, by each link's `href`.
    links: dict[str, int] = field(default_factory=dict)


class Sums:
    """Sums a measure over any box's blocks in constant time."""

    def __init__(self, values: Iterable[int]) -> None:
        self._before = [0, *accumulate(values)]
        self.total = self._before[-1]

    def __call__(self, box: Box) -> int:
        return self.between(box.start, box.end)

    def between(self, start: int, end: int) -> int:
        return self._before[end] - self._before[start]


class Layout:
    """A page's blocks and boxes in document order, and what its head declares."""

    def __init__(self, html: str) -> None:
        root = Box("", "", None, 0)
        self.blocks: list[Block] = []
        self.boxes = [root]
        self.title = ""
        self.feeds: list[str] = []
        #: The Open Graph properties.
        self.properties: dict[str, str] = {}
        self._open = [root]
        self._pieces: list[tuple[str, Box]] = []
        for token in _TOKEN.finditer(html):
            if (kind := token.lastgroup) == "text":
                if not self._open[-1].is_unread:
                    self._pieces.append((token[0], self._open[-1]))
            elif kind == "start":
                self._start(token["start"])
            elif kind == "end":
                self._end(token["end"].lower())
            elif kind == "raw" and token["raw"].lower() == "title":
                self.title = self.title or unescape(token[0].partition(">")[2])
        self._end_block()
        for box in self._open:
            box.end = len(self.blocks)

    def _start(self, written: str) -> None:
        tag, attributes = parse_tag(written)
        if tag in _VOID or (written.endswith("/") and tag not in ("a", "div", "p")):
            self._void(tag, attributes)
            return
        if tag not in _INLINE:
            if (self._open[-1].block or self._open[0]).tag == "p":
                self._end("p")
            self._end_block()
        if tag in _SIBLINGS and _SIBLINGS.get(self._open[-1].tag) == _SIBLINGS[tag]:
            self._end(self._open[-1].tag)
        if len(self._open) >= _MAX_DEPTH:
            return
        outer, classes = self._open[-1], attributes.get("class", "")
        box = Box(tag, classes, outer.block or self._open[0], len(self.blocks))
        box.furniture = _named_furniture(attributes) or _FURNITURE_TAGS.get(tag)
        box.href = attributes.get("href", "")[:MAX_URL_LENGTH].strip() if tag == "a" else outer.href
        box.heading = tag if tag in HEADINGS else outer.heading
        is_hidden = box.furniture is not None and tag in _INLINE
        box.is_unread = outer.is_unread or tag in _UNREAD or is_hidden
        box.block = outer.block if tag in _INLINE else box
        self._open.append(box)
        if tag not in _INLINE:
            self.boxes.append(box)

    def _void(self, tag: str, attributes: dict[str, str]) -> None:
        box = self._open[-1]
        if tag == "br":
            # Two in a row end a paragraph.
            if [piece for piece, _ in self._pieces[-2:] if piece.strip(" \t\r\n")][-1:] == [_BREAK]:
                self._end_block()
            self._pieces.append((_BREAK, box))
        elif tag == "meta":
            self.properties.setdefault(
                attributes.get("property", ""), attributes.get("content", "")
            )
        elif tag == "link" and attributes.get("type", "").lower() in _FEED_TYPES:
            self.feeds.append(attributes.get("href", ""))
        elif tag == "img" and not box.is_unread and attributes.get("width") not in ("0", "1"):
            source = attributes.get("data-src") or attributes.get("src")
            if source and not _named_furniture(attributes):
                links = {box.href: 0} if box.href else {}
                self.blocks.append(Block(box.block or self._open[0], picture=source, links=links))

    def _end(self, tag: str) -> None:
        if any(box.tag == tag for box in reversed(self._open)):
            while True:
                if self._open[-1].tag not in _INLINE:
                    self._end_block()
                (box := self._open.pop()).end = len(self.blocks)
                if box.tag == tag:
                    return

    def _end_block(self) -> None:
        pieces, self._pieces = self._pieces, []
        if text := " ".join(unescape("".join(piece for piece, _ in pieces)).split()):
            inside = pieces[0][1]
            block = Block(inside.block or self._open[0], text, heading=inside.heading)
            for piece, box in pieces:
                if box.href:
                    block.links[box.href] = block.links.get(box.href, 0) + len(piece.strip())
            self.blocks.append(block)


def _named_furniture(attributes: dict[str, str]) -> Furniture | None:
    if not attributes:
        return None
    names = " ".join(attributes.get(each, "") for each in ("class", "id", "role")).lower()
    own = " ".join(name for name in names.split() if not name.startswith(_DESCRIBING))
    if found := _FURNITURE_NAME.search(own):
        return Furniture[found.lastgroup or "OTHER"]
    return Furniture.OTHER if "sponsored" in attributes.get("rel", "") else None
