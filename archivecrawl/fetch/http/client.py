"""The HTTP client and its connection pool. Neither knows of Scrapy."""

import asyncio
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from archivecrawl.common.http.exchange import Truncation
from archivecrawl.common.http.head import HTTP_09
from archivecrawl.common.http.parser import ResponseParser
from archivecrawl.fetch.http.connection import Connection, DownloadListener, Limits, Transfer
from archivecrawl.fetch.http.connector import Connector
from archivecrawl.fetch.http.load import Load, file_budget
from archivecrawl.fetch.http.route import Route
from archivecrawl.fetch.http.streams import Stream
from archivecrawl.items import Exchange

_IDLE_SECONDS = 20
_IDEMPOTENT = frozenset({"GET", "HEAD", "OPTIONS", "TRACE", "PUT", "DELETE"})


class ConnectionPool:
    """Keeps idle connections for the next request."""

    def __init__(self) -> None:
        self._max_idle = file_budget().idle_connections
        self._idle: dict[Route, list[Connection]] = {}
        # The oldest first, so that one timer serves them all.
        self._expiries: dict[Connection, tuple[Route, float]] = {}
        self._timer: asyncio.TimerHandle | None = None

    def take_idle(self, route: Route, addresses: Sequence[str]) -> Connection | None:
        while idle := self._idle.get(route):
            connection = idle[-1]
            self._forget(connection)
            is_allowed = (
                route.is_resolved_by_proxy or not addresses or connection.address in addresses
            )
            if connection.is_open and is_allowed:
                return connection
            connection.close()
        return None

    def keep(self, route: Route, connection: Connection) -> None:
        if not connection.is_open:
            return
        if len(self._expiries) >= self._max_idle:
            self._expire(next(iter(self._expiries)))
        self._idle.setdefault(route, []).append(connection)
        self._expiries[connection] = route, time.monotonic() + _IDLE_SECONDS
        if self._timer is None:
            self._expire_overdue()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
        for connection in list(self._expiries):
            self._expire(connection)

    def _expire_overdue(self) -> None:
        self._timer = None
        for connection, (_, expiry) in list(self._expiries.items()):
            if (left := expiry - time.monotonic()) > 0:
                loop = asyncio.get_running_loop()
                self._timer = loop.call_later(max(left, 1), self._expire_overdue)
                return
            self._expire(connection)

    def _expire(self, connection: Connection) -> None:
        self._forget(connection)
        connection.close()

    def _forget(self, connection: Connection) -> None:
        route, _ = self._expiries.pop(connection)
        idle = self._idle[route]
        idle.remove(connection)
        if not idle:
            del self._idle[route]


class Reply(NamedTuple):
    """What came of one request."""

    #: None if not even a head came.
    exchange: Exchange | None
    #: Why reading ended, unless the response or the connection simply did.
    cut_by: Truncation | None
    parser: ResponseParser
    connection: Connection
    #: Seconds until the head came.
    latency: float
    #: When reading ended, in seconds since the epoch.
    ended: float

    @property
    def anomalies(self) -> list[str]:
        """Annotations for crawl.log."""
        framing, found = self.parser.framing, list(self.parser.annotations)
        if self.exchange and self.exchange.is_sample:
            found.append("liveStream")
        elif framing.anomaly or framing.surplus:
            found.append(framing.anomaly or f"surplus:{framing.surplus}")
        return found


class HttpClient:
    """Sends a request, and keeps it and its response byte for byte."""

    def __init__(
        self, connector: Connector, spool: Path | None = None, load: Load | None = None
    ) -> None:
        self._load = load or Load()
        self._connector = connector
        self._spool = spool
        self._pool = ConnectionPool()

    async def send(
        self,
        method: str,
        message: bytes,
        route: Route,
        addresses: Sequence[str],
        limits: Limits,
        listener: DownloadListener | None = None,
    ) -> Reply:
        """Raises ConnectFailed, UnreadableResponse, or an OSError if the body cannot be spooled."""
        started = time.monotonic()
        idle = self._pool.take_idle(route, addresses)
        while True:
            with self._load.fetching() as progress:
                connection = idle or await self._connector.connect(route, addresses, limits.timeout)
                parser = connection.parser_class(method, limits.max_size, self._spool)
                progress.transfer = transfer = Transfer(parser, limits, listener, started)
                cut_by = await connection.send(message, transfer)
            # A connection that sat idle may have been closed meanwhile, perhaps with a 408, or hold
            # the tail of its last response. That is no fault of this request's, so it goes again on
            # a new one, unless doing it twice could matter (RFC 9112, section 9.3.1).
            closed = parser.is_untouched and cut_by is not Truncation.TIME
            is_left_over = parser.head and (parser.head is HTTP_09 or parser.head.status == 408)
            if not (idle and (closed or is_left_over) and method in _IDEMPOTENT):
                break
            idle = None
        self._pool.keep(route, connection)
        exchange = parser.exchange(cut_by) if parser.head else None
        if exchange:
            exchange.request, exchange.protocol = connection.as_stored(message), connection.protocol
            # A proxy's address says nothing of where the content came from.
            exchange.address = "" if route.is_resolved_by_proxy else connection.address
            if exchange.truncated:
                exchange.is_sample = transfer.is_sample or transfer.stream() is Stream.DECLARED
                exchange.stalled = transfer.stalled
        latency = (transfer.head_time or time.monotonic()) - started
        return Reply(exchange, cut_by, parser, connection, latency, transfer.end_time)

    def close(self) -> None:
        self._pool.close()
