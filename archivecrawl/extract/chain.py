"""Runs the extractors over a capture."""

import asyncio
import logging
from typing import Self

from scrapy.crawler import Crawler
from scrapy.utils.conf import build_component_list
from scrapy.utils.misc import build_from_crawler, load_object

from archivecrawl.extract.document import Document, Extractor
from archivecrawl.items import Capture

logger = logging.getLogger(__name__)

#: A larger document is read in a thread, so that fetching goes on meanwhile.
_LARGE = 4_000_000


class ExtractorChain:
    def __init__(self, extractors: list[Extractor]) -> None:
        self._extractors = extractors

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        paths = build_component_list(crawler.settings.getdict("ARCHIVE_EXTRACTORS"))
        return cls([build_from_crawler(load_object(path), crawler) for path in paths])

    async def extract(self, capture: Capture) -> None:
        if capture.exchange is None or capture.entry.is_prerequisite:
            return
        document = Document(capture, capture.exchange)
        if capture.size > _LARGE:
            await asyncio.to_thread(self._run, document)
        else:
            self._run(document)

    def _run(self, document: Document) -> None:
        for extractor in self._extractors:
            try:
                extractor.extract(document)
            except Exception as error:
                logger.exception("%s failed on %s", type(extractor).__name__, document.capture.url)
                document.capture.annotations.append(f"err={type(error).__name__}")
