"""Saves a capture, links and all, from a callback or a spider middleware that raises."""

import logging
from typing import Self

from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response

from archivecrawl.items import CAPTURE, Capture
from archivecrawl.runtime.worker import Worker

logger = logging.getLogger(__name__)


class Rescue:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_spider_exception(
        self, response: Response, exception: Exception
    ) -> list[Capture] | None:
        capture: Capture = response.meta[CAPTURE]
        if capture.processed:
            return None
        if isinstance(exception, CloseSpider):
            Worker.of(self._crawler).stop(exception.reason or "cancelled")
        else:
            logger.error("The spider failed on %s", capture.url, exc_info=exception)
            self._crawler.stats.inc_value("spider_exceptions/count")
            capture.annotations.append(f"err=spider:{type(exception).__name__}")
        return [capture]
