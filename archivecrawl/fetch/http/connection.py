"""One connection to a server, and one transfer at a time over it."""

import asyncio
import math
import ssl
import time
from typing import NamedTuple, Protocol, cast

from archivecrawl.common.http.exchange import Truncation
from archivecrawl.common.http.framing import Framing
from archivecrawl.common.http.head import Head
from archivecrawl.common.http.parser import ResponseParser
from archivecrawl.fetch.http.streams import SNIFF_BYTES, Stream, stream_of
from archivecrawl.items import Status

#: A server that sent more than it declared, or that is to close, gets this long to send the rest.
_LINGER = 0.25
#: A read of tiny chunks can take this long to parse. The next read then yields to the event loop.
_SLOW_READ_SECONDS = 0.04


class Limits(NamedTuple):
    """When a transfer is truncated."""

    #: The longest silence, and the most time in all.
    timeout: float
    max_time: float
    max_size: int = 0
    #: How long a live stream is read for; 0 to treat it as any other response.
    stream_time: float = 0


class DownloadListener(Protocol):
    """Sees a response as it comes. Either method returns False to stop it."""

    def head(self, head: Head, framing: Framing) -> bool: ...

    def payload(self, data: bytes) -> bool: ...


class Transfer:
    """Feeds a parser until its response ends, by itself or by a limit."""

    def __init__(
        self,
        parser: ResponseParser,
        limits: Limits,
        listener: DownloadListener | None = None,
        started: float | None = None,
    ) -> None:
        """`started` is when `max_time` began to run, by the monotonic clock."""
        self.parser = parser
        self.limits = limits
        self.head_time = 0.0
        #: Bytes, the head's included.
        self.received = 0
        #: Reading ended because the server fell silent, or because a stream's sample is complete.
        self.stalled = self.is_sample = False
        #: By the wall clock. The task that awaits `ended` may wake only after other work.
        self.end_time = 0.0
        self._timeout = limits.timeout
        self._listener = listener
        self._loop = asyncio.get_running_loop()
        #: Gives why reading was cut short; None if the response or the connection simply ended.
        self.ended: asyncio.Future[Truncation | None] = self._loop.create_future()
        self._last_heard = self._loop.time()
        left = limits.max_time - (time.monotonic() - started if started else 0)
        self._deadline = self._last_heard + left
        #: When to check for a live stream. Most responses are over by then, and cost nothing.
        self._stream_check = self._last_heard + (limits.stream_time or math.inf)
        wait = min(limits.timeout, left, limits.stream_time or left)
        self._timer = self._loop.call_later(wait, self._check_time)

    def receive(self, data: bytes) -> None:
        self._last_heard = self._loop.time()
        self.received += len(data)
        parser = self.parser
        try:
            payload = parser.feed(data)
            if parser.head and (not self._goes_on(parser.head, payload) or parser.is_over_size):
                self._end(Truncation.LENGTH)
        except Exception as error:
            self.fail(error)
        if parser.framing.surplus:
            self._linger()
        elif parser.framing.is_done:
            if parser.head and not parser.leaves_connection_fit and not parser.head.keeps_alive:
                self._linger()
            else:
                self._end(None)

    def connection_lost(self, error: Exception | None) -> None:
        self.parser.feed_end()
        self._end(Truncation.DISCONNECT if error else None)

    def fail(self, error: Exception) -> None:
        self.ended.set_exception(error)

    def time_out(self) -> None:
        """Ends the transfer as if the server had fallen silent."""
        self.stalled = True
        self._end(Truncation.TIME)

    def close(self) -> None:
        self._timer.cancel()

    def stream(self) -> Stream | None:
        parser = self.parser
        if not (parser.head and self.limits.stream_time):
            return None
        return stream_of(parser.head, parser.framing, parser.payload.read(SNIFF_BYTES))

    def _goes_on(self, head: Head, payload: bytes) -> bool:
        listener = self._listener
        if not self.head_time:
            self.head_time = time.monotonic()
            if listener and not listener.head(head, self.parser.framing):
                return False
        return not (listener and payload) or listener.payload(payload)

    def _end(self, cut_by: Truncation | None) -> None:
        if not self.ended.done():
            self.end_time = time.time()
            self.ended.set_result(cut_by)

    def _linger(self) -> None:
        if self._timeout > _LINGER:
            self._timeout = _LINGER
            self._timer.cancel()
            self._timer = self._loop.call_later(_LINGER, self._check_time)

    def _check_time(self) -> None:
        # One timer that looks at the clock is cheaper than a new one for every packet.
        now = self._loop.time()
        if now >= self._stream_check and not self.ended.done():
            self._end_if_sampled(now)
        left = min(self._last_heard + self._timeout, self._deadline) - now
        if left > 0.001:
            self._timer = self._loop.call_later(
                min(left, self._stream_check - now), self._check_time
            )
        else:
            # Bytes may have been waiting while something else held the event loop up.
            self._timer = self._loop.call_later(0.01, self._time_out, self._last_heard)

    def _end_if_sampled(self, now: float) -> None:
        self._stream_check = now + self.limits.stream_time
        if stream := self.stream():
            seconds = time.monotonic() - self.head_time
            left = stream.value * self.limits.stream_time - seconds
            if left > 0:
                self._stream_check = now + left
            elif stream.is_live(self.received, seconds):
                self.is_sample = True
                self._end(Truncation.TIME)

    def _time_out(self, last_heard: float) -> None:
        if self._loop.time() >= self._deadline:
            self._end(Truncation.TIME)
        elif self._last_heard == last_heard:
            self.time_out()
        else:
            self._check_time()


