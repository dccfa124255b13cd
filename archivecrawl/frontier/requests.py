"""Converts between the frontier's entries and Scrapy's requests."""

import time
from typing import Any
from weakref import WeakKeyDictionary

from msgspec.structs import replace
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from archivecrawl.common.http.spool import Spool
from archivecrawl.common.recent import RecentSet
from archivecrawl.common.status import REDIRECTS
from archivecrawl.common.urls import authority, resolve
from archivecrawl.frontier.serialize import StoredRequests, unique_key
from archivecrawl.items import CALLBACKS, CAPTURE, Capture, Entry, Exchange, Hop, Link, Status


class ArchiveRequestAdapter:
    """For the archive spider: each request carries its capture in `meta`."""

    def __init__(self, crawler: Crawler) -> None:
        spider: Any = crawler.spider
        self._callback, self._errback = spider.fetched, spider.failed
        self._fingerprinter = crawler.request_fingerprinter
        self.stored = StoredRequests(crawler)

    def to_entry(self, request: Request) -> Entry | None:
        """For a request that a subclass or a plug-in made. Links never become requests."""
        url = resolve(request.url) or request.url
        entry = _entry(url, request.meta.get(CAPTURE))
        if request.dont_filter:
            entry.key = unique_key()
        elif request.method != "GET" or request.body:
            entry.key = self._fingerprinter.fingerprint(request).hex()
        entry.priority, entry.request_data = request.priority, self.stored.dump(request)
        return entry

    def to_request(self, capture: Capture) -> Request | None:
        entry, url = capture.entry, capture.request_url
        meta = capture.request_meta()
        own = self.stored.load(entry, url) if entry.request_data else None
        if own is None:
            return Request(url, self._callback, errback=self._errback, meta=meta)
        if own.callback != self._callback:
            meta[CALLBACKS] = own.callback, own.errback
        return own.replace(
            url=url, callback=self._callback, errback=self._errback, meta=own.meta | meta
        )


def _entry(url: str, parent: Capture | None) -> Entry:
    if parent is None:
        return Entry.for_seed(url)
    entry = parent.entry.follow(Link(url, Hop.REDIRECT if parent.status in REDIRECTS else Hop.LINK))
    if url == parent.url and not parent.entry.is_prerequisite:
        entry.hops, entry.via = parent.hops, parent.via
    return entry


class SpiderRequestAdapter:
    """For another project's spider, whose requests pass through none of our stages.

    What politeness needs to know of each download is therefore taken from Scrapy's signals.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._recent = RecentSet()
        self._captures: WeakKeyDictionary[Request, Capture] = WeakKeyDictionary()
        self.stored = StoredRequests(crawler)
        crawler.signals.connect(self._reached, signals.request_reached_downloader)
        crawler.signals.connect(self._downloaded, signals.response_downloaded)
        crawler.signals.connect(self._left, signals.request_left_downloader)

    def to_entry(self, request: Request) -> Entry | None:
        """None for a duplicate of a recent request. The store filters older duplicates."""
        if request.dont_filter:
            key = unique_key()
        else:
            key = self._crawler.request_fingerprinter.fingerprint(request).hex()
            if not self._recent.add(key):
                self._crawler.stats.inc_value("dupefilter/filtered")
                return None
        self._crawler.stats.inc_value("scheduler/enqueued")
        url = resolve(request.url) or request.url
        data = self.stored.dump(request) | {"url": request.url}
        return Entry(key, authority(url), request.priority, 0, url, request_data=data)

    def to_request(self, capture: Capture) -> Request | None:
        entry, config = capture.entry, capture.config
        request = self.stored.load(entry, (entry.request_data or {}).get("url", entry.url))
        if request:
            self._crawler.stats.inc_value("scheduler/dequeued")
            self._captures[request] = capture
            # The spider's own middleware does the retrying.
            capture.config = replace(config, retry=replace(config.retry, attempts=1, outage=0))
        return request

    def _reached(self, request: Request) -> None:
        if capture := self._captures.get(request):
            capture.started = capture.ended = time.time()
            capture.status = Status.CONNECTION_LOST

    def _downloaded(self, request: Request, response: Response) -> None:
        if capture := self._captures.get(request):
            headers = {name.lower(): values for name, values in response.headers.items()}
            capture.exchange = Exchange(response.status, Spool(), Spool(), headers=headers)
            capture.status, capture.size = response.status, len(response.body)
            # The wait for Scrapy's own DOWNLOAD_DELAY says nothing of the server's speed.
            if (latency := request.meta.get("download_latency")) is not None:
                capture.started = max(capture.started, time.time() - latency)

    def _left(self, request: Request) -> None:
        if capture := self._captures.get(request):
            capture.ended = time.time()
