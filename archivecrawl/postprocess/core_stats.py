"""Scrapy's core stats, with items counted more cheaply."""

from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.extensions import corestats


class CoreStats(corestats.CoreStats):
    """Stands last among the pipelines, since a receiver of `item_scraped` costs a task an item."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        stats = super().from_crawler(crawler)
        crawler.signals.disconnect(stats.item_scraped, signals.item_scraped)
        return stats

    def process_item(self, item: Any) -> Any:
        self.stats.inc_value("item_scraped_count")
        return item
