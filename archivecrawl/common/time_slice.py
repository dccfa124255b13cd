"""Shares one turn of the event loop among all the long jobs that run on it.

A limit for each job would not do: a hundred hosts can each have one in the same turn.
"""

import asyncio
import time

#: Seconds that long jobs get together, before the event loop attends to the network again.
_SLICE = 0.1
#: Seconds that a job runs without asking, so that an ordinary one never waits for the long ones.
_SHORT = 0.002

#: The loop whose turn has a slice, and when that slice ends.
_current: tuple[asyncio.AbstractEventLoop, float] | None = None


def time_left() -> float:
    """Seconds that are left of this turn's slice, which begins when it is first asked for."""
    global _current
    loop = asyncio.get_running_loop()
    if not _current or _current[0] is not loop:
        _current = loop, time.monotonic() + _SLICE
        loop.call_soon(_end_turn)
    return _current[1] - time.monotonic()


def _end_turn() -> None:
    global _current
    _current = None


class Pace:
    """Paces work of many small steps. After each: `if pace.is_due(): await pace.wait()`."""

    def __init__(self) -> None:
        self._due = time.monotonic() + _SHORT

    def is_due(self) -> bool:
        return time.monotonic() > self._due

    async def wait(self) -> None:
        """Returns in a turn that has time left."""
        while time_left() <= 0:
            await asyncio.sleep(0)
        self._due = time.monotonic() + _SHORT
