"""Heritrix's CrawlController, as an extension."""

import asyncio
import logging
import os
import resource
import sqlite3
import sys
import time
from collections import deque
from contextlib import suppress
from functools import partial
from pathlib import Path

from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler

from archivecrawl import signals
from archivecrawl.common.errors import JobError
from archivecrawl.crawl.adoption import adopt_absent_workers
from archivecrawl.crawl.disk import is_disk_full
from archivecrawl.crawl.disk_watch import DiskWatch
from archivecrawl.crawl.outcome import outcome
from archivecrawl.crawl.standstill import Standstill
from archivecrawl.frontier import FrontierStatus
from archivecrawl.frontier.scheduler import scheduler_of
from archivecrawl.job.state.amendments import Amendment, Pause, Resume, Stop
from archivecrawl.job.state.layout import MAIN
from archivecrawl.job.state.status import (
    PAUSED_BY_OPERATOR,
    PAUSED_FOR_ROOM,
    JobStatus,
    ReasonCode,
    State,
    Tallies,
    status_file,
    write_status,
)
from archivecrawl.runtime import scrapy_internals
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.write.recovery import recover_worker
from archivecrawl.write.upload.uploader import Uploader

logger = logging.getLogger(__name__)

_RATE_WINDOW_SECONDS = 5
_STATM = Path("/proc/self/statm")
_TICK_SECONDS = 0.1
_TICKS_PER_STATUS = 5


class Meter:
    """Measures a crawl's running time and its recent rates."""

    def __init__(self, tallies: Tallies) -> None:
        self._tallies = tallies
        self._samples = deque([(time.monotonic(), tallies.done, tallies.bytes_received)])

    def sample(self, *, paused: bool) -> tuple[float, float]:
        """Adds to the run's time, and returns URLs and bytes per second."""
        now, tallies = time.monotonic(), self._tallies
        if not paused:
            tallies.seconds += now - self._samples[-1][0]
        self._samples.append((now, tallies.done, tallies.bytes_received))
        while len(self._samples) > 2 and now - self._samples[0][0] > _RATE_WINDOW_SECONDS:
            self._samples.popleft()
        then, done, size = self._samples[0]
        span = max(now - then, 0.001)
        return (tallies.done - done) / span, (tallies.bytes_received - size) / span


