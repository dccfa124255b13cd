"""The archive spider's downloader."""

import logging
from functools import cached_property

from scrapy import Request, signals
from scrapy.core import downloader
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred
from twisted.python.failure import Failure

from archivecrawl.fetch.http.load import Load, file_budget
from archivecrawl.fetch.partial import PartialDownloads
from archivecrawl.items import capture_of
from archivecrawl.runtime.scrapy_internals import (
    CaptureSignal,
    download_directly,
    has_receivers,
    join_own_hooks,
)
from archivecrawl.signals import download_finished

logger = logging.getLogger(__name__)

_SIGNALS = (
    signals.request_reached_downloader,
    signals.response_downloaded,
    signals.request_left_downloader,
)


class Downloader(downloader.Downloader):
    """Skips Scrapy's slots, since the frontier keeps the delays.

    That saves a task, two Deferreds and three signals on each URL. If any component listens for
    those signals, requests go through the slots after all.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._finished = CaptureSignal(crawler, download_finished)
        self._partial = PartialDownloads(crawler)
        self._load = Load.of(crawler)
        if self.total_concurrency == file_budget().fetches:
            logger.warning(
                "The limit on open files allows only %d connections. `ulimit -n` raises it.",
                self.total_concurrency,
            )
        join_own_hooks(self)

    @cached_property
    def _has_receivers(self) -> bool:
        return any(has_receivers(self.crawler, signal) for signal in _SIGNALS)

    def fetch(self, request: Request) -> Deferred[Response | Request]:  # type: ignore[override]
        if self._has_receivers:
            return super().fetch(request).addBoth(self._leave, request)
        return deferred_from_coro(download_directly(self, request)).addBoth(self._leave, request)

    def needs_backout(self) -> bool:
        return self._load.is_full(len(self.active), self.total_concurrency)

    def _leave(
        self, result: Response | Request | Failure, request: Request
    ) -> Response | Request | Failure:
        self.active.discard(request)
        if (capture := capture_of(request)) is None:
            return result
        if isinstance(result, Response):
            result = self._partial.after_response(capture, request, result)
            self._finished.send([capture])
        elif isinstance(result, Failure):
            return self._partial.after_failure(capture, result.value) or result
        return result
