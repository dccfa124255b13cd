"""The item pipeline that writes captures to WARC files."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, Self

from scrapy.crawler import Crawler
from warcio.recordloader import ArcWarcRecord

from archivecrawl.items import Capture, Exchange, RecordLocation
from archivecrawl.job.crawler import uses_frontier
from archivecrawl.job.folder import safe_name
from archivecrawl.reading.records import OPEN
from archivecrawl.state.layout import MAIN
from archivecrawl.state.logs import log_time
from archivecrawl.state.worker import Worker
from archivecrawl.write.compression import Compressor, gzip_fields
from archivecrawl.write.dedup import Deduplicator, Original
from archivecrawl.write.dedup.original import Revisit
from archivecrawl.write.index import Indexes, index_line
from archivecrawl.write.records import capture_records, new_record_id, payload_digest, warcinfo
from archivecrawl.write.sealing import Sealer
from archivecrawl.write.warc_file import WarcFile
from archivecrawl.write.warcinfo import warcinfo_fields

#: A body past the first size is written in a thread. One past the second goes to a WARC apart,
#: so that the seconds that it takes hold no other capture up.
_LARGE = 4_000_000
_HUGE = 100_000_000
#: More than this make the metadata record large.
_MANY_LINKS = 40_000


@dataclass
class _Series:
    """WARC files that are written one after another."""

    current: WarcFile | None = None
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)


class _Draft(NamedTuple):
    """A capture's records. They are drafted anew if the WARC fills up, or an original turns up."""

    warc: WarcFile
    revisit: Revisit | None
    date: str
    records: Callable[[], list[ArcWarcRecord]]
    #: The records compressed, unless one is too large to keep in memory.
    members: list[bytes]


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
        # Before its turn, so that many records can be compressed while others are read.
        draft = await self._draft(capture, exchange, others, series)
        # Equal payloads wait for the same lock, so the second always finds the first.
        async with series.lock:
            revisit = self._dedup.revisit_for(capture, exchange, others)
            if series.current is not draft.warc or revisit != draft.revisit:
                draft = await self._draft(capture, exchange, others, series)
            warc, revisit, date = draft.warc, draft.revisit, draft.date
            capture.record = place = await self._append(draft)
            digest = capture.digest
            line = index_line(capture.url, date, digest, exchange, place, revisit=bool(revisit))
            self._indexes.add(warc.name, line)
            self._dedup.written(capture, exchange, date, place, revisit)
            if 0 < self._worker.job.config.warc.max_size <= warc.file.length:
                self._retire(series)

    async def _draft(
        self, capture: Capture, exchange: Exchange, others: Sequence[Original], series: _Series
    ) -> _Draft:
        if revisit := self._dedup.revisit_for(capture, exchange, others):
            capture.digest = revisit.original.digest
        series.current = warc = series.current or self._begin()
        date, level = log_time(capture.started), self._worker.job.config.warc.gzip_level
        records = partial(capture_records, capture, exchange, revisit, date, warc.warcinfo_id)
        members = []
        if (revisit or capture.size <= _LARGE) and len(capture.links) <= _MANY_LINKS:
            first, *rest = map(warc.serialize, records())
            members.append(await self._compressor.compress(first, exchange.mime, level))
            members += [gzip_fields(record, level) for record in rest]
        return _Draft(warc, revisit, date, records, members)

    async def _append(self, draft: _Draft) -> RecordLocation:
        warc, level = draft.warc, self._worker.job.config.warc.gzip_level
        lead = b"" if warc.file.length else gzip_fields(self._warcinfo(warc), level)
        with warc.file.extending():
            if draft.members:
                place = warc.append(lead, draft.members)
            else:
                place = await asyncio.to_thread(lambda: warc.stream(lead, draft.records(), level))
            self._worker.tallies.bytes_written += warc.file.end - warc.file.length
        return place

    def _warcinfo(self, warc: WarcFile) -> bytes:
        fields = warcinfo_fields(self._worker.job, self._crawler.settings["USER_AGENT"] or "")
        return warc.serialize(warcinfo(warc.warcinfo_id, warc.name, time.time(), fields))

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
