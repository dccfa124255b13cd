"""WARC files that follow one another, and the captures that are waiting to be written to them."""

import asyncio
import math
import sqlite3
import time
from collections import deque
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from scrapy.crawler import Crawler

from archivecrawl import signals
from archivecrawl.common.warc.records import OPEN
from archivecrawl.job.folder import safe_name
from archivecrawl.job.state.layout import MAIN
from archivecrawl.runtime.context import uses_frontier
from archivecrawl.runtime.worker import Worker
from archivecrawl.write.warc.batch import IN_MEMORY, BatchWriter, PendingCapture
from archivecrawl.write.warc.file import WarcFile
from archivecrawl.write.warc.finalize import WarcFinalizer, report_losses
from archivecrawl.write.warc.index import Indexes
from archivecrawl.write.warc.records import new_record_id, warcinfo, warcinfo_fields


class WarcFileManager:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._worker = worker = Worker.of(crawler)
        self.indexes = Indexes(worker.ledger, worker.job.folder)
        self._finalizer = WarcFinalizer(worker.job.folder, worker.ledger, self.indexes, worker.name)
        self._full: list[WarcFile] = []
        self._serials = count(sum(1 for _ in worker.job.folder.warcs.glob("*.warc.gz*")))

    async def open(self) -> None:
        closed = await self._finalizer.finalize_leftovers(accept_losses=self._worker.accepts_losses)
        report_losses(closed, self._worker)
        self._worker.checkpoints.after_commit.append(self._finalize_full)

    def begin(self) -> WarcFile:
        self._worker.job.folder.warcs.mkdir(exist_ok=True)
        path = self._unused_path()
        if not uses_frontier(self._crawler):
            # Nothing would fetch again what a crash leaves in it.
            self._worker.ledger.keep_uncommitted(path)
        return WarcFile(self._worker.ledger.open_file(path), new_record_id())

    def warcinfo(self, warc: WarcFile) -> bytes:
        fields = warcinfo_fields(self._worker.job, self._crawler.settings["USER_AGENT"] or "")
        return warc.serialize(warcinfo(warc.warcinfo_id, warc.name, time.time(), fields))

    def rotate(self, warc: WarcFile) -> None:
        """It is sealed after the checkpoint that commits its last record."""
        self._full.append(warc)

    def _unused_path(self) -> Path:
        job = self._worker.job
        prefix = job.config.warc.prefix or safe_name(job.folder.name)
        worker = "" if self._worker.name == MAIN else f"-{self._worker.name}"
        while True:
            moment = f"{datetime.now(UTC):%Y%m%d%H%M%S%f}"[:17]
            path = job.folder.warcs / f"{prefix}-{moment}-{next(self._serials):05}{worker}.warc.gz"
            if not path.exists() and not (opened := path.with_name(path.name + OPEN)).exists():
                return opened

    async def _finalize_full(self) -> None:
        ledger = self._worker.ledger
        for warc in [warc for warc in self._full if ledger.is_committed(warc.file)]:
            # A seal that met a full disk after the rename is being tried again.
            is_renamed = warc.file.path.with_suffix("").exists()
            if not (warc.file.path.exists() or is_renamed):
                await asyncio.to_thread(warc.file.restore)
                self._worker.alert(f"{warc.file.path} was taken away while open, and is put back.")
            await self._finalizer.finalize(warc.file.path, warc.sha256.hexdigest())
            ledger.close_file(warc.file)
            self._full.remove(warc)


class RotatingWarcWriter:
    def __init__(self, crawler: Crawler, warcs: WarcFileManager) -> None:
        self._signals = crawler.signals
        self._worker = Worker.of(crawler)
        self._warcs = warcs
        self._writer = BatchWriter(self._worker, warcs)
        self._current: WarcFile | None = None
        self._waiting: deque[PendingCapture] = deque()
        self._writing: asyncio.Task[None] | None = None
        self._is_closed = False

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
        """It ends before a payload that it has already, so that the second copy finds the first."""
        batch: list[PendingCapture] = []
        digests, room = set(), min(IN_MEMORY, self._room)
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
            self._current = self._current or self._warcs.begin()
            await self._writer.write(batch, self._current)
        except (OSError, sqlite3.OperationalError) as error:
            for pending in batch:
                pending.capture.put_back()
            self._worker.write_failed(error)
        except Exception as error:
            await self._isolate(error, batch)
            return
        else:
            captures = [pending.capture for pending in batch]
            self._signals.send_catch_log(signals.captures_written, captures=captures)
            # A spider may yet download as it closes, to log out, and nothing closes us again.
            if self._room <= 0 or self._is_closed:
                self._rotate()
        for pending in batch:
            pending.settle()

    async def _isolate(self, error: Exception, batch: list[PendingCapture]) -> None:
        """Nothing was written, and one capture's fault must not cost the others."""
        if len(batch) == 1:
            batch[0].settle(error)
            return
        for pending in batch:
            await self._write([pending])

    @property
    def _room(self) -> float:
        most = self._worker.job.config.warc.max_size or math.inf
        return most - (self._current.file.length if self._current else 0)

    def _rotate(self) -> None:
        if self._current:
            self._warcs.rotate(self._current)
            self._current = None
