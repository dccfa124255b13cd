"""The stories that a feed or a sitemap lists, with their dates."""

from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from archivecrawl.common.main_content import ContentKind
from archivecrawl.common.urls import resolve
from archivecrawl.extract.document import Document
from archivecrawl.extract.xml.elements import Element, elements

_ROOTS = ("rss", "feed", "rdf", "urlset")
_ITEMS = ("item", "entry", "url")
_DATES = ("pubdate", "published", "updated", "date", "modified", "lastmod", "publication_date")


class Listing(NamedTuple):
    """What a feed or a sitemap is, and the latest date of each URL in it, or 0."""

    kind: ContentKind | None
    dates: dict[str, float]


def read_listing(document: Document) -> Listing:
    """A news sitemap is a feed. A feed of one page's comments is a part of that article."""
    dates: dict[str, float] = {}
    url, date, root, is_news, items, comments = "", 0.0, "", False, 0, 0
    for element in elements(document):
        if not element.parent and element.name in _ROOTS:
            root = element.name
            is_news = is_news or any("sitemap-news" in each for each in element.attributes.values())
        elif element.name in _DATES and element.parent and not _is_top(element.parent):
            date = max(date, _timestamp(element.text))
        elif element.parent and element.parent.name in _ITEMS:
            is_news = is_news or element.name == "news"
            url = url or _address(element)
        elif element.name in _ITEMS and element.parent and _is_top(element.parent):
            if absolute := url and resolve(url, element.base):
                dates[absolute] = max(date, dates.get(absolute, 0))
                items, comments = items + 1, comments + ("#comment" in url)
            url, date = "", 0
    if not root:
        return Listing(None, {})
    if root == "urlset":
        return Listing(ContentKind.FEED if is_news else ContentKind.SITEMAP, dates)
    is_of_comments = comments == items and len(dates) == 1
    return Listing(ContentKind.ARTICLE if is_of_comments else ContentKind.FEED, dates)


def _is_top(element: Element) -> bool:
    return element.name in (*_ROOTS, "channel")


def _address(element: Element) -> str:
    attributes = element.attributes
    if element.name == "link" and attributes.get("rel", "alternate") == "alternate":
        is_other_language = "hreflang" in attributes and element.tag != "link"
        return "" if is_other_language else attributes.get("href") or element.text
    return element.text if element.name == "loc" else ""


def _timestamp(text: str) -> float:
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            moment = parse(text[:100])
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return 0
