"""The Scrapy extension that sends notices."""

import asyncio
import time
from contextlib import suppress

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from archivecrawl import signals
from archivecrawl.common.units import counted
from archivecrawl.job.state.status import JobStatus, read_status, worker_status
from archivecrawl.job.state.worker_slot import SUPERVISED
from archivecrawl.postprocess.notices.delivery import Notice, origin, send
from archivecrawl.postprocess.notices.run_end import announce_end
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.context import CrawlContext, job_of
from archivecrawl.runtime.mode import CrawlMode, crawl_mode

#: Alerts come in bursts, so the first waits this long for others.
_GATHER_SECONDS = 2
_FIRST_GAP_SECONDS = 60
_MAX_GAP_SECONDS = 3600
_ALERTS_SHOWN = 20
_MAX_ALERT = 900
#: How long the notice of the end waits behind that of the last alerts.
_ORDER_SECONDS = 5


class Throttle:
    """Spaces the notices of alerts ever wider, until there has been a quiet spell."""

    def __init__(self) -> None:
        self._gap = 0
        self._not_before = 0.0

    def delay(self, now: float) -> float:
        """How long a notice that is wanted now must wait. It is taken to be sent then."""
        is_quiet = not self._gap or now >= self._not_before + _MAX_GAP_SECONDS
        self._gap = _FIRST_GAP_SECONDS if is_quiet else min(self._gap * 2, _MAX_GAP_SECONDS)
        delay = max(self._not_before - now, _GATHER_SECONDS)
        self._not_before = now + delay + self._gap
        return delay


class Notifier(Component):
    """Sends the alerts, gathered and throttled, and then the notice of the run's end."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._job = job_of(crawler)
        if not self._job.config.notify.urls or crawl_mode(crawler) is CrawlMode.ONE_PAGE_COMMAND:
            raise NotConfigured
        context = CrawlContext.of(crawler)
        self._worker, self._control = context.worker, context.control
        self._is_supervised = crawler.settings.getbool(SUPERVISED)
        #: The last alert about a notice that failed, which must not lead to another notice.
        self._failure = ""
        self._throttle = Throttle()
        #: The first few of the alerts that wait, and their number.
        self._alerts: list[str] = []
        self._count = 0
        self._sending: asyncio.Task[None] | None = None
        self._ending = asyncio.Event()
        crawler.signals.connect(self._alerted, signals.alert)
        crawler.signals.connect(self._ended, signals.reported)

    def _alerted(self, message: str) -> None:
        if message == self._failure:
            return
        self._count += 1
        if len(self._alerts) < _ALERTS_SHOWN:
            self._alerts.append(message[:_MAX_ALERT])
        self._sending = self._sending or asyncio.ensure_future(self._send_alerts())

    async def _send_alerts(self) -> None:
        while self._count:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._ending.wait(), self._throttle.delay(time.monotonic()))
            self._warn(await asyncio.to_thread(send, self._job, self._take_alerts()))
        self._sending = None

    def _take_alerts(self) -> Notice:
        run, lines = self._worker.run, self._alerts
        if more := self._count - len(lines):
            lines.append(f"And {more:,} more, in {run.log_file('alerts', self._worker.name)}")
        title = f"{run.folder.name}: {counted(self._count, 'alert')}"
        self._alerts, self._count = [], 0
        return Notice(title, "\n\n".join([origin(run.folder, run.id), *lines]), "warning")

    async def _ended(self) -> None:
        run = self._worker.run
        status = read_status(run.folder)
        if status.run != run.id:  # another spider's recording has begun in the same job
            status = worker_status(run.folder, self._worker.name) or status
        self._ending.set()
        if self._sending:
            await asyncio.wait([self._sending], timeout=_ORDER_SECONDS)
        if not self._is_supervised:
            self._warn(await asyncio.to_thread(announce_end, self._job, status))
        if self._sending:
            await self._sending

    def start_failed(self, reason: str) -> None:
        """Blocks. For an error that kept the engine from starting, and so from stopping."""
        if not (self._ending.is_set() or self._is_supervised):
            status = JobStatus("failed", reason, self._worker.run.id, updated=time.time())
            self._warn(announce_end(self._job, status))

    def _warn(self, failure: str) -> None:
        if failure:
            self._failure = failure
            self._control.alert(failure)
