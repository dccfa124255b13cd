"""The download handler for another project's spiders."""

import logging
import socket
import ssl
import time
from typing import Any

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.exceptions import (
    CannotResolveHostError,
    DownloadCancelledError,
    DownloadConnectionRefusedError,
    DownloadFailedError,
    DownloadTimeoutError,
    ResponseDataLossError,
    UnsupportedURLSchemeError,
)
from scrapy.http import Response
from scrapy.utils.httpobj import urlparse_cached

from archivecrawl.common.http.exchange import Truncation
from archivecrawl.common.http.framing import Framing
from archivecrawl.common.http.head import Head
from archivecrawl.common.http.parser import HeadTooLong, VersionRefused
from archivecrawl.crawl.record_only.handler_compat import (
    AsyncioHandlerCompat,
    ProjectConnector,
    TwistedHandlerCompat,
)
from archivecrawl.crawl.record_only.recorder import attempts
from archivecrawl.fetch.http.client import HttpClient, Reply
from archivecrawl.fetch.http.connection import Limits
from archivecrawl.fetch.http.failures import ConnectFailed, ProxyUnusable, TunnelRefused
from archivecrawl.fetch.http.handler import parse_address
from archivecrawl.fetch.http.request import proxy_for, serialize
from archivecrawl.fetch.http.route import Route, endpoint_of
from archivecrawl.fetch.http.signal_listener import signal_listener
from archivecrawl.items import Exchange
from archivecrawl.runtime.scrapy_internals import responsetypes

logger = logging.getLogger(__name__)


class MaxSizeListener:
    """Applies Scrapy's size limits to one download, and sends its signals."""

    def __init__(
        self, crawler: Crawler, request: Request, compat: AsyncioHandlerCompat, sizes: list[int]
    ) -> None:
        max_size, warn_size = sizes
        self.signals = signal_listener(crawler, request)
        #: How much of the payload was let through; and, if that is too much, what to say.
        self.received = 0
        self.too_large = ""
        self._request = request
        self._compat = compat
        self._max_size = request.meta.get("download_maxsize", max_size)
        self._warn_size = request.meta.get("download_warnsize", warn_size)

    def head(self, head: Head, framing: Framing) -> bool:
        self.received = 0
        length = framing.longest
        if self.signals:
            told = self._compat.body_length(head, length)
            if not self.signals.announce(self._compat.headers(head), told):
                return False
        return self._fits(length or 0, "Expected to receive")

    def payload(self, data: bytes) -> bool:
        self.received += len(data)
        if self.signals and not self.signals.payload(data):
            return False
        return self._fits(self.received, "Received")

    def _fits(self, size: int, verb: str) -> bool:
        if self._max_size and size > self._max_size:
            self.too_large = self._warn(verb, size, f"max size ({self._max_size})")
        elif self._warn_size and size > self._warn_size:
            self._warn(verb, size, f"warn size ({self._warn_size})")
            self._warn_size = 0
        return not self.too_large

    def _warn(self, verb: str, size: int, limit: str) -> str:
        message = f"{verb} {size} bytes, more than the download {limit}, for {self._request}."
        logger.warning("%s", message)
        return message


