"""Works out how much of archivecrawl a Scrapy crawler uses."""

from enum import Enum, auto

from scrapy.crawler import Crawler
from scrapy.utils.misc import load_object

from archivecrawl.runtime.scrapy_internals import is_one_page_command


class CrawlMode(Enum):
    """The four ways in which a crawler can use archivecrawl."""

    #: The archive spider or a subclass, with every stage.
    ARCHIVE_SPIDER = auto()
    #: Another project's spider with our scheduler, and with the add-on's recording if it has that.
    SCHEDULER_ONLY = auto()
    #: Another project's spider with Scrapy's scheduler. Its traffic is recorded.
    RECORD_ONLY = auto()
    #: `scrapy fetch`, `parse`, `check` or `shell`, with any spider. Its traffic is recorded.
    ONE_PAGE_COMMAND = auto()

    @property
    def uses_frontier(self) -> bool:
        return self in (CrawlMode.ARCHIVE_SPIDER, CrawlMode.SCHEDULER_ONLY)


def crawl_mode(crawler: Crawler) -> CrawlMode:
    """The mode by the present settings. A later add-on can still set the scheduler."""
    return CrawlMode.ONE_PAGE_COMMAND if is_one_page_command(crawler) else spider_mode(crawler)


def spider_mode(crawler: Crawler) -> CrawlMode:
    """The mode that the spider has under `scrapy crawl`."""
    if getattr(crawler.spidercls, "is_archive_spider", False):
        return CrawlMode.ARCHIVE_SPIDER
    try:
        scheduler = load_object(crawler.settings["SCHEDULER"])
    except (ImportError, NameError, TypeError, ValueError):
        return CrawlMode.RECORD_ONLY  # Scrapy reports the error
    # `issubclass` would not do: it takes any scheduler for a subclass of any other.
    is_ours = load_object("archivecrawl.frontier.Scheduler") in getattr(scheduler, "__mro__", ())
    return CrawlMode.SCHEDULER_ONLY if is_ours else CrawlMode.RECORD_ONLY
