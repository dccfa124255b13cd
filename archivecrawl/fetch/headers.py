"""The request headers."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Headers

from archivecrawl.common.urls import origin, target
from archivecrawl.items import capture_of
from archivecrawl.job.secrets import expand
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.scrapy_internals import add_default_headers


class HeadersMiddleware(Component):
    """Adds the job's headers, Scrapy's defaults, Accept-Encoding and Referer."""

    def __init__(self, crawler: Crawler) -> None:
        defaults = Headers(crawler.settings.getdict("DEFAULT_REQUEST_HEADERS"))
        defaults.setdefault("User-Agent", crawler.settings["USER_AGENT"])
        self._defaults = {name: values for name, values in defaults.items() if values}

    def process_request(self, request: Request) -> None:
        headers, capture = request.headers, capture_of(request)
        if capture:
            for name, value in capture.config.fetch.headers.items():
                headers[name] = expand(value)
        add_default_headers(request, self._defaults)
        if capture is None:
            return
        headers.setdefault(b"Accept-Encoding", capture.config.fetch.accept_encoding)
        # As a browser does, keep the address of a secure page off an insecure connection.
        downgrade = capture.via.startswith("https:") and capture.url.startswith("http:")
        if capture.via and not downgrade and not capture.entry.is_prerequisite:
            # And tell another origin no more than the origin, as a query may hold a session.
            site = origin(capture.via)
            referrer = site + (target(capture.via) if site == origin(capture.url) else "/")
            headers.setdefault(b"Referer", referrer)
