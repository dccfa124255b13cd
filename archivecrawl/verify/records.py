"""What can be wrong with a record that is framed rightly."""

import hashlib
from base64 import b32encode, b64encode, urlsafe_b64encode
from collections.abc import Iterable, Iterator

from archivecrawl.reading.blocks import is_chunked, split_message
from archivecrawl.reading.records import CAPTURE_TYPES, EMPTY_DIGEST, Record
from archivecrawl.wire.framing import framing_of

_MANDATORY = ("WARC-Type", "WARC-Record-ID", "WARC-Date")
_ALGORITHMS = hashlib.algorithms_guaranteed - {"shake_128", "shake_256"}


class _Digest:
    """A labelled digest. The standard leaves its encoding open, and tools differ."""

    def __init__(self, label: str) -> None:
        algorithm, _, self._declared = label.partition(":")
        name = algorithm.lower().replace("sha-", "sha").replace("-", "_")
        self._hash = hashlib.new(name, usedforsecurity=False) if name in _ALGORITHMS else None
        self.is_unknown = bool(label) and self._hash is None

    def update(self, data: bytes) -> None:
        if self._hash:
            self._hash.update(data)

    def passing(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self.update(chunk)
            yield chunk

    def is_wrong(self) -> bool:
        if self._hash is None:
            return False
        raw, declared = self._hash.digest(), self._declared.rstrip("=").encode()
        return not (
            declared.upper() in (b32encode(raw).rstrip(b"="), raw.hex().upper().encode())
            or declared in (b64encode(raw).rstrip(b"="), urlsafe_b64encode(raw).rstrip(b"="))
        )


class RecordCheck:
    """Listens in as a record's block is read, by whoever reads it."""

    def __init__(self, record: Record) -> None:
        self._record = record
        label = record["WARC-Block-Digest"]
        # wget gives every revisit the digest of an empty block.
        self._block = _Digest("" if (record.type, label) == ("revisit", EMPTY_DIGEST) else label)
        record.block = self._block.passing(record.block)
        # The payload of a revisit or a segment is not all in its block.
        is_whole = record.type != "revisit" and not record["WARC-Segment-Number"]
        label = record["WARC-Payload-Digest"] if is_whole else ""
        # By the standard a payload has no chunk framing. wget, Heritrix and warcio leave it in.
        self._payloads = [_Digest(label)]
        if label:
            head, body = split_message(record)
            framing = framing_of(head, "GET") if is_chunked(head.headers) else None
            self._payloads += [_Digest(label)] if framing else []
            for chunk in self._payloads[0].passing(body):
                if framing:
                    self._payloads[1].update(framing.feed(chunk))

    @property
    def has_unknown_digest(self) -> bool:
        return self._block.is_unknown or self._payloads[0].is_unknown

    def faults(self) -> Iterator[str]:
        """Once the block has been read."""
        record = self._record
        needed: tuple[str, ...] = _MANDATORY
        needed += ("WARC-Target-URI",) if record.type in (*CAPTURE_TYPES, "request") else ()
        needed += ("WARC-Profile",) if record.type == "revisit" else ()
        yield from (f"the record has no {name}" for name in needed if not record[name])
        if self._block.is_wrong():
            yield "the block does not match its WARC-Block-Digest"
        if all(payload.is_wrong() for payload in self._payloads):
            yield "the payload does not match its WARC-Payload-Digest"
