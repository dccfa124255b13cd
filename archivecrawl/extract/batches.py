"""Lets responses that come close together go on together.

A batch takes each step with that step's code still in the processor's caches: here, and in every
later stage, since its members go on at the same turn of the event loop.
"""

import asyncio
import math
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
        self._due = math.inf
        self._timer: asyncio.TimerHandle | None = None

    def join(self, member: _T, size: int, patience: float) -> asyncio.Future[None]:
        """Done when the batch's work is. It sets off within `patience` seconds, or at once."""
        loop = asyncio.get_running_loop()
        self._waiting[done := loop.create_future()] = member
        self._bytes += size
        if not patience or self._bytes > _MOST_BYTES:
            self._set_off()
        elif (due := loop.time() + patience) < self._due:
            self._cancel_timer()
            self._due, self._timer = due, loop.call_later(patience, self._set_off)
        return done

    def _set_off(self) -> None:
        self._cancel_timer()
        batch, self._waiting, self._bytes = self._waiting, {}, 0
        try:
            self._work(list(batch.values()))
        finally:
            for done in batch:
                if not done.done():
                    done.set_result(None)

    def _cancel_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._due, self._timer = math.inf, None
