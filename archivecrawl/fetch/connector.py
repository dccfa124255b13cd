"""Opens connections: straight to a server, to a proxy, or through a proxy's tunnel."""

import asyncio
import errno
import socket
import ssl
import warnings
from collections.abc import Sequence
from functools import cached_property

from aiohappyeyeballs import AddrInfoType, start_connection

from archivecrawl.fetch.connection import Connection, Limits, Transfer
from archivecrawl.fetch.request import join_head
from archivecrawl.fetch.route import Endpoint, Proxy, Route
from archivecrawl.wire.parser import HeadTooLong, ResponseParser

#: How long one address is given before the next is tried alongside it (RFC 8305).
_HEAD_START = 0.25
_OP_LEGACY_SERVER_CONNECT = 0x4


class TunnelRefused(OSError):
    """The proxy's answer to CONNECT was not a success. Its status is 0 if there was none."""

    def __init__(self, status: int) -> None:
        super().__init__(f"proxy:{status}")
        self.status = status


class ConnectFailed(Exception):
    """Its text is a word for the log, and its `__cause__` says more."""


class Connector:
    async def connect(self, route: Route, addresses: Sequence[str], timeout: float) -> Connection:
        """Goes to the proxy or else to one of `addresses`; only without either is a name used."""
        try:
            async with asyncio.timeout(timeout):
                if route.proxy is None:
                    return await self._open(route.endpoint, addresses, route.local)
                connection = await self._open(route.proxy.endpoint, (), route.local)
                if route.endpoint.tls:
                    await self._tunnel(connection, route.endpoint, route.proxy, timeout)
                return connection
        except (OSError, UnicodeError) as error:
            raise ConnectFailed(cause_of(error)) from error

    async def look_up(self, endpoint: Endpoint) -> Sequence[AddrInfoType]:
        loop = asyncio.get_running_loop()
        return await loop.getaddrinfo(endpoint.name, endpoint.port, type=socket.SOCK_STREAM)

    @cached_property
    def tls(self) -> ssl.SSLContext:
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

    async def open_socket(
        self, endpoint: Endpoint, addresses: Sequence[str], local: tuple[str, int] | None = None
    ) -> socket.socket:
        places = [_place(address, endpoint.port) for address in addresses]
        return await start_connection(
            places or await self.look_up(endpoint),
            local_addr_infos=await self.look_up(Endpoint(*local, tls=False)) if local else None,
            happy_eyeballs_delay=_HEAD_START,
        )

    async def _open(
        self, endpoint: Endpoint, addresses: Sequence[str], local: tuple[str, int] | None
    ) -> Connection:
        sock = await self.open_socket(endpoint, addresses, local)
        try:
            connection = Connection(sock.getpeername()[0])
            await asyncio.get_running_loop().create_connection(
                lambda: connection,
                sock=sock,
                ssl=self.tls if endpoint.tls else None,
                server_hostname=endpoint.name.rstrip(".") if endpoint.tls else None,
            )
        except BaseException:
            sock.close()
            raise
        return connection

    async def _tunnel(
        self, connection: Connection, endpoint: Endpoint, proxy: Proxy, timeout: float
    ) -> None:
        host = f"[{endpoint.name}]" if ":" in endpoint.name else endpoint.name
        place = f"{host}:{endpoint.port}".encode()
        lines = [b"CONNECT %s HTTP/1.1" % place, b"Host: " + place]
        if proxy.authorization:
            lines.append(b"Proxy-Authorization: " + proxy.authorization)
        parser = ResponseParser("CONNECT")
        try:
            await connection.send(join_head(lines), Transfer(parser, Limits(timeout, timeout)))
            if not (parser.head and 200 <= parser.head.status < 300 and connection.is_open):
                raise TunnelRefused(parser.head.status if parser.head and parser.head.raw else 0)
            transport = await asyncio.get_running_loop().start_tls(
                connection.transport, connection, self.tls, server_hostname=host.strip("[].")
            )
            assert transport
            connection.connection_made(transport)
        except HeadTooLong:
            raise TunnelRefused(0) from None
        except BaseException:
            connection.close()
            raise


def cause_of(error: Exception) -> str:
    if isinstance(error, ssl.SSLError):
        return f"tls:{error.reason}"
    if isinstance(error, TunnelRefused):
        return str(error)
    return errno.errorcode.get(getattr(error, "errno", 0), type(error).__name__)


def _place(address: str, port: int) -> AddrInfoType:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    return family, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (address, port)
