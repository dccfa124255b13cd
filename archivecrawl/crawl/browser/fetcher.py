"""Fetches for the browser, through the same middlewares and handler as for the frontier."""

import asyncio
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack
from typing import Any

from msgspec.structs import replace
from scrapy import Request
from scrapy.crawler import Crawler

from archivecrawl.common.status import DISREGARDED
from archivecrawl.common.urls import hostname
from archivecrawl.common.urls.parts import registered_domain
from archivecrawl.crawl.browser.archived import is_final_answer
from archivecrawl.crawl.browser.requests import BrowserRequest
from archivecrawl.crawl.browser.stages import StageRunner
from archivecrawl.frontier.politeness.gate import HAS_TURN, HostGate
from archivecrawl.items import (
    MAX_PREREQUISITES,
    AttemptAborted,
    Capture,
    Disposition,
    Entry,
    Status,
)
from archivecrawl.job.config.model import JobConfig
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.runtime.interruption import Interruption

_MIN_FETCH_SECONDS = 5


class Fetcher:
    """Fetches a page's requests after their prerequisites, and has the captures stored."""

    def __init__(self, crawler: Crawler, stages: StageRunner) -> None:
        self._crawler = crawler
        self._job = CrawlContext.of(crawler).job
        self._gate = HostGate.of(crawler)
        self._stages = stages
        self._interruption = Interruption(crawler)
        self._under_way: dict[str, asyncio.Task[Capture]] = {}

    def fetch(
        self, entry: Entry, request: BrowserRequest, deadline: float
    ) -> asyncio.Task[Capture]:
        """Starts a fetch, which ends soon after `deadline`. Equal requests share one task.

        The task must not be cancelled. Its capture is `DEFERRED` if time ran out, the crawl stopped
        or the host was held before the request was sent.
        """
        return self._shared(request.key, lambda: self._fetch(entry, request, deadline))

    def _shared(
        self, key: str, work: Callable[[], Coroutine[Any, Any, Capture]]
    ) -> asyncio.Task[Capture]:
        if key not in self._under_way:
            self._under_way[key] = task = asyncio.create_task(work())
            task.add_done_callback(lambda _: self._under_way.pop(key))
        return self._under_way[key]

    async def _fetch(self, entry: Entry, request: BrowserRequest, deadline: float) -> Capture:
        capture = await self._attempt(entry, request, deadline)
        for _ in range(MAX_PREREQUISITES):
            if not (needed := capture.prerequisite):
                break
            if (await self._meet(needed, deadline)).status == Status.DEFERRED:
                break
            capture = await self._attempt(entry, request, deadline)
        if capture.status != Status.DEFERRED:
            await self._conclude(capture, request)
        return capture

    def _meet(self, needed: Entry, deadline: float) -> asyncio.Task[Capture]:
        key = f"{needed.host} {needed.context} {needed.url}"
        return self._shared(key, lambda: self._fetch(needed, BrowserRequest(needed.url), deadline))

    async def _attempt(self, entry: Entry, request: BrowserRequest, deadline: float) -> Capture:
        clock, loop = self._gate.clock(entry.host), asyncio.get_running_loop()
        capture = Capture(entry, self._job.config_for(entry.url))
        capture.status = Status.DEFERRED
        async with AsyncExitStack() as turn:
            try:
                with self._interruption:
                    async with asyncio.timeout_at(deadline):
                        await turn.enter_async_context(self._gate.browser_turn(capture))
            except (TimeoutError, AttemptAborted):
                return capture
            if entry.host in self._gate.held:
                return capture
            capture.host_data, capture.status = clock.host_data, Status.NOT_ATTEMPTED
            capture.config = _with_time_limit(capture.config, request, deadline - loop.time())
            await self._download(capture, request)
            clock.learn(capture)
        return capture

    async def _download(self, capture: Capture, request: BrowserRequest) -> None:
        entry = capture.entry
        meta = capture.request_meta() | {HAS_TURN: True}
        # A page must not act on another site in the name of whoever the crawl logged in as.
        if not entry.is_prerequisite and _site(entry.url) != _site(entry.via):
            meta["dont_merge_cookies"] = True
        scrapy_request = Request(
            capture.request_url,
            method=request.method,
            headers=request.headers,
            body=request.body,
            meta=meta,
        )
        try:
            await self._crawler.engine.download_async(scrapy_request)
        except Exception as error:
            capture.fail_with(error)

    async def _conclude(self, capture: Capture, request: BrowserRequest) -> None:
        capture.annotations += (
            ["browser"] if request.method == "GET" else ["browser", request.method]
        )
        if not capture.entry.is_prerequisite:
            if request.method == "GET" and not is_concluded(capture):
                # The frontier will try it again, and the log is to have only its last attempt.
                capture.disposition = Disposition.SKIPPED
            await self._stages.extract(capture)
            await self._stages.judge_links(capture)
        await self._stages.write(capture)


def is_concluded(capture: Capture) -> bool:
    """Whether another attempt would have the same result."""
    if exchange := capture.exchange:
        return is_final_answer(capture.status, exchange.truncated)
    return capture.status in DISREGARDED


def _with_time_limit(config: JobConfig, request: BrowserRequest, seconds: float) -> JobConfig:
    fetch, seconds = config.fetch, max(seconds, _MIN_FETCH_SECONDS)
    fetch = replace(
        fetch,
        timeout=min(fetch.timeout, seconds),
        max_time=min(fetch.max_time, seconds),
        # Without its request, the answer to a POST would be indexed as the answer to a GET.
        request_records=fetch.request_records or request.method != "GET",
    )
    return replace(config, fetch=fetch)


def _site(url: str) -> str:
    return registered_domain(hostname(url))
