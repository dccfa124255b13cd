"""The item pipeline that writes captures to WARC files."""

import asyncio
import sqlite3
from collections.abc import Sequence
from typing import Any

from scrapy.crawler import Crawler

from archivecrawl.items import Capture
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.runtime.scrapy_internals import is_shutting_down
from archivecrawl.write.dedup.deduplicator import Deduplicator
from archivecrawl.write.dedup.original import Original
from archivecrawl.write.masking import Masked, Masker
from archivecrawl.write.warc.batch import PendingCapture
from archivecrawl.write.warc.file_manager import WarcFileManager
from archivecrawl.write.warc.index import mark_superseded
from archivecrawl.write.warc.records import payload_digest
from archivecrawl.write.warc.writer import RotatingWarcWriter

#: A larger body goes to a separate WARC, so that writing it holds up no other capture.
_HUGE_BYTES = 100_000_000


class WarcPipeline(Component):
    """Masks a capture's secrets, looks for its original, and waits for a `RotatingWarcWriter`."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        context = CrawlContext.of(crawler)
        self._run, self._store = context.worker.run, context.store
        self._alert = context.control.alert
        self._warcs = WarcFileManager(crawler)
        self._dedup = Deduplicator.of(crawler)
        self._masker = Masker(crawler)
        self._ordinary = RotatingWarcWriter(crawler, self._warcs)
        self._huge = RotatingWarcWriter(crawler, self._warcs)
        self._pending: dict[Capture, PendingCapture] = {}

    async def open_spider(self) -> None:
        await self._warcs.open()
        await self._dedup.open(lambda: not is_shutting_down(self._crawler))

    async def close_spider(self) -> None:
        await self._ordinary.close()
        await self._huge.close()
        await self._store.checkpoints.commit()
        self._dedup.close()
        try:
            await asyncio.to_thread(mark_superseded, self._run.folder, self._run.id)
        except (OSError, sqlite3.OperationalError) as error:
            self._alert(f"The indexes still list attempts that a retry replaced: {error}")

    async def process_item(self, item: Any) -> Any:
        if isinstance(item, Capture) and (exchange := item.exchange) and not item.processed:
            try:
                masked = await self._masker.mask(item, exchange)
                item.digest = payload_digest(item, masked.exchange)
                others = await self._dedup.prepare(item, masked.exchange)
                if not item.processed:
                    await self._write(item, masked, others)
            except Exception:
                self._store.tallies.unwritten += 1
                raise
        return item

    async def _write(self, capture: Capture, masked: Masked, others: Sequence[Original]) -> None:
        # A capture comes twice if a spider middleware raises after passing it on.
        if not (pending := self._pending.get(capture)):
            self._pending[capture] = pending = PendingCapture(capture, masked, others)
            is_huge = pending.exchange.payload.size > _HUGE_BYTES
            (self._huge if is_huge else self._ordinary).add(pending)
        try:
            await pending.done
        finally:
            self._pending.pop(capture, None)
