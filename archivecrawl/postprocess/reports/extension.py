"""The Scrapy extension that writes the reports."""

import asyncio
import logging
import math
import sqlite3
import time
from contextlib import suppress

import msgspec
from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler

from archivecrawl import signals
from archivecrawl.common.errors import JobError
from archivecrawl.frontier.queue_view import queue_totals
from archivecrawl.job.state.status import JobStatus, read_status, worker_status
from archivecrawl.postprocess.reports import progress
from archivecrawl.postprocess.reports.files import write_reports
from archivecrawl.postprocess.reports.logs import TakesTooLong
from archivecrawl.postprocess.reports.progress import PERIOD
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.runtime.scrapy_internals import spider_closed
from archivecrawl.runtime.store import LogFile

logger = logging.getLogger(__name__)

#: Seconds allowed for reading the logs after a stop, since the operator is waiting.
_AFTER_A_STOP = 2


class Reporter(Component):
    """Writes the reports when a crawl ends, and meanwhile samples what the logs do not record."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._context = CrawlContext.of(crawler)
        self._samples: LogFile | None = None
        self._sampling: asyncio.Task[None] | None = None
        crawler.signals.connect(self._opened, scrapy_signals.spider_opened)
        crawler.signals.connect(self._closed, scrapy_signals.spider_closed)
        crawler.signals.connect(self._stopped, scrapy_signals.engine_stopped)

    def _opened(self) -> None:
        self._sampling = asyncio.create_task(self._sample_forever())

    def _closed(self) -> None:
        if self._sampling:
            self._sampling.cancel()

    async def _sample_forever(self) -> None:
        due = 0
        while True:
            # Sample at multiples of PERIOD, so that the workers' samples can be added up.
            due = (max(int(time.time()), due) // PERIOD + 1) * PERIOD
            await asyncio.sleep(due - time.time())
            # A full disk or damaged state is reported by other components.
            with suppress(OSError, JobError):
                line = await asyncio.to_thread(self._sample, due)
                self._samples = self._samples or self._context.store.open_log(progress.LOG)
                self._samples.write(line)

    def _sample(self, when: int) -> str:
        status = worker_status(self._context.job.folder, self._context.worker.name) or JobStatus()
        sample = progress.sample(when, status, queue_totals(self._context.worker.run))
        return msgspec.json.encode(sample).decode()

    async def _stopped(self) -> None:
        await spider_closed(self._crawler)
        try:
            self._report()
        except TakesTooLong:
            path = self._context.worker.run.folder.path
            logger.warning("For this run's reports: archivecrawl report %s", path)
        except (OSError, JobError, sqlite3.Error) as error:
            logger.warning("The reports were not written: %s", error)
        except Exception:
            logger.exception("The reports were not written")
        await self._crawler.signals.send_catch_log_async(signals.reported)

    def _report(self) -> None:
        run = self._context.worker.run
        status = read_status(run.folder)
        if status.run != run.id:
            write_reports(run)
        elif not status.workers:  # otherwise the last worker to end writes them
            seconds = _AFTER_A_STOP if status.state == "stopped" else math.inf
            write_reports(run, unless_since=status.updated, seconds=seconds)
