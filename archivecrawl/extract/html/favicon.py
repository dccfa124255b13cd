"""The icon that a browser asks for without being told."""

from archivecrawl.common.recent import RecentSet
from archivecrawl.common.urls import origin
from archivecrawl.extract.document import Document
from archivecrawl.extract.sniff import Format
from archivecrawl.items import Hop


class FaviconExtractor:
    def __init__(self) -> None:
        self._origins = RecentSet()

    def extract(self, document: Document) -> None:
        capture = document.capture
        if document.format is not Format.HTML or not document.is_success:
            return
        is_page = not capture.hops.rstrip("R").endswith(("E", "X", "I"))
        if is_page and document.url.startswith("http") and self._origins.add(origin(document.url)):
            document.add("/favicon.ico", Hop.INFERRED, "favicon", base=document.url)
