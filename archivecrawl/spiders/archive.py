"""The spider that archives: its callback runs the extractors, and yields one capture."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable
from functools import cached_property
from typing import Any, Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response
from scrapy.settings import SETTINGS_PRIORITIES, Settings
from scrapy.utils.misc import load_object
from twisted.python.failure import Failure

from archivecrawl.common.errors import JobError, did_you_mean
from archivecrawl.components import SOURCE_PIPELINE, SUBCLASS_DOWNLOADER
from archivecrawl.extract.chain import ExtractorChain
from archivecrawl.items import CALLBACKS, CAPTURE, Capture
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.runtime.mode import CrawlMode, crawl_mode
from archivecrawl.runtime.scrapy_internals import (
    downloading,
    is_shutting_down,
    scrape_directly,
    skip_unreceived_signals,
)
from archivecrawl.spiders import callbacks

logger = logging.getLogger(__name__)

_ARGUMENTS = {"job": "ARCHIVE_JOB", "profile": "ARCHIVE_PROFILE", "run": "ARCHIVE_RUN"}


class ArchiveSpider(Spider):
    """Takes the arguments `seeds`, `job`, `profile` and `run`. A subclass may give `start_urls`."""

    name = "archive"
    #: Tells the add-on to install the whole crawler, and not just the archiving of traffic.
    is_archive_spider = True

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        if crawl_mode(crawler) is not CrawlMode.ARCHIVE_SPIDER:
            return spider
        if cls is ArchiveSpider:
            crawler.signals.connect(spider._opened, signals.spider_opened)
            _refuse_near_misses(kwargs)
        else:
            _archive_downloads(crawler.settings)
        addon = load_object("archivecrawl.Addon")
        crawler.settings.setdefault_in_component_priority_dict("ADDONS", addon, 100)
        for argument, setting in _ARGUMENTS.items():
            if kwargs.get(argument):
                crawler.settings.set(setting, kwargs[argument], priority="cmdline")
        if seeds := kwargs.get("seeds"):
            seeds = seeds.split() if isinstance(seeds, str) else list(seeds)
            crawler.settings.set("ARCHIVE_SEEDS", seeds, priority="cmdline")
        elif spider.start_urls:
            crawler.settings.set("ARCHIVE_SEEDS", list(spider.start_urls), priority="spider")
        return spider

    def _opened(self) -> None:
        scrape_directly(self.crawler)
        skip_unreceived_signals(self.crawler)

    @cached_property
    def extractors(self) -> ExtractorChain:
        return ExtractorChain.from_crawler(self.crawler)

    async def start(self) -> AsyncIterator[Any]:
        """Yields nothing: the scheduler takes the seeds from the job."""
        return
        yield

    async def parse(self, response: Response, **kwargs: Any) -> AsyncIterator[Any]:
        """For a subclass's own items and requests. The archiving goes on whatever it does."""
        return
        yield

    async def fetched(self, response: Response, **kwargs: Any) -> AsyncIterator[Any]:
        """The callback of every request that the frontier hands out. It runs the extractors."""
        capture: Capture = response.meta[CAPTURE]
        if capture.exchange is None:
            capture.fail(response.status, "unwritten:notFetched")
        await self.extractors.extract(capture, is_last=not downloading(self.crawler))
        if type(self).parse is not ArchiveSpider.parse or CALLBACKS in response.meta:
            # First, so that its requests are queued by the time that this URL is finished.
            async for output in callbacks.on_response(self, response, capture):
                yield output
        yield capture

    def failed(self, failure: Failure) -> list[Capture] | AsyncIterator[Any]:
        """The errback of those requests. A URL that was refused or failed is a capture too."""
        request: Request = failure.request  # type: ignore[attr-defined]
        capture: Capture = request.meta[CAPTURE]
        if isinstance(failure.value, asyncio.CancelledError) and is_shutting_down(self.crawler):
            capture.put_back()
        else:
            capture.fail_with(failure.value)
        if CALLBACKS in request.meta:
            return callbacks.on_failure(failure, request, capture)
        return [capture]


def _archive_downloads(settings: Settings) -> None:
    """Archives a subclass's own downloads. The plain spider has none, and is spared the cost."""
    # Above the add-on's downloader, and below a project's own.
    priority = SETTINGS_PRIORITIES["addon"] + 1
    settings.set("DOWNLOADER", SUBCLASS_DOWNLOADER, priority)
    pipeline = load_object(SOURCE_PIPELINE.path)
    settings.setdefault_in_component_priority_dict(
        "ITEM_PIPELINES", pipeline, SOURCE_PIPELINE.order
    )


def _refuse_near_misses(arguments: Iterable[str]) -> None:
    """Refuses a misspelt argument. Any other may be for a plug-in, and `_job` is scrapyd's."""
    known = ("seeds", *_ARGUMENTS)
    for name in arguments:
        if name not in (*known, "_job") and (advice := did_you_mean(name, known)):
            raise JobError(f"-a {name}: unknown argument.{advice}")


class CaptureOnErrorMiddleware(Component):
    """Passes a capture on though the spider's callback raised, so that it is still stored."""

    def process_spider_exception(
        self, response: Response, exception: Exception
    ) -> list[Capture] | None:
        capture: Capture = response.meta[CAPTURE]
        if capture.processed:
            return None
        if isinstance(exception, CloseSpider):
            CrawlContext.of(self._crawler).control.stop(exception.reason or "cancelled")
        else:
            logger.error("The spider failed on %s", capture.url, exc_info=exception)
            self._crawler.stats.inc_value("spider_exceptions/count")
            capture.annotations.append(f"err=spider:{type(exception).__name__}")
        return [capture]
