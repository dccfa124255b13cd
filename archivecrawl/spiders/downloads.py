"""Archives what a subclass's callbacks and item pipelines download, as a media pipeline does.

These requests go straight to the downloader. They cannot wait in the frontier, since their page is
in flight until they end, and may be all that keeps its host from being served. So they get their
prerequisites and retries here, and their delays from the host gate.
"""

import asyncio
from contextlib import suppress
from contextvars import copy_context
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.utils.defer import deferred_from_coro, maybe_deferred_to_future
from twisted.internet.defer import Deferred

from archivecrawl.common.status import DISREGARDED
from archivecrawl.common.urls import resolve
from archivecrawl.fetch import downloader
from archivecrawl.frontier.politeness import delays
from archivecrawl.frontier.politeness.gate import HostGate
from archivecrawl.frontier.scheduler import frontier_of
from archivecrawl.items import (
    CAPTURE,
    MAX_PREREQUISITES,
    AttemptAborted,
    Capture,
    Disposition,
    Entry,
    Hop,
    Link,
    Status,
    capture_of,
)
from archivecrawl.job.seeds.line import SCHEMES
from archivecrawl.postprocess.disposition import Finisher
from archivecrawl.runtime.context import job_of
from archivecrawl.runtime.interruption import Interruption
from archivecrawl.spiders import callbacks
from archivecrawl.spiders.callbacks import current_source, work_on

#: For a DOWNLOAD_MAXSIZE of 0, which means no limit.
_UNLIMITED = 1 << 62


class ArchivingDownloader(downloader.Downloader):
    """Makes a capture of each GET that is made for a page, unless its meta has `dont_archive`."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._job = job_of(crawler)
        self._interruption = Interruption(crawler)
        self._gate = HostGate.of(crawler)
        self._prerequisites: dict[tuple[str, str], asyncio.Task[Any]] = {}

    def fetch(self, request: Request) -> Deferred[Response | Request]:  # type: ignore[override]
        source = current_source()
        is_wanted = request.method == "GET" and not request.meta.get("dont_archive")
        # The browser's requests have captures already.
        is_wanted = is_wanted and capture_of(request) in (None, source)
        if source and is_wanted and request.url.startswith(SCHEMES):
            return deferred_from_coro(self._download_for(source, request))
        return self._fetch_one(request)

    def _fetch_one(self, request: Request) -> Deferred[Response | Request]:
        """A middleware's own downloads are no page's, as their prerequisites would pass it too."""
        context = copy_context()
        context.run(work_on, None)
        return context.run(super().fetch, request)

    async def _download_for(self, source: Capture, request: Request) -> Response | Request:
        """Answers as Scrapy's stock middlewares would: decompressed, or with a redirect."""
        hop = Hop.REDIRECT if request.meta.get("redirect_times") else Hop.EMBED
        parent = request.meta.get(CAPTURE, source) if hop is Hop.REDIRECT else source
        entry = parent.follow(Link(resolve(request.url) or request.url, hop, "download"))
        # `request_data` marks a spider's own request, which is sent as it was made.
        entry.request_data = {"download": True}
        try:
            capture, result = await self._last_attempt(entry, request)
        except AttemptAborted:
            # The crawl is stopping. The page's items must be made again when it resumes.
            if not source.processed:
                source.put_back()
            raise IgnoreRequest("The crawl is stopping") from None
        if result is None:
            kind = IgnoreRequest if capture.status in DISREGARDED else OSError
            raise kind(" ".join([Status(capture.status).meaning, *capture.annotations]))
        if isinstance(result, Request) or (exchange := capture.exchange) is None:
            return result  # a middleware answered in the server's place
        if exchange.truncated:
            raise OSError(f"cut short ({exchange.truncated.annotation})")
        is_raw = request.meta.get("dont_redirect") or callbacks.is_wanted(
            self.crawler.spider, request.meta, capture.status
        )
        if not is_raw and (redirect := callbacks.redirect(request, capture, exchange)):
            redirect.meta[CAPTURE] = capture
            return redirect
        limit = request.meta.get("download_maxsize", self.settings.getint("DOWNLOAD_MAXSIZE"))
        response = callbacks.decoded(
            result.replace(request=request), exchange, (limit or _UNLIMITED) + 1
        )
        if 0 < limit < len(response.body):
            raise OSError(f"larger than DOWNLOAD_MAXSIZE, {limit} bytes")
        return response

    async def _last_attempt(
        self, entry: Entry, request: Request | None
    ) -> tuple[Capture, Response | Request | None]:
        """Fetches and stores a URL, after its prerequisites. A stop raises AttemptAborted."""
        host, detours = self._gate.clock(entry.host), 0
        host.has_downloads = True
        while True:
            with self._interruption, suppress(KeyError):  # the frontier may not hold the host
                known = frontier_of(self.crawler).host_data(entry.host)
                host.host_data = {**known, **host.host_data}
            capture = Capture(entry, self._job.config_for(entry.url), host.host_data)
            result = await self._attempt(capture, request)
            if capture.status == Status.DEFERRED and (detours := detours + 1) < MAX_PREREQUISITES:
                if capture.prerequisite:
                    await self._meet(capture.prerequisite)
                continue
            if isinstance(result, Request):
                return capture, result
            if capture.status == Status.DEFERRED:
                capture.status = Status.OTHER_PREREQUISITE_FAILED
            entry.attempts += bool(capture.started)
            if _is_retried(capture):
                capture.disposition = Disposition.REQUEUED
            else:
                host.host_data.update(capture.host_data_updates)
            await Finisher.of(self.crawler).write(capture)
            if not (capture.requeued or capture.status == Status.DEFERRED):
                return capture, result
            with self._interruption:
                await asyncio.sleep(delays.backoff(entry.attempts, capture.config.retry))

    async def _meet(self, needed: Entry) -> None:
        """Downloads that need the same prerequisite share its fetch."""
        key = needed.host, needed.url
        if key not in self._prerequisites:
            self._prerequisites[key] = task = asyncio.create_task(self._last_attempt(needed, None))
            task.add_done_callback(lambda _: self._prerequisites.pop(key))
        await self._prerequisites[key]

    async def _attempt(self, capture: Capture, own: Request | None) -> Response | Request | None:
        url, meta = capture.request_url, capture.request_meta()
        request = own.replace(url=url, meta=own.meta | meta) if own else Request(url, meta=meta)
        try:
            result = await maybe_deferred_to_future(self._fetch_one(request))
        except Exception as error:
            capture.fail_with(error)
        else:
            if isinstance(result, Request):
                result.meta.pop(CAPTURE, None)
            elif capture.exchange is None:
                capture.fail(result.status, "unwritten:notFetched")
            return result
        return None


def _is_retried(capture: Capture) -> bool:
    has_attempts_left = capture.entry.attempts < capture.config.retry.attempts
    return bool(capture.started) and has_attempts_left and delays.is_worth_retrying(capture)
