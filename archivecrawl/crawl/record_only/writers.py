"""The write stage, in a pipeline manager of its own that a project's items never meet."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem, NotConfigured
from scrapy.utils.misc import build_from_crawler, load_object

from archivecrawl.crawl.install.processors import writers
from archivecrawl.items import Capture, Status
from archivecrawl.postprocess.disposition import Finisher
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.runtime.scrapy_internals import ItemPipelineManager, build_component_list

_RETRY_SECONDS = 1


class WriterChain(Component):
    """Runs the write stage. It is an item pipeline only to be opened and closed with the others.

    It has no `process_item`: a capture sent through them would show in the project's feeds and
    stats.
    """

    def __init__(self, crawler: Crawler) -> None:
        context = CrawlContext.of(crawler)
        self._control = context.control
        self._finisher = Finisher.of(crawler)
        pipelines = []
        for component in build_component_list(writers(context.job)):
            with suppress(NotConfigured):
                pipelines.append(build_from_crawler(load_object(component), crawler))
        self._manager = ItemPipelineManager(*pipelines, crawler=crawler)

    async def open_spider(self) -> None:
        await self._manager.open_spider_async()

    async def close_spider(self) -> None:
        await self._manager.close_spider_async()

    async def write(self, make_capture: Callable[[], Capture]) -> Capture:
        """Waits for room if the disk is full, since nothing will fetch the response again."""
        while True:
            capture = make_capture()
            try:
                await self._manager.process_item_async(capture)
            except DropItem:
                capture.annotations.append("unwritten:dropped")
            if capture.status != Status.DEFERRED:
                break
            if self._control.stopping:
                capture.annotations.append("unwritten:writeFailed")
                break
            await asyncio.sleep(_RETRY_SECONDS)
        self._finisher.finish_unwritten(capture)
        return capture
