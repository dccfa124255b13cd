"""Finishes each capture exactly once, whatever became of it: Heritrix's DispositionProcessor."""

import asyncio
from typing import Any

from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from twisted.python.failure import Failure

from archivecrawl import signals
from archivecrawl.frontier.scheduler import scheduler_of
from archivecrawl.items import Capture, Disposition, Status
from archivecrawl.runtime.checkpoints import Phase
from archivecrawl.runtime.component import Component, Shared
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.runtime.scrapy_internals import CaptureSignal, run_item_pipelines


class Finisher(Shared):
    """The end of every capture's way: `finish` hands it back to the frontier, and reports it."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._attempt_finished = CaptureSignal(crawler, signals.attempt_finished)
        self._url_finished = CaptureSignal(crawler, signals.url_finished)
        self._writing: dict[Capture, asyncio.Task[None]] = {}
        CrawlContext.of(crawler).store.checkpoints.register(Phase.FRONTIER, after=self._write_lost)

    def finish(self, captures: list[Capture]) -> None:
        """Tells the frontier, which queues the links, and then the log and other receivers.

        The WARC writer calls this in the step of the event loop that wrote the records, so that
        no checkpoint can commit them without their outcome. Nothing here may wait.
        """
        scheduler = scheduler_of(self._crawler)
        for capture in captures:
            capture.processed = True
            is_unscheduled = capture in self._writing and not capture.from_frontier
            if is_unscheduled and capture.status == Status.DEFERRED and not capture.requeued:
                # The writer put it back, and it has no queue to go back to.
                capture.disposition = Disposition.SKIPPED
            if scheduler is not None:
                scheduler.finish(capture)
        self._attempt_finished.send(captures)
        self._url_finished.send([each for each in captures if each.disposition is Disposition.DONE])

    def finish_unwritten(self, item: Any, cause: str = "") -> None:
        """Finishes a capture that got no WARC record. `cause` says what kept it from the writer."""
        if isinstance(item, Capture) and not item.processed:
            try:
                if cause:
                    item.annotations.append(f"unwritten:{cause}")
            finally:
                # A plug-in may have spoiled the annotations, and the crawl must not wait for ever.
                self.finish([item])

    def write(self, capture: Capture) -> asyncio.Future[None]:
        """Passes a capture that no spider callback yields through the item pipelines.

        The writing goes on even if the result is cancelled, or never awaited.
        """
        if capture not in self._writing:
            self._writing[capture] = asyncio.create_task(self._write(capture))
        return asyncio.shield(self._writing[capture])

    async def _write(self, capture: Capture) -> None:
        if capture.status == Status.NOT_ATTEMPTED:
            capture.fail(Status.BLOCKED_BY_PROCESSOR)
        try:
            await run_item_pipelines(self._crawler, capture)
            self.finish_unwritten(capture, "replaced")
        finally:
            del self._writing[capture]

    async def _write_lost(self) -> None:
        if (scheduler := scheduler_of(self._crawler)) is not None:
            for capture in scheduler.lost_captures():
                self.write(capture)


class DispositionPipeline(Component):
    """Finishes the captures that the WARC writer did not: failures, and those that were dropped."""

    def __init__(self, crawler: Crawler) -> None:
        self._finisher = Finisher.of(crawler)
        crawler.signals.connect(self._dropped, scrapy_signals.item_dropped)
        crawler.signals.connect(self._errored, scrapy_signals.item_error)

    async def process_item(self, item: Any) -> Any:
        self._finisher.finish_unwritten(item)
        return item

    def _dropped(self, item: Any) -> None:
        self._finisher.finish_unwritten(item, "dropped")

    def _errored(self, item: Any, failure: Failure) -> None:
        self._finisher.finish_unwritten(item, type(failure.value).__name__)
