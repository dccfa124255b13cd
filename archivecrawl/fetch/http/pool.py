"""Keeps idle connections for the next request."""

import asyncio
import time
from collections.abc import Sequence

from archivecrawl.fetch.http.connection import Connection
from archivecrawl.fetch.http.load import file_budget
from archivecrawl.fetch.http.route import Route

_IDLE_SECONDS = 20


class ConnectionPool:
    def __init__(self) -> None:
        self._most = file_budget().idle_connections
        self._idle: dict[Route, list[Connection]] = {}
        # The oldest first, so that one timer serves them all.
        self._expiries: dict[Connection, tuple[Route, float]] = {}
        self._timer: asyncio.TimerHandle | None = None

    def take_idle(self, route: Route, addresses: Sequence[str]) -> Connection | None:
        while idle := self._idle.get(route):
            connection = idle[-1]
            self._forget(connection)
            is_allowed = route.proxy or not addresses or connection.address in addresses
            if connection.is_open and is_allowed:
                return connection
            connection.close()
        return None

    def keep(self, route: Route, connection: Connection) -> None:
        if not connection.is_open:
            return
        if len(self._expiries) >= self._most:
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
