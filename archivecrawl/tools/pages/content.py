"""Reads what a captured HTML page says: its main text, and what it tells search engines."""

import re
from collections import Counter
from hashlib import sha1
from heapq import nsmallest
from typing import Any
from zlib import crc32

from lxml import etree
from msgspec import Struct
from w3lib.encoding import html_to_unicode

from archivecrawl.common.http.exchange import Exchange

#: So much of a page is read, and so much of its text is kept.
MAX_HTML = 4_000_000
_MAX_TEXT = 200_000
#: With less text than this, a page's content is in its links, pictures or scripts.
_SHORT_TEXT = 200
#: Paragraphs with this many characters are content of its own, whatever else a page has.
_PROSE = 400
_LINKED_SHARE = 0.25
_SKETCH_SIZE = 48
_WORDS_IN_PHRASE = 5

_UNSEEN = ("head", "script", "style", "template", "svg", "select", "noscript")
#: Elements that do not part the words on either side of their edges.
_INLINE = (
    *("a", "abbr", "b", "code", "em", "font", "i", "mark", "small"),
    *("span", "strong", "sub", "sup", "u", "wbr"),
)
_AROUND_THE_CONTENT = (
    ".//nav | .//*[@role='navigation' or @role='banner' or @role='contentinfo' or @role='search']"
)
_MEDIA = ".//@src | .//object/@data"
_IS_ROOTED = re.compile(r"/|\w{1,10}:")


class PageContent(Struct, array_like=True):
    """What depends on a page's payload alone, and so holds for its revisits too."""

    title: str = ""
    #: Without its navigation, and with single spaces.
    text: str = ""
    noindex: bool = False
    #: As written, and so perhaps relative.
    canonical: str = ""
    #: A hash of the main text and the pictures and frames in it.
    fingerprint: str = ""
    #: Whether its content comes from scripts or relative URLs, so that equal markup proves nothing.
    is_shell: bool = False
    #: Whether it has a form or is much made of links, and has next to no paragraphs.
    is_form_or_list: bool = False
    #: Whether it is such as a browser check or a consent wall.
    is_stand_in: bool = False
    #: The smallest hashes of its phrases: a sample by which texts are compared.
    sketch: list[int] = []


def read_content(exchange: Exchange) -> PageContent:
    declared = exchange.header(b"content-type").decode("latin-1")
    markup = html_to_unicode(declared, exchange.content(MAX_HTML))[1].encode(errors="replace")
    # libxml2 limits the depth of a tree, and so takes linear time where an HTML5 parser does not.
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    if (root := etree.fromstring(markup or b" ", parser)) is None:
        return PageContent()
    robots = (meta for meta in root.iter("meta") if meta.get("name", "").lower() == "robots")
    links = (link for link in root.iter("link") if link.get("rel", "").lower() == "canonical")
    content = PageContent(
        title=" ".join((root.findtext(".//title") or "").split())[:1000],
        noindex=any(says_noindex(meta.get("content", "")) for meta in robots),
        canonical=next((link.get("href", "").strip() for link in links), ""),
    )
    has_scripts = root.find(".//script") is not None
    main = _main_part(root)
    content.is_form_or_list = _is_form_or_list(main)
    media, targets = main.xpath(_MEDIA), main.xpath(".//a/@href")
    etree.strip_tags(main, *_INLINE)
    words = " ".join(main.itertext()).split()
    text = " ".join(words)
    is_short = len(text) < _SHORT_TEXT
    parts = "\n".join([text, *media, *(targets if is_short else ())])
    content.text = text[:_MAX_TEXT]
    content.fingerprint = sha1(parts.encode(), usedforsecurity=False).hexdigest()
    content.is_shell = is_short and (has_scripts or not all(map(_IS_ROOTED.match, media)))
    phrases = zip(*(words[start:] for start in range(_WORDS_IN_PHRASE)), strict=False)
    content.sketch = nsmallest(_SKETCH_SIZE, {crc32(" ".join(p).encode()) for p in phrases})
    return content


def says_noindex(directives: str) -> bool:
    """For a robots meta tag or an X-Robots-Tag header."""
    return not {"noindex", "none"}.isdisjoint(map(str.strip, directives.lower().split(",")))


def share_within(sketch: list[int], other: list[int]) -> float:
    """Estimates how much of one text is also in another. It is 0 if that cannot be told."""
    limit = other[-1] if len(other) == _SKETCH_SIZE else float("inf")
    sampled = {each for each in sketch if each <= limit}
    return len(sampled.intersection(other)) / len(sampled) if sampled else 0


def _main_part(root: Any) -> Any:
    """The element with the page's own content, stripped of all that is not its text."""
    etree.strip_elements(root, *_UNSEEN, with_tail=False)
    marked = root.xpath("(//main | //*[@role='main'])[1]")
    main = marked[0] if marked and "".join(marked[0].itertext()).strip() else root
    for element in main.xpath(_AROUND_THE_CONTENT):
        element.tag = "nav"
    etree.strip_elements(main, "nav", with_tail=False)
    return main


def _is_form_or_list(main: Any) -> bool:
    size = {"all": 0, "link": 0, "prose": 0}
    within: Counter[str] = Counter()
    for event, element in etree.iterwalk(main, events=("start", "end")):
        within[element.tag] += 1 if event == "start" else -1
        length = len(((element.text if event == "start" else element.tail) or "").strip())
        size["all"] += length
        if within["a"]:
            size["link"] += length
        elif within["p"]:
            size["prose"] += length
    has_form = main.find(".//form") is not None
    return size["prose"] < _PROSE and (has_form or size["link"] > _LINKED_SHARE * size["all"])
