"""Scrapy's signals and size limits, for one download."""

import logging

from scrapy import Request
from scrapy.crawler import Crawler

from archivecrawl.common.http.framing import Framing, Length
from archivecrawl.common.http.head import Head
from archivecrawl.crawl.record_only.handler_compat import Manner
from archivecrawl.fetch.http.signal_listener import SignalWatch, is_watched

logger = logging.getLogger(__name__)


class SizeWatch:
    def __init__(
        self, crawler: Crawler, request: Request, manner: Manner, max_size: int, warn_size: int
    ) -> None:
        self.signals = SignalWatch(crawler, request) if is_watched(crawler) else None
        #: How much of the payload was let through; and, if that is too much, what to say.
        self.received = 0
        self.too_large = ""
        self._request = request
        self._manner = manner
        self._max_size = request.meta.get("download_maxsize", max_size)
        self._warn_size = request.meta.get("download_warnsize", warn_size)

    def head(self, head: Head, framing: Framing) -> bool:
        self.received = 0
        length = framing.longest if isinstance(framing, Length) else None
        if self.signals:
            told = self._manner.body_length(head, length)
            if not self.signals.announce(self._manner.headers(head), told):
                return False
        return self._fits(length or 0, "Expected to receive")

    def payload(self, data: bytes) -> bool:
        self.received += len(data)
        if self.signals and not self.signals.payload(data):
            return False
        return self._fits(self.received, "Received")

    def _fits(self, size: int, verb: str) -> bool:
        if self._max_size and size > self._max_size:
            self.too_large = self._warn(verb, size, f"max size ({self._max_size})")
        elif self._warn_size and size > self._warn_size:
            self._warn(verb, size, f"warn size ({self._warn_size})")
            self._warn_size = 0
        return not self.too_large

    def _warn(self, verb: str, size: int, limit: str) -> str:
        message = f"{verb} {size} bytes, more than the download {limit}, for {self._request}."
        logger.warning("%s", message)
        return message
