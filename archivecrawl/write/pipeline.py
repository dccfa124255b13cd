"""The item pipeline that writes captures to WARC files."""

import asyncio
import sqlite3
from collections.abc import Sequence
from typing import Any, Self

from scrapy.crawler import Crawler

from archivecrawl.items import Capture
from archivecrawl.runtime.worker import Worker
from archivecrawl.write.dedup import Deduplicator, Original
from archivecrawl.write.masking import Masked, Masker
from archivecrawl.write.warc.batch import Draft
from archivecrawl.write.warc.index import mark_superseded
from archivecrawl.write.warc.records import payload_digest
from archivecrawl.write.warc.writer import Series, Warcs

#: A larger body goes to a WARC apart, so that the seconds that it takes hold no other capture up.
_HUGE = 100_000_000


class WarcPipeline:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._worker = Worker.of(crawler)
        self._warcs = Warcs(crawler)
        self._dedup = Deduplicator.of(self._worker)
        self._masker = Masker(self._worker)
        self._ordinary, self._huge = Series(crawler, self._warcs), Series(crawler, self._warcs)
        self._drafts: dict[Capture, Draft] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def open_spider(self) -> None:
        await self._warcs.open()
        await self._dedup.open(lambda: self._crawler.crawling)

    async def close_spider(self) -> None:
        await self._ordinary.close()
        await self._huge.close()
        await self._worker.checkpoints.now()
        self._dedup.close()
        try:
            await asyncio.to_thread(mark_superseded, self._worker.job.folder, self._worker.run.id)
        except (OSError, sqlite3.OperationalError) as error:
            self._worker.alert(f"The indexes still list attempts that a retry replaced: {error}")

    async def process_item(self, item: Any) -> Any:
        if isinstance(item, Capture) and (exchange := item.exchange) and not item.processed:
            try:
                masked = await self._masker.mask(item, exchange)
                item.digest = payload_digest(item, masked.exchange)
                others = await self._dedup.prepare(item, masked.exchange)
                if not item.processed:
                    await self._write(item, masked, others)
            except Exception:
                self._worker.tallies.unwritten += 1
                raise
        return item

    async def _write(self, capture: Capture, masked: Masked, others: Sequence[Original]) -> None:
        # It comes twice if a spider middleware raises after passing it on.
        if not (draft := self._drafts.get(capture)):
            self._drafts[capture] = draft = Draft(capture, masked, others)
            (self._huge if draft.exchange.payload.size > _HUGE else self._ordinary).add(draft)
        try:
            await draft.done
        finally:
            self._drafts.pop(capture, None)
