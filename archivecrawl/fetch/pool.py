"""Keeps idle connections for the next request."""

import asyncio
from collections.abc import Sequence

from archivecrawl.fetch.connection import Connection
from archivecrawl.fetch.route import Route

_MAX_IDLE = 400
_IDLE_SECONDS = 20


class ConnectionPool:
    def __init__(self) -> None:
        self._idle: dict[Route, list[Connection]] = {}
        # The oldest first.
        self._expiries: dict[Connection, tuple[Route, asyncio.TimerHandle]] = {}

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
        if len(self._expiries) >= _MAX_IDLE:
            self._expire(next(iter(self._expiries)))
        timer = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._expire, connection)
        self._idle.setdefault(route, []).append(connection)
        self._expiries[connection] = route, timer

    def close(self) -> None:
        for connection in list(self._expiries):
            self._expire(connection)

    def _expire(self, connection: Connection) -> None:
        self._forget(connection)
        connection.close()

    def _forget(self, connection: Connection) -> None:
        route, timer = self._expiries.pop(connection)
        timer.cancel()
        self._idle[route].remove(connection)
        if not self._idle[route]:
            del self._idle[route]
