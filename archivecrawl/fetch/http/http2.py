"""An HTTP/2 connection (RFC 9113) with one stream at a time, on the `h2` library."""

import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection
from h2.errors import ErrorCodes
from h2.exceptions import DenialOfServiceError, FrameTooLargeError, ProtocolError
from h2.settings import SettingCodes, Settings
from hpack import Decoder, HeaderTuple

from archivecrawl.common.http.exchange import Truncation
from archivecrawl.common.http.http2 import Http2ResponseParser, http2_request
from archivecrawl.common.http.parser import (
    MAX_HEAD,
    HeadTooLong,
    UnreadableResponse,
    VersionRefused,
)
from archivecrawl.fetch.http.connection import Connection, Transfer

#: The bytes that a server may send ahead. They are spooled as they come, so this costs no memory.
_WINDOW = 1 << 24
#: The most frames other than DATA for one request. Each PING, say, makes us buffer an answer.
_MAX_CONTROL_FRAMES = 10_000

_FRAME_HEADER_BYTES = 9
_DATA, _SETTINGS, _GOAWAY = 0, 4, 7
#: The last stream that the server will answer, and an error code.
_GOAWAY_BODY = struct.Struct("!II")
_ERROR_NAMES = {code.value: code.name for code in ErrorCodes}


class _LengthHidingDecoder(Decoder):
    """Respells `content-length`, so that `h2` does not discard a response whose length is wrong."""

    def decode(self, data: Any, raw: bool = False) -> list[HeaderTuple]:
        return [
            HeaderTuple(b"Content-Length", field[1]) if field[0] == b"content-length" else field
            for field in super().decode(data, raw)
        ]


def _start_session() -> H2Connection:
    """A client that takes no pushed streams, and leaves the checks of headers to our parser."""
    session = H2Connection(
        H2Configuration(
            validate_inbound_headers=False,
            normalize_inbound_headers=False,
            validate_outbound_headers=False,
        )
    )
    session.decoder = _LengthHidingDecoder(MAX_HEAD)
    session.local_settings = Settings(
        initial_values={
            SettingCodes.ENABLE_PUSH: 0,
            SettingCodes.INITIAL_WINDOW_SIZE: _WINDOW,
            SettingCodes.MAX_HEADER_LIST_SIZE: MAX_HEAD,
        }
    )
    session.initiate_connection()
    session.increment_flow_control_window(_WINDOW - session.inbound_flow_control_window)
    return session


