"""Between the frontier's entries and Scrapy's requests."""

from scrapy import Request
from scrapy.crawler import Crawler

from archivecrawl.items import CAPTURE, Capture, Entry, Hop, Link
from archivecrawl.urls import resolve


class Requests:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    def to_entry(self, request: Request) -> Entry:
        url = resolve(request.url) or request.url
        parent: Capture | None = request.meta.get(CAPTURE)
        entry = parent.entry.follow(Link(url, Hop.LINK)) if parent else Entry.for_seed(url)
        entry.priority = request.priority
        return entry

    def to_request(self, capture: Capture) -> Request:
        return Request(
            capture.request_url,
            errback=getattr(self._crawler.spider, "failed", None),
            dont_filter=True,
            meta={CAPTURE: capture, "verbatim_url": True, "download_slot": capture.entry.host},
        )
