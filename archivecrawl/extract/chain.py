"""Runs the extractors over captures, in batches."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Generic, Self, TypeVar

from scrapy.crawler import Crawler
from scrapy.utils.misc import build_from_crawler, load_object

from archivecrawl.common.status import PROBE
from archivecrawl.extract.document import Document, Extractor
from archivecrawl.extract.readers import LARGE, Readers, Reading
from archivecrawl.extract.sniff import Format
from archivecrawl.items import AttemptAborted, Capture
from archivecrawl.runtime.interruption import Interruption
from archivecrawl.runtime.scrapy_internals import build_component_list

logger = logging.getLogger(__name__)

_T = TypeVar("_T")

#: The members of a batch are all in memory at once.
_MAX_BATCH_BYTES = 1_000_000
#: These formats can take long however small they are, so they are read as large documents are.
_SLOW = (Format.PDF, Format.ZIP, Format.DASH)
#: Seconds to wait for a batch to gather. Longer ones are cheaper, but hold a host up until its
#: response is finished, and `delay_factor` multiplies what other responses wait for the event loop.
_BATCH_SECONDS, _SHORT_BATCH_SECONDS = 0.04, 0.005


class Batches(Generic[_T]):
    """Groups responses that arrive close together.

    A batch takes each step with that step's code still in the processor's caches: here, and in
    every later stage, since its members go on in the same iteration of the event loop.
    """

    def __init__(self, work: Callable[[list[_T]], None]) -> None:
        self._work = work
        self._waiting: dict[asyncio.Future[None], _T] = {}
        self._bytes = 0
        self._timer: asyncio.TimerHandle | None = None

    def join(self, member: _T, size: int, max_wait: float) -> asyncio.Future[None]:
        """Done when the batch's work is. The work starts within `max_wait` seconds, or at once."""
        loop = asyncio.get_running_loop()
        self._waiting[done := loop.create_future()] = member
        self._bytes += size
        if not max_wait or self._bytes > _MAX_BATCH_BYTES:
            self._flush()
        elif not self._timer or loop.time() + max_wait < self._timer.when():
            self._cancel_timer()
            self._timer = loop.call_later(max_wait, self._flush)
        return done

    def _flush(self) -> None:
        self._cancel_timer()
        batch, self._waiting, self._bytes = self._waiting, {}, 0
        try:
            self._work(list(batch.values()))
        finally:
            for done in batch:
                if not done.done():
                    done.set_result(None)

    def _cancel_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None


class ExtractorChain:
    """The extractors in their order. One that fails is logged, and the rest still run."""

    def __init__(
        self, extractors: list[Extractor], interruption: Interruption | None = None
    ) -> None:
        self._extractors = [*extractors, _SortLinks()]
        self._readers = Readers(interruption or nullcontext())
        self._batches = Batches(self._readers.start)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        paths = build_component_list(crawler.settings.getdict("ARCHIVE_EXTRACTORS"))
        extractors = [build_from_crawler(load_object(path), crawler) for path in paths]
        return cls(extractors, Interruption(crawler))

    async def extract(self, capture: Capture, *, is_last: bool = True) -> None:
        """Reads the capture: with a batch of small ones, or in a thread of `Readers`.

        `is_last` says that no other response is on its way, to make a batch with.
        """
        if not (document := _document(capture)):
            return
        size = document.size_up_to(LARGE) + len(document.exchange.head)
        if size > LARGE or document.format in _SLOW:
            self._readers.submit(Reading(document, LARGE + 1, self._steps(document)))
        else:
            max_wait = 0 if is_last else _batch_seconds(capture)
            reading = Reading(document, size, self._steps(document))
            batch = self._batches.join(reading, size, max_wait)
            # The response that flushes a batch must not overtake the others in it.
            await (asyncio.sleep(0) if batch.done() else batch)
        try:
            await self._readers.finished(document)
        except AttemptAborted:
            capture.put_back()

    def extract_now(self, capture: Capture) -> None:
        if document := _document(capture):
            all(self._steps(document))

    def _steps(self, document: Document) -> Iterator[bool]:
        for extractor in self._extractors:
            try:
                extractor.extract(document)
            except (Exception, asyncio.CancelledError) as error:
                logger.exception("%s failed on %s", type(extractor).__name__, document.url)
                document.capture.annotations.append(f"err={type(error).__name__}")
            yield True


class _SortLinks:
    def extract(self, document: Document) -> None:
        document.finish()


def _batch_seconds(capture: Capture) -> float:
    costs_nothing = capture.host_released and not capture.config.politeness.delay_factor
    return _BATCH_SECONDS if costs_nothing else _SHORT_BATCH_SECONDS


def _document(capture: Capture) -> Document | None:
    # A 304 has no body: its links are those of the capture that it confirms.
    exchange = capture.original or capture.exchange
    is_read = not capture.entry.is_prerequisite or capture.entry.context in ("robots", PROBE)
    return Document(capture, exchange) if exchange and is_read else None
