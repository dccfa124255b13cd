"""How hard to compress.

zlib's usual level gives WARCs an eighth smaller than isal does, in ten times the time. A polite
crawl has that time, as it mostly waits; one that runs flat out does not.
"""

import time
from collections.abc import Callable

_AUTO, _FAST, _SMALL = -1, 2, 6
#: The share of one processor below which the crawl counts as waiting, and over how many seconds.
_IDLE = 0.2
_WINDOW = 0.5
#: More than this would hold the event loop up for too long.
_MAX_SMALL = 1 << 20

Clock = Callable[[], float]


class GzipLevels:
    def __init__(self, wall: Clock = time.monotonic, cpu: Clock = time.process_time) -> None:
        self._wall, self._cpu = wall, cpu
        self._since, self._used = wall(), cpu()
        self._is_idle = False

    def choose(self, setting: int, size: int) -> int:
        if setting != _AUTO:
            return setting
        now = self._wall()
        if now - self._since >= _WINDOW:
            used = self._cpu()
            self._is_idle = used - self._used < _IDLE * (now - self._since)
            self._since, self._used = now, used
        return _SMALL if self._is_idle and size <= _MAX_SMALL else _FAST
