"""Lets responses that come close together go on together.

A batch takes each step with that step's code still in the processor's caches: here, and in every
later stage, since its members go on at the same turn of the event loop.
"""

import asyncio
from collections.abc import Callable
from typing import Generic, TypeVar

_T = TypeVar("_T")

#: The members of a batch are all in memory at once.
_MOST_BYTES = 1_000_000


class Batches(Generic[_T]):
    def __init__(self, work: Callable[[list[_T]], None]) -> None:
        self._work = work
        self._waiting: dict[asyncio.Future[None], _T] = {}
        self._bytes = 0
        self._timer: asyncio.TimerHandle | None = None

    def join(self, member: _T, size: int, patience: float) -> asyncio.Future[None]:
        """Done when the batch's work is. Its first member waits `patience` seconds for others.

        One with no patience sets it off at once.
        """
        loop = asyncio.get_running_loop()
        self._waiting[done := loop.create_future()] = member
        self._bytes += size
        if not patience or self._bytes > _MOST_BYTES:
            self._set_off()
        elif self._timer is None:
            self._timer = loop.call_later(patience, self._set_off)
        return done

    def _set_off(self) -> None:
        if self._timer:
            self._timer.cancel()
        batch, self._waiting, self._bytes, self._timer = self._waiting, {}, 0, None
        try:
            self._work(list(batch.values()))
        finally:
            for done in batch:
                if not done.done():
                    done.set_result(None)
