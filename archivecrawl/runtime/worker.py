"""One process's part in a run: its name, its run and its locks."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

from scrapy.crawler import Crawler

from archivecrawl.common.errors import JobError
from archivecrawl.job.job import Job
from archivecrawl.job.state import worker_slot
from archivecrawl.job.state.launch import removed_seeds, seeds_to_run
from archivecrawl.job.state.layout import MAIN, worker_directory
from archivecrawl.runtime.mode import CrawlMode, crawl_mode

if TYPE_CHECKING:
    from archivecrawl.job.state.redis_run import RedisRun

_SEED_LINES_SHOWN = 100


class Worker:
    """Takes the job's locks, and begins or resumes a run, alone or with other processes."""

    def __init__(self, crawler: Crawler, job: Job) -> None:
        self._job = job
        #: The run in Redis, if the frontier is there.
        self.redis: RedisRun | None = None
        #: The other processes that were started with this one, on the same SQLite frontier.
        self.peer_names: list[str] = []
        paused_since = crawler.settings.getfloat(worker_slot.PAUSED_SINCE)
        self.starts_paused = bool(paused_since)
        #: When `--workers` or `--paused` was given. An older pause or stop was for another crawl.
        self.launched = paused_since or math.inf
        self._bad_seeds: list[str] = []
        mode, wanted = crawl_mode(crawler), crawler.settings.get("ARCHIVE_RUN", "")
        if wanted not in ("", "new", "resume"):
            raise JobError(f'setting ARCHIVE_RUN: expected "new" or "resume", not {wanted!r}')
        #: Whether to go on if an open WARC is lost: when told to, or when nothing could refetch it.
        self.accepts_losses = bool(wanted) or not mode.uses_frontier
        self._slot = self._open_slot(crawler, mode, wanted)
        self.name, self.run = self._slot.name, self._slot.run
        self.directory = worker_directory(job.folder, self.name)

    def notices(self, *, is_resumed: bool) -> Iterator[str]:
        """What the operator should be told about the run that was opened."""
        yield from _listed("Lines left out of the seeds", self._bad_seeds)
        if self._slot.is_inherited:
            yield (
                f"Carrying on with run {self.run.id}, which was begun in another folder. If that "
                "folder's WARCs are gone, stop and begin again with --new."
            )
        if is_resumed and self.name == MAIN:
            yield from _listed(
                "Seed lines that the job no longer has, and that hold until a new run (--new)",
                removed_seeds(self._job, self.run),
            )

    async def finish_run(self, *, left_queue: bool) -> None:
        """Marks the run as finished, so that the job's next crawl begins a new one."""
        if self.redis:
            await self.redis.finish()
        self.run.finish(left_queue=left_queue)

    def unlock(self) -> None:
        self._slot.locks.close()

    def _open_slot(self, crawler: Crawler, mode: CrawlMode, wanted: str) -> worker_slot.WorkerSlot:
        job = self._job
        if not mode.uses_frontier:
            return worker_slot.open_record_only(job)
        if assignment := crawler.settings.getdict(worker_slot.ASSIGNMENT):
            self.peer_names, self._bad_seeds = assignment["peer_names"], assignment["bad_seeds"]
            self.launched = assignment["launched"]
            return worker_slot.open_supervised(job, assignment["name"])
        has_seeds = mode is CrawlMode.ARCHIVE_SPIDER
        seeds = seeds_to_run(job, self._bad_seeds.append) if has_seeds else ()
        if not job.config.frontier.uses_redis:
            return worker_slot.open_single(job, wanted, seeds)
        from archivecrawl.job.state import redis_run  # redis is slow to import

        self.redis = redis_run.RedisRun(job, crawler.settings)
        return worker_slot.open_distributed(job, wanted, seeds, self.redis)


def _listed(heading: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield "\n".join([f"{heading}: {len(lines)}", *lines[:_SEED_LINES_SHOWN]])
