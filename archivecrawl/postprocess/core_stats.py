"""Scrapy's core stats, with items and responses counted more cheaply."""

from typing import Any, Self

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.extensions import corestats

from archivecrawl.items import Capture
from archivecrawl.runtime.worker import Worker


class CoreStats(corestats.CoreStats):
    """Stands last among the pipelines, since a receiver of `item_scraped` costs a task an item."""

    _items = _responses = 0

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        stats = super().from_crawler(crawler)
        crawler.signals.disconnect(stats.item_scraped, signals.item_scraped)
        crawler.signals.disconnect(stats.response_received, signals.response_received)
        Worker.of(crawler).checkpoints.before_commit.append(stats._publish)
        return stats

    def process_item(self, item: Any) -> Any:
        self._items += 1
        self._responses += isinstance(item, Capture) and item.exchange is not None
        return item

    def spider_closed(self, spider: Spider, reason: str) -> None:
        if self.start_time:  # a crawl that could not start is closed without having been opened
            super().spider_closed(spider, reason)

    def _publish(self) -> None:
        self.stats.set_value("item_scraped_count", self._items)
        self.stats.set_value("response_received_count", self._responses)
