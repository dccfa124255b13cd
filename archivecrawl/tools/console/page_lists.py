"""Keeps a list of real pages for the jobs that were lately searched, and reads WARCs to fill it."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from threading import Lock, Thread
from typing import NamedTuple

from archivecrawl.common.errors import JobError
from archivecrawl.common.warc.cdxj import IndexEntry, read_lines
from archivecrawl.job.archive.takedowns import refuse_during_erase, takedowns_of
from archivecrawl.job.folder import JobFolder
from archivecrawl.tools.pages.captured import CapturedPage
from archivecrawl.tools.pages.catalog import PageCatalog

logger = logging.getLogger(__name__)

_MAX_JOBS = 8
#: A request waits this long for the reading, and then shows how far it has come.
_WAIT_SECONDS = 5

#: A job's indexes, each with its size and time.
_Indexes = dict[Path, tuple[int, int]]


class FoundPages(NamedTuple):
    """The answer to a search."""

    total: int
    pages: list[CapturedPage]
    #: The first of the errors that kept a capture from being read.
    damage: str


class JobPages:
    """One job's catalog, which a thread brings up to date when the job's indexes change."""

    def __init__(self, folder: JobFolder) -> None:
        #: The bytes of index that the thread has read, and has to read in all.
        self.done = self.to_do = 0
        self._folder = folder
        self._indexes: _Indexes = {}
        self._catalog: PageCatalog | None = None
        self._damage = ""
        self._thread: Thread | None = None
        self._lock = Lock()

    def search(self, query: str, start: int, count: int) -> FoundPages | None:
        """None while the WARCs are still being read."""
        refuse_during_erase(self._folder, only_reading=True)
        with self._lock:
            if not self._is_reading() and self._is_behind_takedowns():
                self._catalog, self._indexes = None, {}
            if not self._is_reading() and (now := _indexes_of(self._folder)) != self._indexes:
                self._thread = Thread(target=self._update, args=(now,), daemon=True)
                self._thread.start()
        if self._thread:
            self._thread.join(_WAIT_SECONDS)
        with self._lock:
            if self._is_reading() or self._is_behind_takedowns():
                return None
            found = self._catalog.search(query, start, count) if self._catalog else (0, [])
            return FoundPages(*found, self._damage)

    def _is_reading(self) -> bool:
        return bool(self._thread and self._thread.is_alive())

    def _is_behind_takedowns(self) -> bool:
        withheld = takedowns_of(self._folder).withheld
        return bool(self._catalog and self._catalog.withheld.pattern != withheld.pattern)

    def _update(self, now: _Indexes) -> None:
        try:
            if self._catalog and self._indexes.items() <= now.items():
                self._catalog.find_crawls()
            else:
                self._catalog, self._indexes, self._damage = PageCatalog(self._folder), {}, ""
            new = [path for path in now if path not in self._indexes]
            self.done, self.to_do = 0, sum(now[path][0] for path in new)
            for entry in self._entries(new):
                try:
                    self._catalog.add(entry)
                except JobError as error:
                    self._damage = self._damage or str(error)
            self._catalog.judge_all()
            self._indexes = now
        except Exception as error:
            logger.exception("Listing the pages of %s failed", self._folder.name)
            self._catalog, self._indexes, self._damage = None, {}, str(error)

    def _entries(self, indexes: list[Path]) -> Iterator[IndexEntry]:
        for line in read_lines(indexes):
            self.done += len(line)
            # A damaged line is for `verify` to report.
            with suppress(ValueError):
                yield IndexEntry.parse(line)


class PageLists:
    """The lists of the jobs that were searched last."""

    def __init__(self) -> None:
        self._jobs: dict[JobFolder, JobPages] = {}
        self._lock = Lock()

    def of(self, folder: JobFolder) -> JobPages:
        with self._lock:
            self._jobs[folder] = self._jobs.pop(folder, JobPages(folder))
            if len(self._jobs) > _MAX_JOBS:
                del self._jobs[next(iter(self._jobs))]
            return self._jobs[folder]


def _indexes_of(folder: JobFolder) -> _Indexes:
    found = ((path, path.stat()) for path in sorted(folder.indexes.glob("*.cdxj")))
    return {path: (stat.st_size, stat.st_mtime_ns) for path, stat in found}
