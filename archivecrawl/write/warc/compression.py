"""Compresses records into gzip members, as small as is worth the time.

isal is the quickest by far. libdeflate takes three times as long, and saves a tenth on most pages
but nothing on images or noise. So each media type is tried both ways now and then.
"""

import asyncio
import time
import zlib
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import deflate
from isal import isal_zlib

_GZIP = 16 + zlib.MAX_WBITS
_ISAL_LEVELS = range(1, isal_zlib.ISAL_BEST_COMPRESSION + 1)
_AUTO, _FAST, _SMALL, _SMALLEST = -1, 2, 4, 6

_TRIAL_EVERY = 32
#: libdeflate must save this share, over the last few trials.
_MIN_SAVING = 0.04
_MEDIA_TYPES_KEPT = 1000
#: From this size on, libdeflate takes longer than handing a record to a thread does.
_THREAD_BYTES = 40_000

#: The share of one processor below which the crawl counts as waiting, and over how many seconds.
_IDLE_LOAD = 0.2
_LOAD_SECONDS = 0.5

Clock = Callable[[], float]


def gzip(record: bytes, level: int) -> bytes:
    if level in _ISAL_LEVELS:
        return isal_zlib.compress(record, level, _GZIP)
    return bytes(deflate.gzip_compress(record, level))


def gzip_fields(record: bytes, setting: int) -> bytes:
    """Compresses a record without a response's body, which gains nothing by a higher level."""
    return gzip(record, _FAST if setting == _AUTO else setting)


def gzip_stream(setting: int) -> Any:
    """A compressor for a record too large to hold in memory, as libdeflate would have to."""
    level = _FAST if setting == _AUTO else setting
    library: Any = isal_zlib if level in _ISAL_LEVELS else zlib
    return library.compressobj(level, zlib.DEFLATED, _GZIP)


@dataclass(slots=True)
class _Trials:
    records: int = 0
    #: The bytes saved beyond `_MIN_SAVING`. Older trials count for less.
    gain: float = 0

    def try_both(self, record: bytes) -> bytes:
        fast, small = gzip(record, _FAST), gzip(record, _SMALL)
        self.gain = self.gain * 0.75 + len(fast) * (1 - _MIN_SAVING) - len(small)
        return small


class Compressor:
    """Compresses response records. By default the level goes by media type and processor load."""

    def __init__(self, wall: Clock = time.monotonic, cpu: Clock = time.process_time) -> None:
        self._trials: dict[str, _Trials] = {}
        # One thread, since more would take the event loop's processor from it.
        self._thread = ThreadPoolExecutor(1, "compress")
        self._wall, self._cpu = wall, cpu
        self._since, self._used = wall(), cpu()
        self._is_idle = False

    async def compress(self, bodies: Sequence[tuple[bytes, str]], setting: int) -> list[bytes]:
        """Takes records with their media types. `setting` is `warc.gzip_level`."""
        if setting == _AUTO and self._has_time_to_spare():
            setting = _SMALLEST
        begun = [self._begin(record, mime, setting) for record, mime in bodies]
        return [member if isinstance(member, bytes) else await member for member in begun]

    def _begin(self, record: bytes, mime: str, level: int) -> bytes | asyncio.Future[bytes]:
        if level == _AUTO:
            trials = self._trials_of(mime)
            trials.records += 1
            if trials.records % _TRIAL_EVERY == 1:
                return self._in_thread_if_large(trials.try_both, record)
            level = _SMALL if trials.gain >= 0 else _FAST
        if level in _ISAL_LEVELS:
            return gzip(record, level)
        return self._in_thread_if_large(partial(gzip, level=level), record)

    def _in_thread_if_large(
        self, compress: Callable[[bytes], bytes], record: bytes
    ) -> bytes | asyncio.Future[bytes]:
        if len(record) < _THREAD_BYTES:
            return compress(record)
        return asyncio.wrap_future(self._thread.submit(compress, record))

    def _trials_of(self, mime: str) -> _Trials:
        if mime not in self._trials:
            if len(self._trials) >= _MEDIA_TYPES_KEPT:
                self._trials.clear()
            self._trials[mime] = _Trials()
        return self._trials[mime]

    def _has_time_to_spare(self) -> bool:
        now = self._wall()
        if now - self._since >= _LOAD_SECONDS:
            used = self._cpu()
            self._is_idle = used - self._used < _IDLE_LOAD * (now - self._since)
            self._since, self._used = now, used
        return self._is_idle
