"""Rewrites a revisit whose original is removed: as a full response, or to name another original."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from archivecrawl.common.errors import JobError
from archivecrawl.common.http.framing import framing_of
from archivecrawl.common.http.head import parse_head
from archivecrawl.common.warc.blocks import is_chunked, split_message
from archivecrawl.common.warc.digests import digest_of
from archivecrawl.common.warc.records import records_at

_END = b"\r\n\r\n"
_FIELD = re.compile(rb"\r\n(?![ \t])")
_OF_A_REVISIT = (
    *("WARC-Profile", "WARC-Truncated"),
    *("WARC-Refers-To", "WARC-Refers-To-Target-URI", "WARC-Refers-To-Date"),
)


class NewOriginal(Struct, frozen=True):
    """A revisit that becomes a full response, and that other revisits then name."""

    url: str
    date: str
    record_id: str
    #: The record whose payload it takes.
    replaces: str
    chunked: bool
    #: Where it is before the rewriting.
    file: str
    offset: int


def pointed_at(revisit: bytes, original: NewOriginal) -> Iterator[bytes]:
    """A revisit record, uncompressed, with its reference changed."""
    header, _, block = revisit.partition(_END)
    fields = {
        "WARC-Refers-To-Target-URI": original.url,
        "WARC-Refers-To-Date": original.date,
        "WARC-Refers-To": original.record_id,
    }
    yield _header(header, fields)
    yield block


def as_response(revisit: bytes, head: bytes, warc: Path, offset: int) -> Iterator[bytes]:
    """A revisit record as a response: `head`, and the body of the original at a place in a WARC.

    It keeps its ID, which its request and metadata records name.
    """
    length = 0

    def counted_block() -> Iterator[bytes]:
        nonlocal length
        for piece in _block(head, warc, offset):
            length += len(piece)
            yield piece

    digest = digest_of("sha1", counted_block())
    fields = {
        "WARC-Type": "response",
        "WARC-Was-Revisit": "true",
        "Content-Type": "application/http; msgtype=response",
        "WARC-Block-Digest": digest,
        "Content-Length": str(length),
    }
    yield _header(revisit.partition(_END)[0], dict.fromkeys(_OF_A_REVISIT, "") | fields)
    yield from _block(head, warc, offset)
    yield _END


def _header(header: bytes, fields: dict[str, str]) -> bytes:
    """A record's header with some fields set, each in its place. An empty value removes one."""
    new = {name.lower().encode(): v and f"{name}: {v}" for name, v in fields.items()}
    lines = []
    for line in _FIELD.split(header):
        name = line.partition(b":")[0].lower()
        lines.append(new.pop(name).encode() if name in new else line)
    return b"\r\n".join(filter(None, [*lines, *map(str.encode, new.values())])) + _END


def _block(head: bytes, warc: Path, offset: int) -> Iterator[bytes]:
    """The head, and the original's body with the framing that the head declares."""
    with records_at(warc, offset) as records:
        if (original := next(records, None)) is None:
            raise JobError(f"{warc}, offset {offset}: the file ends before this")
        its_head, body = split_message(original)
        wants_chunks = is_chunked(parse_head(head).headers)
        yield head
        if wants_chunks == is_chunked(its_head.headers):
            yield from body
        elif wants_chunks:
            yield from (b"%x\r\n%s\r\n" % (len(piece), piece) for piece in body if piece)
            yield b"0\r\n\r\n"
        else:
            yield from map(framing_of(its_head, "GET").feed, body)
