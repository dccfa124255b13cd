"""Runs the crawl's later stages on the browser's captures, which no spider callback gets."""

from collections.abc import Iterable
from typing import Any

from archivecrawl.frontier.scheduler import frontier_of
from archivecrawl.items import Capture, Entry
from archivecrawl.postprocess.disposition import Finisher
from archivecrawl.runtime.component import Component
from archivecrawl.scope.links import LinkScopeMiddleware


class StageRunner(Component):
    """Calls the extractors, the scope, the writers and the frontier that the crawl itself uses."""

    async def extract(self, capture: Capture) -> None:
        spider: Any = self._crawler.spider
        await spider.extractors.extract(capture)

    async def judge_links(self, capture: Capture) -> None:
        if scope := self._crawler.get_spider_middleware(LinkScopeMiddleware):
            await scope.judge_links(capture)

    async def write(self, capture: Capture) -> None:
        """Stores and logs the capture, and queues its accepted links in the same step."""
        await Finisher.of(self._crawler).write(capture)

    def queue(self, entries: Iterable[Entry]) -> None:
        frontier_of(self._crawler).add(entries)