class RecordingDownloadHandler(BaseDownloadHandler):
    """Our HTTP client, doing all that Scrapy documents for a download handler."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        settings = crawler.settings
        # With no spool: Scrapy wants each body whole, and a full disk must not fail a download.
        self._client = HttpClient(ProjectConnector(settings))
        has_reactor = settings.getbool("TWISTED_REACTOR_ENABLED")
        self._compat = TwistedHandlerCompat() if has_reactor else AsyncioHandlerCompat()
        self._timeout = settings.getfloat("DOWNLOAD_TIMEOUT")
        self._bind_address = settings["DOWNLOAD_BIND_ADDRESS"]
        self._fails_on_loss = settings.getbool("DOWNLOAD_FAIL_ON_DATALOSS")
        self._logs_tls = settings.getbool("DOWNLOADER_CLIENT_TLS_VERBOSE_LOGGING")
        self._sizes = [
            getattr(crawler.spider, name.lower(), settings.getint(name))
            for name in ("DOWNLOAD_MAXSIZE", "DOWNLOAD_WARNSIZE")
        ]
        self._has_warned_of_loss = False

    async def download_request(self, request: Request) -> Response:
        timeout = request.meta.get("download_timeout") or self._timeout
        listener = MaxSizeListener(self.crawler, request, self._compat, self._sizes)
        if attempt := attempts.get(request):
            attempt.started = time.time()
        reply = await self._send(request, timeout, listener)
        exchange = reply.exchange
        if exchange:
            request.meta["download_latency"] = reply.latency
            if attempt:
                attempt.exchange, attempt.annotations = exchange, reply.anomalies
        if listener.too_large:
            raise DownloadCancelledError(listener.too_large)
        if reply.cut_by is Truncation.TIME and (exchange is None or exchange.truncated):
            raise _timed_out(request, timeout)
        if exchange is None:
            raise DownloadFailedError(f"The connection closed with no response to {request}.")
        if stop := listener.signals and listener.signals.stop:
            body = exchange.payload.read(listener.received)
            stop.response = self._response(request, reply, body, ["download_stopped"])
            if stop.fail:
                raise stop
            return stop.response
        framing = reply.parser.framing
        # What came after the declared end is archived, but Scrapy would not have passed it on.
        body = exchange.payload.read(framing.longest)
        return self._response(request, reply, body, self._flags(request, exchange, framing))

    async def close(self) -> None:
        self._client.close()

    async def _send(self, request: Request, timeout: float, listener: MaxSizeListener) -> Reply:
        url, route = self._destination(request)
        message = serialize(request, url, route.forwarder)
        try:
            return await self._client.send(
                request.method, message, route, (), Limits(timeout, timeout), listener
            )
        except HeadTooLong:
            raise DownloadFailedError(f"The headers for {request} are too long.") from None
        except VersionRefused:
            raise DownloadFailedError(f"The server of {request} refuses HTTP/1.1.") from None
        except ConnectFailed as failure:
            raise self._connect_error(request, timeout, failure.__cause__) from failure.__cause__

    def _destination(self, request: Request) -> tuple[str, Route]:
        parts = urlparse_cached(request)
        # As written, for `verbatim_url`; but a query may follow the host with no slash between.
        rest = request.url.partition("#")[0][len(parts.scheme) + 3 + len(parts.netloc) :]
        url = f"{parts.scheme}://{parts.netloc}/{rest.removeprefix('/')}"
        local = request.meta.get("bindaddress") or self._bind_address or None
        proxy = request.meta.get("proxy")
        try:
            return url, Route(
                endpoint_of(url),
                proxy_for(request, proxy) if proxy else None,
                (local, 0) if isinstance(local, str) else local and tuple(local),
            )
        except ValueError as error:
            raise UnsupportedURLSchemeError(str(error)) from None

    def _connect_error(self, request: Request, timeout: float, cause: object) -> Exception:
        match cause:
            case ProxyUnusable(__cause__=OSError() as unreachable):
                return self._connect_error(request, timeout, unreachable)
            case TimeoutError():
                return _timed_out(request, timeout)
            case socket.gaierror() | UnicodeError():
                return CannotResolveHostError(f"DNS lookup failed for {request}: {cause}")
            case TunnelRefused(status=status):
                return self._compat.tunnel_error(f"The proxy answered CONNECT with {status}.")
            case ssl.SSLError() | ConnectionResetError():
                return DownloadFailedError(str(cause))
        return DownloadConnectionRefusedError(str(cause))

    def _flags(self, request: Request, exchange: Exchange, framing: Framing) -> list[str]:
        if type(framing) is Framing:
            return list(self._compat.unframed_flags)
        if not exchange.truncated and framing.anomaly != "badChunking":
            return []
        if not request.meta.get("download_fail_on_dataloss", self._fails_on_loss):
            return ["dataloss"]
        if not self._has_warned_of_loss:
            self._has_warned_of_loss = True
            logger.warning(
                "Got data loss in %s. To process such responses, set "
                "DOWNLOAD_FAIL_ON_DATALOSS = False. This is said only once.",
                request.url,
            )
        raise ResponseDataLossError(f"The body for {request} ended early.")

    def _response(self, request: Request, reply: Reply, body: bytes, flags: list[str]) -> Response:
        head = reply.parser.head
        assert head
        url, headers = self._compat.url(request.url), self._compat.headers(head)
        return responsetypes.from_args(headers=headers, url=url, body=body)(
            url,
            status=head.status,
            headers=headers,
            body=body,
            flags=flags,
            certificate=self._certificate(reply),
            ip_address=parse_address(reply.connection.address),
            protocol=head.version.decode("latin-1"),
        )

    def _certificate(self, reply: Reply) -> Any:
        tls = reply.connection.tls
        if tls is None:
            return None
        if self._logs_tls:
            logger.debug("SSL connection to %s using %s", tls.server_hostname, tls.cipher())
        der = tls.getpeercert(binary_form=True)
        return self._compat.certificate(der) if der else None


def _timed_out(request: Request, timeout: float) -> DownloadTimeoutError:
    return DownloadTimeoutError(f"Getting {request.url} took longer than {timeout} seconds.")
