"""The life of a worker's WARC files."""

import asyncio
import math
import shutil
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from scrapy.crawler import Crawler

from archivecrawl.common.warc.records import OPEN, is_present
from archivecrawl.job.archive.manifest import read_manifest
from archivecrawl.job.archive.uploads import stored_copy
from archivecrawl.job.folder import safe_name
from archivecrawl.job.state.layout import MAIN
from archivecrawl.runtime.checkpoints import Phase
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.runtime.mode import crawl_mode
from archivecrawl.write.warc.file import WarcFile
from archivecrawl.write.warc.finalize import WarcFinalizer, report_losses
from archivecrawl.write.warc.records import new_record_id, warcinfo

_WARCS_PER_DISK = 4


class WarcFileManager:
    """Names and begins WARC files, and finalizes each once it is full and committed."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._context = context = CrawlContext.of(crawler)
        self._job, self._worker, self._ledger = context.job, context.worker, context.store.ledger
        self._finalizer = WarcFinalizer(self._job.folder, self._ledger, self._worker.name)
        self.indexes = self._finalizer.indexes
        self._full: list[WarcFile] = []
        local = {path.name.removesuffix(OPEN) for path in self._job.folder.warcs.glob("*.warc.gz*")}
        self._serials = count(len(local | read_manifest(self._job.folder).keys()))

    async def open(self) -> None:
        closed = await self._finalizer.finalize_leftovers(accept_losses=self._worker.accepts_losses)
        report_losses(closed, self._context)
        self._context.store.checkpoints.register(Phase.WARCS, after=self._finalize_full)

    def begin(self) -> WarcFile:
        self._job.folder.warcs.mkdir(exist_ok=True)
        path = self._unused_path()
        if not crawl_mode(self._crawler).uses_frontier:
            # Nothing would refetch the records that a crash leaves uncommitted.
            self._ledger.keep_uncommitted(path)
        return WarcFile(self._ledger.open_file(path), new_record_id())

    def next_size(self) -> float:
        """The size at which a file that is begun now is full.

        Where uploads free the disk, it must hold several, so that the crawl need not wait for each.
        """
        config, folder = self._job.config, self._job.folder
        most = config.warc.max_size or math.inf
        if config.upload.frees_disk:
            with suppress(OSError):
                disk = shutil.disk_usage(folder.warcs if folder.warcs.exists() else folder.path)
                return min(most, disk.free // _WARCS_PER_DISK)
        return most

    def warcinfo(self, warc: WarcFile) -> bytes:
        user_agent = self._crawler.settings["USER_AGENT"] or ""
        return b"".join(warcinfo(warc.warcinfo_id, warc.name, self._job, user_agent))

    def rotate(self, warc: WarcFile) -> None:
        """Has a WARC finalized after the checkpoint that commits its last record."""
        self._full.append(warc)

    def _unused_path(self) -> Path:
        job = self._job
        prefix = job.config.warc.prefix or safe_name(job.folder.name)
        worker = "" if self._worker.name == MAIN else f"-{self._worker.name}"
        while True:
            moment = f"{datetime.now(UTC):%Y%m%d%H%M%S%f}"[:17]
            path = job.folder.warcs / f"{prefix}-{moment}-{next(self._serials):05}{worker}.warc.gz"
            if not path.exists() and not (opened := path.with_name(path.name + OPEN)).exists():
                return opened

    async def _finalize_full(self) -> None:
        for warc in [warc for warc in self._full if self._ledger.is_committed(warc.file)]:
            path = warc.file.path
            # Finalizing may have met a full disk after the rename, and is then tried again.
            if not (is_present(finished := path.with_suffix("")) or stored_copy(finished)):
                await asyncio.to_thread(warc.file.restore)
                self._context.control.alert(f"{path} was taken away while open, and is put back.")
            await self._finalizer.finalize(path, warc.sha256.hexdigest())
            self._ledger.close_file(warc.file)
            self._full.remove(warc)
