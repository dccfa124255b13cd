"""An extension that writes the event loop's longest pause, in seconds, to `pause.txt`.

A pause counts only for the processor time that the crawl used in it, so that other work on the
machine adds nothing.
"""

import asyncio
import time
from pathlib import Path

from scrapy import signals


class PauseMeter:
    def __init__(self, crawler):
        self._longest = 0
        crawler.signals.connect(self._start, signals.engine_started)
        crawler.signals.connect(self._write, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler)

    def _start(self):
        self._tick(time.monotonic(), time.process_time())

    def _tick(self, wall, used):
        now = time.monotonic(), time.process_time()
        self._longest = max(self._longest, min(now[0] - wall, now[1] - used))
        asyncio.get_running_loop().call_later(0.005, self._tick, *now)

    def _write(self):
        Path("pause.txt").write_text(str(self._longest))
