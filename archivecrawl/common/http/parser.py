"""An HTTP/1 response parser that refuses next to nothing and keeps every byte."""

import re
from pathlib import Path

from archivecrawl.common.http.exchange import Exchange, Truncation
from archivecrawl.common.http.framing import Chunked, Framing, framing_of
from archivecrawl.common.http.head import HTTP_09, Head, parse_head
from archivecrawl.common.http.spool import Spool

#: Bytes before the body. Chromium stops at a quarter of this.
MAX_HEAD = 1 << 20
HEAD_END = re.compile(rb"\n\r?\n")

# Browsers look a few bytes in for the status line, as past a stray byte-order mark.
_STATUS_START = re.compile(rb".{0,4}?(http[/ ])", re.IGNORECASE | re.DOTALL)
_STATUS_WINDOW = 9
_NEWLINES = re.compile(rb"[\r\n]*")
#: The header of a SETTINGS or GOAWAY frame, with which an HTTP/2 server answers anything.
_HTTP2_FRAME = re.compile(rb"\0\0.[\x04\x07]\0{5}", re.DOTALL)


class UnreadableResponse(Exception):
    """Nothing came that could be stored as a response. The text is an annotation for crawl.log."""


class HeadTooLong(UnreadableResponse):
    """The server sent more than `MAX_HEAD` bytes before the body."""

    def __init__(self) -> None:
        super().__init__("headersTooLong")


class VersionRefused(UnreadableResponse):
    """The server does not speak the version of HTTP that it was spoken to in."""

    def __init__(self) -> None:
        super().__init__("httpVersionRefused")


class ResponseParser:
    """Parses one response. It does no I/O, and its input may be split anywhere."""

    #: For crawl.log: what was odd about the response, besides its framing.
    annotations: tuple[str, ...] = ()
    #: As in `Exchange`.
    trailers = b""

    def __init__(self, method: str = "GET", max_size: int = 0, spool: Path | None = None) -> None:
        #: The final response's head, once it is whole.
        self.head: Head | None = None
        self.framing = Framing()
        #: The body went past `max_size`, and was cut there.
        self.is_over_size = False
        self.body = self.payload = Spool(directory=spool)
        self._method = method
        self._max_size = max_size
        self._spool = spool
        # All that came before the body; where in it the last 1xx response ends, and the next head
        # starts; and how far it has been searched.
        self._buffer = bytearray()
        self._interim_end = 0
        self._head_start: int | None = None
        self._searched = 0
        self._interim = b""
        self._head_is_cut = False

    @property
    def is_untouched(self) -> bool:
        return self.head is None and not self._buffer

    @property
    def leaves_connection_fit(self) -> bool:
        """Whether the next bytes can be trusted to belong to whatever is sent next."""
        framing = self.framing
        in_step = framing.is_done and not (framing.surplus or framing.anomaly)
        return bool(self.head and in_step and (self.head.keeps_alive or self._method == "CONNECT"))

    def feed(self, data: bytes) -> bytes:
        """Takes the next bytes from the server, and returns the payload among them."""
        if self.head is None:
            self._buffer += data
            data = self._read_heads()
        if self._max_size and self.body.size + len(data) > self._max_size:
            self.is_over_size = True
            data = data[: self._max_size - self.body.size]
        if not data:
            return b""
        self.body.write(data)
        payload = self.framing.feed(data)
        if self.payload is not self.body:
            self.payload.write(payload)
        return payload

    def feed_end(self) -> None:
        """The server closed the connection. An incomplete head is taken as complete."""
        if self.head is not None:
            return
        if self._head_start is not None:
            head = parse_head(bytes(self._buffer[self._head_start :]))
            if not head.is_interim:
                self._head_is_cut = True
                self._begin_body(head, self._head_start)
        elif self._buffer[self._interim_end :].strip():
            self.feed(self._begin_body(HTTP_09, self._interim_end))

    def exchange(self, cut_by: Truncation | None = None) -> Exchange:
        """What was received. `cut_by` is why reading ended, unless the server simply closed."""
        assert self.head is not None
        if self.framing.is_done and not self._head_is_cut:
            cut_by = None
        elif self.is_over_size:
            cut_by = Truncation.LENGTH
        elif self._head_is_cut or not self.framing.may_end:
            cut_by = cut_by or Truncation.DISCONNECT
        return Exchange(
            self.head.status,
            self.body,
            self.payload,
            head=self.head.raw,
            headers=self.head.headers,
            interim=self._interim,
            trailers=self.trailers,
            truncated=cut_by,
        )

    def _read_heads(self) -> bytes:
        """Reads past any 1xx responses to the final head. Returns what has come of the body."""
        buffer = self._buffer
        while True:
            if self._head_start is None:
                newlines = _NEWLINES.match(buffer, self._searched)
                assert newlines
                self._searched = start = newlines.end()
                if start + _STATUS_WINDOW > min(len(buffer), MAX_HEAD):
                    break
                status = _STATUS_START.match(buffer, start)
                if status is None:
                    if _HTTP2_FRAME.match(buffer):
                        raise VersionRefused
                    return self._begin_body(HTTP_09, self._interim_end)
                self._head_start = self._searched = status.start(1)
            end = HEAD_END.search(buffer, self._searched, MAX_HEAD)
            if end is None:
                self._searched = max(self._searched, len(buffer) - 2)
                break
            head = parse_head(bytes(buffer[self._head_start : end.end()]))
            if not head.is_interim:
                return self._begin_body(head, self._head_start)
            self._head_start, self._interim_end, self._searched = None, end.end(), end.end()
        if len(buffer) > MAX_HEAD:
            raise HeadTooLong
        return b""

    def _framing_for(self, head: Head) -> Framing:
        return framing_of(head, self._method) if head.raw else Framing()

    def _begin_body(self, head: Head, start: int) -> bytes:
        self.head = head
        self.framing = self._framing_for(head)
        if isinstance(self.framing, Chunked):
            self.payload = Spool(directory=self._spool)
        self._interim = bytes(self._buffer[:start])
        body = bytes(memoryview(self._buffer)[start + len(head.raw) :])
        self._buffer = bytearray()
        return body
