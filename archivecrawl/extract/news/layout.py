"""Cuts an HTML page into blocks of text, each with its links and the box that it stands in.

It builds only as much of a tree as shows what belongs together, in time linear in the page.
"""

import re
from dataclasses import dataclass, field
from html import unescape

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
_UNREAD = _names("button iframe noscript select svg template time")
_FURNITURE_TAGS = _names("aside dialog footer nav")
_FURNITURE_NAME = re.compile(
    r"""(?<![a-z])(?:ads?|advert[a-z]{0,8}|auglysing[a-z]{0,2}|sponsor[a-z]{0,3}|promo|comments?
    |most-?(?:read|viewed)|popular|trending|related|recommended|share|sharing|sidebar|newsletter
    |weather|ticker|clock|counter|views|cookies?|footer|menu|nav|navigation|complementary)(?![a-z])""",
    re.VERBOSE,
)
#: Classes such as `has-sidebar` and `tag-weather` describe an element, and do not name it.
_DESCRIBING = ("has-", "with-", "no-", "tag-", "category-")
#: Stands for a `br`. It is white space that markup does not have.
_BREAK = "\v"
_FEED_TYPES = ("application/rss+xml", "application/atom+xml")


@dataclass(slots=True, eq=False)
class Box:
    """An element. Its blocks are those from `start` up to `end`."""

    tag: str
    classes: str
    parent: "Box | None"
    start: int
    end: int = 0
    #: Its tag or its name says that it is a menu, an advert or the like.
    is_furniture: bool = False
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


class Layout:
    """A page's blocks and boxes in document order, and what its head declares."""

    def __init__(self, html: str) -> None:
        root = Box("", "", None, 0)
        self.blocks: list[Block] = []
        self.boxes = [root]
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
        box.is_furniture = tag in _FURNITURE_TAGS or _is_named_furniture(attributes)
        box.href = attributes.get("href", "")[:MAX_URL_LENGTH].strip() if tag == "a" else outer.href
        box.heading = tag if tag in HEADINGS else outer.heading
        is_hidden = box.is_furniture and tag in _INLINE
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
            if source and not _is_named_furniture(attributes):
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


def _is_named_furniture(attributes: dict[str, str]) -> bool:
    if not attributes:
        return False
    names = " ".join(attributes.get(each, "") for each in ("class", "id", "role")).lower()
    own = " ".join(name for name in names.split() if not name.startswith(_DESCRIBING))
    return bool(_FURNITURE_NAME.search(own)) or "sponsored" in attributes.get("rel", "")
