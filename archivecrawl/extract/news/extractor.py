"""Fills in `capture.main_content`, in a crawl that revisits."""

import re
from functools import cache
from hashlib import sha1
from zlib import crc32

from archivecrawl.common.main_content import ContentKind, MainContent, Story
from archivecrawl.common.urls import resolve, seen_key
from archivecrawl.extract.document import Document
from archivecrawl.extract.news.feeds import read_listing
from archivecrawl.extract.news.layout import Layout
from archivecrawl.extract.news.page import Page
from archivecrawl.extract.sniff import Format

#: A larger page is compared by its bytes.
_MAX_CHARACTERS = 2_000_000
#: A last segment with a number or a slug names the story, and the query only tracks the click.
_NAMED_BY_PATH = re.compile(r"[\d-][^/?.]{0,200}+(?:\.html?)?/?$")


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
        [Story(url, _checksum(url), 0) for url in page.stories],
        list(map(absolute, layout.feeds)),
    )


def _of_listing(document: Document) -> MainContent | None:
    kind, dates = read_listing(document)
    stories = [Story(url, _checksum(url), date) for url, date in dates.items()]
    return MainContent(kind, "", stories, []) if kind else None


def _checksum(url: str) -> int:
    path = url.partition("?")[0]
    return crc32(seen_key(path if _NAMED_BY_PATH.search(path[-220:]) else url).encode())
