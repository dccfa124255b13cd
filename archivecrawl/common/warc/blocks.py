"""What is in a record's block: an HTTP response, or named fields.

Responses are read by the rules that they were fetched by, so that payloads and digests agree.
"""

import hashlib
from collections.abc import Iterable, Iterator
from itertools import chain

from archivecrawl.common.http.exchange import Exchange, Truncation
from archivecrawl.common.http.framing import framing_of
from archivecrawl.common.http.head import HTTP_09, Head, parse_head
from archivecrawl.common.http.parser import HEAD_END, MAX_HEAD
from archivecrawl.common.http.spool import Spool
from archivecrawl.common.warc.digests import algorithm_of, label_of, normalized
from archivecrawl.common.warc.records import Record

_TRUNCATIONS = {truncation.value: truncation for truncation in Truncation}


def read_start(record: Record, limit: int) -> bytes:
    """The block, or about `limit` bytes of it."""
    start = bytearray()
    while len(start) < limit and (chunk := next(record.block, b"")):
        start += chunk
    return bytes(start)


def split_message(record: Record) -> tuple[Head, Iterator[bytes]]:
    """The head, and the body as it was sent. Outside HTTP the whole block is the body."""
    if not record.is_http:
        return HTTP_09, record.block
    start, end = b"", None
    while not end and len(start) < MAX_HEAD and (chunk := next(record.block, b"")):
        start += chunk
        end = HEAD_END.search(start)
    if record.type != "request" and start[:5].lower() not in (b"http/", b"http "):
        return HTTP_09, chain([start], record.block)
    length = end.end() if end else len(start)
    return parse_head(start[:length]), chain([start[length:]], record.block)


def read_exchange(record: Record, limit: int) -> Exchange:
    """A response, revisit or resource record, with at most `limit` bytes of its body."""
    head, chunks = split_message(record)
    framing, body = framing_of(head, "GET"), Spool()
    payload = Spool() if is_chunked(head.headers) else body
    truncated = None
    # Heritrix marks every revisit so, for the payload that it leaves out.
    if record["WARC-Truncated"] and record.type != "revisit":
        truncated = _TRUNCATIONS.get(record["WARC-Truncated"], Truncation.UNSPECIFIED)
    for chunk in chunks:
        wanted = chunk[: limit - body.size]
        body.write(wanted)
        if payload is not body:
            payload.write(framing.feed(wanted))
        if len(wanted) < len(chunk):
            truncated = truncated or (Truncation.LENGTH if limit else None)
            break
    return Exchange(
        head.status,
        body,
        payload,
        head=head.raw,
        headers=head.headers,
        address=record["WARC-IP-Address"],
        truncated=truncated,
        record_type=record.type,
        block_type=record["Content-Type"],
    )


class PayloadDigests:
    """Reads a record's block through, for the digests of its payload.

    By the standard a payload has no chunk framing. wget, Heritrix and warcio leave the framing in,
    so the digest that the record declares is taken both ways.
    """

    def __init__(self, record: Record, algorithms: Iterable[str] = ()) -> None:
        label = record["WARC-Payload-Digest"]
        declared = algorithm_of(label)
        # Indexers give a record that declares no digest the SHA-1 of its body as stored.
        algorithm = declared or "sha1"
        self.head, body = split_message(record)
        framing = framing_of(self.head, "GET")
        hashes = {n: hashlib.new(n, usedforsecurity=False) for n in {algorithm, *algorithms}}
        framed = hashes[algorithm].copy() if is_chunked(self.head.headers) else None
        for chunk in body:
            payload = framing.feed(chunk)
            for each in hashes.values():
                each.update(payload)
            if framed:
                framed.update(chunk)
        #: Whether the body is as long as its HTTP head or its chunks say.
        self.is_whole = framing.may_end
        #: By algorithm: the digest of the payload without chunk framing.
        self.raw = {name: each.digest() for name, each in hashes.items()}
        #: Normalized labels, by the record's algorithm: with any chunk framing, and without.
        self.as_stored = label_of(algorithm, (framed or hashes[algorithm]).digest())
        self.unframed = label_of(algorithm, self.raw[algorithm])
        self.is_wrong = bool(declared) and normalized(label) not in (self.as_stored, self.unframed)


def is_chunked(headers: dict[bytes, list[bytes]]) -> bool:
    return b"chunked" in b",".join(headers.get(b"transfer-encoding", ())).lower()


def read_metadata(record: Record) -> dict[str, str]:
    """The fields of a warcinfo or metadata record, as far as the outlinks, which come last."""
    text = read_start(record, 1 << 16).partition(b"\r\noutlink: ")[0].decode(errors="replace")
    parts = (line.partition(":") for line in text.split("\r\n"))
    return {name: value.strip() for name, _, value in parts if name}
