"""Scrapy's `headers_received` and `bytes_received` signals."""

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Headers

from archivecrawl.common.http.framing import Framing
from archivecrawl.common.http.head import Head
from archivecrawl.items import capture_of
from archivecrawl.runtime.scrapy_internals import has_receivers


class SignalListener:
    """Sends both for one download, and stops it if a receiver raises StopDownload."""

    def __init__(self, crawler: Crawler, request: Request) -> None:
        self._crawler = crawler
        self._request = request
        self.stop: StopDownload | None = None

    def head(self, head: Head, framing: Framing) -> bool:
        if capture := capture_of(self._request):
            capture.status = head.status
        return self.announce(Headers(head.headers), framing.longest)

    def announce(self, headers: Headers, length: object) -> bool:
        return self._send(signals.headers_received, headers=headers, body_length=length)

    def payload(self, data: bytes) -> bool:
        return self._send(signals.bytes_received, data=data)

    def _send(self, signal: object, **details: object) -> bool:
        for _, answer in self._crawler.signals.send_catch_log(
            signal, request=self._request, spider=self._crawler.spider, **details
        ):
            if isinstance(error := getattr(answer, "value", None), StopDownload):
                self.stop = error
        return self.stop is None


def signal_listener(crawler: Crawler, request: Request) -> SignalListener | None:
    """None if neither signal has a receiver, as asking costs far less than sending to nobody."""
    wants_head = has_receivers(crawler, signals.headers_received)
    is_wanted = wants_head or has_receivers(crawler, signals.bytes_received)
    return SignalListener(crawler, request) if is_wanted else None
