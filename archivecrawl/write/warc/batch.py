"""Turns captures into WARC records, index lines, and originals for later captures.

Each step is taken for a whole batch before the next, while its code is in the processor's caches.
Most steps then cost half as much.
"""

import asyncio
import logging
from collections.abc import Sequence

from scrapy.crawler import Crawler

from archivecrawl.common.http.exchange import RecordLocation
from archivecrawl.items import Capture
from archivecrawl.job.state.logs import log_time
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.write.dedup.deduplicator import Deduplicator
from archivecrawl.write.dedup.original import Original, Revisit
from archivecrawl.write.masking import Masked, stored_url
from archivecrawl.write.warc.compression import Compressor, gzip_fields
from archivecrawl.write.warc.file import WarcFile
from archivecrawl.write.warc.file_manager import WarcFileManager
from archivecrawl.write.warc.index import index_line
from archivecrawl.write.warc.records import RecordBytes, capture_records, new_record_id

logger = logging.getLogger(__name__)

#: The most that a batch's records may take. A larger capture goes alone, and is streamed.
BATCH_BYTES = 4_000_000
#: Generous guesses at what a capture's WARC headers take, and a link in its metadata record.
_HEADERS_SIZE = 2000
_LINK_SIZE = 100


class PendingCapture:
    """A capture on its way into a WARC."""

    def __init__(self, capture: Capture, masked: Masked, others: Sequence[Original]) -> None:
        self.capture = capture
        self.masked = masked
        self.exchange = exchange = masked.exchange
        #: What `Deduplicator.prepare` found: the originals that a revisit may name.
        self.others = others
        heads = _HEADERS_SIZE + len(exchange.request) + len(exchange.head)
        #: An estimate of the records' uncompressed size.
        self.size = heads + exchange.body.size + len(capture.links) * _LINK_SIZE
        self.revisit: Revisit | None = None
        self.date = ""
        #: Done once the capture is written, or is put back because the disk is full.
        self.done: asyncio.Future[None] = asyncio.get_running_loop().create_future()

    @property
    def is_large(self) -> bool:
        return self.size - (self.exchange.body.size if self.revisit else 0) > BATCH_BYTES

    def records(self, warc: WarcFile) -> list[RecordBytes]:
        capture = self.capture
        return capture_records(capture, self.masked, self.revisit, self.date, warc.warcinfo_id)

    def index_line(self, place: RecordLocation) -> str:
        url, digest = stored_url(self.capture, self.capture.url), self.capture.digest
        revisit, kind = bool(self.revisit), self.capture.stand_in
        return index_line(
            url, self.date, digest, self.exchange, place, revisit=revisit, stand_in=kind
        )

    def stream(self, warc: WarcFile, warcinfo: bytes, level: int) -> RecordLocation:
        """Call in a thread: making the records hashes the whole body."""
        return warc.stream(warcinfo, self.records(warc), level)

    def settle(self, failure: Exception | None = None) -> None:
        if self.done.cancelled():
            return
        if failure:
            self.done.set_exception(failure)
        else:
            self.done.set_result(None)


class BatchWriter:
    """Appends captures to a WARC, and stages their index lines and originals in the ledger."""

    def __init__(self, crawler: Crawler, warcs: WarcFileManager) -> None:
        context = CrawlContext.of(crawler)
        self._job, self._tallies = context.job, context.store.tallies
        self._warcs = warcs
        self._dedup = Deduplicator.of(crawler)
        self._compressor = Compressor()

    async def write(self, batch: list[PendingCapture], warc: WarcFile) -> None:
        """Writes all of the batch or none. Nothing is awaited once the records are written."""
        for pending in batch:
            self._plan(pending)
        level, start = self._job.config.warc.gzip_level, warc.file.length
        warcinfo = b"" if start else gzip_fields(self._warcs.warcinfo(warc), level)
        with warc.extending():
            if batch[0].is_large:
                (alone,) = batch
                places = [await asyncio.to_thread(alone.stream, warc, warcinfo, level)]
            else:
                places = warc.append(warcinfo, await self._members(batch, warc, level))
            lines = list(map(PendingCapture.index_line, batch, places))
        self._tallies.bytes_written += warc.file.length - start
        for pending, place, line in zip(batch, places, lines, strict=True):
            self._warcs.indexes.add(warc.name, line)
            self._written(pending, place)

    def _written(self, pending: PendingCapture, place: RecordLocation) -> None:
        """Never raises, or the batch would be written again."""
        capture = pending.capture
        capture.record = place
        try:
            self._dedup.written(capture, pending.exchange, pending.date, place, pending.revisit)
        except Exception:
            logger.exception("%s was stored, but cannot serve as an original", capture.url)

    def _plan(self, pending: PendingCapture) -> None:
        capture = pending.capture
        capture.record_id = capture.record_id or new_record_id()
        pending.date = log_time(capture.started)
        pending.revisit = self._dedup.revisit_for(capture, pending.exchange, pending.others)
        if pending.revisit:
            capture.digest = pending.revisit.original.digest

    async def _members(
        self, batch: list[PendingCapture], warc: WarcFile, level: int
    ) -> list[list[bytes]]:
        """Each capture's records, compressed."""
        records = [pending.records(warc) for pending in batch]
        texts = [list(map(b"".join, each)) for each in records]
        bodies = [(own[0], each.exchange.mime) for each, own in zip(batch, texts, strict=True)]
        firsts = await self._compressor.compress(bodies, level)
        return [
            [first, *[gzip_fields(text, level) for text in each[1:]]]
            for first, each in zip(firsts, texts, strict=True)
        ]
