"""Between the frontier's entries and the archive spider's requests."""

from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler

from archivecrawl.common.status import REDIRECTS
from archivecrawl.common.urls import resolve
from archivecrawl.frontier.payloads import Payloads, unique_key
from archivecrawl.items import CAPTURE, Capture, Entry, Hop, Link
from archivecrawl.items.entry import CALLBACKS


class Requests:
    def __init__(self, crawler: Crawler) -> None:
        spider: Any = crawler.spider
        self._callback, self._errback = spider.fetched, spider.failed
        self._fingerprinter = crawler.request_fingerprinter
        self.payloads = Payloads(crawler)

    def to_entry(self, request: Request) -> Entry | None:
        """For a request that a subclass or a plug-in made. Links never become requests."""
        url = resolve(request.url) or request.url
        entry = _entry(url, request.meta.get(CAPTURE))
        if request.dont_filter:
            entry.key = unique_key()
        elif request.method != "GET" or request.body:
            entry.key = self._fingerprinter.fingerprint(request).hex()
        entry.priority, entry.payload = request.priority, self.payloads.dump(request)
        return entry

    def to_request(self, capture: Capture) -> Request | None:
        entry, url = capture.entry, capture.request_url
        meta = {CAPTURE: capture, "verbatim_url": True, "download_slot": entry.host}
        own = self.payloads.load(entry, url) if entry.payload else None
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
