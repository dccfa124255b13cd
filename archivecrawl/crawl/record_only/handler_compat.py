"""Where Scrapy's two default handlers differ, ours follows the one that it stands in for."""

from functools import lru_cache
from typing import Any

from scrapy.exceptions import DownloadFailedError
from scrapy.http import Headers
from twisted.web.iweb import UNKNOWN_LENGTH

from archivecrawl.common.http.head import Head

_OF_THE_CONNECTION = frozenset(
    b"connection keep-alive proxy-connection te trailers transfer-encoding upgrade".split()
)


class Manner:
    """That of the handler for a crawl without a reactor."""

    #: The flags of a response that had no length, and ended with its connection.
    unframed_flags: tuple[str, ...] = ()

    def url(self, url: str) -> str:
        return url

    def headers(self, head: Head) -> Headers:
        return Headers(head.headers)

    def body_length(self, head: Head, expected: int | None) -> object:
        """What `headers_received` is told. After HEAD, that of the body which does not come."""
        declared = head.headers.get(b"content-length", [b""])[-1][:19]
        return int(declared) if declared.isdigit() else None

    def certificate(self, der: bytes) -> Any:
        return der

    def tunnel_error(self, message: str) -> Exception:
        return DownloadFailedError(message)


class TwistedManner(Manner):
    unframed_flags = ("partial",)

    def url(self, url: str) -> str:
        return url.partition("#")[0]

    def headers(self, head: Head) -> Headers:
        return Headers({k: v for k, v in head.headers.items() if k not in _OF_THE_CONNECTION})

    def body_length(self, head: Head, expected: int | None) -> object:
        return UNKNOWN_LENGTH if expected is None else expected

    def certificate(self, der: bytes) -> Any:
        return _twisted_certificate(der)

    def tunnel_error(self, message: str) -> Exception:
        from scrapy.core.downloader.handlers.http11 import TunnelError

        return TunnelError(message)


@lru_cache(maxsize=256)
def _twisted_certificate(der: bytes) -> Any:
    from twisted.internet.ssl import Certificate

    return Certificate.load(der)
