"""The download handler for HTTP and HTTPS, which keeps both directions byte for byte."""

import errno
import ssl
import time
from functools import lru_cache
from ipaddress import ip_address

from scrapy import Request, signals
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.exceptions import StopDownload
from scrapy.http import Headers, Response
from scrapy.responsetypes import responsetypes

from archivecrawl.fetch.connection import Connection, Transfer
from archivecrawl.fetch.head import HTTP_09
from archivecrawl.fetch.parser import HeadTooLong, ResponseParser
from archivecrawl.fetch.pool import ConnectionPool, Endpoint
from archivecrawl.fetch.request import endpoint_of, serialize
from archivecrawl.interruption import Interruption
from archivecrawl.items import Capture, Entry, Exchange, Refusal, Status, Truncation, capture_of
from archivecrawl.items.spool import IN_MEMORY
from archivecrawl.state.worker import Worker

_TRUNCATION_WORDS = {
    Truncation.LENGTH: "lenTrunc",
    Truncation.TIME: "timeTrunc",
    Truncation.DISCONNECT: "disconnectTrunc",
}

_response_class = lru_cache(maxsize=256)(responsetypes.from_mimetype)
_ip_address = lru_cache(maxsize=1024)(ip_address)


class HttpHandler(BaseDownloadHandler):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._worker = Worker.of(crawler)
        self._pool = ConnectionPool()
        self._interruption = Interruption(crawler)

    async def download_request(self, request: Request) -> Response:
        capture = capture_of(request) or Capture(
            Entry.for_seed(request.url), self._worker.job.config_for(request.url)
        )
        capture.started = time.time()
        try:
            with self._interruption:
                exchange = await self._fetch(request, capture)
        finally:
            capture.ended = time.time()
        capture.receive(exchange)
        if exchange.truncated:
            capture.annotations.append(_TRUNCATION_WORDS[exchange.truncated])
        return _response_class(exchange.mime)(
            request.url,
            status=exchange.status,
            headers=exchange.headers,
            # A larger body stays on disk, where the capture's exchange has it.
            body=exchange.payload.read() if exchange.payload.size <= IN_MEMORY else b"",
            ip_address=_ip_address(exchange.address),
        )

    async def close(self) -> None:
        self._pool.close()

    async def _fetch(self, request: Request, capture: Capture) -> Exchange:
        endpoint, sent = endpoint_of(request.url), serialize(request)
        idle = self._pool.take_idle(endpoint, capture.addresses)
        while True:
            connection = idle or await self._connect(endpoint, capture)
            parser, cut_by = await self._transfer(connection, sent, request, capture)
            # A connection that sat idle may have been closed meanwhile, or hold the tail of its
            # last response. That is no fault of this request's, so it goes again on a new one.
            closed = parser.is_untouched and cut_by is not Truncation.TIME
            if not (idle and (closed or parser.head is HTTP_09)):
                break
            idle = None
        self._pool.keep(endpoint, connection)
        if parser.head is None:
            timed_out = cut_by is Truncation.TIME
            raise Refusal(Status.TIMEOUT if timed_out else Status.CONNECTION_LOST)
        if parser.framing.oddity or parser.framing.surplus:
            capture.annotations.append(parser.framing.oddity or f"surplus:{parser.framing.surplus}")
        exchange = parser.exchange(cut_by)
        exchange.request, exchange.address = sent, connection.address
        return exchange

    async def _connect(self, endpoint: Endpoint, capture: Capture) -> Connection:
        try:
            return await self._pool.connect(
                endpoint, capture.addresses, capture.config.fetch.timeout
            )
        except ssl.SSLError as error:
            raise Refusal(Status.CONNECT_FAILED, f"err=tls:{error.reason}") from None
        except (OSError, UnicodeError) as error:
            cause = errno.errorcode.get(getattr(error, "errno", 0), type(error).__name__)
            raise Refusal(Status.CONNECT_FAILED, f"err={cause}") from None

    async def _transfer(
        self, connection: Connection, sent: bytes, request: Request, capture: Capture
    ) -> tuple[ResponseParser, Truncation | None]:
        limits = capture.config.fetch
        parser = ResponseParser(request.method, limits.max_size, self._worker.directory)
        watch = _Watch(self.crawler, request, parser)
        try:
            cut_by = await connection.send(
                sent, Transfer(parser, limits.timeout, limits.max_time, watch)
            )
        except HeadTooLong:
            raise Refusal(Status.CONNECTION_LOST, "headersTooLong") from None
        except OSError as error:  # only the spool can raise this
            self._worker.write_failed(error)
            raise capture.defer() from None
        return parser, cut_by


class _Watch:
    """Sends `headers_received` and `bytes_received`, whose receivers may stop a download."""

    def __init__(self, crawler: Crawler, request: Request, parser: ResponseParser) -> None:
        self._crawler = crawler
        self._request = request
        self._parser = parser
        self._started = time.monotonic()
        self._has_head = False

    def __call__(self, payload: bytes) -> bool:
        if not self._has_head:
            self._has_head = True
            self._request.meta["download_latency"] = time.monotonic() - self._started
            assert self._parser.head
            headers = Headers(self._parser.head.headers)
            length = getattr(self._parser.framing, "longest", None)
            if not self._send(signals.headers_received, headers=headers, body_length=length):
                return False
        return not payload or self._send(signals.bytes_received, data=payload)

    def _send(self, signal: object, **details: object) -> bool:
        answers = self._crawler.signals.send_catch_log(
            signal, request=self._request, spider=self._crawler.spider, **details
        )
        return not any(isinstance(getattr(a, "value", None), StopDownload) for _, a in answers)
