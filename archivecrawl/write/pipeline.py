"""The item pipeline that writes captures to WARC files."""

import asyncio
import sqlite3
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, Self

from scrapy.crawler import Crawler
from warcio.recordloader import ArcWarcRecord

from archivecrawl.items import Capture, Exchange
from archivecrawl.job.crawler import uses_frontier
from archivecrawl.job.folder import safe_name
from archivecrawl.reading.records import OPEN
from archivecrawl.state.layout import MAIN
from archivecrawl.state.logs import log_time
from archivecrawl.state.worker import Worker
from archivecrawl.write.compression import Compressor
from archivecrawl.write.dedup import Deduplicator, Original
from archivecrawl.write.index import Indexes, index_line
from archivecrawl.write.records import capture_records, new_record_id, payload_digest, warcinfo
from archivecrawl.write.sealing import Sealer
from archivecrawl.write.warc_file import WarcFile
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
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._worker = worker = Worker.of(crawler)
        self._indexes = Indexes(worker.ledger, worker.job.folder)
        self._sealer = Sealer(worker.job.folder, worker.ledger, self._indexes, worker.name)
        self._compressor = Compressor()
        self._dedup = Deduplicator.of(worker)
        self._ordinary, self._huge = _Series(), _Series()
        self._full: list[WarcFile] = []
        self._serials = count(sum(1 for _ in worker.job.folder.warcs.glob("*.warc.gz*")))

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def open_spider(self) -> None:
        await self._sealer.seal_leftovers()
        await self._dedup.open(lambda: self._crawler.crawling)
        self._worker.checkpoints.after_commit.append(self._seal_full)

    async def close_spider(self) -> None:
        self._retire(self._ordinary)
        self._retire(self._huge)
        await self._worker.checkpoints.now()
        self._dedup.close()

    async def process_item(self, item: Any) -> Any:
        if isinstance(item, Capture) and (exchange := item.exchange) and not item.processed:
            item.digest = payload_digest(item, exchange)
            others = await self._dedup.ask_others(item, exchange)
            series = self._huge if exchange.payload.size > _HUGE else self._ordinary
            # Equal payloads wait for the same lock, so the second always finds the first.
            async with series.lock:
                try:
                    await self._write(item, exchange, others, series)
                except (OSError, sqlite3.OperationalError) as error:
                    item.put_back()
                    self._worker.write_failed(error)
        return item

    async def _write(
        self, capture: Capture, exchange: Exchange, others: Sequence[Original], series: _Series
    ) -> None:
        capture.record_id = capture.record_id or new_record_id()
        if revisit := self._dedup.revisit_for(capture, exchange, others):
            capture.digest = revisit.original.digest
        series.current = warc = series.current or self._begin()
        date = log_time(capture.started)
        records = partial(capture_records, capture, exchange, revisit, date, warc.warcinfo_id)
        lead = [] if warc.file.length else [self._warcinfo(warc)]
        level = self._worker.job.config.warc.gzip_level
        with warc.file.extending():
            if capture.size > _LARGE and not revisit:
                place = await asyncio.to_thread(
                    lambda: warc.stream(lead + records(), level, len(lead))
                )
            else:
                members = await self._members(warc, lead + records(), len(lead), exchange.mime)
                place = warc.append(members, len(lead))
            self._worker.tallies.bytes_written += warc.file.end - warc.file.length
        capture.record = place
        line = index_line(capture.url, date, capture.digest, exchange, place, revisit=bool(revisit))
        self._indexes.add(warc.name, line)
        self._dedup.written(capture, exchange, date, place, revisit)
        if 0 < self._worker.job.config.warc.max_size <= warc.file.length:
            self._retire(series)

    async def _members(
        self, warc: WarcFile, records: list[ArcWarcRecord], lead: int, mime: str
    ) -> list[bytes]:
        compressor, level = self._compressor, self._worker.job.config.warc.gzip_level
        return [
            await compressor.compress(record, mime, level)
            if place == lead
            else compressor.compress_fields(record, level)
            for place, record in enumerate(map(warc.serialize, records))
        ]

    def _warcinfo(self, warc: WarcFile) -> ArcWarcRecord:
        fields = warcinfo_fields(self._worker.job, self._crawler.settings["USER_AGENT"] or "")
        return warcinfo(warc.warcinfo_id, warc.name, time.time(), fields)

    def _begin(self) -> WarcFile:
        self._worker.job.folder.warcs.mkdir(exist_ok=True)
        path = self._unused_path()
        if not uses_frontier(self._crawler):
            self._sealer.keep_uncommitted(path)
        file = self._worker.ledger.open_file(path)
        return WarcFile(file, new_record_id())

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
            await self._sealer.seal(warc.file.path, warc.sha256.hexdigest())
            ledger.close_file(warc.file)
            self._full.remove(warc)
