"""Between the frontier's entries and any other spider's requests.

No stage of ours fills in such a request's capture, so what politeness needs to know of the
download is gathered here, from Scrapy's signals.
"""

import time
from weakref import WeakKeyDictionary

from msgspec.structs import replace
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from archivecrawl.common.http.spool import Spool
from archivecrawl.common.recent import RecentSet
from archivecrawl.common.urls import authority, resolve
from archivecrawl.frontier.payloads import Payloads, unique_key
from archivecrawl.items import Capture, Entry, Exchange, Status


class GuestRequests:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._recent = RecentSet()
        self._captures: WeakKeyDictionary[Request, Capture] = WeakKeyDictionary()
        self.payloads = Payloads(crawler)
        crawler.signals.connect(self._reached, signals.request_reached_downloader)
        crawler.signals.connect(self._downloaded, signals.response_downloaded)
        crawler.signals.connect(self._left, signals.request_left_downloader)

    def to_entry(self, request: Request) -> Entry | None:
        """None for a duplicate of a recent request. The store weeds out those of older ones."""
        if request.dont_filter:
            key = unique_key()
        else:
            key = self._crawler.request_fingerprinter.fingerprint(request).hex()
            if not self._recent.add(key):
                self._crawler.stats.inc_value("dupefilter/filtered")
                return None
        self._crawler.stats.inc_value("scheduler/enqueued")
        url = resolve(request.url) or request.url
        payload = self.payloads.dump(request) | {"url": request.url}
        return Entry(key, authority(url), request.priority, 0, url, payload=payload)

    def to_request(self, capture: Capture) -> Request | None:
        entry, config = capture.entry, capture.config
        request = self.payloads.load(entry, (entry.payload or {}).get("url", entry.url))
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
