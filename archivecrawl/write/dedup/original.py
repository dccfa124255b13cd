"""Originals, and the rules for when a response may be stored as a revisit of one."""

import re
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from archivecrawl.common.warc.blocks import is_chunked
from archivecrawl.common.warc.records import Record
from archivecrawl.items import Exchange

IDENTICAL = "identical-payload-digest"
NOT_MODIFIED = "server-not-modified"

_LIKE_A_CHUNK = re.compile(rb"\s*[+-]?(0[xX])?[0-9a-fA-F_]+\s*[;\n]")


class Original(Struct, array_like=True, frozen=True, gc=False):
    """A response record that revisits can name. Stored as an array: new fields go last."""

    #: The look-up key: the payload's SHA-1 or, from an index, any digest in our spelling.
    digest: str
    status: int
    chunked: bool
    #: Its Content-Encoding; None if it is known only from an index.
    encoding: str | None
    url: str
    date: str
    record_id: str
    #: The name of one of the job's WARCs, or the path of a WARC or an index elsewhere.
    file: str
    #: None if its record cannot be read back, as when `file` is an index.
    offset: int | None
    #: The payload's, in hexadecimal, since different payloads can be made to share a SHA-1.
    #: Empty until its record has been read, unless that was done when it was written or imported.
    sha256: str = ""
    #: The digest that its record or index line gives, where that is not `digest`.
    label: str = ""

    def as_recorded(self) -> "Original":
        """A copy with the digest that revisits must carry: replay tools compare digests as text."""
        return replace(self, digest=self.label) if self.label else self

    def fits(self, exchange: Exchange) -> bool:
        """Whether a response with the same digest would replay rightly as its revisit.

        Replay tools put the revisit's head on the original's body as it was sent, or decode that
        body by the original's head, and some leave error pages out of their indexes.
        """
        if self.status != exchange.status:
            return False
        if self.encoding not in (None, encoding_of(exchange.headers)):
            return False
        if self.chunked == is_chunked(exchange.headers):
            return True
        # Crawlers have long stored plain bodies under chunked heads, so those are understood.
        return not self.chunked and not _LIKE_A_CHUNK.match(exchange.payload.read(64))


class Revisit(NamedTuple):
    """How a capture is stored as a revisit record: its WARC-Profile, and its original."""

    profile: str
    original: Original
    #: The original is not among this job's WARCs.
    is_outside: bool = False


def can_be_revisit(exchange: Exchange) -> bool:
    return bool(exchange.head and exchange.payload.size and not exchange.truncated)


def is_get(exchange: Exchange) -> bool:
    """Replay tools look for an original by its URL alone, which finds no other method's."""
    return not exchange.request or exchange.request.startswith(b"GET ")


def encoding_of(headers: dict[bytes, list[bytes]]) -> str:
    return b",".join(headers.get(b"content-encoding", ())).lower().decode("latin-1")


def original_in(
    record: Record, status: int, headers: dict[bytes, list[bytes]], file: str
) -> Original:
    return Original(
        record["WARC-Payload-Digest"],
        status,
        is_chunked(headers),
        encoding_of(headers),
        record.url,
        record["WARC-Date"],
        record["WARC-Record-ID"],
        file,
        record.offset,
    )
