"""Answers one page's requests: from the archive if it can, and otherwise by fetching."""

import asyncio

from scrapy.crawler import Crawler

from archivecrawl import signals
from archivecrawl.common.recent import RecentSet
from archivecrawl.common.urls import resolve, seen_key
from archivecrawl.crawl.browser import archived
from archivecrawl.crawl.browser.fetcher import Fetcher, is_concluded
from archivecrawl.crawl.browser.requests import BrowserRequest
from archivecrawl.frontier.politeness.gate import HostGate
from archivecrawl.items import Capture, Entry, Exchange, Hop, Link, Status, is_part_of_page
from archivecrawl.runtime.context import CrawlContext, job_of

#: No longer than these, an image is a counter's pixel and a text is an acknowledgement, as `{}` is.
_MAX_PIXEL_IMAGE = 70
_MAX_TRIVIAL_BODY = 2


class BrowserSeenSets:
    """What the crawl and the browser have recently seen, so that neither repeats the other."""

    def __init__(self, crawler: Crawler) -> None:
        config = job_of(crawler).config
        self._gate = HostGate.of(crawler)
        #: The keys of what was stored, perhaps too lately to be in an index.
        self.written = RecentSet()
        #: The keys of what the browser has fetched, and of what it was refused.
        self.fetched = RecentSet()
        self.refused = RecentSet()
        #: The URLs that the extractors have found.
        self.found = RecentSet(200_000)
        self._revisits = config.frontier.may_revisit
        crawler.signals.connect(self._processed, signals.attempt_finished)

    def has_fetched(self, entry: Entry) -> bool:
        """Whether the browser has already fetched an entry.

        A page never counts as fetched, because a script that asks for one may be sent only a part
        of it.
        """
        is_part = is_part_of_page(entry.hops)
        if not is_part or entry.request_data or self._revisits:
            return False
        return entry.key in self.fetched or entry.key in self.refused

    def _processed(self, capture: Capture) -> None:
        if capture.started:
            self._gate.clock(capture.entry.host).learn(capture)
        if capture.record:
            self.written.add(seen_key(capture.url))
        for link in capture.links:
            self.found.add(link.url)


class PageResponder:
    """Answers the requests of one render, and counts what the render added to the archive."""

    def __init__(
        self,
        context: CrawlContext,
        fetcher: Fetcher,
        seen: BrowserSeenSets,
        page: Entry,
        since: str,
    ) -> None:
        """`since` is the timestamp from which on captures count as current."""
        self.fetched = 0
        #: How many fetched URLs the extractors had missed.
        self.finds = 0
        #: How many requests were never sent, and cannot be left to the frontier.
        self.dropped = 0
        #: For the frontier to fetch: sound and video, and whatever failed or came too late.
        self.left_over: list[Link] = []
        self._context = context
        self._fetcher = fetcher
        self._seen = seen
        self._page = page
        self._since = since
        self._deadline = 0.0
        self._fetches: dict[str, asyncio.Task[Exchange | None]] = {}

    async def answer(self, request: BrowserRequest) -> Exchange | None:
        now = asyncio.get_running_loop().time()
        self._deadline = self._deadline or now + self._context.job.config.browser.timeout
        link = Link(
            resolve(request.url) or request.url, Hop.EMBED, f"browser:{request.kind.lower()}"
        )
        if request.kind == "Media":
            self.finds += link.url not in self._seen.found
            self.left_over.append(link)
            return None
        if request.key not in self._fetches:
            if exchange := await self._from_archive(request):
                return exchange
            if request.key in self._seen.refused:
                return None
        if request.key not in self._fetches:
            self._fetches[request.key] = asyncio.create_task(self._fetch(request, link))
        return await asyncio.shield(self._fetches[request.key])

    async def finish(self) -> None:
        """Waits for the fetches, so that what was received is stored."""
        await asyncio.gather(*self._fetches.values())

    async def _from_archive(self, request: BrowserRequest) -> Exchange | None:
        arguments = self._context.job.folder, request, self._since
        exchange = await asyncio.to_thread(archived.response, *arguments)
        if exchange is None and seen_key(request.url) in self._seen.written:
            await self._context.store.checkpoints.commit()
            exchange = await asyncio.to_thread(archived.response, *arguments)
        return exchange

    async def _fetch(self, request: BrowserRequest, link: Link) -> Exchange | None:
        # The page itself is fetched only if another machine has its capture.
        is_known = link.url in self._seen.found or link.url == self._page.url
        was_found = is_known and request.method == "GET"
        capture = await self._fetcher.fetch(self._page.follow(link), request, self._deadline)
        if is_concluded(capture):
            (self._seen.fetched if capture.exchange else self._seen.refused).add(request.key)
        elif request.method == "GET":
            self.left_over.append(link)
        else:
            self.dropped += capture.status == Status.DEFERRED
        self.fetched += capture.is_answered
        self.finds += not was_found and _has_substance(capture)
        return capture.original or capture.exchange


def _has_substance(capture: Capture) -> bool:
    exchange = capture.original or capture.exchange
    if exchange is None or exchange.status >= 300:
        return False
    return exchange.payload.size > (
        _MAX_PIXEL_IMAGE if exchange.mime.startswith("image/") else _MAX_TRIVIAL_BODY
    )
