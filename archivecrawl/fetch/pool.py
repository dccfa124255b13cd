"""Opens connections, and keeps idle ones for the next request."""

import asyncio
import socket
import ssl
import warnings
from functools import cached_property
from typing import NamedTuple

from aiohappyeyeballs import AddrInfoType, start_connection

from archivecrawl.fetch.connection import Connection

_MAX_IDLE = 400
_IDLE_SECONDS = 20
#: How long one address is given before the next is tried alongside it (RFC 8305).
_HEAD_START = 0.25
_OP_LEGACY_SERVER_CONNECT = 0x4


class Endpoint(NamedTuple):
    name: str
    port: int
    tls: bool


class ConnectionPool:
    def __init__(self) -> None:
        self._idle: dict[Endpoint, list[Connection]] = {}
        # The oldest first.
        self._expiries: dict[Connection, tuple[Endpoint, asyncio.TimerHandle]] = {}

    def take_idle(self, endpoint: Endpoint, addresses: list[str]) -> Connection | None:
        while idle := self._idle.get(endpoint):
            connection = idle[-1]
            self._forget(connection)
            if connection.is_open and (not addresses or connection.address in addresses):
                return connection
            connection.close()
        return None

    async def connect(self, endpoint: Endpoint, addresses: list[str], timeout: float) -> Connection:
        """Connects to one of `addresses`; only if there are none is the name looked up."""
        loop = asyncio.get_running_loop()
        async with asyncio.timeout(timeout):
            places = [_place(address, endpoint.port) for address in addresses] or (
                await loop.getaddrinfo(endpoint.name, endpoint.port, type=socket.SOCK_STREAM)
            )
            sock = await start_connection(places, happy_eyeballs_delay=_HEAD_START)
            try:
                connection = Connection(sock.getpeername()[0])
                await loop.create_connection(
                    lambda: connection,
                    sock=sock,
                    ssl=self._tls if endpoint.tls else None,
                    server_hostname=endpoint.name.rstrip(".") if endpoint.tls else None,
                )
            except BaseException:
                sock.close()
                raise
        return connection

    def keep(self, endpoint: Endpoint, connection: Connection) -> None:
        if not connection.is_open:
            return
        if len(self._expiries) >= _MAX_IDLE:
            self._expire(next(iter(self._expiries)))
        timer = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._expire, connection)
        self._idle.setdefault(endpoint, []).append(connection)
        self._expiries[connection] = endpoint, timer

    def close(self) -> None:
        for connection in list(self._expiries):
            self._expire(connection)

    def _expire(self, connection: Connection) -> None:
        self._forget(connection)
        connection.close()

    def _forget(self, connection: Connection) -> None:
        endpoint, timer = self._expiries.pop(connection)
        timer.cancel()
        self._idle[endpoint].remove(connection)
        if not self._idle[endpoint]:
            del self._idle[endpoint]

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        """Takes any certificate and protocol: a neglected site is the one most worth keeping."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
        context.set_ciphers("ALL:!aNULL:@SECLEVEL=0")
        context.options |= _OP_LEGACY_SERVER_CONNECT
        context.set_alpn_protocols(["http/1.1"])
        return context


def _place(address: str, port: int) -> AddrInfoType:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    return family, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (address, port)
