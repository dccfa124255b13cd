"""The Scrapy scheduler that hands out the frontier's URLs, and takes their outcomes back."""

import asyncio
import logging
import time
from itertools import islice
from typing import Any

from scrapy import Request, Spider
from scrapy import signals as scrapy_signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.core.scheduler import Scheduler as StockScheduler
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.utils.asyncio import is_asyncio_available
from scrapy.utils.defer import deferred_from_coro
from scrapy.utils.misc import build_from_crawler
from twisted.internet.defer import Deferred

from archivecrawl import signals
from archivecrawl.common.errors import JobError
from archivecrawl.common.recent import RecentSet
from archivecrawl.common.urls import authority, seen_key
from archivecrawl.frontier.budgets import RunLimits
from archivecrawl.frontier.factory import build_frontier
from archivecrawl.frontier.host_frontier import HostQueueFrontier
from archivecrawl.frontier.politeness import health
from archivecrawl.frontier.protocol import Frontier
from archivecrawl.frontier.requests import ArchiveRequestAdapter, SpiderRequestAdapter
from archivecrawl.items import Capture, Disposition, Entry, is_unconfirmed
from archivecrawl.job.seeds.reader import seed_urls
from archivecrawl.job.state.amendments import (
    Add,
    Amendment,
    BringBack,
    Change,
    Hold,
    Leave,
    Release,
    Requeue,
)
from archivecrawl.runtime import scrapy_internals
from archivecrawl.runtime.checkpoints import Phase
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.runtime.mode import CrawlMode, crawl_mode

logger = logging.getLogger(__name__)

_SEEDS_AT_ONCE = 10_000


