"""The stories that a feed or a sitemap lists, with their dates."""

from typing import NamedTuple

from archivecrawl.common.main_content import ContentKind
from archivecrawl.common.urls import resolve
from archivecrawl.extract.document import Document
from archivecrawl.extract.xml.listings import ROOTS, parts


class Listing(NamedTuple):
    """What a feed or a sitemap is, and the latest date of each URL in it, or 0."""

    kind: ContentKind | None
    dates: dict[str, float]


def read_listing(document: Document) -> Listing:
    """A news sitemap is a feed. A feed of one page's comments is a part of that article."""
    dates: dict[str, float] = {}
    root, is_news, items, comments = "", False, 0, 0
    for part in parts(document):
        last = part.elements[-1]
        if not last.parent and last.name in ROOTS:
            root = last.name
            is_news = is_news or any("sitemap-news" in each for each in last.attributes.values())
        if part.link and (url := resolve(part.address, part.link.base)):
            is_news = is_news or any(each.name == "news" for each in part.elements)
            dates[url] = max(part.date, dates.get(url, 0))
            items, comments = items + 1, comments + ("#comment" in part.address)
    if root in ("", "sitemapindex"):
        return Listing(None, {})
    if root == "urlset":
        return Listing(ContentKind.FEED if is_news else ContentKind.SITEMAP, dates)
    is_of_comments = comments == items and len(dates) == 1
    return Listing(ContentKind.ARTICLE if is_of_comments else ContentKind.FEED, dates)
