"""WARC files that follow one another, and the captures that are waiting to be written to them."""

import asyncio
import math
import sqlite3
from collections import deque

from scrapy.crawler import Crawler

from archivecrawl import signals
from archivecrawl.runtime.worker import Worker
from archivecrawl.write.warc.batch import IN_MEMORY, BatchWriter, Draft
from archivecrawl.write.warc.file import WarcFile
from archivecrawl.write.warc.warcs import Warcs


class Series:
    def __init__(self, crawler: Crawler, warcs: Warcs) -> None:
        self._signals = crawler.signals
        self._worker = Worker.of(crawler)
        self._warcs = warcs
        self._writer = BatchWriter(self._worker, warcs)
        self._current: WarcFile | None = None
        self._waiting: deque[Draft] = deque()
        self._writing: asyncio.Task[None] | None = None
        self._is_closed = False

    def add(self, draft: Draft) -> None:
        self._waiting.append(draft)
        self._writing = self._writing or asyncio.create_task(self._write_waiting())

    async def close(self) -> None:
        if self._writing:
            await self._writing
        self._is_closed = True
        self._retire()

    async def _write_waiting(self) -> None:
        while self._waiting:
            await self._write(self._next_batch())
        self._writing = None

    def _next_batch(self) -> list[Draft]:
        """It ends before a payload that it has already, so that the second copy finds the first."""
        batch: list[Draft] = []
        digests, room = set(), min(IN_MEMORY, self._room)
        for draft in self._waiting:
            room -= draft.size
            if batch and (room < 0 or draft.capture.digest in digests):
                break
            if draft.capture.size:
                digests.add(draft.capture.digest)
            batch.append(draft)
        return [self._waiting.popleft() for _ in batch]

    async def _write(self, batch: list[Draft]) -> None:
        try:
            self._current = self._current or self._warcs.begin()
            await self._writer.write(batch, self._current)
        except (OSError, sqlite3.OperationalError) as error:
            for draft in batch:
                draft.capture.put_back()
            self._worker.write_failed(error)
        except Exception as error:
            await self._isolate(error, batch)
            return
        else:
            captures = [draft.capture for draft in batch]
            self._signals.send_catch_log(signals.captures_written, captures=captures)
            # A spider may yet download as it closes, to log out, and nothing closes us again.
            if self._room <= 0 or self._is_closed:
                self._retire()
        for draft in batch:
            draft.settle()

    async def _isolate(self, error: Exception, batch: list[Draft]) -> None:
        """Nothing was written, and one capture's fault must not cost the others."""
        if len(batch) == 1:
            batch[0].settle(error)
            return
        for draft in batch:
            await self._write([draft])

    @property
    def _room(self) -> float:
        most = self._worker.job.config.warc.max_size or math.inf
        return most - (self._current.file.length if self._current else 0)

    def _retire(self) -> None:
        if self._current:
            self._warcs.retire(self._current)
            self._current = None
