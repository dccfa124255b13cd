"""Measures a running crawl: its time, its recent rates and its memory."""

import os
import resource
import sys
import time
from collections import deque
from pathlib import Path

from archivecrawl.job.state.status import Tallies

_WINDOW = 5
_STATM = Path("/proc/self/statm")


class Meter:
    def __init__(self, tallies: Tallies) -> None:
        self._tallies = tallies
        self._samples = deque([(time.monotonic(), tallies.done, tallies.bytes_received)])

    def sample(self, *, paused: bool) -> tuple[float, float]:
        """Adds to the run's time, and returns URLs and bytes per second."""
        now, tallies = time.monotonic(), self._tallies
        if not paused:
            tallies.seconds += now - self._samples[-1][0]
        self._samples.append((now, tallies.done, tallies.bytes_received))
        while len(self._samples) > 2 and now - self._samples[0][0] > _WINDOW:
            self._samples.popleft()
        then, done, size = self._samples[0]
        span = max(now - then, 0.001)
        return (tallies.done - done) / span, (tallies.bytes_received - size) / span


def memory() -> int:
    """Resident bytes; where the system does not say, their peak."""
    if _STATM.exists():
        return int(_STATM.read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak if sys.platform == "darwin" else peak * 1024
