"""The item pipeline that writes captures to WARC files."""

import asyncio
import sqlite3
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any, Self

from scrapy.crawler import Crawler

from archivecrawl.items import Capture, Exchange, RecordLocation
from archivecrawl.job.folder import safe_name
from archivecrawl.state.layout import MAIN
from archivecrawl.state.worker import Worker
from archivecrawl.write.index import Indexes, index_line
from archivecrawl.write.records import capture_records, new_record_id, payload_digest, warcinfo
from archivecrawl.write.sealing import seal, seal_leftovers
from archivecrawl.write.warc_file import OPEN, WarcFile
from archivecrawl.write.warcinfo import warcinfo_fields

#: A body past the first size is written in a thread. One past the second goes to a WARC apart,
#: so that the seconds that it takes hold no other capture up.
_LARGE = 4_000_000
_HUGE = 100_000_000


@dataclass
class _Series:
    """WARC files that are written one after another."""

    current: WarcFile | None = None
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class WarcPipeline:
    def __init__(self, worker: Worker, user_agent: str) -> None:
        self._worker = worker
        self._user_agent = user_agent
        self._indexes = Indexes(worker.ledger, worker.job.folder.indexes)
        self._ordinary, self._huge = _Series(), _Series()
        self._full: list[WarcFile] = []
        self._serials = count(sum(1 for _ in worker.job.folder.warcs.glob("*.warc.gz*")))

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(Worker.of(crawler), crawler.settings.get("USER_AGENT") or "")

    async def open_spider(self) -> None:
        await seal_leftovers(self._worker.ledger, self._indexes)
        self._worker.checkpoints.after_commit.append(self._seal_full)

    async def close_spider(self) -> None:
        self._retire(self._ordinary)
        self._retire(self._huge)
        await self._worker.checkpoints.now()

    async def process_item(self, item: Any) -> Any:
        if isinstance(item, Capture) and item.exchange and not item.processed:
            series = self._huge if item.size > _HUGE else self._ordinary
            async with series.lock:
                try:
                    await self._write(item, item.exchange, series)
                except (OSError, sqlite3.OperationalError) as error:
                    item.put_back()
                    self._worker.write_failed(error)
        return item

    async def _write(self, capture: Capture, exchange: Exchange, series: _Series) -> None:
        capture.record_id = capture.record_id or new_record_id()
        capture.digest = payload_digest(capture, exchange)
        series.current = warc = series.current or self._begin()

        def write() -> RecordLocation:
            if not warc.file.length:
                fields = warcinfo_fields(self._worker.job, self._user_agent)
                warc.write([warcinfo(warc.warcinfo_id, warc.name, time.time(), fields)])
            return warc.write(capture_records(capture, exchange, warc.warcinfo_id))

        with warc.file.extending():
            capture.record = await asyncio.to_thread(write) if capture.size > _LARGE else write()
            self._worker.tallies.bytes_written += warc.file.end - warc.file.length
        self._indexes.add(warc.name, index_line(capture, capture.record))
        if 0 < self._worker.job.config.warc.max_size <= warc.file.length:
            self._retire(series)

    def _begin(self) -> WarcFile:
        self._worker.job.folder.warcs.mkdir(exist_ok=True)
        file = self._worker.ledger.open_file(self._unused_path())
        return WarcFile(file, self._worker.job.config.warc.gzip_level, new_record_id())

    def _unused_path(self) -> Path:
        job = self._worker.job
        prefix = job.config.warc.prefix or safe_name(job.folder.name)
        worker = "" if self._worker.name == MAIN else f"-{self._worker.name}"
        while True:
            moment = f"{datetime.now(UTC):%Y%m%d%H%M%S%f}"[:17]
            path = job.folder.warcs / f"{prefix}-{moment}-{next(self._serials):05}{worker}.warc.gz"
            if not path.exists() and not (opened := path.with_name(path.name + OPEN)).exists():
                return opened

    def _retire(self, series: _Series) -> None:
        if series.current:
            self._full.append(series.current)
            series.current = None

    async def _seal_full(self) -> None:
        ledger = self._worker.ledger
        for warc in [warc for warc in self._full if ledger.is_committed(warc.file)]:
            await seal(warc.file.path, ledger, self._indexes)
            ledger.close_file(warc.file)
            self._full.remove(warc)
