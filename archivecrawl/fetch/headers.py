"""The request headers that depend on the URL."""

from scrapy import Request

from archivecrawl.items import capture_of
from archivecrawl.job.secrets import expand
from archivecrawl.urls import origin, target


class HeadersMiddleware:
    def process_request(self, request: Request) -> None:
        capture = capture_of(request)
        if capture is None:
            return
        for name, value in capture.config.fetch.headers.items():
            request.headers[name] = expand(value)
        request.headers.setdefault(b"Accept-Encoding", capture.config.fetch.accept_encoding)
        # As a browser does, keep the address of a secure page off an insecure connection.
        downgrade = capture.via.startswith("https:") and capture.url.startswith("http:")
        if capture.via and not downgrade and not capture.entry.is_prerequisite:
            request.headers.setdefault(b"Referer", origin(capture.via) + target(capture.via))
