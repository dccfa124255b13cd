"""The add-on: the one place where the stages are wired into Scrapy."""

import logging
from typing import Self

from scrapy.crawler import Crawler
from scrapy.settings import Settings

from archivecrawl.common.errors import JobError
from archivecrawl.crawl.install.archive_spider import install_archive_spider
from archivecrawl.crawl.install.record_only import install_record_only
from archivecrawl.fetch.check import check_fetch
from archivecrawl.frontier import factory
from archivecrawl.runtime.context import follows_seeds, job_of
from archivecrawl.runtime.worker import Worker

logger = logging.getLogger(__name__)


class Addon:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def update_settings(self, settings: Settings) -> None:
        logging.getLogger("asyncio").addFilter(_without_traceback)
        job = job_of(self._crawler)
        factory.check(job)
        if follows_seeds(self._crawler):
            check_fetch(job)
            install_archive_spider(settings, job)
            Worker.of(self._crawler)
        else:
            # Its run is opened by the extensions, since a later add-on may yet set the scheduler.
            install_record_only(settings, job)


def _without_traceback(record: logging.LogRecord) -> bool:
    """Scrapy leaves a failure to start for asyncio to report, which adds much to no purpose."""
    if record.exc_info and isinstance(record.exc_info[1], JobError):
        logger.error("%s", record.exc_info[1])
        return False
    return True
