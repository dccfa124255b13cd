"""The interface of a frontier. `frontier.use` names a class that replaces the built-in one."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from archivecrawl.items import Capture, Entry


class FrontierStatus(NamedTuple):
    """What a frontier has left to do."""

    #: URLs that are not finished, in flight or not.
    queued: int
    #: Whether any of them can yet be fetched in this run. The crawl ends when none can.
    pending: bool
    #: The hosts that began refusing us, and still have a queue.
    refusing: tuple[str, ...] = ()
    #: Over all the workers that share the frontier: whether they have together reached
    #: `limits.urls` or `limits.bytes`, and how many seeds they have captured and failed to.
    at_limit: bool = False
    seed_outcomes: tuple[int, int] = (0, 0)
    #: A sentence on the hosts that have asked for a long wait; empty if none has.
    waiting: str = ""


class Frontier(ABC):
    """Decides which URL is fetched next. Only the four abstract methods are required.

    The others add speed and crash recovery. A frontier is built by `from_crawler` if it has one.
    """

    @abstractmethod
    def add(self, entries: Iterable[Entry]) -> None:
        """Queues the entries whose keys have not been seen."""

    @abstractmethod
    def next(self) -> Entry | None:
        """An entry that may be fetched now. Each comes back through `finished`, once."""

    @abstractmethod
    def finished(self, capture: Capture) -> bool:
        """Takes an attempt back, and queues its links. False if the URL will be tried again.

        A `DEFERRED` capture must be tried again, after its `prerequisite` if it has one.
        """

    @abstractmethod
    def status(self) -> FrontierStatus: ...

    def answered(self, capture: Capture) -> None:  # noqa: B027
        """Called when a response arrives, before it is written. Its host may be free by now."""

    def host_data(self, host: str) -> Mapping[str, Any]:
        """What has been learned about a host that an entry was just handed out for."""
        return self._host_data.get(host, {})

    def update_host_data(self, host: str, updates: Mapping[str, Any]) -> None:
        self._host_data.setdefault(host, {}).update(updates)

    @cached_property
    def _host_data(self) -> dict[str, dict[str, Any]]:
        return {}

    def next_due(self) -> float | None:
        """When `next` is worth calling again. Without it, that is at the next checkpoint."""
        return None

    def is_starved(self) -> bool:
        """Whether `next` would have more to give if the checkpoint came early."""
        return False

    async def open(self) -> None:  # noqa: B027
        pass

    async def catch_up(self) -> None:  # noqa: B027
        """Does, just before a checkpoint, any work of `finished` that was too long for one step."""

    def checkpoint(self) -> bytes:
        """All that has changed since the last call, for the ledger to commit with the WARCs."""
        return b""

    async def acknowledge(self, changes: bytes) -> None:  # noqa: B027
        """Makes a checkpoint's changes permanent, now that its records are.

        The latest changes are given again at each start, and must count only once.
        """

    async def close(self) -> None:  # noqa: B027
        pass
