"""Answers one page's requests: from the archive if it can, and otherwise by fetching."""

import asyncio

from scrapy.crawler import Crawler

from archivecrawl import signals
from archivecrawl.common.recent import RecentSet
from archivecrawl.common.urls import resolve, seen_key
from archivecrawl.crawl.browser import archived
from archivecrawl.crawl.browser.fetcher import Fetcher, is_concluded
from archivecrawl.crawl.browser.hosts import Hosts
from archivecrawl.crawl.browser.requests import Ask
from archivecrawl.items import Capture, Entry, Exchange, Hop, Link, Status
from archivecrawl.job.state.amendments import Amendment, Hold, Release
from archivecrawl.runtime.context import job_of
from archivecrawl.runtime.worker import Worker


class Memory:
    def __init__(self, crawler: Crawler) -> None:
        config = job_of(crawler).config
        self.hosts = Hosts(config.browser)
        #: The keys of what was stored, perhaps too lately to be in an index.
        self.written = RecentSet()
        #: Of what the browser has fetched, and of what it was refused.
        self.fetched = RecentSet()
        self.refused = RecentSet()
        #: The URLs that the extractors have found.
        self.found = RecentSet(200_000)
        self._revisits = config.frontier.order.lower() not in ("breadth", "priority")
        crawler.signals.connect(self._processed, signals.capture_processed)
        crawler.signals.connect(self._amended, signals.amended)

    def has_fetched(self, entry: Entry) -> bool:
        """Whether the browser has done an entry's work.

        It never has a page's: a script that asks for one may be sent only a part of it.
        """
        is_part = entry.hops.rstrip("R").endswith(("E", "X", "I"))
        if not is_part or entry.payload or self._revisits:
            return False
        return entry.key in self.fetched or entry.key in self.refused

    def _amended(self, amendment: Amendment) -> None:
        match amendment:
            case Hold(host=host):
                self.hosts.held.add(host)
            case Release(host=host):
                self.hosts.held.discard(host)

    def _processed(self, capture: Capture) -> None:
        if capture.started and not capture.requeued:
            self.hosts[capture.entry.host].observe(capture)
        if capture.record:
            self.written.add(seen_key(capture.url))
        for link in capture.links:
            self.found.add(link.url)


#: No longer than these, an image is a counter's pixel and a text is an acknowledgement, as `{}` is.
_PIXEL = 70
_NOD = 2


class Supply:
    def __init__(
        self, worker: Worker, fetcher: Fetcher, memory: Memory, page: Entry, since: str
    ) -> None:
        """`since` is the timestamp from which on captures count as current."""
        self.fetched = 0
        #: How many of those the extractors had missed.
        self.finds = 0
        #: How many were never sent, and cannot be left to the frontier.
        self.dropped = 0
        #: For the frontier to fetch: sound and video, and whatever failed or came too late.
        self.left_over: list[Link] = []
        self._worker = worker
        self._fetcher = fetcher
        self._memory = memory
        self._page = page
        self._since = since
        self._deadline = 0.0
        self._fetches: dict[str, asyncio.Task[Exchange | None]] = {}

    async def answer(self, ask: Ask) -> Exchange | None:
        now = asyncio.get_running_loop().time()
        self._deadline = self._deadline or now + self._worker.job.config.browser.timeout
        link = Link(resolve(ask.url) or ask.url, Hop.EMBED, f"browser:{ask.kind.lower()}")
        if ask.kind == "Media":
            self.finds += link.url not in self._memory.found
            self.left_over.append(link)
            return None
        if ask.key not in self._fetches:
            if exchange := await self._from_archive(ask):
                return exchange
            if ask.key in self._memory.refused:
                return None
        if ask.key not in self._fetches:
            self._fetches[ask.key] = asyncio.create_task(self._fetch(ask, link))
        return await asyncio.shield(self._fetches[ask.key])

    async def finish(self) -> None:
        """Sees the fetches through, so that what was received is stored."""
        await asyncio.gather(*self._fetches.values())

    async def _from_archive(self, ask: Ask) -> Exchange | None:
        arguments = self._worker.job.folder, ask, self._since
        exchange = await asyncio.to_thread(archived.response, *arguments)
        if exchange is None and seen_key(ask.url) in self._memory.written:
            await self._worker.checkpoints.now()
            exchange = await asyncio.to_thread(archived.response, *arguments)
        return exchange

    async def _fetch(self, ask: Ask, link: Link) -> Exchange | None:
        # The page itself is fetched only if another machine has its capture.
        is_known = link.url in self._memory.found or link.url == self._page.url
        was_found = is_known and ask.method == "GET"
        capture = await self._fetcher.fetch(self._page.follow(link), ask, self._deadline)
        if is_concluded(capture):
            (self._memory.fetched if capture.exchange else self._memory.refused).add(ask.key)
        elif ask.method == "GET":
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
    return exchange.payload.size > (_PIXEL if exchange.mime.startswith("image/") else _NOD)
