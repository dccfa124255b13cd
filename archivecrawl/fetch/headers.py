"""The request headers: Scrapy's default ones, the job's own, and those that depend on the URL."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Headers

from archivecrawl.common.urls import origin, target
from archivecrawl.items import capture_of
from archivecrawl.job.secrets import expand


class HeadersMiddleware:
    def __init__(self, defaults: Headers) -> None:
        self._defaults = {name: values for name, values in defaults.items() if values}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        defaults = Headers(crawler.settings.getdict("DEFAULT_REQUEST_HEADERS"))
        defaults.setdefault("User-Agent", crawler.settings["USER_AGENT"])
        return cls(defaults)

    def process_request(self, request: Request) -> None:
        headers, defaults = request.headers, self._defaults.copy()
        if capture := capture_of(request):
            for name, value in capture.config.fetch.headers.items():
                headers[name] = expand(value)
            defaults.setdefault(b"Accept-Encoding", [capture.config.fetch.accept_encoding.encode()])
            # As a browser does, keep the address of a secure page off an insecure connection.
            downgrade = capture.via.startswith("https:") and capture.url.startswith("http:")
            if capture.via and not downgrade and not capture.entry.is_prerequisite:
                # And tell another origin no more than the origin, as a query may hold a session.
                site = origin(capture.via)
                referrer = site + (target(capture.via) if site == origin(capture.url) else "/")
                defaults.setdefault(b"Referer", [referrer.encode()])
        for key, values in defaults.items():
            # They are in the form that `Headers` would take time to bring them into.
            dict.setdefault(headers, key, values[:])
