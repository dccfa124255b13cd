"""Shares one time slice per event-loop iteration among all long tasks.

A limit per task would not do: a hundred hosts can each have a task in the same iteration.
"""

import asyncio
import time

#: Seconds that long tasks get together, before the event loop attends to the network again.
_SLICE_SECONDS = 0.1
#: Seconds that a task runs before it needs the slice, so that a short task never waits.
_FREE_SECONDS = 0.002

#: The loop whose iteration has a slice, and when that slice ends.
_current: tuple[asyncio.AbstractEventLoop, float] | None = None


def time_left() -> float:
    """Seconds that are left of this iteration's slice, which begins when it is first asked for."""
    global _current
    loop = asyncio.get_running_loop()
    if not _current or _current[0] is not loop:
        _current = loop, time.monotonic() + _SLICE_SECONDS
        loop.call_soon(_end_slice)
    return _current[1] - time.monotonic()


def _end_slice() -> None:
    global _current
    _current = None


class Pace:
    """Paces work of many small steps. After each: `if pace.is_due(): await pace.wait()`."""

    def __init__(self) -> None:
        self._due = time.monotonic() + _FREE_SECONDS

    def is_due(self) -> bool:
        return time.monotonic() > self._due

    async def wait(self) -> None:
        """Returns in an iteration that has time left."""
        while time_left() <= 0:
            await asyncio.sleep(0)
        self._due = time.monotonic() + _FREE_SECONDS
