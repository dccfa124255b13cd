"""Fills in `capture.main_content`, in a crawl that revisits."""

import re
from collections import Counter
from functools import cache
from hashlib import sha1
from zlib import crc32

from archivecrawl.common.main_content import ContentKind, MainContent, Story
from archivecrawl.common.urls import resolve, seen_key
from archivecrawl.extract.document import Document
from archivecrawl.extract.html.layout import Layout
from archivecrawl.extract.news.feeds import read_listing
from archivecrawl.extract.news.page import Page
from archivecrawl.extract.sniff import Format

#: A larger page is compared by its bytes.
_MAX_CHARACTERS = 2_000_000
#: A last segment with a number or a slug names the story, and the query only tracks the click.
_NAMED_BY_PATH = re.compile(r"[\d-][^/?.]{0,200}+(?:\.html?)?/?$")
#: With more queries than this, a path is a script's, as in `/news-item?id=7`.
_MOST_LINKS_TO_A_STORY = 2


class MainContentExtractor:
    """Reads an HTML page's main content, and the stories of a feed or a sitemap."""

    def extract(self, document: Document) -> None:
        capture = document.capture
        if not (capture.config.frontier.may_revisit and document.is_success):
            return
        if document.format is Format.HTML and len(document.content) <= _MAX_CHARACTERS:
            capture.main_content = _of_page(document)
        elif document.format in (Format.XML, Format.SITEMAP):
            capture.main_content = _of_listing(document)


def _of_page(document: Document) -> MainContent:
    @cache
    def absolute(href: str) -> str:
        return resolve(href, document.base) or ""

    layout = Layout(document.text)
    page = Page(layout, document.url, absolute)
    text = "\n".join(filter(None, page.statements)).encode(errors="replace")
    return MainContent(
        page.kind or ContentKind.OTHER,
        sha1(text, usedforsecurity=False).hexdigest() if page.kind else "",
        _stories(dict.fromkeys(page.stories, 0)),
        list(map(absolute, layout.feeds)),
    )


def _of_listing(document: Document) -> MainContent | None:
    kind, dates = read_listing(document)
    return MainContent(kind, "", _stories(dates), []) if kind else None


def _stories(dates: dict[str, float]) -> list[Story]:
    uses = Counter(url.partition("?")[0] for url in dates)

    def checksum(url: str) -> int:
        path = url.partition("?")[0]
        is_named = uses[path] <= _MOST_LINKS_TO_A_STORY and _NAMED_BY_PATH.search(path[-220:])
        return crc32(seen_key(path if is_named else url).encode())

    return [Story(url, checksum(url), date) for url, date in dates.items()]
