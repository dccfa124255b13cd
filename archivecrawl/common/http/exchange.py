"""What crossed the wire for one URL, byte for byte."""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from archivecrawl.common.http.content_encoding import decode
from archivecrawl.common.http.spool import Spool

_CHARSET = re.compile(rb"""charset\s*=\s*["']?([\w:.-]{1,40})""", re.IGNORECASE)
_AFTER_THE_TYPE = re.compile(r"[;,\s]")


class Truncation(StrEnum):
    """The values of `WARC-Truncated`."""

    LENGTH = "length"
    TIME = "time"
    DISCONNECT = "disconnect"
    UNSPECIFIED = "unspecified"

    @property
    def annotation(self) -> str:
        """The annotation in crawl.log: cut at the size limit, at a time limit, or by the server."""
        return {"length": "lenTrunc", "time": "timeTrunc"}.get(self, "disconnectTrunc")


class RecordLocation(NamedTuple):
    """Where a record is in a WARC file."""

    filename: str
    offset: int
    length: int


@dataclass(slots=True)
class Exchange:
    """A request and its response. `head` and `body` are the response exactly as it was sent."""

    status: int
    #: What followed the head, chunk framing and trailers included.
    body: Spool
    #: The body without its chunk framing, but still content-encoded.
    payload: Spool
    #: The status line, the headers and the blank line. Empty in HTTP/0.9 and outside HTTP.
    head: bytes = b""
    #: The headers as a browser would understand them: unfolded, by their names in lower case.
    headers: dict[bytes, list[bytes]] = field(default_factory=dict)
    request: bytes = b""
    #: What the server sent ahead of the final response: 1xx responses and blank lines.
    interim: bytes = b""
    address: str = ""
    truncated: Truncation | None = None
    #: The body was truncated because the server fell silent, and not at the total time limit.
    stalled: bool = False
    #: The body is the start of a live stream, which never ends.
    is_sample: bool = False
    record_type: str = "response"
    #: The type of the record's block. Outside HTTP that is the payload's own.
    block_type: str = "application/http; msgtype=response"
    #: Rebuilt from the Response of a third-party handler or middleware, not taken off the wire.
    reconstructed: bool = False
    #: The request's body holds a password, and must go nowhere but into its own record.
    has_secret_body: bool = False
    #: "h2" or "h2c" if the messages went by HTTP/2, and are here in HTTP/1.1's syntax.
    protocol: str = ""
    #: The header lines that followed an HTTP/2 body. Those of HTTP/1.1 are part of `body`.
    trailers: bytes = b""

    @property
    def is_http(self) -> bool:
        return self.block_type.startswith("application/http")

    def header(self, name: bytes) -> bytes:
        """The last value of a header, given its name in lower case; empty if there is none."""
        values = self.headers.get(name)
        return values[-1] if values else b""

    def content(self, limit: int) -> bytes:
        """The payload with its content encodings undone, as far as they can be, up to `limit`."""
        return decode(self.payload, b",".join(self.headers.get(b"content-encoding", ())), limit)

    @property
    def mime(self) -> str:
        """The declared media type, in lower case and without parameters."""
        return _media_type(self.header(b"content-type") if self.is_http else self.block_type)

    @property
    def charset(self) -> str:
        """The encoding that the Content-Type names, if it names one."""
        label = _CHARSET.search(self.header(b"content-type"))
        return label[1].decode() if label else ""


@lru_cache(maxsize=64)
def _media_type(declared: bytes | str) -> str:
    text = declared.decode("latin-1") if isinstance(declared, bytes) else declared
    return _AFTER_THE_TYPE.split(text.strip(), 1)[0].lower()
