"""Opens connections: straight to a server, to a proxy, or through a proxy's tunnel."""

import asyncio
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cached_property, partial

from aiohappyeyeballs import AddrInfoType, start_connection

from archivecrawl.common.http.parser import ResponseParser, UnreadableResponse, VersionRefused
from archivecrawl.fetch.http.connection import Connection, Limits, Transfer
from archivecrawl.fetch.http.failures import (
    ConnectFailed,
    ProxyUnusable,
    SocksRefused,
    TunnelRefused,
    Unverified,
    cause_of,
)
from archivecrawl.fetch.http.request import join_head
from archivecrawl.fetch.http.route import Endpoint, Proxy, Route
from archivecrawl.fetch.http.tls import (
    certificates_in,
    is_alpn_refusal,
    lenient_context,
    verifying_context,
)

#: How long one address is given before the next is tried alongside it (RFC 8305).
_STAGGER_SECONDS = 0.25


class Connector:
    """Makes sockets, tunnels and TLS sessions."""

    async def connect(self, route: Route, addresses: Sequence[str], timeout: float) -> Connection:
        """Connects by way of any proxy to one of `addresses`, or else to the name.

        Raises ConnectFailed, or VersionRefused if TLS shows that the server wants another HTTP.
        """
        try:
            async with asyncio.timeout(timeout):
                reach = partial(self._reach, route, addresses, timeout)
                connection = await self._secured(reach, route)
        except (OSError, UnicodeError) as error:
            if is_alpn_refusal(error):
                raise VersionRefused from error
            raise ConnectFailed(cause_of(error)) from error
        if route.http2 and connection.tls and connection.alpn != "h2":
            connection.close()
            raise VersionRefused
        return connection

    async def look_up(self, endpoint: Endpoint) -> Sequence[AddrInfoType]:
        loop = asyncio.get_running_loop()
        return await loop.getaddrinfo(endpoint.name, endpoint.port, type=socket.SOCK_STREAM)

    @cached_property
    def tls(self) -> ssl.SSLContext:
        """The context for HTTP/1.1 connections that carry no secret."""
        return lenient_context()

    async def open_socket(
        self, route: Route, addresses: Sequence[str], timeout: float
    ) -> tuple[socket.socket, str]:
        """A socket to the server, straight or through a SOCKS proxy, and the address it reached.

        That is the proxy's own address if the proxy resolved the name.
        """
        if route.proxy is None:
            sock = await self._open_directly(route.endpoint, addresses, route.local)
            return sock, _peer_of(sock)
        through = partial(self._open_through_socks, route, route.proxy, timeout)
        if route.proxy.resolves_names:
            sock = await through(route.endpoint.name)
            return sock, _peer_of(sock)
        *others, last = addresses or [
            str(each[4][0]) for each in await self.look_up(route.endpoint)
        ]
        for address in others:
            with suppress(SocksRefused):
                return await through(address), address
        return await through(last), last

    async def _open_directly(
        self, endpoint: Endpoint, addresses: Sequence[str], local: tuple[str, int] | None
    ) -> socket.socket:
        places = [_addr_info(address, endpoint.port) for address in addresses]
        return await start_connection(
            places or await self.look_up(endpoint),
            local_addr_infos=await self.look_up(Endpoint(*local, tls=False)) if local else None,
            happy_eyeballs_delay=_STAGGER_SECONDS,
        )

    async def _open_through_socks(
        self, route: Route, proxy: Proxy, timeout: float, host: str
    ) -> socket.socket:
        from archivecrawl.fetch.http.socks import connect_through  # most crawls never need it

        async with _reaching_proxy(timeout):
            sock = await self._open_directly(proxy.endpoint, (), route.local)
        await connect_through(sock, proxy, host, route.endpoint.port, timeout)
        return sock

    async def _reach(
        self, route: Route, addresses: Sequence[str], timeout: float, tls: ssl.SSLContext
    ) -> Connection:
        if (proxy := route.proxy) is None or proxy.is_socks:
            return await self._open(route, addresses, timeout, tls)
        to_proxy = Route(proxy.endpoint, local=route.local)
        async with _reaching_proxy(timeout):
            open_proxy = partial(self._open, to_proxy, (), timeout)
            connection = await self._secured(open_proxy, route, to_proxy=True)
        if route.endpoint.tls:
            return await self._tunnel(connection, route, proxy, timeout, tls)
        return connection

    async def _secured(
        self,
        connect: Callable[[ssl.SSLContext], Awaitable[Connection]],
        route: Route,
        *,
        to_proxy: bool = False,
    ) -> Connection:
        """Connects with a verified certificate if a secret is to go there, and else with any."""
        verification, http2 = route.verification, route.http2 and not to_proxy
        lenient = lenient_context(http2=True) if http2 else self.tls
        if verification is None or not (verification.proxy if to_proxy else verification.server):
            return await connect(lenient)
        try:
            return await connect(verifying_context(verification.ca_file, http2=http2))
        except ssl.SSLError as error:
            if is_alpn_refusal(error):
                raise
            # A server's own certificate in `ca_file` is trusted, whatever its date and its name.
            if verification.ca_file:
                connection = await connect(lenient)
                shown = connection.tls and connection.tls.getpeercert(binary_form=True)
                if shown in certificates_in(verification.ca_file):
                    return connection
                connection.close()
            raise Unverified(getattr(error, "verify_message", error.reason)) from error

    async def _open(
        self, route: Route, addresses: Sequence[str], timeout: float, tls: ssl.SSLContext
    ) -> Connection:
        endpoint = route.endpoint
        sock, address = await self.open_socket(route, addresses, timeout)
        try:
            connection = _connection_for(route, address)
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
        self, to_proxy: Connection, route: Route, proxy: Proxy, timeout: float, tls: ssl.SSLContext
    ) -> Connection:
        endpoint = route.endpoint
        host = f"[{endpoint.name}]" if ":" in endpoint.name else endpoint.name
        place = f"{host}:{endpoint.port}".encode()
        lines = [b"CONNECT %s HTTP/1.1" % place, b"Host: " + place]
        if proxy.authorization:
            lines.append(b"Proxy-Authorization: " + proxy.authorization)
        parser = ResponseParser("CONNECT")
        try:
            await to_proxy.send(join_head(lines), Transfer(parser, Limits(timeout, timeout)))
            if not (parser.head and 200 <= parser.head.status < 300 and to_proxy.is_open):
                raise TunnelRefused(parser.head.status if parser.head and parser.head.raw else 0)
            connection = _connection_for(route, to_proxy.address)
            transport = await asyncio.get_running_loop().start_tls(
                to_proxy.transport, connection, tls, server_hostname=host.strip("[].")
            )
            assert transport
            connection.connection_made(transport)
        except UnreadableResponse:
            raise TunnelRefused(0) from None
        except BaseException:
            to_proxy.close()
            raise
        return connection


@asynccontextmanager
async def _reaching_proxy(timeout: float) -> AsyncIterator[None]:
    """Blames errors on the proxy. It gets half of the time, so that its silence is blamed too."""
    try:
        async with asyncio.timeout(timeout / 2):
            yield
    except Unverified:
        raise
    except OSError as error:
        cause = cause_of(error)
        raise ProxyUnusable(cause, f"cannot be reached ({cause})") from error


def _connection_for(route: Route, address: str) -> Connection:
    if not route.http2:
        return Connection(address)
    from archivecrawl.fetch.http.http2 import Http2Connection  # most crawls never need it

    return Http2Connection(address)


def _peer_of(sock: socket.socket) -> str:
    try:
        return str(sock.getpeername()[0])
    except OSError:
        sock.close()
        raise


def _addr_info(address: str, port: int) -> AddrInfoType:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    return family, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", (address, port)
