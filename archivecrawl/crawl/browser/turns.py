"""Has the frontier's fetches take turns with the browser's, where a host has asked for a rest."""

from contextlib import AsyncExitStack
from functools import cached_property

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from archivecrawl.crawl.browser.hosts import Hosts
from archivecrawl.crawl.browser.renderer import Renderer
from archivecrawl.items import Capture, capture_of
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.interruption import Interruption


class Turns(Component):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._interruption = Interruption(crawler)
        self._taken: dict[Request, tuple[Capture, AsyncExitStack]] = {}

    async def process_request(self, request: Request) -> None:
        if (capture := capture_of(request)) and capture.from_frontier and not capture.is_lookup:
            host, turn = self._hosts[capture.entry.host], AsyncExitStack()
            with self._interruption:
                await turn.enter_async_context(host.frontiers_turn(capture.crawl_delay))
            self._taken[request] = capture, turn

    async def process_response(self, request: Request, response: Response) -> Response:
        await self._give_back(request)
        return response

    async def process_exception(self, request: Request, exception: Exception) -> None:
        await self._give_back(request)

    async def _give_back(self, request: Request) -> None:
        if request in self._taken:
            capture, turn = self._taken.pop(request)
            host = self._hosts[capture.entry.host]
            host.last_ended = max(host.last_ended, capture.ended)
            await turn.aclose()

    @cached_property
    def _hosts(self) -> Hosts:
        renderer = self._crawler.get_item_pipeline(Renderer)
        assert renderer
        return renderer.hosts