class Scheduler(BaseScheduler):
    """Turns the frontier's entries into requests, and commits its changes at each checkpoint.

    Seeds and links go straight to the frontier. Only a request that a spider or a plug-in makes
    passes through `enqueue_request`.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        context = CrawlContext.of(crawler)
        self._job, self._worker = context.job, context.worker
        self._run_store, self._control = context.store, context.control
        self.frontier = build_frontier(crawler)
        self._limits = RunLimits(context)
        #: The captures of another project's spider stay here, and reach no writer.
        self._is_other_spider = crawl_mode(crawler) is not CrawlMode.ARCHIVE_SPIDER
        self._requests = (
            SpiderRequestAdapter(crawler)
            if self._is_other_spider
            else ArchiveRequestAdapter(crawler)
        )
        self._in_flight: dict[Capture, Request] = {}
        self._free_slots: list[int] = []
        self._given_up = RecentSet()
        self._changes = b""
        self._seeding: asyncio.Task[None] | None = None
        self._wake_up = scrapy_internals.wake_up_request()
        self._alarm: asyncio.TimerHandle | None = None
        self._alarm_time = 0.0
        #: The politeness settings in force; empty until earlier amendments have been replayed.
        self._politeness = ""
        crawler.signals.connect(self._amended, signals.amended)
        crawler.signals.connect(self._check_order, scrapy_signals.spider_opened)
        crawler.signals.connect(self._check_politeness, scrapy_signals.spider_opened)
        crawler.signals.connect(self._idle, scrapy_signals.spider_idle)
        if not self._is_other_spider:
            crawler.signals.connect(self._answered, signals.download_finished)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> BaseScheduler:  # type: ignore[override]
        if crawl_mode(crawler) is CrawlMode.ONE_PAGE_COMMAND:
            return build_from_crawler(StockScheduler, crawler)
        try:
            if not is_asyncio_available():
                raise JobError("The frontier needs asyncio. Leave TWISTED_REACTOR at its default.")
            return cls(crawler)
        except JobError as error:
            # Without the add-on nothing has checked the job yet, and Scrapy will bury this error.
            logger.error("%s", error)
            raise

    def open(self, spider: Spider) -> Deferred[None]:
        return deferred_from_coro(self._open())

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close(reason))

    def __len__(self) -> int:
        return self.frontier.status().queued

    def has_pending_requests(self) -> bool:
        if self._in_flight or not (self._seeding and self._seeding.done()):
            return True
        return not self._limits.reached() and self.frontier.status().pending

    def enqueue_request(self, request: Request) -> bool:
        if request is self._wake_up:
            return True
        if entry := self._requests.to_entry(request):
            self.frontier.add([entry])
        return entry is not None

    def next_request(self) -> Request | None:
        self._finish_other_spiders()
        if self._control.stopping or not self._limits.allow_another(len(self._in_flight)):
            return None
        entry = self.frontier.next()
        if entry is None:
            self._prepare_for_next()
            return None
        config = self._job.config_for(entry.url)
        capture = Capture(entry, config, self.frontier.host_data(entry.host))
        capture.slot = self._free_slots.pop() if self._free_slots else len(self._in_flight) + 1
        capture.from_frontier = True
        request = self._requests.to_request(capture)
        # A stored request that cannot be restored never reaches the engine, and so counts as lost.
        self._in_flight[capture] = request or self._wake_up
        if request is None:
            self._wake_engine()
        return request

    def finish(self, capture: Capture) -> None:
        """Gives the frontier an attempt's outcome and links. A fault in it fails the crawl."""
        try:
            if self._in_flight.pop(capture, None):
                self._finish(capture)
            elif capture.accepted and not capture.requeued:
                self.frontier.add(capture.outlinks())
        except Exception as error:
            logger.exception("The frontier failed on %s", capture.url)
            self._control.fail(f"The frontier failed on {capture.url}: {error!r}")
            # A half-made change must not be committed: the URL could be done, and its links lost.
            self._run_store.checkpoints.abandon()

    def lost_captures(self) -> list[Capture]:
        """The captures that Scrapy is done with unfinished, because a plug-in swallowed them."""
        return [] if self._is_other_spider else self._left_engine()

    async def _open(self) -> None:
        await self.frontier.open()
        if isinstance(self.frontier, HostQueueFrontier):
            self.frontier.bounces.load(self._run_store.get_state("bounces"))
        await self.frontier.acknowledge(self._run_store.get_state("frontier") or b"")
        self._run_store.checkpoints.register(
            Phase.FRONTIER,
            prepare=self.frontier.catch_up,
            before=self._checkpoint,
            after=self._acknowledge,
        )
        self._seeding = asyncio.create_task(self._queue_seeds())

    def _check_order(self) -> None:
        order = self._job.config.frontier.order.lower()
        if (earlier := (self._run_store.get_state("order") or b"").decode()) not in ("", order):
            self._control.alert(
                f"frontier.order was {earlier} for this run. URLs that are done stay done, and "
                "those that are queued keep their place and time. For a clean change, use --new."
            )
        self._run_store.put_state("order", order.encode())

    async def _close(self, reason: str) -> None:
        self._cancel_alarm()
        self._finish_other_spiders()
        if self._seeding:
            await self._seeding
            await self._crawler.signals.send_catch_log_async(signals.closing)
            if isinstance(self.frontier, HostQueueFrontier) and len(self):
                self._run_store.put_state("bounces", self.frontier.bounces.dump())
                self.frontier.traps.save(everything=True)
            if not await self._run_store.checkpoints.commit():
                # Its steps would be tried again, on a frontier that is closed.
                self._run_store.checkpoints.abandon()
            self._run_store.checkpoints.unregister(Phase.FRONTIER)
        await self._run_store.checkpoints.stop()
        is_over = reason == "finished" or reason.startswith("limits.")
        if self._is_other_spider and is_over and not self._control.failure:
            await self._worker.finish_run(left_queue=bool(len(self)))
        await self.frontier.close()

    async def _queue_seeds(self) -> None:
        """A few at a time, so that a million seeds need neither the memory nor the wait."""
        run = self._worker.run
        urls = seed_urls(() if run.is_patch else run.seeds())
        while not self._control.stopping and (batch := list(islice(urls, _SEEDS_AT_ONCE))):
            self.frontier.add(map(Entry.for_seed, batch))
            await self._run_store.checkpoints.commit()

    def _checkpoint(self) -> None:
        self._changes = self.frontier.checkpoint()
        if self._changes:
            self._run_store.put_state("frontier", self._changes)

    async def _acknowledge(self) -> None:
        await self.frontier.acknowledge(self._changes)
        self._finish_other_spiders()
        self._wake_engine()

    def _finish_other_spiders(self) -> None:
        """Finishes the requests of another project's spider that the engine is done with.

        No signal says so, but the engine then asks for the next request at once.
        """
        for capture in self._left_engine() if self._is_other_spider else ():
            if self._control.stopping and not capture.is_answered:
                capture.put_back()
            self.finish(capture)

    def _left_engine(self) -> list[Capture]:
        crawler, is_active = self._crawler, scrapy_internals.is_active
        return [
            each for each, request in self._in_flight.items() if not is_active(crawler, request)
        ]

    def _answered(self, capture: Capture) -> None:
        # A plug-in may have fetched a copy, while the request itself is still to be sent.
        request = self._in_flight.get(capture)
        if request and request not in scrapy_internals.downloading(self._crawler):
            self.frontier.answered(capture)

    def _finish(self, capture: Capture) -> None:
        self._free_slots.append(capture.slot)
        if not self.frontier.finished(capture):
            capture.disposition = Disposition.REQUEUED
        if capture.host_data_updates and not capture.requeued:
            self.frontier.update_host_data(capture.entry.host, capture.host_data_updates)
        if capture.entry.request_data and not capture.requeued:
            self._requests.stored.forget(capture.entry)
        self._limits.charge(capture)
        # Another project's spider does its own retrying, so no attempt is known to be its last.
        if health.deserves_alert(capture) and not (capture.requeued or self._is_other_spider):
            self._alert_given_up(capture)

    def _alert_given_up(self, capture: Capture) -> None:
        """Once for each host. Nothing is lost with a URL that was only guessed."""
        if not is_unconfirmed(capture.hops) and self._given_up.add(capture.entry.host):
            self._control.alert(health.given_up(capture))

    def _amended(self, amendment: Amendment) -> None:
        match amendment, self.frontier:
            case Add(seeds=seeds), frontier:
                frontier.add(map(Entry.for_seed, seed_urls(seeds)))
            case Requeue() as requeue, _:
                self._requeue(requeue)
            case Change(), _ if self._politeness:
                self._check_politeness()
            case Hold(host=host), HostQueueFrontier() as frontier:
                frontier.hold(host)
            case Release(host=host), HostQueueFrontier() as frontier:
                frontier.release(host)
            case (Leave() | BringBack()) as ruling, HostQueueFrontier() as frontier:
                frontier.traps.overrule(ruling)

    def _requeue(self, requeue: Requeue) -> None:
        """Only once, since a resume would log again each link that is still out of scope."""
        if not self._run_store.get_state(name := f"requeued/{requeue.at.isoformat()}"):
            self._run_store.put_state(name, b"yes")
            self.frontier.add(
                Entry(seen_key(url), authority(url), 0, 0, url, hops, via, seed)
                for url, hops, via, seed in requeue.links
            )

    def _check_politeness(self) -> None:
        """Has the delays worked out anew if their settings have changed, in this run or since."""
        config = self._job.config
        rules = repr([config.politeness, *((o.match, o.politeness) for o in config.overrides)])
        earlier = self._politeness or (self._run_store.get_state("politeness") or b"").decode()
        self._politeness = rules
        self._run_store.put_state("politeness", rules.encode())
        if earlier not in ("", rules) and isinstance(self.frontier, HostQueueFrontier):
            self.frontier.reconsider_delays()

    def _idle(self) -> None:
        if (limit := self._limits.reached()) and self.frontier.status().pending:
            raise CloseSpider(f"limits.{limit}")

    def _prepare_for_next(self) -> None:
        if self.frontier.is_starved():
            self._run_store.checkpoints.request_commit()
        due = self.frontier.next_due()
        if due is not None and (self._alarm is None or due < self._alarm_time):
            self._cancel_alarm()
            # Later than this, a checkpoint will have woken the engine anyway.
            delay = min(max(due - time.time(), 0.001), 60)
            self._alarm = asyncio.get_running_loop().call_later(delay, self._wake_engine)
            self._alarm_time = due

    def _cancel_alarm(self) -> None:
        if self._alarm:
            self._alarm.cancel()
            self._alarm = None

    def _wake_engine(self) -> None:
        self._cancel_alarm()
        scrapy_internals.wake_engine(self._crawler, self._wake_up)


def scheduler_of(crawler: Crawler) -> Scheduler | None:
    """The crawl's scheduler, if it is ours."""
    scheduler: Any = scrapy_internals.scheduler(crawler)
    # `isinstance` would not do: it takes any scheduler for an instance of any other.
    return scheduler if Scheduler in type(scheduler).__mro__ else None


def frontier_of(crawler: Crawler) -> Frontier:
    """The frontier of a crawl by the archive spider."""
    scheduler = scheduler_of(crawler)
    assert scheduler is not None
    return scheduler.frontier
