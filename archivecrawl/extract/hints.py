"""Gives links the hints that their page has: `nofollow`, `noindex`, `canonical`, its software."""

import re
from collections.abc import Iterator
from functools import lru_cache
from urllib.parse import unquote

from msgspec.structs import replace
from scrapy.crawler import Crawler

from archivecrawl.common.urls import authority, resolve, target
from archivecrawl.extract.document import Document
from archivecrawl.extract.html.tokens import ATTRIBUTES, parse_tag
from archivecrawl.extract.sniff import Format
from archivecrawl.extract.software import Site, Software, load_software, search, site_of
from archivecrawl.items import HISTORY, MINOR, TOOL, Hop
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.context import job_of

#: A program's marks are looked for in this many of a page's first characters.
_HEAD = 16_000
_ANCHOR = re.compile(rf"<(a(?=\s){ATTRIBUTES})", re.IGNORECASE | re.ASCII)


class HintExtractor(Component):
    """Sets `hint` on the plain links that the other extractors found."""

    def __init__(self, crawler: Crawler) -> None:
        self._software = load_software(job_of(crawler))

    def extract(self, document: Document) -> None:
        capture = document.capture
        if document.format in (Format.HTML, Format.XML) and capture.config.scope.learn_traps:
            add_hints(document, self._software)


def add_hints(document: Document, known: dict[str, Software]) -> None:
    links = document.capture.links
    hints = dict.fromkeys(_minor_urls(document), MINOR)
    # Every program's pages have a URL with a query, and this spares static pages the search.
    if "?" in "".join([link.url for link in links]):
        head = document.text[:_HEAD]
        for name, software in known.items():
            if any(mark in head for mark in software.marks):
                hints |= _software_hints(document, name, site_of(software, document.text))
    for number, link in enumerate(links if hints else ()):
        if link.hop in (Hop.LINK, Hop.SPECULATIVE) and link.url in hints:
            links[number] = replace(link, hint=hints[link.url])


def _minor_urls(document: Document) -> set[str]:
    capture = document.capture
    is_copy = capture.canonical not in ("", capture.url)
    if is_copy or not capture.robots_directives.isdisjoint(("noindex", "nofollow")):
        return {link.url for link in capture.links} - {capture.canonical}
    # A page that is presumed new is on a static site, where the order matters little.
    if capture.was_presumed_new:
        return set()
    anchors = (parse_tag(tag)[1] for tag in _anchors_with_nofollow(document.text))
    written = (
        each.get("href", "") for each in anchors if "nofollow" in each.get("rel", "").lower()
    )
    return {resolve(href, document.base) or "" for href in written}


def _anchors_with_nofollow(text: str) -> Iterator[str]:
    """Goes from the word to its tag, as most pages have many anchors and few such words."""
    done = 0
    while (word := text.find("nofollow", done)) >= 0:
        start, done = text.rfind("<", done, word), word + 1
        if start >= 0 and (anchor := _ANCHOR.match(text, start)):
            done = max(done, anchor.end())
            yield anchor[1]


def _software_hints(document: Document, name: str, site: Site) -> dict[str, str]:
    document.add(site.lists, Hop.LINK, "software/list")
    host, lists = authority(document.url), {resolve(each, document.base) for each in site.lists}
    own = (link.url for link in document.capture.links if authority(link.url) == host)
    return {url: kind + name for url in own if url not in lists and (kind := _kind(url, site))}


@lru_cache(maxsize=4096)
def _kind(url: str, site: Site) -> str:
    shown = unquote(target(url))
    for kind, patterns in (("", site.content), (HISTORY, site.history), (TOOL, site.tools)):
        if any(search(pattern, shown) for pattern in patterns):
            return kind
    return ""
