"""Queues captures for the current WARC file, and starts a new file when it is full."""

import asyncio
import math
import sqlite3
from collections import deque

from scrapy.crawler import Crawler

from archivecrawl import signals
from archivecrawl.postprocess.disposition import Finisher
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.write.warc.batch import BATCH_BYTES, BatchWriter, PendingCapture
from archivecrawl.write.warc.file import WarcFile
from archivecrawl.write.warc.file_manager import WarcFileManager


class RotatingWarcWriter:
    """Has `BatchWriter` write the waiting captures, and then passes them to `Finisher.finish`.

    Both end in one step of the event loop, so a checkpoint commits records and outcomes together.
    """

    def __init__(self, crawler: Crawler, warcs: WarcFileManager) -> None:
        self._finisher = Finisher.of(crawler)
        self._store = CrawlContext.of(crawler).store
        self._warcs = warcs
        self._writer = BatchWriter(crawler, warcs)
        self._current: WarcFile | None = None
        #: The size at which the current file is full.
        self._size = math.inf
        self._waiting: deque[PendingCapture] = deque()
        self._writing: asyncio.Task[None] | None = None
        self._is_closed = False
        crawler.signals.connect(self._rotate_if_idle, signals.room_wanted)

    def add(self, pending: PendingCapture) -> None:
        self._waiting.append(pending)
        self._writing = self._writing or asyncio.create_task(self._write_waiting())

    async def close(self) -> None:
        if self._writing:
            await self._writing
        self._is_closed = True
        self._rotate()

    async def _write_waiting(self) -> None:
        while self._waiting:
            await self._write(self._next_batch())
        self._writing = None

    def _next_batch(self) -> list[PendingCapture]:
        """A batch ends before a repeated payload, so that the copy finds its original."""
        batch: list[PendingCapture] = []
        digests, room = set(), min(BATCH_BYTES, self._room)
        for pending in self._waiting:
            room -= pending.size
            if batch and (room < 0 or pending.capture.digest in digests):
                break
            if pending.capture.size:
                digests.add(pending.capture.digest)
            batch.append(pending)
        return [self._waiting.popleft() for _ in batch]

    async def _write(self, batch: list[PendingCapture]) -> None:
        try:
            if not self._current:
                self._size, self._current = self._warcs.next_size(), self._warcs.begin()
            await self._writer.write(batch, self._current)
        except (OSError, sqlite3.OperationalError) as error:
            for pending in batch:
                pending.capture.put_back()
            self._store.write_failed(error)
        except Exception as error:
            await self._write_singly(error, batch)
            return
        else:
            self._finisher.finish([pending.capture for pending in batch])
            # A spider may yet download as it closes, to log out, after `close` was called.
            if self._room <= 0 or self._is_closed:
                self._rotate()
        for pending in batch:
            pending.settle()

    async def _write_singly(self, error: Exception, batch: list[PendingCapture]) -> None:
        """Retries a failed batch one by one, so that one capture's fault spares the others."""
        if len(batch) == 1:
            batch[0].settle(error)
            return
        for pending in batch:
            await self._write([pending])

    @property
    def _room(self) -> float:
        return self._size - self._current.file.length if self._current else self._warcs.next_size()

    def _rotate_if_idle(self) -> None:
        if not self._writing:
            self._rotate()

    def _rotate(self) -> None:
        if self._current:
            self._warcs.rotate(self._current)
            self._current = None
