"""A worker's view of every original that it may name."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from weakref import WeakKeyDictionary, proxy

from msgspec.structs import replace

from archivecrawl.items import Capture, Exchange, RecordLocation
from archivecrawl.reading.blocks import is_chunked
from archivecrawl.state.worker import Worker
from archivecrawl.write.dedup.history import (
    ADD_ORIGINALS,
    ADD_VISITS,
    SCHEMA,
    History,
    Visit,
    key_of,
)
from archivecrawl.write.dedup.imports import Imports, find_sources
from archivecrawl.write.dedup.original import (
    IDENTICAL,
    NOT_MODIFIED,
    Original,
    Originals,
    Revisit,
    can_be_revisit,
    encoding_of,
    is_get,
)
from archivecrawl.write.dedup.redis import RedisOriginals
from archivecrawl.write.dedup.trust import Trust

logger = logging.getLogger(__name__)

_ANNOTATIONS = {IDENTICAL: "duplicate:digest", NOT_MODIFIED: "duplicate:server-not-modified"}

_deduplicators: WeakKeyDictionary[Worker, "Deduplicator"] = WeakKeyDictionary()


class Deduplicator:
    @classmethod
    def of(cls, worker: Worker) -> "Deduplicator":
        if worker not in _deduplicators:
            _deduplicators[worker] = cls(proxy(worker))
        return _deduplicators[worker]

    def __init__(self, worker: Worker) -> None:
        self._shared: Originals | None = RedisOriginals(worker.shared) if worker.shared else None
        #: For each 304 on its way to the writer: what it confirmed.
        self.confirmed: WeakKeyDictionary[Capture, Original] = WeakKeyDictionary()
        self._worker = worker
        self._is_open = False
        worker.ledger.database.define(SCHEMA)
        self._own = History(worker.job.folder)
        self._other_jobs: list[History] = []
        self._imports = Imports(worker.job.folder, lambda message: worker.alert(message))
        # By digest: the originals since the last cut, and those of the commit under way.
        self._fresh: dict[str, list[Original]] = {}
        self._committing: dict[str, list[Original]] = {}
        self.trust = Trust(self._own.warcs, lambda message: worker.alert(message))

    async def open(self, is_wanted: Callable[[], bool]) -> None:
        job = self._worker.job
        if job.config.dedup.enabled:
            self._other_jobs, files = find_sources(job.folder, job.config.dedup.sources)
            await self._imports.load(files, is_wanted)
        self._is_open = True
        self._worker.checkpoints.before_commit.append(self._cut)
        self._worker.checkpoints.after_commit.append(self._committed)

    def close(self) -> None:
        self._is_open = False
        for source in (self._own, *self._other_jobs):
            source.close()
        self._imports.close()

    async def prepare(self, capture: Capture, exchange: Exchange) -> Sequence[Original]:
        """All that may wait, before the writing does. Returns other machines' originals."""
        if not (capture.config.dedup.enabled and can_be_revisit(exchange)):
            return ()
        for original in self._usable(self._originals(capture.digest), exchange):
            if await self.trust.check(original, exchange.body.size, capture.url):
                break
        if self._shared:
            with _best_effort():
                found = await self._shared.find(capture.digest)
                return [original for original in found if not self._own.has_lost(original)]
        return ()

    def revisit_for(
        self, capture: Capture, exchange: Exchange, others: Sequence[Original]
    ) -> Revisit | None:
        """How to store a capture, unless it is to be stored whole."""
        if capture.original and (original := self.confirmed.get(capture)):
            return Revisit(NOT_MODIFIED, original, self._is_outside(original))
        if capture.config.dedup.enabled and can_be_revisit(exchange):
            for original in self._usable(chain(self._originals(capture.digest), others), exchange):
                return Revisit(IDENTICAL, original, self._is_outside(original))
        return None

    def written(
        self,
        capture: Capture,
        exchange: Exchange,
        date: str,
        place: RecordLocation,
        revisit: Revisit | None,
    ) -> None:
        """To be called in the step that wrote the record."""
        if revisit:
            capture.duplicate = revisit.profile
            capture.annotations.append(_ANNOTATIONS[revisit.profile])
            self._worker.tallies.duplicates += 1
            self._worker.tallies.bytes_saved += _size_of(capture, exchange)
        if not (capture.config.dedup.enabled and can_be_revisit(exchange) and is_get(exchange)):
            return
        original = revisit.original if revisit else self._add(capture, exchange, date, place)
        has_validator = b"etag" in exchange.headers or b"last-modified" in exchange.headers
        if has_validator and exchange.status == 200 and original.offset is not None:
            visit = Visit(date, place.filename, place.offset, original.file, original.offset)
            self._worker.ledger.stage(ADD_VISITS, (capture.url, visit))

    def last_visit(self, url: str) -> Visit | None:
        """Its files are named as an original's is."""
        if visit := self._own.visit(url):
            return visit
        for job in self._other_jobs:
            if visit := job.visit(url):
                file, original_file = job.warcs / visit.file, job.warcs / visit.original_file
                return replace(visit, file=str(file), original_file=str(original_file))
        return None

    def path_of(self, file: str) -> Path:
        return self._own.warcs / file

    def _usable(self, originals: Iterator[Original], exchange: Exchange) -> Iterator[Original]:
        return (o for o in originals if o.fits(exchange) and not self.trust.is_damaged(o))

    def _originals(self, digest: str) -> Iterator[Original]:
        yield from self._fresh.get(digest, ())
        yield from self._committing.get(digest, ())
        yield from self._own.originals(digest)
        for job in self._other_jobs:
            for original in job.originals(digest):
                yield replace(original, file=str(job.warcs / original.file))
        yield from self._imports.originals(digest)

    def _is_outside(self, original: Original) -> bool:
        return "/" in original.file or not self._own.has(original)

    def _add(
        self, capture: Capture, exchange: Exchange, date: str, place: RecordLocation
    ) -> Original:
        original = Original(
            capture.digest,
            exchange.status,
            is_chunked(exchange.headers),
            encoding_of(exchange.headers),
            capture.url,
            date,
            capture.record_id,
            place.filename,
            place.offset,
        )
        self._fresh.setdefault(original.digest, []).append(original)
        self._worker.ledger.stage(ADD_ORIGINALS, (key_of(original.digest), original))
        return original

    def _cut(self) -> None:
        for digest, originals in self._fresh.items():
            self._committing.setdefault(digest, []).extend(originals)
        self._fresh = {}

    async def _committed(self) -> None:
        durable, self._committing = self._committing, {}
        for job in (self._own, *self._other_jobs) if self._is_open else ():
            job.refresh()
        if self._shared and durable:
            with _best_effort():
                await self._shared.add(list(chain.from_iterable(durable.values())))


def _size_of(capture: Capture, exchange: Exchange) -> int:
    """Of the body that was not stored. After a 304, only its start may have been read back."""
    if not capture.original:
        return exchange.body.size
    declared = capture.original.header(b"content-length")
    is_partial = capture.original.truncated and declared.isdigit() and len(declared) < 20
    return int(declared) if is_partial else capture.original.body.size


@contextmanager
def _best_effort() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        logger.debug("The shared originals are out of reach: %r", error)
