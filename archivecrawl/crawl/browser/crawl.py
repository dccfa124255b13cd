"""The rest of the crawl, for captures that the frontier did not hand out."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from typing import Any

from scrapy.crawler import Crawler
from scrapy.http import Response

from archivecrawl import signals
from archivecrawl.items import Capture, Entry, Status
from archivecrawl.scope.links import LinkScopeMiddleware


class Crawl:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._writing: dict[Capture, asyncio.Event] = {}
        crawler.signals.connect(self._processed, signals.attempt_finished)

    def queue(self, entries: Iterable[Entry]) -> None:
        scheduler: Any = self._crawler.engine.scheduler
        scheduler.frontier.add(entries)

    async def extract(self, capture: Capture) -> None:
        spider: Any = self._crawler.spider
        await spider.extractors.extract(capture)

    async def judge(self, capture: Capture) -> None:
        """Has the scope sort its links."""

        async def output() -> AsyncIterator[Capture]:
            yield capture

        if scope := self._crawler.get_spider_middleware(LinkScopeMiddleware):
            async for _ in scope.process_spider_output(Response(capture.url), output()):
                pass

    async def write(self, capture: Capture) -> None:
        """Stores and logs it, and queues its accepted links in the same step."""
        self._writing[capture] = written = asyncio.Event()
        self._crawler.signals.send_catch_log(signals.capture_unclaimed, capture=capture)
        await written.wait()

    def _processed(self, capture: Capture) -> None:
        if written := self._writing.pop(capture, None):
            written.set()
            # The writer put it back, and there is no queue for it to go back to.
            capture.needless |= capture.status == Status.DEFERRED
            self.queue(capture.outlinks())
