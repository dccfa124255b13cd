"""Lets any component alert the operator, or stop or fail the crawl."""

import asyncio
import logging
import math
import sqlite3
import time

from scrapy.crawler import Crawler

from archivecrawl import signals
from archivecrawl.common.errors import JobError
from archivecrawl.job.folder import JobFolder
from archivecrawl.runtime import scrapy_internals

logger = logging.getLogger(__name__)

_WAITING_ALERT_SECONDS = 60


class RunControl:
    """Whether the crawl is stopping, and why. `crawl.controller` reports the outcome."""

    def __init__(self, crawler: Crawler, folder: JobFolder) -> None:
        self._crawler, self._folder = crawler, folder
        #: Why the crawl cannot go on. Empty while it can.
        self.failure = ""
        self.stopping = False
        self._closing: asyncio.Task[None] | None = None
        self._alerted_waiting = -math.inf

    def alert(self, message: str) -> None:
        logger.warning("%s", message)
        self._crawler.signals.send_catch_log(signals.alert, message=message)

    def stop(self, reason: str) -> None:
        """Ends the crawl within moments. Transfers in flight go back to their queues."""
        if not self.stopping:
            self.stopping = True
            self._crawler.signals.send_catch_log(signals.stopping)
            self._closing = asyncio.create_task(scrapy_internals.stop_engine(self._crawler, reason))

    def fail(self, message: str) -> None:
        if not self.failure:
            self.failure = message
            logger.error("%s", message)
        self.stop("failed")

    def write_failed(self, error: Exception) -> None:
        """Fails the crawl, unless a receiver of `signals.write_failed` deals with the error."""
        answers = self._crawler.signals.send_catch_log(signals.write_failed, error=error)
        if any(answer is True for _, answer in answers):
            return
        if isinstance(error, OSError | sqlite3.Error):
            self.fail(f"Cannot write to {self._folder.path}: {error}")
        elif isinstance(error, JobError):
            self.fail(str(error))
        else:
            logger.error("A checkpoint failed", exc_info=error)
            self.fail(f"A checkpoint failed: {error!r}")

    def is_exiting(self, error: Exception) -> bool:
        """Whether the error only means that `scrapy shell` has exited without closing its spider.

        The next crawl salvages the shell's last records.
        """
        is_shell = scrapy_internals.is_shell(self._crawler)
        return is_shell and "cannot schedule new futures" in str(error)

    def keep_waiting_for(self, trouble: str) -> bool:
        """Says whether to wait on for a service that is down, and alerts once a minute."""
        if time.monotonic() - self._alerted_waiting > _WAITING_ALERT_SECONDS:
            self._alerted_waiting = time.monotonic()
            self.alert(f"Waiting for {trouble}")
        return not (self.stopping or scrapy_internals.is_shutting_down(self._crawler))
