"""Opens a page in the browser when the frontier hands out its `render:` entry."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler

from archivecrawl import signals
from archivecrawl.common.errors import JobError
from archivecrawl.common.http.spool import Spool
from archivecrawl.crawl.browser.fetcher import Fetcher
from archivecrawl.crawl.browser.installed import find_chromium, operator_script
from archivecrawl.crawl.browser.policy import RenderPolicy, RenderQueue, page_of
from archivecrawl.crawl.browser.pool import Pool
from archivecrawl.crawl.browser.responder import BrowserSeenSets, PageResponder
from archivecrawl.crawl.browser.stages import StageRunner
from archivecrawl.crawl.browser.tab import Crashed, Hung, RenderResult, Tab
from archivecrawl.frontier.politeness.gate import HostGate
from archivecrawl.items import (
    RENDERED,
    AttemptAborted,
    Capture,
    Disposition,
    Entry,
    Exchange,
    Hop,
    Link,
    Status,
    capture_of,
)
from archivecrawl.rules import Subject
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.runtime.interruption import Interruption
from archivecrawl.runtime.scrapy_internals import is_paused, is_shutting_down
from archivecrawl.scope.requests import scope_of

#: ReplayWeb.page finds a page's screenshot under this prefix.
_SCREENSHOT = "urn:view:"
_PAUSE_POLL_SECONDS = 0.2


class Renderer(Component):
    """The item pipeline that renders a page, and queues the links that the browser found."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._context = CrawlContext.of(crawler)
        job = self._context.job
        self._pool = Pool(find_chromium(job), job.config.browser.pool)
        self._script = operator_script(job)
        self._policy = RenderPolicy(job.config.browser)
        self._seen = BrowserSeenSets(crawler)
        self._gate = HostGate.of(crawler)
        self._stages = StageRunner(crawler)
        self._fetcher = Fetcher(crawler, self._stages)
        self._queue = RenderQueue(crawler, self._stages, self._policy)
        self._interruption = Interruption(crawler)
        # A patch completes what earlier runs captured. Any other run fetches everything anew.
        self._since = "" if self._context.worker.run.is_patch else self._context.worker.run.id
        self._outlinks: dict[Capture, list[Entry]] = {}
        self._has_script_failed = False
        crawler.signals.connect(self._processed, signals.attempt_finished)

    def is_needless(self, capture: Capture) -> bool:
        if capture.entry.is_render:
            return not self._policy.still_holds(capture.entry.context, capture.host_data)
        return self._seen.has_fetched(capture.entry)

    def has_tried(self, keys: Iterable[str]) -> bool:
        """Whether each of these requests was fetched in this run, or refused by its rules."""
        seen = self._seen
        return all(
            key in seen.refused or key in seen.fetched or key in seen.written for key in keys
        )

    async def process_item(self, item: Any) -> Any:
        if (
            isinstance(item, Capture)
            and item.entry.is_render
            and item.disposition is Disposition.DONE
        ):
            try:
                await self._render(item)
            except AttemptAborted as aborted:
                item.fail(aborted.status, aborted.annotation)
            except JobError as error:
                self._context.control.fail(str(error))
            # The signal that stops the crawl may have reached the browser first.
            if self._context.control.stopping or is_shutting_down(self._crawler):
                item.put_back()
        return item

    async def close_spider(self) -> None:
        await self._pool.close()

    async def _render(self, render: Capture) -> None:
        entry = page_of(render.entry)
        page = Capture(entry, self._context.job.config_for(entry.url))
        # It was in scope when it was fetched, but may have been excluded since.
        decision = scope_of(self._crawler).judge(Subject.of_entry(entry))
        if decision.rule.startswith("scope.exclude"):
            raise AttemptAborted(Status.OUT_OF_SCOPE, decision.rule)
        clock = self._gate.clock(entry.host)
        clock.learn(render)
        since = (render.entry.history or {}).get("since", self._since)
        responder = PageResponder(self._context, self._fetcher, self._seen, entry, since)
        try:
            result = await self._visit(render, page, responder)
        finally:
            await responder.finish()
        finds = responder.finds + await self._follow(render, page, result, responder.left_over)
        render.annotations += [f"fetched:{responder.fetched}", f"finds:{finds}"]
        surplus = max(result.requests - page.config.browser.max_requests, 0)
        if dropped := surplus + responder.dropped:
            render.annotations.append(f"dropped:{dropped}")
        render.host_data_updates |= self._policy.record_result(
            render.entry.context, render.host_data, finds
        )
        if result.screenshot:
            await self._stages.write(_picture(page, result.screenshot))
        with suppress(AttemptAborted), self._interruption:
            await clock.wait(
                max(self._gate.browser_delay(entry.host), page.config.politeness.min_delay)
            )

    async def _visit(
        self, render: Capture, page: Capture, responder: PageResponder
    ) -> RenderResult:
        tab = Tab(page.config, responder.answer, self._script)
        try:
            with self._interruption:
                async with self._pool.browser() as browser:
                    while is_paused(self._crawler):
                        await asyncio.sleep(_PAUSE_POLL_SECONDS)
                    wants_picture = page.config.browser.screenshots
                    result = await tab.visit(browser, page.url, screenshot=wants_picture)
        except Hung:
            render.fail(Status.TIMEOUT, "pageHung")
            return RenderResult()
        except Crashed as error:
            render.fail(Status.RUNTIME_EXCEPTION, f"browser:{error}")
            return RenderResult()
        render.status = 200
        render.annotations.append(f"requests:{result.requests}")
        render.annotations += [] if result.is_settled else ["unsettled"]
        if result.script_error:
            render.annotations.append("scriptFailed")
            if not self._has_script_failed:
                self._has_script_failed = True
                self._context.control.alert(
                    f"browser.script failed on {page.url}: {result.script_error:.300}"
                )
        return result

    async def _follow(
        self, render: Capture, page: Capture, result: RenderResult, more: list[Link]
    ) -> int:
        """Has the links judged as the page's own. Returns how many the extractors had missed."""
        page.status = 200
        for page.url, markup in result.frames:
            text = Spool(markup.encode(errors="replace"))
            headers = {b"content-type": [b"text/html; charset=utf-8"]}
            page.exchange = Exchange(200, text, text, headers=headers)
            await self._stages.extract(page)
        page.url = page.entry.url
        page.links += [Link(url, Hop.LINK, "browser:navigation") for url in result.departures]
        page.links += more
        await self._stages.judge_links(page)
        entries = [entry for entry in page.outlinks() if not self._seen.has_fetched(entry)]
        self._outlinks[render] = entries
        sure = (entry for entry in entries if not entry.hops.endswith(("X", "I")))
        missed = [entry for entry in sure if self._seen.found.add(entry.url)]
        for entry in missed:
            entry.hint = entry.hint or RENDERED
        return len(missed)

    def _processed(self, capture: Capture) -> None:
        if capture.entry.is_render:
            self._stages.queue(self._outlinks.pop(capture, ()))
            self._queue.done(capture)


def _picture(page: Capture, png: bytes) -> Capture:
    entry = page.entry.follow(Link(_SCREENSHOT + page.url, Hop.INFERRED))
    capture, block = Capture(entry, page.config), Spool(png)
    capture.started = capture.ended = time.time()
    capture.receive(Exchange(200, block, block, record_type="resource", block_type="image/png"))
    return capture


class SkipFetchMiddleware(Component):
    """Keeps a render, and any URL that the browser has already fetched, from being downloaded."""

    def process_request(self, request: Request) -> None:
        if (capture := capture_of(request)) and capture.from_frontier:
            if is_needless := self._renderer.is_needless(capture):
                capture.disposition = Disposition.SKIPPED
            if is_needless or capture.entry.is_render:
                raise AttemptAborted(Status.NOT_ATTEMPTED)

    @cached_property
    def _renderer(self) -> Renderer:
        renderer = self._crawler.get_item_pipeline(Renderer)
        assert renderer
        return renderer