def memory() -> int:
    """Resident bytes; where the system does not say, their peak."""
    if _STATM.exists():
        return int(_STATM.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024


class Controller(Component):
    """Pauses and stops the crawl, watches its disks and time limit, and writes its status file."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._context = CrawlContext.of(crawler)
        self._meter = Meter(self._context.store.tallies)
        self._uploader = Uploader(crawler) if self._context.job.config.upload.to else None
        self._disk = DiskWatch(crawler, self._uploader, partial(self._set_pause, PAUSED_FOR_ROOM))
        self._is_told_to_stop = False
        tallies = self._context.store.tallies
        self._earlier_successes = tallies.successes if tallies.done else -1
        self._pauses = {PAUSED_BY_OPERATOR} if self._context.worker.starts_paused else set()
        self._standstill = Standstill(self._context.worker.run)
        #: None until the spider has opened. If a component fails first, Scrapy just closes it.
        self._ticking: asyncio.Task[None] | None = None
        self.status = JobStatus(
            run=self._context.worker.run.id,
            pid=os.getpid(),
            started=time.time(),
            max_connections=crawler.settings.getint("CONCURRENT_REQUESTS"),
            tallies=tallies,
        )
        self._publish_progress()
        crawler.signals.connect(self._opened, scrapy_signals.spider_opened)
        crawler.signals.connect(self._closed, scrapy_signals.spider_closed)
        crawler.signals.connect(self._amended, signals.amended)
        crawler.signals.connect(self._write_failed, signals.write_failed)

    async def _opened(self) -> None:
        logger.info(
            "Archiving into %s, run %s", self._context.job.folder.path, self._context.worker.run.id
        )
        if self._uploader:
            self._uploader.start()
        self._disk.check()
        self._check_time()
        self._ticking = asyncio.create_task(self._tick())
        if self._context.worker.name == MAIN:
            await self._adopt()

    async def _adopt(self) -> None:
        try:
            await adopt_absent_workers(self._context)
        except (JobError, OSError, sqlite3.Error) as error:
            self._context.control.fail(f"Another worker's files cannot be recovered: {error}")

    async def _tick(self) -> None:
        # The shell opens a spider, but never begins to crawl.
        is_crawl = not scrapy_internals.is_shell(self._crawler)
        while True:
            for _ in range(_TICKS_PER_STATUS):
                await asyncio.sleep(_TICK_SECONDS)
                if is_crawl and scrapy_internals.is_shutting_down(self._crawler):
                    self._context.control.stop("shutdown")
                self._disk.check()
            self._measure(frontier := self._frontier_status())
            self._check_time()
            if self._pauses:
                self._publish_progress()
            else:
                idle = self._standstill.reason(self.status.tallies.done, self.status.connections)
                self._publish_progress(frontier.waiting or idle)

    def _check_time(self) -> None:
        if 0 < self._context.job.config.limits.seconds <= self._context.store.tallies.seconds:
            self._stop_every_worker("limits.seconds")

    def _stop_every_worker(self, reason: str) -> None:
        if not self._context.control.stopping:
            with suppress(OSError):
                self._context.amendments.append(Stop(reason))
            self._context.control.stop(reason)

    async def _closed(self, reason: str) -> None:
        if self._ticking:
            self._ticking.cancel()
        self._standstill.close()
        context, frontier = self._context, self._frontier_status()
        self._measure(frontier)
        if not await context.store.checkpoints.commit():
            full = self._disk.low.folder if self._disk.low else context.job.folder.path
            context.control.fail(f"Cannot write to {full}: the disk is full.")
            await self._go_back_to_last_checkpoint()
        elif context.worker.redis and reason == "finished":
            await self._adopt()
        if self._uploader and self._ticking:
            self._publish("running", "waiting", "Uploading the last WARCs.")
            await self._uploader.finish(self._is_operator_waiting)
        progressed = context.store.tallies.successes > self._earlier_successes
        end = outcome(
            reason,
            context.control.failure or ("" if self._ticking else "The crawl could not start."),
            context.store.tallies,
            frontier,
            progressed=progressed,
            is_patch=context.worker.run.is_patch,
        )
        if end.ends_run:
            try:
                await context.worker.finish_run(left_queue=bool(self._frontier_status().queued))
            except (JobError, OSError) as error:
                # The next crawl will resume this run, find nothing to do, and finish it.
                logger.warning("The run could not be marked as finished: %s", error)
        if end.state == "failed" and self._ticking and not context.control.failure:
            logger.error("%s", end.reason)
        self._publish(end.state, end.code, end.reason)

    def _is_operator_waiting(self) -> bool:
        return self._is_told_to_stop or scrapy_internals.is_shutting_down(self._crawler)

    async def _go_back_to_last_checkpoint(self) -> None:
        """Truncates and finalizes the open WARCs. If that fails, the next start does it."""
        self._context.store.checkpoints.abandon()
        with suppress(JobError, OSError, sqlite3.Error):
            await recover_worker(self._context.job.folder, self._context.store.ledger)

    def _amended(self, amendment: Amendment) -> None:
        match amendment:
            case Pause():
                self._set_pause(PAUSED_BY_OPERATOR, paused=True)
            case Resume():
                self._set_pause(PAUSED_BY_OPERATOR, paused=False)
            case Stop(reason=reason):
                self._is_told_to_stop |= not reason.startswith("limits.")
                self._context.control.stop(reason)

    def _write_failed(self, error: Exception) -> bool:
        if not is_disk_full(error):
            return False
        self._disk.write_failed(error)
        return True

    def _set_pause(self, reason: str, *, paused: bool) -> None:
        self._pauses = self._pauses | {reason} if paused else self._pauses - {reason}
        scrapy_internals.set_paused(self._crawler, paused=bool(self._pauses))

    def _frontier_status(self) -> FrontierStatus:
        if (scheduler := scheduler_of(self._crawler)) is not None:
            return scheduler.frontier.status()
        return FrontierStatus(queued=0, pending=False)

    def _measure(self, frontier: FrontierStatus) -> None:
        status = self.status
        rates = self._meter.sample(paused=bool(self._pauses))
        status.urls_per_second, status.bytes_per_second = rates
        status.queued = frontier.queued
        status.connections = len(scrapy_internals.downloading(self._crawler))
        status.memory = memory()

    def _publish_progress(self, waits_for: str = "") -> None:
        if PAUSED_BY_OPERATOR in self._pauses:
            self._publish("paused", "paused_by_operator", " ".join(sorted(self._pauses)))
        elif self._pauses:
            self._publish("paused", "low_disk_space", PAUSED_FOR_ROOM)
        else:
            self._publish("running", "waiting" if waits_for else "", waits_for)

    def _publish(self, state: State, code: ReasonCode, reason: str) -> None:
        self.status.set(state, code, reason)
        self.status.updated = time.time()
        # If the disk is what fails, the writers say so, and the crawl must be able to wait it out.
        with suppress(OSError):
            write_status(
                status_file(self._context.job.folder, self._context.worker.name), self.status
            )
