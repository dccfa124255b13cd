"""Checks WARC and ARC files, whichever tool wrote them."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from archivecrawl.common.warc.blocks import PayloadDigests, read_metadata
from archivecrawl.common.warc.digests import algorithm_of, label_of, normalized
from archivecrawl.common.warc.members import Torn
from archivecrawl.common.warc.records import CAPTURE_TYPES, EMPTY_DIGEST, Damage, Record, scan
from archivecrawl.tools.verify.catalog import Catalog

_MANDATORY = ("WARC-Type", "WARC-Record-ID", "WARC-Date")
_SHARED_MEMBER = (
    "several records are compressed as one, which replay tools cannot read. "
    "`warcio recompress` mends that"
)


class RecordCheck:
    """Checks one record's headers and digests, hashing its block as the block is read."""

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
        """The digests by which a revisit may name this payload, normalized."""
        label, payload = self._record["WARC-Payload-Digest"], self._payload
        found = [payload.as_stored, payload.unframed] if payload else []
        return list(dict.fromkeys(filter(None, [normalized(label) or label, *found])))

    def faults(self) -> Iterator[str]:
        """Call this once the block has been read."""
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


class Verification:
    """Checks files, and reports each problem with its place as soon as it is found."""

    def __init__(self, report: Callable[[str], None]) -> None:
        self.catalog = Catalog()
        self.records = 0
        self.problems = 0
        self.names: list[str] = []
        #: What is no damage, but could not be checked or is worth knowing: how many of each.
        self.notes: Counter[str] = Counter()
        self._report = report
        self._growing: set[str] = set()

    def problem(self, place: object, cause: str) -> None:
        self.problems += 1
        self._report(f"{place}: {cause}")

    def note(self, what: str) -> None:
        self.notes[what] += 1

    def check_warc(self, path: Path, *, growing: bool = False) -> None:
        """A file that is `growing` may end in half a record."""
        self.names.append(path.name)
        if growing:
            self._growing.add(str(path))
        before = self.records + self.problems
        is_seekable = True
        for item in scan(path, _inspect):
            if not isinstance(item, Damage):
                if is_seekable and item[0].shares_member:
                    is_seekable = False
                    self.problem(f"{path}, offset {item[0].offset}", _SHARED_MEMBER)
                self._check_record(path, item[0], *item[1])
            elif not (growing and item.cause == str(Torn())):
                self.problem(f"{path}, offset {item.offset}", item.cause)
        if before == self.records + self.problems and not growing:
            self.problem(f"{path}, offset 0", "the file has no record")

    def check_revisits(self) -> None:
        """Last, as an original may be in any of the files."""
        names = set(self.names)
        for revisit in self.catalog.select("is_revisit"):
            place = f"{revisit['file']}, offset {revisit['offset']}"
            digests = self.catalog.original_digests(revisit)
            # Other tools give a 304's revisit no digest, or that of its empty body.
            is_bound = revisit["profile"].endswith("digest") or revisit["to_id"]
            is_outside = revisit["to_file"] and revisit["to_file"] not in names
            if is_outside and revisit["digests"] not in digests:
                self.note("Revisits of originals in other archives or folders, not checked")
            elif revisit["digests"] not in digests and self.catalog.has_stored(
                "digest = ? AND NOT is_revisit", revisit["digest"]
            ):
                self.note("Revisits of originals that are only in storage, checked by the index")
            elif digests:
                if is_bound and revisit["digests"]:
                    self._compare_digests(place, revisit["url"], revisit["digests"], digests)
            elif revisit["file"] not in self._growing:
                self.problem(place, f"the original of {revisit['url']} is in none of these WARCs")

    def _compare_digests(self, place: str, url: str, digest: str, originals: set[str]) -> None:
        if digest.partition(":")[0] not in {each.partition(":")[0] for each in originals}:
            self.note("Revisits whose digest is of another kind than the original's, not compared")
        elif digest not in originals:
            self.problem(place, f"the original of {url} has another digest")

    def _check_record(self, path: Path, record: Record, check: RecordCheck, outside: str) -> None:
        self.records += 1
        for fault in check.faults():
            self.problem(f"{path}, offset {record.offset}", fault)
        if check.has_unknown_digest:
            self.note("Records with a digest of an unknown kind, which was not checked")
        if record.has_odd_end:
            self.note("Records that do not end in two line breaks, which replay tools accept")
        if record.type in CAPTURE_TYPES:
            self.catalog.add(path, record, check.payload_digests)
        elif outside:
            self.catalog.set_original_file(record["WARC-Concurrent-To"], outside)


def _inspect(record: Record) -> tuple[RecordCheck, str]:
    check = RecordCheck(record)
    return check, read_metadata(record).get("originalFile", "") if record.type == "metadata" else ""
