"""One process's hold on a job: its lock, run and ledger, shared by all of its components."""

import asyncio
import logging
import sqlite3
from weakref import WeakKeyDictionary, proxy

import msgspec
from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler

from archivecrawl import signals
from archivecrawl.errors import JobError
from archivecrawl.job.crawler import follows_seeds, job_of, uses_frontier
from archivecrawl.state.amendments import Amendment, Amendments, Change, Command
from archivecrawl.state.checkpoints import Checkpoints
from archivecrawl.state.launch import create_job, record_settings, seeds_to_run
from archivecrawl.state.layout import MAIN, check_format, lock_file, worker_directory
from archivecrawl.state.ledger import Ledger, SyncFailed
from archivecrawl.state.lock import Lock
from archivecrawl.state.log_file import LogFile
from archivecrawl.state.runs import open_run
from archivecrawl.state.status import Tallies

logger = logging.getLogger(__name__)

_BAD_SEEDS_SHOWN = 100

_workers: WeakKeyDictionary[Crawler, "Worker"] = WeakKeyDictionary()


class Worker:
    @classmethod
    def of(cls, crawler: Crawler) -> "Worker":
        """The crawler's worker. The first call takes the job's lock and recovers from any crash."""
        if crawler not in _workers:
            try:
                _workers[crawler] = cls(crawler)
            except (OSError, sqlite3.OperationalError) as error:
                raise JobError(f"Cannot use {job_of(crawler).folder.path}: {error}") from None
        return _workers[crawler]

    def __init__(self, crawler: Crawler) -> None:
        self._crawler: Crawler = proxy(crawler)
        self.job = job_of(crawler)
        self.name = MAIN
        #: Why the crawl cannot go on, once it cannot.
        self.failure = ""
        self.stopping = False
        self._closing: asyncio.Task[None] | None = None
        self._bad_seeds: list[str] = []

        folder = self.job.folder
        seeds = seeds_to_run(self.job, self._bad_seeds.append) if follows_seeds(crawler) else ()
        if not folder.exists():
            create_job(self.job)
        self.directory = worker_directory(folder, self.name)
        self.directory.mkdir(parents=True, exist_ok=True)
        self._lock = Lock(lock_file(folder), f"The job {folder.path}")
        check_format(folder)
        self.ledger = Ledger(self.directory / "ledger.db", folder.path)
        # Without our frontier nothing is fetched again, so the writer saves all that it can.
        self.ledger.cut_back(logs_only=not uses_frontier(crawler))
        self.run = open_run(folder, crawler.settings.get("ARCHIVE_RUN", ""), seeds)
        record_settings(self.job, self.run)

        self.checkpoints = Checkpoints(self.ledger, self.write_failed)
        self._saved_tallies = self.recall("tallies") or b"{}"
        self.tallies = msgspec.json.decode(self._saved_tallies, type=Tallies)
        self.checkpoints.before_commit.append(self._save_tallies)
        self._amendments = Amendments(self.run)
        self._earlier_amendments = [
            made for made in self._amendments.read_new() if not isinstance(made, Command)
        ]
        crawler.signals.connect(self._opened, scrapy_signals.spider_opened)
        crawler.signals.connect(self._stopped, scrapy_signals.engine_stopped)

    def open_log(self, name: str) -> LogFile:
        return LogFile(self.run.log_file(name, self.name), self.ledger, self.checkpoints)

    def remember(self, name: str, value: bytes) -> None:
        """Keeps a value for this run, from the next checkpoint on."""
        self.ledger.put(f"{self.run.id}/{name}", value)

    def recall(self, name: str) -> bytes | None:
        return self.ledger.get(f"{self.run.id}/{name}")

    def amend(self, amendment: Amendment) -> None:
        """Changes the run, at once and for good."""
        self._amendments.append(amendment)
        self._announce(self._amendments.read_new())

    def alert(self, message: str) -> None:
        logger.warning("%s", message)
        self._crawler.signals.send_catch_log(signals.alert, message=message)

    def write_failed(self, error: Exception) -> None:
        if isinstance(error, SyncFailed):
            self.checkpoints.abandon()
        answers = self._crawler.signals.send_catch_log(signals.write_failed, error=error)
        if any(answer is True for _, answer in answers):
            return
        if isinstance(error, OSError | sqlite3.Error):
            self.fail(f"Cannot write to {self.job.folder.path}: {error}")
        elif isinstance(error, JobError):
            self.fail(str(error))
        else:
            logger.error("A checkpoint failed", exc_info=error)
            self.fail(f"A checkpoint failed: {error!r}")

    def fail(self, message: str) -> None:
        if not self.failure:
            self.failure = message
            logger.error("%s", message)
        self.stop("failed")

    def stop(self, reason: str) -> None:
        """Ends the crawl within moments. Transfers in flight go back to their queues."""
        if self.stopping:
            return
        self.stopping = True
        self._crawler.signals.send_catch_log(signals.stopping)
        self._closing = asyncio.create_task(self._close_spider(reason))

    async def _close_spider(self, reason: str) -> None:
        engine = self._crawler.engine
        if engine.running and engine.spider:
            await engine.close_spider_async(reason=reason)
        # Scrapy leaves the engine running if the signal to stop came before it had started.
        if engine.running:
            await engine.stop_async()

    def _opened(self) -> None:
        self._announce(self._earlier_amendments)
        if self._bad_seeds:
            shown = "\n".join(self._bad_seeds[:_BAD_SEEDS_SHOWN])
            self.alert(f"Lines left out of the seeds: {len(self._bad_seeds)}\n{shown}")
        self.checkpoints.after_commit.append(self._follow_amendments)
        self.checkpoints.start()

    async def _follow_amendments(self) -> None:
        self._announce(self._amendments.read_new())

    def _announce(self, amendments: list[Amendment]) -> None:
        for amendment in amendments:
            if isinstance(amendment, Change):
                self.job.change(amendment.settings)
            self._crawler.signals.send_catch_log(signals.amended, amendment=amendment)

    def _save_tallies(self) -> None:
        tallies = msgspec.json.encode(self.tallies)
        if tallies != self._saved_tallies:
            self._saved_tallies = tallies
            self.remember("tallies", tallies)

    async def _stopped(self) -> None:
        # A signal during a close that is already under way stops the engine before the spider.
        while self._crawler.engine.spider:
            await asyncio.sleep(0.05)
        await self.checkpoints.stop()
        if await self.checkpoints.now():
            for path in self.ledger.unclosed_files():
                if path.suffix == ".log":
                    self.ledger.forget_file(path)
        self.ledger.close()
        self._lock.release()
