"""The downloader middleware that sees each exchange before a redirect or a retry replaces it."""

import logging
import time
from functools import cached_property
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import (
    CannotResolveHostError,
    DownloadConnectionRefusedError,
    DownloadTimeoutError,
    StopDownload,
)
from scrapy.http import Response

from archivecrawl.fetch.reconstruct import reconstruct
from archivecrawl.guest.attempts import Attempt, attempts, entry_for
from archivecrawl.guest.writers import Writers
from archivecrawl.items import Capture, Status
from archivecrawl.state.worker import Worker

logger = logging.getLogger(__name__)

#: Meta keys: one that keeps a request out of the archive, and one that says where it went.
DONT_ARCHIVE = "dont_archive"
RECORD_ID = "warc_record_id"

_REMOTE = ("http:", "https:", "ftp:", "s3:")
_STATUSES = {
    CannotResolveHostError: Status.DNS_FAILED,
    DownloadConnectionRefusedError: Status.CONNECT_FAILED,
    DownloadTimeoutError: Status.TIMEOUT,
}


class Recorder:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._job = Worker.of(crawler).job

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        if _is_wanted(request):
            attempts[request] = Attempt()

    async def process_response(self, request: Request, response: Response) -> Response:
        # One that came with the meta of an earlier request is not this response's.
        request.meta.pop(RECORD_ID, None)
        attempt = attempts.pop(request, None)
        if attempt is None and _is_wanted(request) and "cached" not in response.flags:
            attempt = Attempt()  # a middleware made the response
        if attempt:
            await self._record(request, attempt, response)
        return response

    async def process_exception(self, request: Request, exception: Exception) -> None:
        request.meta.pop(RECORD_ID, None)
        if attempt := attempts.pop(request, None):
            stopped = isinstance(exception, StopDownload) and getattr(exception, "response", None)
            await self._record(request, attempt, stopped or exception)

    async def _record(
        self, request: Request, attempt: Attempt, outcome: Response | Exception
    ) -> None:
        try:
            capture = await self._writers.write(lambda: self._capture(request, attempt, outcome))
        except Exception:
            # Whatever goes wrong here, the spider gets its response.
            logger.exception("Archiving %s failed", request)
            return
        if capture.record:
            request.meta[RECORD_ID] = capture.record_id

    def _capture(
        self, request: Request, attempt: Attempt, outcome: Response | Exception
    ) -> Capture:
        entry = entry_for(request)
        capture = Capture(entry, self._job.config_for(entry.url))
        capture.ended = time.time()
        capture.started = attempt.started or capture.ended - request.meta.get("download_latency", 0)
        capture.annotations += attempt.annotations
        if exchange := attempt.exchange:
            if not capture.config.fetch.request_records:
                exchange.request = b""
            capture.receive(exchange)
        elif isinstance(outcome, Response):
            reconstruct(capture, request, outcome)
        else:
            status = _STATUSES.get(type(outcome), Status.CONNECTION_LOST)
            capture.fail(status, f"err={type(outcome).__name__}")
        if capture.exchange and capture.exchange.truncated:
            capture.annotations.append(capture.exchange.truncated.annotation)
        return capture

    @cached_property
    def _writers(self) -> Writers:
        writers = self._crawler.get_item_pipeline(Writers)
        assert writers
        return writers


def _is_wanted(request: Request) -> bool:
    meta = request.meta
    # With this key Scrapy's FTP handler gives a file's name for a body.
    skipped = meta.get(DONT_ARCHIVE) or meta.get("ftp_local_filename")
    return not skipped and request.url.startswith(_REMOTE)