class Connection(asyncio.Protocol):
    """Passes a socket's data to the current transfer. It speaks HTTP/1, and a subclass HTTP/2."""

    parser_class = ResponseParser

    def __init__(self, address: str) -> None:
        self.address = address
        self.is_open = True
        self._transfer: Transfer | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast("asyncio.Transport", transport)
        # A transport forgets this once it is closed.
        self.tls: ssl.SSLObject | None = transport.get_extra_info("ssl_object")
        #: The protocol that the server chose in the TLS handshake, if it chose one.
        self.alpn = self.tls.selected_alpn_protocol() if self.tls else None

    @property
    def protocol(self) -> str:
        """As in `Exchange`."""
        return ""

    def as_stored(self, request: bytes) -> bytes:
        """What this kind of connection sends of a request, in HTTP/1.1's syntax."""
        return request

    def data_received(self, data: bytes) -> None:
        slow_after = time.monotonic() + _SLOW_READ_SECONDS
        self._receive(data)
        if time.monotonic() > slow_after and self._running:
            self.transport.pause_reading()
            asyncio.get_running_loop().call_soon(self._read_on)

    @property
    def _running(self) -> Transfer | None:
        """The current transfer, until it has ended."""
        transfer = self._transfer
        return transfer if transfer and not transfer.ended.done() else None

    def _write(self, request: bytes) -> None:
        self.transport.write(request)

    def _receive(self, data: bytes) -> None:
        if transfer := self._running:
            transfer.receive(data)
        else:
            # Nobody asked for this, so nothing that follows can be trusted to be an answer.
            self.close()

    def _read_on(self) -> None:
        if self.is_open and not self.transport.is_closing():
            self.transport.resume_reading()

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_open = False
        if transfer := self._running:
            transfer.connection_lost(exc)

    async def send(self, request: bytes, transfer: Transfer) -> Truncation | None:
        """Sends a request and waits out its transfer. Stays open only if fit for another."""
        self._transfer = transfer
        try:
            if self.is_open and not self.transport.is_closing():
                self._write(request)
            else:
                transfer.connection_lost(None)
            return await transfer.ended
        finally:
            self._transfer = None
            transfer.close()
            if not transfer.parser.leaves_connection_fit:
                self.close()

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self.transport.abort()


def failure_status(cut_by: Truncation | None) -> Status:
    return Status.TIMEOUT if cut_by is Truncation.TIME else Status.CONNECTION_LOST
