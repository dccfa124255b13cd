"""Writes the reports when a crawl ends, and meanwhile samples what they cannot learn from logs."""

import asyncio
import logging
import math
import sqlite3
import time
from contextlib import suppress
from typing import Self

import msgspec
from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler

from archivecrawl.common.errors import JobError
from archivecrawl.frontier.queue_view import queue_totals
from archivecrawl.job.state.status import JobStatus, read_status, worker_status
from archivecrawl.postprocess.reports import progress
from archivecrawl.postprocess.reports.files import write_reports
from archivecrawl.postprocess.reports.logs import TakesTooLong
from archivecrawl.postprocess.reports.progress import PERIOD
from archivecrawl.runtime.checkpoints import LogFile
from archivecrawl.runtime.worker import Worker

logger = logging.getLogger(__name__)

#: Whoever stops a crawl waits this many seconds for it to be read, and as long again for the rest.
_AFTER_A_STOP = 2


class Reporter:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._worker = Worker.of(crawler)
        self._samples: LogFile | None = None
        self._sampling: asyncio.Task[None] | None = None
        crawler.signals.connect(self._opened, scrapy_signals.spider_opened)
        crawler.signals.connect(self._closed, scrapy_signals.spider_closed)
        crawler.signals.connect(self._stopped, scrapy_signals.engine_stopped)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def _opened(self) -> None:
        self._sampling = asyncio.create_task(self._sample_forever())

    def _closed(self) -> None:
        if self._sampling:
            self._sampling.cancel()

    async def _sample_forever(self) -> None:
        due = 0
        while True:
            # On the clock's own multiples, so that the workers' samples can be added up.
            due = (max(int(time.time()), due) // PERIOD + 1) * PERIOD
            await asyncio.sleep(due - time.time())
            # A full disk or damaged state is for others to report.
            with suppress(OSError, JobError):
                line = await asyncio.to_thread(self._sample, due)
                self._samples = self._samples or self._worker.open_log(progress.LOG)
                self._samples.write(line)

    def _sample(self, when: int) -> str:
        status = worker_status(self._worker.job.folder, self._worker.name) or JobStatus()
        sample = progress.sample(when, status, queue_totals(self._worker.run))
        return msgspec.json.encode(sample).decode()

    async def _stopped(self) -> None:
        # A signal during a close that is already under way stops the engine before the spider.
        while self._crawler.engine.spider:
            await asyncio.sleep(0.05)
        try:
            self._report()
        except TakesTooLong:
            path = self._worker.run.folder.path
            logger.warning("For this run's reports: archivecrawl report %s", path)
        except (OSError, JobError, sqlite3.Error) as error:
            logger.warning("The reports were not written: %s", error)
        except Exception:
            logger.exception("The reports were not written")

    def _report(self) -> None:
        run = self._worker.run
        status = read_status(run.folder)
        if status.run != run.id:
            write_reports(run)
        elif not status.workers:  # or else the last of them will
            seconds = _AFTER_A_STOP if status.state == "stopped" else math.inf
            write_reports(run, unless_since=status.updated, seconds=seconds)