class Http2Connection(Connection):
    """Passes a stream's response to the current transfer, in HTTP/1.1's syntax."""

    parser_class = Http2ResponseParser

    def __init__(self, address: str) -> None:
        super().__init__(address)
        self._session = _start_session()
        self._buffer = bytearray()
        self._stream = self._control_frames = 0
        #: What flow control has so far held back of the request's body.
        self._unsent = memoryview(b"")
        self._has_settings = self._is_going_away = False

    @property
    def protocol(self) -> str:
        return "h2" if self.tls else "h2c"

    def as_stored(self, request: bytes) -> bytes:
        return http2_request(request, b"").as_stored

    async def send(self, request: bytes, transfer: Transfer) -> Truncation | None:
        cut_by = await super().send(request, transfer)
        if self._is_going_away or self._unsent:
            self.close()
        # Without TLS, only its settings show that the server speaks HTTP/2.
        if not (self._has_settings or self.tls):
            raise VersionRefused
        return cut_by

    def close(self) -> None:
        if self.is_open and self._has_settings:
            with suppress(ProtocolError):
                self._session.close_connection()
            self._flush()
        super().close()

    def _write(self, request: bytes) -> None:
        fields, body, _ = http2_request(request, b"https" if self.tls else b"http")
        self._unsent = memoryview(body)
        try:
            self._stream, self._control_frames = self._session.get_next_available_stream_id(), 0
            self._session.send_headers(self._stream, fields, end_stream=not self._unsent)
        except ProtocolError:  # the server allows no stream, or the stream ids are used up
            self._break_off(ErrorCodes.REFUSED_STREAM)
        else:
            self._receive(b"")

    def _receive(self, data: bytes) -> None:
        self._buffer += data
        # The server's settings may come before the first request, when nothing can be written yet.
        if not self._stream:
            if len(self._buffer) > MAX_HEAD:
                self.close()
            return
        try:
            for frame in self._frames():
                self._read_frame(frame)
            self._send_body()
        except DenialOfServiceError:
            self._fail(HeadTooLong())
        except ProtocolError as error:
            self._break_off(error.error_code)
        except UnreadableResponse as error:
            self._fail(error)
        self._flush()

    def _frames(self) -> Iterator[bytes]:
        """The whole frames in the buffer.

        `h2` gets them one by one, since at a bad frame it drops the events of those before it.
        """
        buffer = self._buffer
        while self.is_open and len(buffer) >= _FRAME_HEADER_BYTES:
            length, kind = int.from_bytes(buffer[:3]), buffer[3]
            if not self._has_settings and kind != _SETTINGS:
                raise VersionRefused
            if length > self._session.max_inbound_frame_size:
                raise FrameTooLargeError
            self._has_settings = True
            if len(buffer) < (end := _FRAME_HEADER_BYTES + length):
                if kind == _DATA and (transfer := self._running):
                    transfer.receive(b"")  # a frame that comes slowly is no silence
                return
            frame = bytes(buffer[:end])
            del buffer[:end]
            yield frame

    def _read_frame(self, frame: bytes) -> None:
        kind = frame[3]
        self._control_frames += kind != _DATA
        if self._control_frames > _MAX_CONTROL_FRAMES:
            self._break_off(ErrorCodes.ENHANCE_YOUR_CALM)
        elif kind == _GOAWAY and len(frame) >= _FRAME_HEADER_BYTES + _GOAWAY_BODY.size:
            self._go_away(*_GOAWAY_BODY.unpack_from(frame, _FRAME_HEADER_BYTES))
        else:
            for event in self._session.receive_data(frame):
                if isinstance(event, events.DataReceived):
                    size = event.flow_controlled_length
                    self._session.acknowledge_received_data(size, event.stream_id)
                if getattr(event, "stream_id", None) == self._stream and self._running:
                    self._pass_on(event, self._running)

    def _go_away(self, last_stream: int, code: int) -> None:
        """Lets the server finish a stream that it has taken. `h2` would read no further."""
        self._is_going_away = True
        if code != ErrorCodes.NO_ERROR or last_stream < self._stream or not self._running:
            self._break_off(code)

    def _pass_on(self, event: events.Event, transfer: Transfer) -> None:
        parser = transfer.parser
        assert isinstance(parser, Http2ResponseParser)
        match event:
            case events.InformationalResponseReceived():
                transfer.receive(parser.head_for(event.headers, is_interim=True))
            case events.ResponseReceived():
                transfer.receive(parser.head_for(event.headers, is_interim=False))
            case events.DataReceived() if parser.head is None:
                raise ProtocolError
            case events.DataReceived() if event.data:
                transfer.receive(event.data)
            case events.TrailersReceived():
                parser.feed_trailers(event.headers)
            case events.StreamEnded():
                parser.end_stream()
                transfer.connection_lost(None)
            case events.StreamReset():
                self._break_off(event.error_code)

    def _send_body(self) -> None:
        session = self._session
        while self._unsent and self._running:
            window = session.local_flow_control_window(self._stream)
            if (size := min(window, session.max_outbound_frame_size)) <= 0:
                return
            piece, self._unsent = bytes(self._unsent[:size]), self._unsent[size:]
            session.send_data(self._stream, piece, end_stream=not self._unsent)

    def _flush(self) -> None:
        if (data := self._session.data_to_send()) and not self.transport.is_closing():
            self.transport.write(data)

    def _break_off(self, code: int) -> None:
        """Closes the connection for an error code. What came of the response is kept."""
        annotation = f"h2:{_ERROR_NAMES.get(code, code)}"
        if transfer := self._running:
            # After these two the server has not acted on the request, which may go again at once.
            if transfer.parser.head or code in (ErrorCodes.NO_ERROR, ErrorCodes.REFUSED_STREAM):
                transfer.parser.annotations += (annotation,)
                transfer.connection_lost(None)
            elif code == ErrorCodes.HTTP_1_1_REQUIRED:
                transfer.fail(VersionRefused())
            else:
                transfer.fail(UnreadableResponse(annotation))
        self.close()

    def _fail(self, error: UnreadableResponse) -> None:
        """Closes the connection. The error ends the transfer, unless a head has come."""
        if (transfer := self._running) and transfer.parser.head is None:
            transfer.fail(error)
        self._break_off(ErrorCodes.PROTOCOL_ERROR)
