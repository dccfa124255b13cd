"""Where a response's body ends (RFC 9112, section 6.3), and which of its bytes are payload."""

import re
from collections.abc import Callable

from archivecrawl.common.http.head import Head

_CHUNK_SIZE = re.compile(rb"[ \t]*(?:0[xX])?([0-9a-fA-F]+)[ \t]*(?:;.*)?\r?\n", re.DOTALL)
_BLANK_LINES = (b"\r\n", b"\n")
_MAX_LINE = 1 << 16
_MAX_LENGTH_DIGITS = 19


class Framing:
    """A body that ends when the connection does. The base of the other framings."""

    #: The declared end has been reached.
    is_done = False
    #: Nothing would be missing if the connection closed now.
    may_end = True
    #: How many bytes came after the declared end.
    surplus = 0
    #: crawl.log's annotation, if the framing was not what the headers promised.
    anomaly = ""
    #: The length that the head declares, if it declares one.
    longest: int | None = None

    def feed(self, data: bytes) -> bytes:
        """The payload in the next bytes of the body."""
        return data


class Length(Framing):
    """A body with a Content-Length. Of several, the longest is awaited; the shortest will do."""

    longest: int

    def __init__(self, shortest: int, longest: int) -> None:
        self.shortest, self.longest = shortest, longest
        self.anomaly = "" if shortest == longest else "conflictingLengths"
        self._received = 0
        self.feed(b"")

    def feed(self, data: bytes) -> bytes:
        self._received += len(data)
        self.may_end = self._received >= self.shortest
        self.is_done = self._received >= self.longest
        self.surplus = max(0, self._received - self.longest)
        return data


class Chunked(Framing):
    """A chunked body. Once a line breaks the framing, all that follows is payload."""

    def __init__(self) -> None:
        self.may_end = False
        self._left_in_chunk = 0
        self._line = bytearray()
        self._read_line: Callable[[bytes], bool] = self._size_line

    def feed(self, data: bytes) -> bytes:
        payload, position = [], 0
        while position < len(data) and not self.is_done:
            if self.anomaly:
                end = len(data)
                payload.append(data[position:])
            elif self._left_in_chunk:
                end = min(position + self._left_in_chunk, len(data))
                self._left_in_chunk -= end - position
                payload.append(data[position:end])
            else:
                end = data.find(b"\n", position) + 1 or len(data)
                self._line += data[position:end]
                payload.append(self._end_line())
            position = end
        self.surplus += len(data) - position
        return b"".join(payload)

    def _end_line(self) -> bytes:
        """Reads the buffered line once whole. Returns it as payload if it breaks the framing."""
        too_long = len(self._line) > _MAX_LINE
        if not too_long and not self._line.endswith(b"\n"):
            return b""
        line = bytes(self._line)
        self._line.clear()
        if not too_long and self._read_line(line):
            return b""
        self.anomaly, self.may_end = "badChunking", True
        return line

    def _size_line(self, line: bytes) -> bool:
        if size := _CHUNK_SIZE.fullmatch(line):
            self._left_in_chunk = int(size[1], 16)
            self.may_end = not self._left_in_chunk
            self._read_line = self._chunk_end if self._left_in_chunk else self._trailer
        return size is not None

    def _chunk_end(self, line: bytes) -> bool:
        self._read_line = self._size_line
        return line in _BLANK_LINES

    def _trailer(self, line: bytes) -> bool:
        self.is_done = line in _BLANK_LINES
        return True


class EndOfStream(Framing):
    """An HTTP/2 body. It is whole once its stream has ended, unless less came than was declared."""

    def __init__(self, declared: Framing) -> None:
        self.may_end = False
        self.longest, self.anomaly = declared.longest, declared.anomaly
        self._declared = declared

    def feed(self, data: bytes) -> bytes:
        return self._declared.feed(data)

    def end(self) -> None:
        self.is_done = self.may_end = self._declared.may_end
        self.surplus = self._declared.surplus


def framing_of(head: Head, method: str) -> Framing:
    # What follows the answer to CONNECT is the tunnel's, or an error page that nobody reads.
    if method in ("HEAD", "CONNECT") or head.status in (204, 304):
        return Length(0, 0)
    if codings := set(head.tokens(b"transfer-encoding")) - {b"", b"identity"}:
        return Chunked() if b"chunked" in codings else Framing()
    declared = head.tokens(b"content-length")
    lengths = [int(n) for n in declared if n.isdigit() and len(n) <= _MAX_LENGTH_DIGITS]
    return Length(min(lengths), max(lengths)) if lengths else Framing()
