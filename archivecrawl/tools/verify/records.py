"""What can be wrong with a record that is framed rightly."""

import hashlib
from collections.abc import Iterator

from archivecrawl.common.warc.blocks import PayloadDigests
from archivecrawl.common.warc.digests import algorithm_of, label_of, normalized
from archivecrawl.common.warc.records import CAPTURE_TYPES, EMPTY_DIGEST, Record

_MANDATORY = ("WARC-Type", "WARC-Record-ID", "WARC-Date")


class RecordCheck:
    """Listens in as a record's block is read, by whoever reads it."""

    def __init__(self, record: Record) -> None:
        self._record = record
        block, payload = record["WARC-Block-Digest"], record["WARC-Payload-Digest"]
        self.has_unknown_digest = any(x and not algorithm_of(x) for x in (block, payload))
        self._block_is_wrong = False
        # wget gives every revisit the digest of an empty block.
        if algorithm_of(block) and (record.type, block) != ("revisit", EMPTY_DIGEST):
            record.block = self._checked(record.block, block)
        # The payload of a revisit or a segment is not all in its block.
        is_whole = record.type != "revisit" and not record["WARC-Segment-Number"]
        is_wanted = is_whole and (payload or record.type in CAPTURE_TYPES)
        self._payload = PayloadDigests(record) if is_wanted else None

    @property
    def payload_digests(self) -> list[str]:
        """Those by which a revisit may name its payload, in our own spelling."""
        label, payload = self._record["WARC-Payload-Digest"], self._payload
        found = [payload.as_stored, payload.unframed] if payload else []
        return list(dict.fromkeys(filter(None, [normalized(label) or label, *found])))

    def faults(self) -> Iterator[str]:
        """Once the block has been read."""
        record = self._record
        needed: tuple[str, ...] = () if record.is_arc else _MANDATORY
        needed += ("WARC-Target-URI",) if record.type in (*CAPTURE_TYPES, "request") else ()
        needed += ("WARC-Profile",) if record.type == "revisit" else ()
        yield from (f"the record has no {name}" for name in needed if not record[name])
        if self._block_is_wrong:
            yield "the block does not match its WARC-Block-Digest"
        if self._payload and self._payload.is_wrong:
            yield "the payload does not match its WARC-Payload-Digest"

    def _checked(self, block: Iterator[bytes], label: str) -> Iterator[bytes]:
        algorithm = algorithm_of(label)
        digest = hashlib.new(algorithm, usedforsecurity=False)
        for chunk in block:
            digest.update(chunk)
            yield chunk
        found = label_of(algorithm, digest.digest())
        self._block_is_wrong = found != label and found != normalized(label)
