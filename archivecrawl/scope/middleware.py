"""The scope as a spider middleware: it judges a capture's links in bulk."""

from collections.abc import AsyncIterator
from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.http import Response

from archivecrawl.items import Capture, Rejection
from archivecrawl.recent import RecentSet
from archivecrawl.scope.policy import Scope
from archivecrawl.state.worker import Worker


class LinkScope:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        # A URL that was accepted is in the frontier, so there is no point in judging it again.
        self._accepted = RecentSet()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        worker = Worker.of(crawler)
        return cls(Scope(worker.job.config.scope, worker.run.seeds()))

    async def process_spider_output(
        self, response: Response, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        async for output in result:
            if isinstance(output, Capture):
                self._judge(output)
            yield output

    def _judge(self, capture: Capture) -> None:
        for link in capture.links:
            if link.url not in self._accepted:
                decision = self._scope.decide(capture.entry.follow(link))
                if not decision.accepted:
                    capture.rejected.append(Rejection(link, decision.rule))
                    continue
                self._accepted.add(link.url)
            capture.accepted.append(link)
