"""The Scrapy add-on, `archivecrawl.Addon`."""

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
    """Installs every stage for the archive spider, and only recording for any other spider."""

    def update_settings(self, settings: Settings) -> None:
        logging.getLogger("asyncio").addFilter(_without_traceback)
        job = job_of(self._crawler)
        job.require_translated()
        factory.check(job)
        if crawl_mode(self._crawler) is CrawlMode.ARCHIVE_SPIDER:
            check_fetch(job)
            install_archive_spider(settings, job)
            CrawlContext.of(self._crawler)
        else:
            # The extensions open the run, since a later add-on may yet set the scheduler.
            install_record_only(settings, job)


def _without_traceback(record: logging.LogRecord) -> bool:
    """Logs a JobError at start-up as one line. Scrapy leaves it to asyncio, which adds a trace."""
    if record.exc_info and isinstance(record.exc_info[1], JobError):
        logger.error("%s", record.exc_info[1])
        return False
    return True
