"""The add-on: the one place where the stages are wired into Scrapy."""

import logging

from scrapy.settings import Settings

from archivecrawl.common.errors import JobError
from archivecrawl.crawl.install.archive_spider import install_archive_spider
from archivecrawl.crawl.install.record_only import install_record_only
from archivecrawl.fetch.check import check_fetch
from archivecrawl.frontier import factory
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.context import CrawlContext, job_of
from archivecrawl.runtime.mode import CrawlMode, crawl_mode

logger = logging.getLogger(__name__)


class Addon(Component):
    def update_settings(self, settings: Settings) -> None:
        logging.getLogger("asyncio").addFilter(_without_traceback)
        job = job_of(self._crawler)
        factory.check(job)
        if crawl_mode(self._crawler) is CrawlMode.ARCHIVE_SPIDER:
            check_fetch(job)
            install_archive_spider(settings, job)
            CrawlContext.of(self._crawler)
        else:
            # Its run is opened by the extensions, since a later add-on may yet set the scheduler.
            install_record_only(settings, job)


def _without_traceback(record: logging.LogRecord) -> bool:
    """Scrapy leaves a failure to start for asyncio to report, which adds much to no purpose."""
    if record.exc_info and isinstance(record.exc_info[1], JobError):
        logger.error("%s", record.exc_info[1])
        return False
    return True
