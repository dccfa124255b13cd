"""How many connections a process can have open, and which fetches are slow."""

import resource
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from scrapy.crawler import Crawler

from archivecrawl.fetch.http.connection import Transfer
from archivecrawl.runtime.component import Shared

#: For WARCs, logs, databases and Python's own needs.
_RESERVED_FILES = 64
#: A socket, and on disk a large body with and without its chunk framing.
_FILES_PER_FETCH = 3
_MAX_IDLE = 400
#: The most slow fetches that run besides `frontier.connections`.
_MAX_SLOW = 2000

#: A fetch is slow if it got less than this many bytes a second, over this many seconds.
_SLOW_RATE = 4000
_WINDOW_SECONDS = 2
#: Below this many bytes a second a fetch drips, and may be ended to free its socket.
_DRIP_RATE = 200


class FileBudget(NamedTuple):
    """What the limit on open files has room for."""

    fetches: int
    idle_connections: int


def file_budget() -> FileBudget:
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    spare = max(0, (1 << 20 if limit == resource.RLIM_INFINITY else limit) - _RESERVED_FILES)
    idle = max(1, min(spare // 4, _MAX_IDLE))
    return FileBudget(max(1, (spare - idle) // _FILES_PER_FETCH), idle)


class FetchProgress:
    """The rate of one fetch, measured from before it connects."""

    __slots__ = ("is_slow", "measured", "received", "started", "transfer")

    def __init__(self) -> None:
        self.started = self.measured = time.monotonic()
        self.transfer: Transfer | None = None
        #: As of the time `measured`.
        self.received = 0
        self.is_slow = False

    def measure(self, now: float) -> None:
        if (seconds := now - self.measured) >= _WINDOW_SECONDS:
            received = self.transfer.received if self.transfer else 0
            self.is_slow = received - self.received < _SLOW_RATE * seconds
            self.measured, self.received = now, received


class Load(Shared):
    """The fetches under way. A slow one costs only a socket, so another may start beside it."""

    def __init__(self, crawler: Crawler | None = None) -> None:
        self._fetches: set[FetchProgress] = set()
        self._slow: set[FetchProgress] = set()
        self._measured = 0.0
        self._max_fetches = file_budget().fetches

    @contextmanager
    def fetching(self) -> Iterator[FetchProgress]:
        self._fetches.add(progress := FetchProgress())
        try:
            yield progress
        finally:
            self._fetches.discard(progress)
            self._slow.discard(progress)

    def is_full(self, active: int, connections: int) -> bool:
        """Whether `active` requests leave no room for another. If drips fill it, one is ended."""
        if active < connections:
            return False
        is_at_ceiling = active >= min(self._max_fetches, connections + _MAX_SLOW)
        if (now := time.monotonic()) - self._measured > _WINDOW_SECONDS / 10:
            self._measured = now
            for progress in self._fetches:
                progress.measure(now)
            self._slow = {progress for progress in self._fetches if progress.is_slow}
            if is_at_ceiling:
                self._end_slowest_drip(now)
        return is_at_ceiling or active - len(self._slow) >= connections

    def _end_slowest_drip(self, now: float) -> None:
        """Times out the slowest fetch that has had `fetch.timeout`, so that it is retried."""
        drips = [
            (transfer.received / age, transfer)
            for progress in self._slow
            if (transfer := progress.transfer)
            and (age := now - progress.started) > transfer.limits.timeout
            and transfer.received < _DRIP_RATE * age
        ]
        if drips:
            min(drips, key=lambda drip: drip[0])[1].time_out()
