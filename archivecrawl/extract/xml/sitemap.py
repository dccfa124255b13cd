"""Links to and in sitemaps."""

import re

from archivecrawl.extract.document import Document
from archivecrawl.extract.sniff import Format
from archivecrawl.extract.xml.elements import Element, elements
from archivecrawl.items import Hop

_SITEMAP_LINE = re.compile(r"(?<![^\r\n])[ \t]*+sitemap[ \t]*+:[ \t]*+([^\s#]++)", re.IGNORECASE)
_URL_LINE = re.compile(r"(?<![^\r\n])[ \t]*+(https?://[^\r\n]++)")
_PRIORITY = re.compile(r"0?\.\d+|0\.?|1(?:\.0*)?")
#: The URL elements of the image and video extensions.
_MEDIA = {"loc", "content_loc", "thumbnail_loc", "player_loc"}


class SitemapLineExtractor:
    """Finds the sitemaps that a robots.txt names."""

    def extract(self, document: Document) -> None:
        if document.format is Format.ROBOTS and document.is_success:
            lines = _SITEMAP_LINE.finditer(document.text)
            document.add((line[1] for line in lines), Hop.MANIFEST, "robots/sitemap")


class SitemapExtractor:
    """Finds the URLs in an XML or text sitemap, or in a sitemap index."""

    def extract(self, document: Document) -> None:
        if document.format is Format.TEXT_SITEMAP:
            lines = _URL_LINE.finditer(document.text)
            document.add((line[1] for line in lines), Hop.MANIFEST, "sitemap/url")
        elif document.format is Format.SITEMAP:
            _read(document)


def _read(document: Document) -> None:
    location, priority = "", None
    for element in elements(document):
        if element.name == "loc" and _is_listing(element.parent):
            # The listing before may never have been closed.
            document.add(location, Hop.MANIFEST, _context(element.parent))
            location = element.text
        elif element.name == "priority" and _PRIORITY.fullmatch(element.text):
            priority = float(element.text)
        elif _is_listing(element):
            document.add(location, Hop.MANIFEST, _context(element), sitemap_priority=priority)
            location, priority = "", None
        elif element.name in _MEDIA:
            document.add(element.text, Hop.LINK, "sitemap/media")
        elif element.name == "link":
            document.add(element.attributes.get("href", ""), Hop.MANIFEST, "sitemap/url")
        elif element.name == "?xml-stylesheet":
            document.add(element.attributes.get("href", ""), Hop.EMBED, "xml/@href")


def _is_listing(element: Element | None) -> bool:
    return element is not None and element.name in ("url", "sitemap")


def _context(listing: Element | None) -> str:
    return "sitemap/sitemap" if listing and listing.name == "sitemap" else "sitemap/url"
