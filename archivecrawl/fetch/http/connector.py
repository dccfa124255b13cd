"""Opens connections: straight to a server, to a proxy, or through a proxy's tunnel."""

import asyncio
import errno
import socket
import ssl
from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property, partial

from aiohappyeyeballs import AddrInfoType, start_connection

from archivecrawl.common.http.parser import HeadTooLong, ResponseParser
from archivecrawl.fetch.http.connection import Connection, Limits, Transfer
from archivecrawl.fetch.http.request import join_head
from archivecrawl.fetch.http.route import Endpoint, Proxy, Route
from archivecrawl.fetch.http.tls import certificates_in, lenient_context, verifying_context

#: How long one address is given before the next is tried alongside it (RFC 8305).
_STAGGER_SECONDS = 0.25
#: Starts the cause of a failure to verify a server that was to get a secret.
UNVERIFIED = "unverified"


class TunnelRefused(OSError):
    """The proxy's answer to CONNECT was not a success. Its status is 0 if there was none."""

    def __init__(self, status: int) -> None:
        super().__init__(f"proxy:{status}")
        self.status = status


class Unverified(OSError):
    """The server could not prove who it is, and a secret was to go there."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{UNVERIFIED}:{cause}")


class ConnectFailed(Exception):
    """No connection was made. The text is for crawl.log, and `__cause__` says more."""


class Connector:
    """Makes sockets, tunnels and TLS sessions."""

    async def connect(self, route: Route, addresses: Sequence[str], timeout: float) -> Connection:
        """Connects to the proxy or to one of `addresses`. Without either, it looks up the name."""
        try:
            async with asyncio.timeout(timeout):
                return await self._secured(partial(self._reach, route, addresses, timeout), route)
        except (OSError, UnicodeError) as error:
            raise ConnectFailed(cause_of(error)) from error

    async def look_up(self, endpoint: Endpoint) -> Sequence[AddrInfoType]:
        loop = asyncio.get_running_loop()
        return await loop.getaddrinfo(endpoint.name, endpoint.port, type=socket.SOCK_STREAM)

    @cached_property
    def tls(self) -> ssl.SSLContext:
        """The context for connections that carry no secret."""
        return lenient_context()

    async def open_socket(
        self, endpoint: Endpoint, addresses: Sequence[str], local: tuple[str, int] | None = None
    ) -> socket.socket:
        places = [_addr_info(address, endpoint.port) for address in addresses]
        return await start_connection(
            places or await self.look_up(endpoint),
            local_addr_infos=await self.look_up(Endpoint(*local, tls=False)) if local else None,
            happy_eyeballs_delay=_STAGGER_SECONDS,
        )

    async def _reach(
        self, route: Route, addresses: Sequence[str], timeout: float, tls: ssl.SSLContext
    ) -> Connection:
        if (proxy := route.proxy) is None:
            return await self._open(route.endpoint, addresses, route.local, tls)
        open_proxy = partial(self._open, proxy.endpoint, (), route.local)
        connection = await self._secured(open_proxy, route, to_proxy=True)
        if route.endpoint.tls:
            await self._tunnel(connection, route.endpoint, proxy, timeout, tls)
        return connection

    async def _secured(
        self,
        connect: Callable[[ssl.SSLContext], Awaitable[Connection]],
        route: Route,
        *,
        to_proxy: bool = False,
    ) -> Connection:
        """Connects with a verified certificate if a secret is to go there, and else with any."""
        verification = route.verification
        if verification is None or not (verification.proxy if to_proxy else verification.server):
            return await connect(self.tls)
        try:
            return await connect(verifying_context(verification.ca_file))
        except ssl.SSLError as error:
            # A server's own certificate in `ca_file` is trusted, whatever its date and its name.
            if verification.ca_file:
                connection = await connect(self.tls)
                shown = connection.tls and connection.tls.getpeercert(binary_form=True)
                if shown in certificates_in(verification.ca_file):
                    return connection
                connection.close()
            raise Unverified(getattr(error, "verify_message", error.reason)) from error

    async def _open(
        self,
        endpoint: Endpoint,
        addresses: Sequence[str],
        local: tuple[str, int] | None,
        tls: ssl.SSLContext,
    ) -> Connection:
        sock = await self.open_socket(endpoint, addresses, local)
        try:
            connection = Connection(sock.getpeername()[0])
            await asyncio.get_running_loop().create_connection(
                lambda: connection,
                sock=sock,
                ssl=tls if endpoint.tls else None,
                server_hostname=endpoint.name.rstrip(".") if endpoint.tls else None,
            )
        except BaseException:
            sock.close()
            raise
        return connection

    async def _tunnel(
        self,
        connection: Connection,
        endpoint: Endpoint,
        proxy: Proxy,
        timeout: float,
        tls: ssl.SSLContext,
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
                connection.transport, connection, tls, server_hostname=host.strip("[].")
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
    if isinstance(error, TunnelRefused | Unverified):
        return str(error)
    return errno.errorcode.get(getattr(error, "errno", 0), type(error).__name__)


def _addr_info(address: str, port: int) -> AddrInfoType:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    return family, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (address, port)
