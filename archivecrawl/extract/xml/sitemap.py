"""Links to and in sitemaps."""

import re

from archivecrawl.extract.document import Document
from archivecrawl.extract.sniff import Format
from archivecrawl.extract.xml.listings import Part, wanted_parts
from archivecrawl.items import IN_SITEMAP, LISTED_SITEMAP, Hop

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
            document.add((line[1] for line in lines), Hop.MANIFEST, IN_SITEMAP)
        elif document.format is Format.SITEMAP:
            for part in wanted_parts(document):
                _read(document, part)


def _read(document: Document, part: Part) -> None:
    written = (each.text for each in part.elements if each.name == "priority")
    priority = next(map(float, filter(_PRIORITY.fullmatch, written)), None)
    context = LISTED_SITEMAP if part.is_sitemap else IN_SITEMAP
    document.add(part.address, Hop.MANIFEST, context, sitemap_priority=priority)
    for element in part.elements:
        if element.name in _MEDIA and element is not part.link:
            document.add(element.text, Hop.LINK, "sitemap/media")
        elif element.name == "link":
            document.add(element.attributes.get("href", ""), Hop.MANIFEST, IN_SITEMAP)
        elif element.name == "?xml-stylesheet":
            document.add(element.attributes.get("href", ""), Hop.EMBED, "xml/@href")
