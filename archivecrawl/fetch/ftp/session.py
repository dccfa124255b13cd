"""A passive FTP client (RFC 959, RFC 2428) that connects to one host only."""

import asyncio
import re
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from archivecrawl.common.http.exchange import Truncation
from archivecrawl.fetch.http.connector import Connector
from archivecrawl.fetch.http.route import Route

_READ_BYTES = 1 << 18
_EXTENDED_PORT = re.compile(rb"\((.)\1\1(\d{1,5})\1\)")
_PASSIVE_PORT = re.compile(rb"(?:\d{1,3}, ?){4}(\d{1,3}), ?(\d{1,3})")


class FtpReply(NamedTuple):
    """A reply's code and last line."""

    code: int
    text: bytes


class Declined(Exception):
    """The server answered a command with a failure."""

    def __init__(self, code: int) -> None:
        self.code = code


class Broken(Exception):
    """The server fell silent, hung up, or does not speak FTP."""

    def __init__(self, by: Truncation) -> None:
        self.by = by


class FtpSession:
    """One login. `timeout` bounds each wait, and `deadline`, on the loop's clock, all of them."""

    def __init__(self, connector: Connector, timeout: float, deadline: float) -> None:
        self._connector = connector
        self._timeout = timeout
        self._deadline = deadline
        self._writers: list[asyncio.StreamWriter] = []

    async def open(self, route: Route, addresses: list[str]) -> None:
        """Raises OSError if it cannot connect."""
        self._route = route
        async with self._wait():
            sock, address = await self._connector.open_socket(route, addresses, self._timeout)
            #: The server's; empty if only a proxy knows it.
            self.address = "" if route.is_resolved_by_proxy else address
            self._replies = await self._stream(sock)

    def close(self) -> None:
        if self._writers and not self._writers[0].is_closing():
            self._writers[0].write(b"QUIT\r\n")
        for writer in self._writers:
            writer.transport.abort()

    async def log_in(self, user: bytes, password: bytes) -> None:
        while (greeting := await self._reply()).code < 200:
            pass
        _expect(greeting, 2)
        reply = await self.command(b"USER " + user)
        _expect(await self.command(b"PASS " + password) if reply.code == 331 else reply, 2)
        _expect(await self.command(b"TYPE I"), 2)

    async def enter(self, directory: bytes) -> None:
        _expect(await self.command(b"CWD " + directory), 2)

    async def command(self, line: bytes) -> FtpReply:
        self._writers[0].write(line + b"\r\n")
        return await self._reply()

    async def transfer(self, line: bytes, take: Callable[[bytes], bool]) -> Truncation | None:
        """Gives `take` the data that a command sends, until it returns False."""
        data = await self._passive()
        try:
            reply = await self.command(line)
            if reply.code >= 300:
                raise Declined(reply.code)
            try:
                while piece := await self._read(data):
                    if not take(piece):
                        return Truncation.LENGTH
                # Only the reply tells the end of a file from a connection that broke.
                reply = reply if reply.code >= 200 else await self._reply()
            except Broken as broken:
                return broken.by
            return None if 200 <= reply.code < 300 else Truncation.DISCONNECT
        finally:
            self._writers.pop().transport.abort()

    async def _passive(self) -> asyncio.StreamReader:
        reply = await self.command(b"EPSV")
        if reply.code == 229 and (found := _EXTENDED_PORT.search(reply.text)):
            # An old firewall opens a port only when it has seen it in a PASV reply.
            with suppress(Broken):
                return await self._data_connection(int(found[2]))
        found = _PASSIVE_PORT.search(_expect(await self.command(b"PASV"), 2).text)
        return await self._data_connection(int(found[1]) * 256 + int(found[2]) if found else 0)

    async def _data_connection(self, port: int) -> asyncio.StreamReader:
        if not 0 < port < 65536:
            raise Broken(Truncation.DISCONNECT)
        # The address in the reply is ignored: it is often wrong, and could be anyone's.
        route = self._route._replace(endpoint=self._route.endpoint._replace(port=port))
        try:
            async with self._wait():
                sock, _ = await self._connector.open_socket(route, [self.address], self._timeout)
                return await self._stream(sock)
        except OSError as error:
            raise _broken(error) from None

    async def _stream(self, sock: socket.socket) -> asyncio.StreamReader:
        try:
            reader, writer = await asyncio.open_connection(sock=sock)
        except BaseException:
            sock.close()
            raise
        self._writers.append(writer)
        return reader

    async def _read(self, data: asyncio.StreamReader) -> bytes:
        try:
            async with self._wait():
                return await data.read(_READ_BYTES)
        except OSError as error:
            raise _broken(error) from None

    async def _reply(self) -> FtpReply:
        try:
            async with self._wait():
                line = await self._replies.readuntil()
                code = line[:3]
                while code.isdigit() and (line[:3] != code or line[3:4] == b"-"):
                    line = await self._replies.readuntil()
                return FtpReply(int(code), line)
        except (OSError, EOFError, ValueError, asyncio.LimitOverrunError) as error:
            raise _broken(error) from None

    def _wait(self) -> asyncio.Timeout:
        now = asyncio.get_running_loop().time()
        return asyncio.timeout_at(min(now + self._timeout, self._deadline))


def _expect(reply: FtpReply, first_digit: int) -> FtpReply:
    if reply.code // 100 != first_digit:
        raise Declined(reply.code)
    return reply


def _broken(error: Exception) -> Broken:
    return Broken(Truncation.TIME if isinstance(error, TimeoutError) else Truncation.DISCONNECT)
