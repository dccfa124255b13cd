"""Decides where each document is read, so that a slow one holds up no other host.

Most documents take a millisecond, but the worst take a hundred times as long as others of their
size. So only small ones are read on the event loop. The rest go to a thread for their class of
size, where none waits behind a much larger one.
"""

import asyncio
import logging
import sys
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager
from operator import attrgetter
from queue import SimpleQueue
from threading import Thread
from typing import NamedTuple

from archivecrawl.common.time_slice import time_left
from archivecrawl.extract.document import Document

logger = logging.getLogger(__name__)

#: The largest document that is read on the event loop.
_SMALL_BYTES = 32_000
#: Of documents above this size, just one is in memory at a time.
LARGE = 1_000_000
#: The largest document of each thread but the last.
_SIZE_CLASSES = (_SMALL_BYTES, 250_000, LARGE)
#: The loop gives up the GIL at each system call. At Python's usual interval, a busy
#: thread would then keep it for 5 ms each time.
_SWITCH_INTERVAL = 0.0002


class Reading(NamedTuple):
    """A document, its size in bytes, and the work that is left to do on it."""

    document: Document
    size: int
    #: Runs one extractor at each step, and yields True.
    steps: Iterator[bool]


class Readers:
    """Reads documents on the event loop or in its threads."""

    def __init__(self, interruption: AbstractContextManager[None]) -> None:
        self._interruption = interruption
        self._threads = [_ReaderThread() for _ in range(len(_SIZE_CLASSES) + 1)]
        self._unfinished: dict[Document, Future[None]] = {}
        self._usual_interval = sys.getswitchinterval()

    def start(self, batch: list[Reading]) -> None:
        """Reads as much of a batch as there is time for, and leaves the rest to the threads.

        The documents take turns, so that each extractor's code stays in the processor's caches.
        """
        was_idle, deadline = not self._unfinished, time.monotonic() + time_left()
        small = deque(reading for reading in batch if reading.size <= _SMALL_BYTES)
        while small and time.monotonic() < deadline:
            if next((reading := small.popleft()).steps, False):
                small.append(reading)
        rest = [*small, *(reading for reading in batch if reading.size > _SMALL_BYTES)]
        futures = [self.submit(reading) for reading in sorted(rest, key=attrgetter("size"))]
        if futures and was_idle:
            # Waiting keeps the batch together, and is cheaper than sharing the GIL.
            wait(futures, time_left())

    async def finished(self, document: Document) -> None:
        """Waits for a document to be read. Raises AttemptAborted if the crawl stops first."""
        if not (future := self._unfinished.get(document)):
            return
        try:
            if not future.done():
                sys.setswitchinterval(_SWITCH_INTERVAL)
                with self._interruption:
                    await asyncio.wrap_future(future)
        finally:
            future.cancel()
            del self._unfinished[document]
            if not self._unfinished:
                sys.setswitchinterval(self._usual_interval)

    def submit(self, reading: Reading) -> Future[None]:
        thread = self._threads[bisect_left(_SIZE_CLASSES, reading.size)]
        future = self._unfinished[reading.document] = thread.submit(reading)
        return future


class _ReaderThread:
    """A daemon thread. Python would not exit while an executor's was stuck in a plug-in."""

    def __init__(self) -> None:
        self._queue: SimpleQueue[tuple[Reading, Future[None]]] = SimpleQueue()
        self._thread = Thread(target=self._run, name="extract", daemon=True)

    def submit(self, reading: Reading) -> Future[None]:
        future: Future[None] = Future()
        self._queue.put((reading, future))
        if not self._thread.ident:
            self._thread.start()
        return future

    def _run(self) -> None:
        while True:
            self._take(*self._queue.get())

    def _take(self, reading: Reading, future: Future[None]) -> None:
        if future.set_running_or_notify_cancel():
            try:
                all(reading.steps)
            except BaseException as error:
                logger.error("An extractor failed on %s", reading.document.url, exc_info=error)
            future.set_result(None)
