"""What the components of one crawl share: its job, and the run that is open."""

import sqlite3
from pathlib import Path
from typing import Any

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import SETTINGS_PRIORITIES

from archivecrawl.common.errors import JobError
from archivecrawl.job.config.keys import hints
from archivecrawl.job.config.model import JobConfig
from archivecrawl.job.folder import safe_name
from archivecrawl.job.job import Job, load_job
from archivecrawl.runtime.amendments import AmendmentFollower
from archivecrawl.runtime.checkpoints import Phase
from archivecrawl.runtime.component import Shared, shared
from archivecrawl.runtime.control import RunControl
from archivecrawl.runtime.mode import CrawlMode, crawl_mode, spider_mode
from archivecrawl.runtime.scrapy_internals import spider_closed
from archivecrawl.runtime.store import RunStore
from archivecrawl.runtime.worker import Worker


class CrawlContext(Shared):
    """The open run. The first `CrawlContext.of(crawler)` locks the job and recovers from a crash.

    A component that needs only the job's settings calls `job_of`, which locks nothing.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.job = job_of(crawler)
        self.control = RunControl(crawler, self.job.folder)
        try:
            self.worker = Worker(crawler, self.job)
            self.store = RunStore(self.worker, self.control)
            self.amendments = AmendmentFollower(crawler, self.job, self.worker)
        except (OSError, sqlite3.OperationalError) as error:
            raise JobError(f"Cannot use {self.job.folder.path}: {error}") from None
        if self.worker.redis:
            self.worker.redis.keep_waiting = self._keep_waiting_for_redis
        crawler.signals.connect(self._opened, signals.spider_opened)
        crawler.signals.connect(self._stopped, signals.engine_stopped)

    def _opened(self) -> None:
        self.amendments.start()
        for notice in (*self.worker.notices(is_resumed=self.store.is_resumed), *self.store.notices):
            self.control.alert(notice)
        # The Redis store follows them itself, once it has told the other workers of ours.
        if not self.worker.redis or self.job.config.frontier.use:
            self.store.checkpoints.register(Phase.AMENDMENTS, after=self._follow_amendments)
        self.store.checkpoints.start()

    async def _follow_amendments(self) -> None:
        self.amendments.follow()

    def _keep_waiting_for_redis(self, trouble: str) -> bool:
        self.amendments.follow()  # the operator may have asked for a stop
        return self.control.keep_waiting_for(trouble)

    async def _stopped(self) -> None:
        await spider_closed(self._crawler)
        await self.store.close()
        self.worker.unlock()


def job_of(crawler: Crawler) -> Job:
    """The crawler's job, with the project's and the command line's `ARCHIVE_` settings applied."""
    return shared(crawler, _load_job)


def _load_job(crawler: Crawler) -> Job:
    settings, mode = crawler.settings, crawl_mode(crawler)
    project: dict[str, Any] = {}
    command_line: dict[str, Any] = {}
    for name in settings:
        if isinstance(name, str) and (own := _own_setting(name)):
            given_last = (settings.getpriority(name) or 0) >= SETTINGS_PRIORITIES["cmdline"]
            (command_line if given_last else project)[own] = settings[name]
    job = settings.get("ARCHIVE_JOB")
    if mode is CrawlMode.ONE_PAGE_COMMAND and spider_mode(crawler).uses_frontier:
        # One page must not begin a run of the spider's own job, which may be running just now.
        job = "default"
    elif not job and mode is not CrawlMode.ARCHIVE_SPIDER:
        job = safe_name(crawler.spidercls.name)
    seeds_file = settings.get("ARCHIVE_SEEDS_FILE")
    return load_job(
        job,
        project=project,
        command_line=command_line,
        seeds_file=Path(seeds_file) if seeds_file else None,
    )


def _own_setting(name: str) -> str:
    """The `ARCHIVE_` name of a setting, or of a key such as `scope.mode`. Empty for any other."""
    section, dot, _ = name.partition(".")
    if dot and section in hints(JobConfig):
        return f"ARCHIVE_{name.replace('.', '_').upper()}"
    return name if name.startswith("ARCHIVE_") else ""
