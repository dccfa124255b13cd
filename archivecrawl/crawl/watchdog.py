"""The event loop's heartbeat, without which a crawl's status reads "stalled"."""

import asyncio
import logging
import os
from contextlib import suppress
from functools import partial

from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler

from archivecrawl import signals
from archivecrawl.common.urls import patterns
from archivecrawl.job.state.status import status_file
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.runtime.scrapy_internals import spider_closed

_BEAT_SECONDS = 1


class Watchdog(Component):
    """Touches the status file at each beat, and raises an alert for a pattern that is given up.

    The beat goes on when no status is written: while the crawl closes, or the disk is full.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        context = CrawlContext.of(crawler)
        self._status_file = status_file(context.job.folder, context.worker.name)
        self._loop = asyncio.get_event_loop()
        self._timer = self._loop.call_later(_BEAT_SECONDS, self._beat)
        self._alerter = _Alerter(crawler, self._loop)
        patterns.logger.addHandler(self._alerter)
        crawler.signals.connect(self._stop, scrapy_signals.engine_stopped)

    def _beat(self) -> None:
        self._timer = self._loop.call_later(_BEAT_SECONDS, self._beat)
        with suppress(OSError):
            os.utime(self._status_file)

    async def _stop(self) -> None:
        await spider_closed(self._crawler)
        self._timer.cancel()
        patterns.logger.removeHandler(self._alerter)


class _Alerter(logging.Handler):
    """Makes an alert of each warning, from any thread."""

    def __init__(self, crawler: Crawler, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(logging.WARNING)
        self._send = partial(crawler.signals.send_catch_log, signals.alert)
        self._loop = loop

    def emit(self, record: logging.LogRecord) -> None:
        self._loop.call_soon_threadsafe(partial(self._send, message=record.getMessage()))
