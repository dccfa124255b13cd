"""One process's hold on a job: its lock, run and ledger, shared by all of its components."""

import asyncio
import logging
import math
import sqlite3
import time
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary, proxy

import msgspec
from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler

from archivecrawl import signals
from archivecrawl.common.errors import JobError
from archivecrawl.job.state import worker_slot
from archivecrawl.job.state.amendments import Amendment, Amendments, Change, ControlAmendment
from archivecrawl.job.state.launch import removed_seeds, seeds_to_run
from archivecrawl.job.state.layout import MAIN, worker_directory
from archivecrawl.job.state.ledger import Ledger, SyncFailed, behind
from archivecrawl.job.state.status import Tallies
from archivecrawl.job.state.worker_slot import WorkerSlot
from archivecrawl.runtime.checkpoints import Checkpoints, LogFile
from archivecrawl.runtime.context import follows_seeds, is_shell, job_of, uses_frontier

if TYPE_CHECKING:
    from archivecrawl.job.state.redis_run import RedisRun

logger = logging.getLogger(__name__)

_SEED_LINES_SHOWN = 100
_REDIS_ALERT_EVERY = 60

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
        #: Why the crawl cannot go on, once it cannot.
        self.failure = ""
        self.stopping = False
        #: The run in Redis, if that is where it is.
        self.shared: RedisRun | None = None
        #: The other processes that were started with this one, on the same embedded frontier.
        self.peer_names: list[str] = []
        self._closing: asyncio.Task[None] | None = None
        self._bad_seeds: list[str] = []
        self._is_open = False
        #: Older commands were meant for another crawl.
        self._launched = math.inf
        self._redis_trouble_at = -math.inf

        self._slot = self._open_slot(crawler)
        self.name, self.run = self._slot.name, self._slot.run
        self.directory = worker_directory(self.job.folder, self.name)
        self.ledger = Ledger(self.directory / "ledger.db", self.job.folder.path)
        self.ledger.cut_back_logs()
        self.ledger.count_commits_in(self.run.path)

        self.checkpoints = Checkpoints(self.ledger, self.write_failed)
        saved = self.get_state("tallies")
        self._is_resumed, self._saved_tallies = bool(saved), saved or b"{}"
        self.tallies = msgspec.json.decode(self._saved_tallies, type=Tallies)
        self.checkpoints.before_commit.append(self._save_tallies)
        self._amendments = Amendments(self.run)
        self._earlier_amendments = [
            made
            for made in self._amendments.read_new()
            if not isinstance(made, ControlAmendment) or made.at.timestamp() > self._launched
        ]
        crawler.signals.connect(self._opened, scrapy_signals.spider_opened)
        crawler.signals.connect(self._stopped, scrapy_signals.engine_stopped)

    def _open_slot(self, crawler: Crawler) -> WorkerSlot:
        job, wanted = self.job, crawler.settings.get("ARCHIVE_RUN", "")
        if wanted not in ("", "new", "resume"):
            raise JobError(f'setting ARCHIVE_RUN: expected "new" or "resume", not {wanted!r}')
        if not uses_frontier(crawler):
            return worker_slot.open_record_only(job)
        if assignment := crawler.settings.getdict(worker_slot.ASSIGNMENT):
            self.peer_names, self._bad_seeds = assignment["peer_names"], assignment["bad_seeds"]
            self._launched = assignment["launched"]
            return worker_slot.open_supervised(job, assignment["name"])
        seeds = seeds_to_run(job, self._bad_seeds.append) if follows_seeds(crawler) else ()
        if not job.config.frontier.uses_redis:
            return worker_slot.open_single(job, wanted, seeds)
        from archivecrawl.job.state import redis_run  # redis is slow to import

        self.shared = redis_run.RedisRun(job, crawler.settings)
        self.shared.keep_waiting = self._keep_waiting_for_redis
        return worker_slot.open_distributed(job, wanted, seeds, self.shared)

    @property
    def accepts_losses(self) -> bool:
        """Whether to go on if an open WARC is lost: as told to, or as nothing could refetch it."""
        return bool(self._crawler.settings.get("ARCHIVE_RUN")) or not uses_frontier(self._crawler)

    def open_log(self, name: str) -> LogFile:
        return LogFile(self.run.log_file(name, self.name), self.ledger, self.checkpoints)

    def put_state(self, name: str, value: bytes) -> None:
        """Keeps a value for this run, from the next checkpoint on."""
        self.ledger.put(self.run.state_key(name), value)

    def get_state(self, name: str) -> bytes | None:
        return self.ledger.get(self.run.state_key(name))

    def amend(self, amendment: Amendment) -> None:
        """Changes the run, at once and for good."""
        self._amendments.append(amendment)
        self.follow_amendments()

    def catch_up(self, command: ControlAmendment) -> None:
        """Obeys one that the others had before this process began."""
        if self._is_open:
            self._announce([command])
        else:
            self._earlier_amendments.append(command)

    def follow_amendments(self) -> None:
        """Announces those that have been appended, once the components are there to hear."""
        if self._is_open:
            self._announce(self._amendments.read_new())

    async def finish_run(self) -> None:
        """The next crawl of the job will begin a new run."""
        if self.shared:
            await self.shared.finish()
        frontier = getattr(self._crawler.engine.scheduler, "frontier", None)
        self.run.finish(left_queue=bool(frontier and frontier.status().queued))

    def alert(self, message: str) -> None:
        logger.warning("%s", message)
        self._crawler.signals.send_catch_log(signals.alert, message=message)

    def write_failed(self, error: Exception) -> None:
        if is_shell(self._crawler) and "cannot schedule new futures" in str(error):
            # The shell exits without closing its spider. Its last records are salvaged later.
            self.checkpoints.abandon()
            return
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
        # An engine that is still starting cannot be stopped yet.
        while engine.spider and not engine.running:
            await asyncio.sleep(0.01)
        if engine.running and engine.spider:
            await engine.close_spider_async(reason=reason)
        # Scrapy leaves the engine running if the signal to stop came before it had started.
        if engine.running:
            await engine.stop_async()

    def _opened(self) -> None:
        self._is_open = True
        self._announce(self._earlier_amendments)
        self.follow_amendments()
        self._alert_to_seeds("Lines left out of the seeds", self._bad_seeds)
        if self.ledger.was_behind:
            self.alert(f"{behind(self.ledger)} `archivecrawl recover` closes any WARC left open.")
        if self._slot.is_inherited:
            self.alert(
                f"Carrying on with run {self.run.id}, which was begun in another folder. If that "
                "folder's WARCs are gone, stop and begin again with --new."
            )
        if self._is_resumed and self.name == MAIN:
            self._alert_to_seeds(
                "Seed lines that the job no longer has, and that hold until a new run (--new)",
                removed_seeds(self.job, self.run),
            )
        # Right after the scheduler's step, for another worker may have widened the scope for the
        # very URLs that it brought. With Redis that step does it, once the others have been told.
        if not self.shared or self.job.config.frontier.use:
            self.checkpoints.after_commit.insert(1, self._follow_amendments)
        self.checkpoints.start()

    def _alert_to_seeds(self, heading: str, lines: list[str]) -> None:
        if lines:
            self.alert("\n".join([f"{heading}: {len(lines)}", *lines[:_SEED_LINES_SHOWN]]))

    async def _follow_amendments(self) -> None:
        self.follow_amendments()

    def _keep_waiting_for_redis(self, trouble: str) -> bool:
        if time.monotonic() - self._redis_trouble_at > _REDIS_ALERT_EVERY:
            self._redis_trouble_at = time.monotonic()
            self.alert(f"Waiting for {trouble}")
        self.follow_amendments()
        return self._crawler.crawling and not self.stopping

    def _announce(self, amendments: list[Amendment]) -> None:
        for amendment in amendments:
            if isinstance(amendment, Change):
                self.job.change(amendment.settings)
            self._crawler.signals.send_catch_log(signals.amended, amendment=amendment)

    def _save_tallies(self) -> None:
        tallies = msgspec.json.encode(self.tallies)
        if tallies != self._saved_tallies:
            self._saved_tallies = tallies
            self.put_state("tallies", tallies)

    async def _stopped(self) -> None:
        # A signal during a close that is already under way stops the engine before the spider.
        while self._crawler.engine.spider:
            await asyncio.sleep(0.05)
        await self.checkpoints.stop()
        if await self.checkpoints.commit():
            for path in self.ledger.unclosed_files():
                if path.suffix == ".log":
                    self.ledger.forget_file(path)
        self.ledger.close()
        self._slot.locks.close()
