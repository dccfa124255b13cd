"""Counts outcomes: for the whole run in its tallies, and for this process in Scrapy's stats."""

import logging
from collections import Counter
from typing import Any, Self

from scrapy import Spider, logformatter
from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.extensions import corestats

from archivecrawl import signals
from archivecrawl.common.status import DISREGARDED, is_captured, is_failure
from archivecrawl.items import Capture, Status, is_unconfirmed
from archivecrawl.job.state.logs import column
from archivecrawl.job.state.status import Failure
from archivecrawl.runtime.checkpoints import Phase
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.context import CrawlContext

_EXAMPLES = 20


class TallyCounter(Component):
    """Adds each attempt and each finished URL to the run's tallies."""

    def __init__(self, crawler: Crawler) -> None:
        context = CrawlContext.of(crawler)
        self._tallies = context.store.tallies
        self._stats = crawler.stats
        # A call to Scrapy's stats costs more than all the rest here, so they get sums.
        self._counts: Counter[str] = Counter()
        context.store.checkpoints.register(Phase.STATS, before=self._update_stats)
        crawler.signals.connect(self.attempt_finished, signals.attempt_finished)
        crawler.signals.connect(self.url_finished, signals.url_finished)

    def attempt_finished(self, capture: Capture) -> None:
        if capture.exchange:
            size = len(capture.exchange.head) + capture.size
            self._counts["archive/response_count"] += 1
            self._counts["archive/response_bytes"] += size

    def url_finished(self, capture: Capture) -> None:
        tallies, status = self._tallies, int(capture.status)
        tallies.done += 1
        is_wanted, stand_in = not capture.entry.is_prerequisite, capture.stand_in
        tallies.successes += 200 <= status < 400 and is_wanted and not stand_in
        tallies.rendered += status > 0 and capture.entry.is_render
        if status > 0 and not capture.entry.is_render:
            # From what crawl.log says of the URL, so that the reports come to the same sums.
            tallies.bytes_received += capture.size if capture.exchange else 0
            tallies.duplicates += bool(capture.duplicate)
        tallies.truncated += bool(capture.exchange and capture.exchange.truncated)
        tallies.not_in_warcs += bool(capture.exchange and not capture.record)
        tallies.statuses[status] = tallies.statuses.get(status, 0) + 1
        if not 0 < status < 400 and _is_harmless(capture):
            tallies.harmless[status] = tallies.harmless.get(status, 0) + 1
        self._counts["archive/finished_count"] += 1
        self._counts[f"archive/status_count/{status}"] += 1
        if capture.settles_seed:
            tallies.seeds_captured += is_captured(status, stand_in)
            tallies.seeds_failed += not is_captured(status, stand_in)
            if stand_in or not 0 < status < 400:
                self._keep_as_example(capture)
        tallies.disregarded += status in DISREGARDED
        is_lost = bool(stand_in) and is_wanted and not is_unconfirmed(capture.hops)
        tallies.stand_ins += is_lost
        if is_lost or is_failure(status):
            tallies.failed += 1
            if not capture.settles_seed:
                self._keep_as_example(capture)

    def _keep_as_example(self, capture: Capture) -> None:
        if len(failures := self._tallies.failures) < _EXAMPLES:
            detail = column(",".join(map(str, capture.annotations))) if capture.annotations else ""
            failures.append(Failure(int(capture.status), column(capture.url), detail))

    def _update_stats(self) -> None:
        for key, count in self._counts.items():
            self._stats.inc_value(key, count)
        self._counts.clear()


def _is_harmless(capture: Capture) -> bool:
    """Whether a URL that brought nothing was asked for without any sign that it exists."""
    if capture.entry.is_prerequisite:
        is_absent = 400 <= capture.status < 500 and not is_failure(capture.status)
        return is_absent and not capture.entry.is_login_step
    if capture.status in DISREGARDED:
        return capture.status == Status.FORBIDDEN_BY_ROBOTS and capture.hops.endswith("I")
    return is_unconfirmed(capture.hops) and not capture.entry.is_render


class CoreStats(corestats.CoreStats):
    """Scrapy's CoreStats as the last pipeline, since an `item_scraped` receiver costs a task."""

    _items = _responses = 0

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        stats = super().from_crawler(crawler)
        crawler.signals.disconnect(stats.item_scraped, scrapy_signals.item_scraped)
        crawler.signals.disconnect(stats.response_received, scrapy_signals.response_received)
        CrawlContext.of(crawler).store.checkpoints.register(Phase.STATS, before=stats._publish)
        return stats

    async def process_item(self, item: Any) -> Any:
        self._items += 1
        self._responses += isinstance(item, Capture) and item.exchange is not None
        return item

    def spider_closed(self, spider: Spider, reason: str) -> None:
        if self.start_time:  # a crawl that could not start is closed without having been opened
            super().spider_closed(spider, reason)

    def _publish(self) -> None:
        self.stats.set_value("item_scraped_count", self._items)
        self.stats.set_value("response_received_count", self._responses)


class LogFormatter(logformatter.LogFormatter):
    """Skips the two debug messages that Scrapy formats for each URL, whatever `LOG_LEVEL` is."""

    def __init__(self, *, is_debugging: bool) -> None:
        self._is_debugging = is_debugging

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(is_debugging=crawler.settings["LOG_LEVEL"] in ("DEBUG", logging.DEBUG))

    def crawled(self, *details: Any) -> Any:
        return super().crawled(*details) if self._is_debugging else None

    def scraped(self, *details: Any) -> Any:
        return super().scraped(*details) if self._is_debugging else None
