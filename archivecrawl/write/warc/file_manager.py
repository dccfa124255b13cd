"""Names, begins and finalizes the WARC files of one worker."""

import asyncio
import time
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from scrapy.crawler import Crawler

from archivecrawl.common.warc.records import OPEN
from archivecrawl.job.folder import safe_name
from archivecrawl.job.state.layout import MAIN
from archivecrawl.runtime.context import uses_frontier
from archivecrawl.runtime.worker import Worker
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
