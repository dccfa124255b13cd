"""The archive spider's handler for HTTP and HTTPS, which keeps both directions byte for byte."""

import time
from functools import lru_cache
from ipaddress import ip_address

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response

from archivecrawl.common.http.exchange import Truncation
from archivecrawl.common.http.parser import HeadTooLong
from archivecrawl.common.http.spool import IN_MEMORY
from archivecrawl.fetch.http.client import HttpClient, Reply
from archivecrawl.fetch.http.connection import Limits
from archivecrawl.fetch.http.connector import ConnectFailed, Connector
from archivecrawl.fetch.http.load import Load
from archivecrawl.fetch.http.request import LOGIN_BODY, route_for, serialize
from archivecrawl.fetch.http.route import Route
from archivecrawl.fetch.http.signal_listener import SignalListener, has_signal_receivers
from archivecrawl.items import AttemptAborted, Capture, Entry, Exchange, Status, capture_of
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.runtime.interruption import Interruption
from archivecrawl.runtime.scrapy_internals import responsetypes

_response_class = lru_cache(maxsize=256)(responsetypes.from_mimetype)
_ip_address = lru_cache(maxsize=1024)(ip_address)


class HttpHandler(BaseDownloadHandler):
    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._context = CrawlContext.of(crawler)
        self._connector = Connector()
        self._client = HttpClient(self._connector, self._context.worker.directory, Load.of(crawler))
        self._interruption = Interruption(crawler)

    async def download_request(self, request: Request) -> Response:
        given = capture_of(request)
        capture = given or Capture(
            Entry.for_seed(request.url), self._context.job.config_for(request.url)
        )
        route = route_for(request, capture, self._context.job.folder.path)
        if given and not (route.proxy or capture.addresses):
            raise AttemptAborted(Status.DNS_PREREQUISITE_FAILED, "noAddress")
        capture.started, capture.ended = time.time(), 0
        try:
            with self._interruption:
                exchange = await self._fetch(request, capture, route)
        except ConnectFailed as error:
            raise AttemptAborted(Status.CONNECT_FAILED, f"err={error}") from None
        except OSError as error:  # only the spool can raise this
            self._context.store.write_failed(error)
            raise capture.defer() from None
        finally:
            capture.ended = capture.ended or time.time()
        if not capture.config.fetch.request_records:
            exchange.request = b""
        capture.receive(exchange)
        if exchange.truncated:
            capture.annotations.append(exchange.truncated.annotation)
        response = _response_class(exchange.mime)(
            request.url,
            status=exchange.status,
            # A larger body stays on disk, where the capture's exchange has it.
            body=exchange.payload.read() if exchange.payload.size <= IN_MEMORY else b"",
            ip_address=_ip_address(exchange.address) if exchange.address else None,
        )
        # They are lists of bytes already, and having Scrapy check that costs a tenth of a fetch.
        dict.update(response.headers, {k.title(): v[:] for k, v in exchange.headers.items()})
        return response

    async def close(self) -> None:
        self._client.close()

    async def _fetch(self, request: Request, capture: Capture, route: Route) -> Exchange:
        url, config = request.url.partition("#")[0], capture.config.fetch
        try:
            reply = await self._client.send(
                request.method,
                serialize(request, url, route.forwarder),
                route,
                capture.addresses,
                Limits(config.timeout, config.max_time, config.max_size, config.stream_time),
                SignalListener(self.crawler, request)
                if has_signal_receivers(self.crawler)
                else None,
            )
        except HeadTooLong:
            raise AttemptAborted(Status.CONNECTION_LOST, "headersTooLong") from None
        capture.ended = reply.ended
        if reply.exchange is None:
            timed_out = reply.cut_by is Truncation.TIME
            raise AttemptAborted(Status.TIMEOUT if timed_out else Status.CONNECTION_LOST)
        if route.forwarder and reply.exchange.status == 407:
            # This is the proxy's word, and must not be archived as the site's.
            raise AttemptAborted(Status.CONNECT_FAILED, "err=proxy:407")
        # Taken out, as a callback may copy the meta onto a request for anywhere.
        reply.exchange.has_secret_body = request.meta.pop(LOGIN_BODY, None) is not None
        request.meta["download_latency"] = reply.latency
        capture.annotations += reply.anomalies
        if reply.exchange.status == 206 and _lacks_the_rest(request, reply):
            reply.exchange.truncated = Truncation.UNSPECIFIED
            capture.annotations.append("partialContent")
        return reply.exchange


def _lacks_the_rest(request: Request, reply: Reply) -> bool:
    """Whether a 206 that came to its end is only part of what a GET without a Range asked for."""
    head, exchange = reply.parser.head, reply.exchange
    assert head
    assert exchange
    wants_all = request.method == "GET" and b"Range" not in request.headers
    return wants_all and not (exchange.truncated or head.is_whole_range(exchange.payload.size))
