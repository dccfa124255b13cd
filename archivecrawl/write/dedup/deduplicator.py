"""Decides whether a capture is stored whole, or as a revisit record."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from weakref import WeakKeyDictionary

from msgspec.structs import replace
from scrapy.crawler import Crawler

from archivecrawl.common.http.exchange import RecordLocation
from archivecrawl.common.warc.blocks import is_chunked
from archivecrawl.common.warc.digests import digest_of
from archivecrawl.items import Capture, Exchange
from archivecrawl.job.archive.takedowns import FollowedTakedowns
from archivecrawl.runtime.checkpoints import Phase
from archivecrawl.runtime.component import Shared
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.write.dedup.digest_index import (
    ADD_ORIGINALS,
    ADD_VISITS,
    SCHEMA,
    DigestIndex,
    LastCapture,
    key_of,
)
from archivecrawl.write.dedup.imports import Imports, find_sources
from archivecrawl.write.dedup.original import (
    IDENTICAL,
    NOT_MODIFIED,
    Original,
    Revisit,
    can_be_revisit,
    encoding_of,
    is_get,
)
from archivecrawl.write.dedup.verifier import LARGE_BYTES, OriginalVerifier

logger = logging.getLogger(__name__)

_ANNOTATIONS = {IDENTICAL: "duplicate:digest", NOT_MODIFIED: "duplicate:server-not-modified"}
#: Labels the digest of a payload whose SHA-1 is also another payload's.
_SHA256 = "sha256:"


class Deduplicator(Shared):
    """Finds originals in this job, in `dedup.sources` and on other machines.

    The writer calls `prepare`, `revisit_for` and `written` for each capture, in that order.
    """

    def __init__(self, crawler: Crawler) -> None:
        context = CrawlContext.of(crawler)
        self._shared = None
        if context.worker.redis:
            from archivecrawl.write.dedup.redis import RedisOriginals  # redis is slow to import

            self._shared = RedisOriginals(context.worker.redis)
        #: For each 304 on its way to the writer: the original that it confirmed.
        self.confirmed: WeakKeyDictionary[Capture, Original] = WeakKeyDictionary()
        self._job, self._store, self._alert = context.job, context.store, context.control.alert
        self._takedowns = FollowedTakedowns(self._job.folder)
        self._is_open = False
        self._store.ledger.database.define(SCHEMA)
        self.index = DigestIndex(self._job.folder)
        self._other_jobs: list[DigestIndex] = []
        self._imports = Imports(self._job.folder, self._alert)
        # By digest: the originals since the last checkpoint, and those of the commit under way.
        self._fresh: dict[str, list[Original]] = {}
        self._committing: dict[str, list[Original]] = {}
        self.verifier = OriginalVerifier(self.index.warcs, self._alert)

    async def open(self, is_wanted: Callable[[], bool]) -> None:
        if (config := self._job.config.dedup).enabled:
            self._other_jobs, files = find_sources(self._job.folder, config.sources)
            await self._imports.load(files, is_wanted)
        self._is_open = True
        self._store.checkpoints.register(Phase.DEDUP, before=self._freeze, after=self._committed)

    def close(self) -> None:
        self._is_open = False
        for source in (self.index, *self._other_jobs):
            source.close()
        self._imports.close()

    async def prepare(self, capture: Capture, exchange: Exchange) -> Sequence[Original]:
        """Does the look-ups that may wait. Returns the originals that a revisit may name."""
        if not (capture.config.dedup.enabled and can_be_revisit(exchange)):
            return ()
        size, url = exchange.body.size, capture.url
        if size > LARGE_BYTES:
            digests = await asyncio.to_thread(self._digests, exchange)
        else:
            digests = self._digests(exchange)
        own = [await self.verifier.with_sha256(o, size, url) for o in self._own_originals(exchange)]
        others = [await self.verifier.with_sha256(o, size, url) for o in self._sources(digests)]
        elsewhere = await self._on_other_machines(exchange)
        _mark_collision(capture, exchange, chain(own, others, elsewhere))
        for original in self._usable(chain(filter(self.index.has, own), others), capture, exchange):
            if await self.verifier.check(original, size, url):
                if not original.sha256:
                    # An index cannot tell two such payloads apart, so it stands for one of them.
                    self.verifier.keep_sha256(original, exchange.payload.sha256())
                return [original]
        return list(self._usable(elsewhere, capture, exchange))

    def revisit_for(
        self, capture: Capture, exchange: Exchange, prepared: Sequence[Original]
    ) -> Revisit | None:
        """The revisit to store for a capture, or None to store it whole."""
        if capture.original and (original := self.confirmed.get(capture)):
            return Revisit(NOT_MODIFIED, original, self._is_outside(original))
        if not (capture.config.dedup.enabled and can_be_revisit(exchange)):
            return None
        # Originals may have been written since the capture was prepared.
        own = [] if prepared else [o for o in self._own_originals(exchange) if o.sha256]
        _mark_collision(capture, exchange, own)
        for original in prepared or self._usable(filter(self.index.has, own), capture, exchange):
            return Revisit(IDENTICAL, original.as_recorded(), self._is_outside(original))
        return None

    def written(
        self,
        capture: Capture,
        exchange: Exchange,
        date: str,
        place: RecordLocation,
        revisit: Revisit | None,
    ) -> None:
        """Counts a revisit or adds an original. Call in the step that wrote the record."""
        if revisit:
            capture.duplicate = revisit.profile
            capture.annotations.append(_ANNOTATIONS[revisit.profile])
            self._store.tallies.bytes_saved += _size_of(capture, exchange)
        elif capture.digest.startswith(_SHA256):
            self._alert(
                f"{capture.url} has the same SHA-1 as a different payload in the archive. "
                "Both are stored, this one with a SHA-256 as its payload digest."
            )
        if not (capture.config.dedup.enabled and can_be_revisit(exchange) and is_get(exchange)):
            return
        original = revisit.original if revisit else self._add(capture, exchange, date, place)
        has_validator = b"etag" in exchange.headers or b"last-modified" in exchange.headers
        is_sites_own = exchange.status == 200 and not capture.stand_in
        if has_validator and is_sites_own and original.offset is not None:
            last = LastCapture(date, place.filename, place.offset, original.file, original.offset)
            self._store.ledger.stage(ADD_VISITS, (capture.url, last))

    def last_capture(self, url: str) -> LastCapture | None:
        """A URL's last capture in this job or a source job. Its files are for `path_of`."""
        if last := self.index.last(url):
            return last
        for job in self._other_jobs:
            if last := job.last(url):
                file, original_file = job.warcs / last.file, job.warcs / last.original_file
                return replace(last, file=str(file), original_file=str(original_file))
        return None

    def path_of(self, file: str) -> Path:
        return self.index.warcs / file

    def _digests(self, exchange: Exchange) -> list[str]:
        """The digests that a source may know a payload by. Also caches its SHA-256."""
        exchange.payload.sha256()
        digests = _sha1s(exchange)
        for algorithm in self._imports.algorithms - {"sha1"}:
            spools = dict.fromkeys((exchange.payload, exchange.body))
            digests += [digest_of(algorithm, spool.chunks()) for spool in spools]
        return digests

    def _usable(
        self, originals: Iterable[Original], capture: Capture, exchange: Exchange
    ) -> Iterator[Original]:
        for original in originals:
            is_sound = not (self.verifier.is_damaged(original) or self._is_taken_down(original))
            if is_sound and _has_payload(original, capture, exchange) and original.fits(exchange):
                yield original

    def _is_taken_down(self, original: Original) -> bool:
        """Redis and other archives' indexes still name an original that has been erased."""
        takedowns, url = self._takedowns.now(), original.url
        return url in takedowns.withheld or takedowns.was_erased(url, original.date)

    def _own_originals(self, exchange: Exchange) -> list[Original]:
        """This job's originals, even from WARCs that are gone: their SHA-1s are still taken."""
        found: list[Original] = []
        for digest in _sha1s(exchange):
            found += self._fresh.get(digest, ())
            found += self._committing.get(digest, ())
            found += self.index.originals(digest)
        return found

    def _sources(self, digests: list[str]) -> Iterator[Original]:
        for digest in digests:
            for job in self._other_jobs:
                for original in filter(job.has, job.originals(digest)):
                    yield replace(original, file=str(job.warcs / original.file))
            yield from self._imports.originals(digest)

    async def _on_other_machines(self, exchange: Exchange) -> list[Original]:
        if self._shared:
            with _best_effort():
                found = await self._shared.find(exchange.payload.digest, exchange.payload.sha256())
                return [original for original in found if not self.index.has_lost(original)]
        return []

    def _is_outside(self, original: Original) -> bool:
        return "/" in original.file or not self.index.has(original)

    def _add(
        self, capture: Capture, exchange: Exchange, date: str, place: RecordLocation
    ) -> Original:
        original = Original(
            exchange.payload.digest,
            exchange.status,
            is_chunked(exchange.headers),
            encoding_of(exchange.headers),
            capture.url,
            date,
            capture.record_id,
            place.filename,
            place.offset,
            exchange.payload.sha256(),
            "" if capture.digest == exchange.payload.digest else capture.digest,
        )
        self._fresh.setdefault(original.digest, []).append(original)
        self._store.ledger.stage(ADD_ORIGINALS, (key_of(original.digest), original))
        return original

    def _freeze(self) -> None:
        for digest, originals in self._fresh.items():
            self._committing.setdefault(digest, []).extend(originals)
        self._fresh = {}

    async def _committed(self) -> None:
        durable, self._committing = self._committing, {}
        for job in (self.index, *self._other_jobs) if self._is_open else ():
            job.refresh()
        if self._shared and durable:
            with _best_effort():
                await self._shared.add(list(chain.from_iterable(durable.values())))


