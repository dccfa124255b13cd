"""Retries a download that broke off, and stores its part only if no attempt does better."""

import asyncio
from copy import copy
from typing import NamedTuple

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from archivecrawl import signals
from archivecrawl.common.http.exchange import Truncation
from archivecrawl.common.http.spool import IN_MEMORY
from archivecrawl.common.status import DISREGARDED, RETRIED
from archivecrawl.fetch.http.connection import failure_status
from archivecrawl.items import AttemptAborted, Capture, Disposition, Exchange, Status
from archivecrawl.postprocess.disposition import Finisher

#: What a part's capture and response take in memory, besides its body.
_OVERHEAD_BYTES = 10_000
_BY_THE_SERVER = (Truncation.DISCONNECT, Truncation.UNSPECIFIED)


class _Part(NamedTuple):
    capture: Capture
    response: Response

    @property
    def weight(self) -> int:
        return min(self.capture.size, IN_MEMORY) + _OVERHEAD_BYTES


class PartialDownloads:
    """Holds the longest part of each URL that is waiting for another attempt.

    To the frontier such an attempt is a lost connection or a time-out, which it retries. The part
    stays out of the WARC meanwhile, because replay might choose it over the whole response. It is
    written early if the crawl closes or too many are held, so that it is never just dropped.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._finisher = Finisher.of(crawler)
        #: By the entry's key, the oldest first.
        self._parts: dict[str, _Part] = {}
        #: A large part keeps a file open, so there is room for one of those for each connection.
        self._room = crawler.settings.getint("CONCURRENT_REQUESTS") * IN_MEMORY
        self._writing: set[asyncio.Future[None]] = set()
        crawler.signals.connect(self._close, signals.closing)

    def after_response(self, capture: Capture, request: Request, response: Response) -> Response:
        """The response to go on with. Raises AttemptAborted if the URL is to be tried again."""
        exchange, key = capture.exchange, capture.entry.key
        if not (exchange and (exchange.truncated or key in self._parts) and _is_ours(capture)):
            return response
        earlier = self._parts.get(key)
        if exchange.status >= 400:
            if earlier is None or (exchange.status in RETRIED and capture.has_attempts_left):
                return response
            if exchange.header(b"retry-after"):
                # The frontier must see this answer, to make the host wait.
                self._write(self._release(key).capture)
                return response
            self._write(_copy(capture))
            return self._restore(capture)
        is_better = not (earlier and exchange.truncated and capture.size < earlier.capture.size)
        if earlier and is_better:
            self._release(key)
        if request.method == "GET" and _may_come_whole(exchange) and capture.has_attempts_left:
            if is_better:
                self._hold(_Part(_copy(capture), response))
            capture.exchange, capture.digest = None, ""
            raise AttemptAborted(failure_status(exchange.truncated))
        return response if is_better else self._restore(capture)

    def after_failure(self, capture: Capture, error: object) -> Response | None:
        """The part that an earlier attempt got, if this one was the URL's last."""
        if capture.entry.key not in self._parts or not _is_ours(capture):
            return None
        status = error.status if isinstance(error, AttemptAborted) else Status.RUNTIME_EXCEPTION
        is_retried = capture.started and status in RETRIED and capture.has_attempts_left
        if is_retried or status == Status.DEFERRED:
            return None
        if status in DISREGARDED or not isinstance(error, AttemptAborted):
            self._write(self._release(capture.entry.key).capture)
            return None
        return self._restore(capture)

    def _hold(self, part: _Part) -> None:
        self._parts[part.capture.entry.key] = part
        self._room -= part.weight
        while self._room < 0 and len(self._parts) > 1:
            self._write(self._release(next(iter(self._parts))).capture)

    def _release(self, key: str) -> _Part:
        part = self._parts.pop(key)
        self._room += part.weight
        return part

    def _restore(self, capture: Capture) -> Response:
        """Makes the part this attempt's result. Its record is dated when the part was fetched."""
        earlier, response = self._release(capture.entry.key)
        assert earlier.exchange
        capture.receive(earlier.exchange)
        capture.annotations = earlier.annotations
        capture.started, capture.ended = earlier.started, capture.ended or earlier.ended
        return response

    def _write(self, capture: Capture) -> None:
        """Stores an attempt that is not the URL's outcome, and so gets no line in the log."""
        capture.disposition = Disposition.REQUEUED
        capture.from_frontier = False
        task = self._finisher.write(capture)
        self._writing.add(task)
        task.add_done_callback(self._writing.discard)

    async def _close(self) -> None:
        for key in list(self._parts):
            self._write(self._release(key).capture)
        await asyncio.gather(*self._writing)


def _is_ours(capture: Capture) -> bool:
    """Whether our frontier retries the URL. The browser and prerequisites retry on their own."""
    return capture.from_frontier and not (
        capture.entry.is_prerequisite or capture.config.frontier.use
    )


def _may_come_whole(exchange: Exchange) -> bool:
    """Whether to retry: our own limits would truncate again, and a redirect needs no body."""
    is_redirect = exchange.status >= 300 and exchange.header(b"location")
    broke_off = exchange.stalled or exchange.truncated in _BY_THE_SERVER
    return broke_off and not (is_redirect or exchange.is_sample)


def _copy(capture: Capture) -> Capture:
    other = copy(capture)
    other.annotations, other.links = [*capture.annotations], [*capture.links]
    return other
