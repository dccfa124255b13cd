"""Ends every capture's way, exactly once, whatever became of it."""

import asyncio
from typing import Any

from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from twisted.python.failure import Failure

from archivecrawl import signals
from archivecrawl.items import Capture, Status
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.scrapy_internals import CaptureSignal


class DispositionPipeline(Component):
    """Takes what the WARC writer has written from it at once, and the rest as a pipeline behind it.

    An item goes on only at a later turn of the event loop, and a checkpoint in between would
    commit the records of a URL that is still queued.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._capture_processed = CaptureSignal(crawler, signals.attempt_finished)
        self._url_finished = CaptureSignal(crawler, signals.url_finished)
        self._unclaimed: dict[Capture, asyncio.Task[None]] = {}
        crawler.signals.connect(self._hand_over, signals.captures_written)
        crawler.signals.connect(self._dropped, scrapy_signals.item_dropped)
        crawler.signals.connect(self._errored, scrapy_signals.item_error)
        crawler.signals.connect(self._claim, signals.capture_unclaimed)

    def process_item(self, item: Any) -> Any:
        if isinstance(item, Capture) and not item.processed:
            self._hand_over([item])
        return item

    def _hand_over(self, captures: list[Capture]) -> None:
        for capture in captures:
            capture.processed = True
        self._capture_processed.send(captures)
        self._url_finished.send([c for c in captures if not (c.requeued or c.needless)])

    def _dropped(self, item: Any) -> None:
        self._unwritten(item, "dropped")

    def _errored(self, item: Any, failure: Failure) -> None:
        self._unwritten(item, type(failure.value).__name__)

    def _unwritten(self, item: Any, cause: str) -> None:
        if isinstance(item, Capture) and not item.processed:
            try:
                item.annotations.append(f"unwritten:{cause}")
            finally:
                # A plug-in may have spoiled it, and the crawl would wait for it for ever.
                self.process_item(item)

    def _claim(self, capture: Capture) -> None:
        if capture not in self._unclaimed:
            self._unclaimed[capture] = asyncio.create_task(self._write(capture))

    async def _write(self, capture: Capture) -> None:
        if capture.status == Status.NOT_ATTEMPTED:
            capture.fail(Status.BLOCKED_BY_PROCESSOR)
        try:
            await self._crawler.engine.scraper.start_itemproc_async(capture, response=None)
            self._unwritten(capture, "replaced")
        finally:
            del self._unclaimed[capture]
