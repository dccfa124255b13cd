"""Imitates whichever of Scrapy's two default handlers ours replaces, and obeys its settings."""

import asyncio
import os
import socket
import ssl
import warnings
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

from aiohappyeyeballs import AddrInfoType
from scrapy.exceptions import DownloadFailedError
from scrapy.http import Headers
from scrapy.settings import Settings
from twisted.web.iweb import UNKNOWN_LENGTH

from archivecrawl.common.http.head import Head
from archivecrawl.fetch.http.connector import Connector
from archivecrawl.fetch.http.route import Endpoint
from archivecrawl.fetch.http.tls import client_context
from archivecrawl.runtime.scrapy_internals import LocalCache, tunnel_error

_HOP_BY_HOP = frozenset(
    b"connection keep-alive proxy-connection te trailers transfer-encoding upgrade".split()
)
TLS_VERSIONS = {
    "TLSv1.0": ssl.TLSVersion.TLSv1,
    "TLSv1.1": ssl.TLSVersion.TLSv1_1,
    "TLSv1.2": ssl.TLSVersion.TLSv1_2,
    "TLSv1.3": ssl.TLSVersion.TLSv1_3,
}


class AsyncioHandlerCompat:
    """The behaviour of Scrapy's handler for a crawl without a reactor."""

    #: The flags of a response that had no length, and ended with its connection.
    unframed_flags: tuple[str, ...] = ()

    def url(self, url: str) -> str:
        return url

    def headers(self, head: Head) -> Headers:
        return Headers(head.headers)

    def body_length(self, head: Head, expected: int | None) -> object:
        """The length for `headers_received`. After HEAD it is still the declared one."""
        declared = head.headers.get(b"content-length", [b""])[-1][:19]
        return int(declared) if declared.isdigit() else None

    def certificate(self, der: bytes) -> Any:
        return der

    def tunnel_error(self, message: str) -> Exception:
        return DownloadFailedError(message)


class TwistedHandlerCompat(AsyncioHandlerCompat):
    """The behaviour of Scrapy's Twisted handler."""

    unframed_flags = ("partial",)

    def url(self, url: str) -> str:
        return url.partition("#")[0]

    def headers(self, head: Head) -> Headers:
        return Headers({k: v for k, v in head.headers.items() if k not in _HOP_BY_HOP})

    def body_length(self, head: Head, expected: int | None) -> object:
        return UNKNOWN_LENGTH if expected is None else expected

    def certificate(self, der: bytes) -> Any:
        return _twisted_certificate(der)

    def tunnel_error(self, message: str) -> Exception:
        return tunnel_error(message)


@lru_cache(maxsize=256)
def _twisted_certificate(der: bytes) -> Any:
    from twisted.internet.ssl import Certificate

    return Certificate.load(der)


class ProjectConnector(Connector):
    """Connects by the project's TLS and DNS settings."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        size = settings.getint("DNSCACHE_SIZE") if settings.getbool("DNSCACHE_ENABLED") else 0
        self._cache: LocalCache[Endpoint, Sequence[AddrInfoType]] = LocalCache(size)

    async def look_up(self, endpoint: Endpoint) -> Sequence[AddrInfoType]:
        if endpoint in self._cache:
            return self._cache[endpoint]
        try:
            async with asyncio.timeout(self._settings.getfloat("DNS_TIMEOUT")):
                places = await super().look_up(endpoint)
        except TimeoutError:
            raise socket.gaierror(socket.EAI_AGAIN, "The lookup timed out") from None
        self._cache[endpoint] = places
        return places

    @cached_property
    def tls(self) -> ssl.SSLContext:
        settings = self._settings
        context = client_context(verify=settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES"))
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            if oldest := settings["DOWNLOAD_TLS_MIN_VERSION"]:
                context.minimum_version = TLS_VERSIONS[oldest]
            if newest := settings["DOWNLOAD_TLS_MAX_VERSION"]:
                context.maximum_version = TLS_VERSIONS[newest]
        if ciphers := settings["DOWNLOADER_CLIENT_TLS_CIPHERS"]:
            context.set_ciphers(ciphers)
        if key_log := os.environ.get("SSLKEYLOGFILE"):
            context.keylog_filename = key_log
        return context