def _sha1s(exchange: Exchange) -> list[str]:
    """The payload's SHA-1, and that with its chunk framing, which some tools count as payload."""
    payload, body = exchange.payload, exchange.body
    return [payload.digest] if payload is body else [payload.digest, body.digest]


def _mark_collision(capture: Capture, exchange: Exchange, originals: Iterable[Original]) -> None:
    """Gives a capture its SHA-256 as its digest, if its SHA-1 is that of another payload.

    Replay tools look payloads up and cache them by their digests, and would show the other one.
    """
    sha1, sha256 = exchange.payload.digest, exchange.payload.sha256()
    for original in originals:
        if original.digest == sha1 and original.sha256 not in ("", sha256):
            capture.digest = _SHA256 + sha256


def _has_payload(original: Original, capture: Capture, exchange: Exchange) -> bool:
    """Whether an original that was found by a digest can be taken to hold the same bytes."""
    if original.sha256:
        return original.sha256 == exchange.payload.sha256()
    if original.digest.startswith("md5:"):
        # Anyone can make two payloads with one MD5, so another site's are not relied on.
        return original.url == capture.url
    return not (original.digest.startswith("sha1:") and capture.digest.startswith(_SHA256))


def _size_of(capture: Capture, exchange: Exchange) -> int:
    """The size of the body not stored. After a 304, only its start may have been read back."""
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
