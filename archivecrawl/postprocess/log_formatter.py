"""Scrapy's log messages, composed only if they will be shown."""

import logging
from typing import Any, Self

from scrapy import logformatter
from scrapy.crawler import Crawler


class LogFormatter(logformatter.LogFormatter):
    """Scrapy makes two debug messages for each URL, whatever `LOG_LEVEL` is."""

    def __init__(self, *, is_debugging: bool) -> None:
        self._is_debugging = is_debugging

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(is_debugging=crawler.settings["LOG_LEVEL"] in ("DEBUG", logging.DEBUG))

    def crawled(self, *details: Any) -> Any:
        return super().crawled(*details) if self._is_debugging else None

    def scraped(self, *details: Any) -> Any:
        return super().scraped(*details) if self._is_debugging else None
