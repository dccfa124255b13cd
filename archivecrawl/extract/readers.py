"""Decides where each document is read, so that a slow one holds up no other host.

Most documents take a millisecond, but the worst take a hundred times as long as others of their
size. So only small ones are read on the event loop. The rest go to a thread for their class of
size, where none waits behind a much larger one.
"""

import asyncio
import logging
import sys
from bisect import bisect_left
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager
from queue import SimpleQueue
from threading import Thread
from typing import NamedTuple

from archivecrawl.common.time_slice import time_left
from archivecrawl.extract.document import Document

logger = logging.getLogger(__name__)

#: Bytes that are read on the event loop between two looks at the clock.
_SMALL_BYTES = 32_000
#: Of documents above this size, just one is in memory at a time.
LARGE = 1_000_000
#: The largest document of each thread but the last.
_SIZE_CLASSES = (_SMALL_BYTES, 250_000, LARGE)
#: The loop gives up the GIL at each system call. At Python's usual interval, a busy
#: thread would then keep it for 5 ms each time.
_SWITCH_INTERVAL = 0.0002

_Read = Callable[[list[Document]], None]


class Reading(NamedTuple):
    """A document and its size in bytes."""

    document: Document
    size: int


class Readers:
    """Reads documents on the event loop or in its threads."""

    def __init__(self, read: _Read, interruption: AbstractContextManager[None]) -> None:
        self._read = read
        self._interruption = interruption
        self._threads = [_ReaderThread(read) for _ in range(len(_SIZE_CLASSES) + 1)]
        self._unfinished: dict[Document, Future[None]] = {}
        self._usual_interval = sys.getswitchinterval()

    def start(self, batch: list[Reading]) -> None:
        """Reads as much of a batch as there is time for, and leaves the rest to the threads."""
        was_idle = not self._unfinished
        rest = sorted(batch, key=lambda reading: -reading.size)
        while rest and rest[-1].size <= _SMALL_BYTES and time_left() > 0:
            group, room = [], _SMALL_BYTES
            while rest and (room := room - rest[-1].size) >= 0:
                group.append(rest.pop().document)
            self._read(group)
        futures = [self.submit(reading) for reading in reversed(rest)]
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
        future = self._unfinished[reading.document] = thread.submit(reading.document)
        return future


class _ReaderThread:
    """A daemon thread. Python would not exit while an executor's was stuck in a plug-in."""

    def __init__(self, read: _Read) -> None:
        self._read = read
        self._queue: SimpleQueue[tuple[Document, Future[None]]] = SimpleQueue()
        self._thread = Thread(target=self._run, name="extract", daemon=True)

    def submit(self, document: Document) -> Future[None]:
        future: Future[None] = Future()
        self._queue.put((document, future))
        if not self._thread.ident:
            self._thread.start()
        return future

    def _run(self) -> None:
        while True:
            self._take(*self._queue.get())

    def _take(self, document: Document, future: Future[None]) -> None:
        if future.set_running_or_notify_cancel():
            try:
                self._read([document])
            except BaseException as error:
                logger.error("An extractor failed on %s", document.url, exc_info=error)
            future.set_result(None)
