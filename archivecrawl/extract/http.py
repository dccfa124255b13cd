"""Links in HTTP headers."""

from archivecrawl.extract.document import Document
from archivecrawl.items import Hop
from archivecrawl.urls import resolve_header


class HttpExtractor:
    def extract(self, document: Document) -> None:
        location = document.exchange.header(b"location")
        if location and 300 <= document.exchange.status < 400:
            url = resolve_header(location, document.capture.url)
            document.add([url or ""], Hop.REDIRECT, "Location:")
