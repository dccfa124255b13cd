"""HTTP/2 messages in HTTP/1.1's syntax, which is how WARCs hold them and replay tools read them."""

import re
from collections.abc import Sequence
from http.client import responses
from typing import NamedTuple

from archivecrawl.common.http.framing import EndOfStream, Framing
from archivecrawl.common.http.head import Head
from archivecrawl.common.http.parser import ResponseParser, UnreadableResponse

#: Names and values, as in a HEADERS frame.
Fields = Sequence[tuple[bytes, bytes]]

_NAME = re.compile(rb"[\w!#$%&'*+.^`|~-]+")
_STATUS = re.compile(rb"(?!101)[1-9]\d\d")
_LINE_BREAKS = re.compile(rb"[\r\n\0]")
#: A request's headers that HTTP/2 forbids (RFC 9113, section 8.2.2).
_OF_THE_CONNECTION = frozenset(
    b"connection keep-alive proxy-connection te transfer-encoding upgrade".split()
)


class Http2Request(NamedTuple):
    """A request as HTTP/2 sends it."""

    fields: Fields
    body: bytes
    #: The HTTP/1.1 message without the headers that are not sent.
    as_stored: bytes


def http2_request(message: bytes, scheme: bytes) -> Http2Request:
    """Translates a request that was serialized for HTTP/1.1."""
    head, _, body = message.partition(b"\r\n\r\n")
    first, *lines = head.split(b"\r\n")
    method, path = first.split(b" ")[:2]
    fields, kept = [(b":method", method), (b":scheme", scheme), (b":path", path)], [first]
    for line in lines:
        name, _, value = line.partition(b":")
        if _NAME.fullmatch(name := name.lower()) and name not in _OF_THE_CONNECTION:
            kept.append(line)
            if name == b"host":
                fields.insert(1, (b":authority", value.strip()))
            else:
                fields.append((name, value.strip()))
    return Http2Request(fields, body, b"\r\n".join([*kept, b"", body]))


class Http2ResponseParser(ResponseParser):
    """Is fed the heads that `head_for` makes, and then the data of the stream."""

    def head_for(self, fields: Fields, *, is_interim: bool) -> bytes:
        """Raises UnreadableResponse unless the fields have one status of the expected kind."""
        status = b",".join(value for name, value in fields if name == b":status")
        if not _STATUS.fullmatch(status) or status.startswith(b"1") != is_interim:
            raise UnreadableResponse("h2:badStatus")
        lines = self._lines([field for field in fields if field[0] != b":status"])
        return b"HTTP/1.1 %s %s\r\n%s\r\n" % (
            status,
            responses.get(int(status), "").encode(),
            lines,
        )

    def feed_trailers(self, fields: Fields) -> None:
        self.trailers = self._lines(fields)

    def end_stream(self) -> None:
        """The server says that the response is complete."""
        if isinstance(self.framing, EndOfStream):
            self.framing.end()

    @property
    def leaves_connection_fit(self) -> bool:
        return self.framing.is_done

    def _framing_for(self, head: Head) -> Framing:
        return EndOfStream(super()._framing_for(head))

    def _lines(self, fields: Fields) -> bytes:
        """A line for each field. None may start another line, or declare chunk framing."""
        fit = [
            (name, _LINE_BREAKS.sub(b" ", value))
            for name, value in fields
            if _NAME.fullmatch(name) and name.lower() != b"transfer-encoding"
        ]
        if fit != list(fields) and "badHeaders" not in self.annotations:
            self.annotations += ("badHeaders",)
        return b"".join(b"%s: %s\r\n" % (name.lower(), value) for name, value in fit)
