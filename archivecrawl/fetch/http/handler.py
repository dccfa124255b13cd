"""The archive spider's download handler for HTTP and HTTPS."""

import time
from collections.abc import Awaitable
from functools import lru_cache
from ipaddress import ip_address

from scrapy import Request
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.crawler import Crawler
from scrapy.http import Response

from archivecrawl.common.http.exchange import Truncation
from archivecrawl.common.http.parser import UnreadableResponse
from archivecrawl.common.http.spool import IN_MEMORY
from archivecrawl.fetch.http.client import HttpClient, Reply
from archivecrawl.fetch.http.connection import Limits, failure_status
from archivecrawl.fetch.http.connector import Connector
from archivecrawl.fetch.http.failures import ConnectFailed, TunnelRefused
from archivecrawl.fetch.http.load import Load
from archivecrawl.fetch.http.proxy_alerts import ProxyAlerts
from archivecrawl.fetch.http.request import LOGIN_BODY, route_for, serialize
from archivecrawl.fetch.http.route import Route
from archivecrawl.fetch.http.signal_listener import signal_listener
from archivecrawl.fetch.http.versions import send_in_either_version
from archivecrawl.items import AttemptAborted, Capture, Entry, Exchange, Status, capture_of
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.runtime.interruption import Interruption
from archivecrawl.runtime.scrapy_internals import fill_headers, responsetypes

_response_class = lru_cache(maxsize=256)(responsetypes.from_mimetype)
parse_address = lru_cache(maxsize=1024)(ip_address)


class HttpHandler(BaseDownloadHandler):
    """Fills `capture.exchange` with the exact bytes of the request and the response."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._context = CrawlContext.of(crawler)
        self._connector = Connector()
        self._client = HttpClient(self._connector, self._context.worker.directory, Load.of(crawler))
        self._interruption = Interruption(crawler)
        self._proxy_alerts = ProxyAlerts.of(crawler)

    async def download_request(self, request: Request) -> Response:
        given = capture_of(request)
        capture = given or Capture(
            Entry.for_seed(request.url), self._context.job.config_for(request.url)
        )
        route = route_for(request, capture, self._context.job.folder.path)
        if given and not (route.is_resolved_by_proxy or capture.addresses):
            raise AttemptAborted(Status.DNS_PREREQUISITE_FAILED, "noAddress")
        capture.started, capture.ended = time.time(), 0
        try:
            with self._interruption:
                exchange = await self._fetch(request, capture, route)
        except ConnectFailed as error:
            if route.proxy:
                self._proxy_alerts.connect_failed(route.proxy, error.__cause__)
            raise AttemptAborted(Status.CONNECT_FAILED, f"err={error}") from None
        except OSError as error:  # only the spool can raise this
            self._context.store.write_failed(error)
            raise capture.defer() from None
        finally:
            capture.ended = capture.ended or time.time()
        receive(capture, exchange)
        response = _response_class(exchange.mime)(
            request.url,
            status=exchange.status,
            # A larger body stays on disk, where the capture's exchange has it.
            body=exchange.payload.read() if exchange.payload.size <= IN_MEMORY else b"",
            ip_address=parse_address(exchange.address) if exchange.address else None,
        )
        return fill_headers(response, exchange.headers)

    async def close(self) -> None:
        self._client.close()

    async def _fetch(self, request: Request, capture: Capture, route: Route) -> Exchange:
        url, config = request.url.partition("#")[0], capture.config.fetch
        message = serialize(request, url, route.forwarder)
        limits = Limits(config.timeout, config.max_time, config.max_size, config.stream_time)

        def send(way: Route) -> Awaitable[Reply]:
            listener = signal_listener(self.crawler, request)
            return self._client.send(
                request.method, message, way, capture.addresses, limits, listener
            )

        try:
            reply = await send_in_either_version(send, route, capture)
        except UnreadableResponse as error:
            raise AttemptAborted(Status.CONNECTION_LOST, str(error)) from None
        capture.ended = reply.ended
        capture.annotations += reply.anomalies
        if (exchange := reply.exchange) is None:
            raise AttemptAborted(failure_status(reply.cut_by))
        if route.forwarder and exchange.status == 407:
            # This is the proxy's answer, and must not be archived as the site's.
            refusal = TunnelRefused(407)
            raise ConnectFailed(str(refusal)) from refusal
        # The key is removed, as a callback may copy the meta onto a request for anywhere.
        exchange.has_secret_body = request.meta.pop(LOGIN_BODY, None) is not None
        request.meta["download_latency"] = reply.latency
        if exchange.status == 206 and not exchange.truncated and (head := reply.parser.head):
            wants_all = request.method == "GET" and b"Range" not in request.headers
            if wants_all and not head.is_whole_range(exchange.payload.size):
                exchange.truncated = Truncation.UNSPECIFIED
                capture.annotations.append("partialContent")
        return exchange


def receive(capture: Capture, exchange: Exchange) -> None:
    """Gives a capture the exchange that our client made for it."""
    if not capture.config.fetch.request_records:
        exchange.request = b""
    capture.receive(exchange)
    if exchange.protocol:
        capture.annotations.append(exchange.protocol)
    if exchange.truncated:
        capture.annotations.append(exchange.truncated.annotation)
