"""Gives up network waits when the crawl stops. Scrapy itself would sit through every one."""

import asyncio
from typing import Any

from scrapy.crawler import Crawler

from archivecrawl import signals
from archivecrawl.items import AttemptAborted, Status


class Interruption:
    """A context manager around a wait. When the crawl stops, it requeues the waiting URL."""

    def __init__(self, crawler: Crawler) -> None:
        self._tasks: set[asyncio.Task[Any] | None] = set()
        self._stopping = False
        crawler.signals.connect(self._interrupt, signals.stopping)

    def __enter__(self) -> None:
        if self._stopping:
            raise AttemptAborted(Status.DEFERRED)
        self._tasks.add(asyncio.current_task())

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        task = asyncio.current_task()
        self._tasks.discard(task)
        if task and kind is asyncio.CancelledError and self._stopping:
            task.uncancel()
            raise AttemptAborted(Status.DEFERRED) from None

    def _interrupt(self) -> None:
        self._stopping = True
        for task in self._tasks:
            if task and task is not asyncio.current_task():
                task.cancel()
