"""Writes the copy of a WARC and of its index. Records that stay are copied byte for byte."""

import gzip
from bisect import bisect
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import BinaryIO, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from archivecrawl.common.errors import JobError
from archivecrawl.common.warc.cdxj import IndexEntry, sorted_lines
from archivecrawl.common.warc.records import Damage, Record, records_at, scan
from archivecrawl.job.archive.captures import entries_in, read_warcinfo, warc_of
from archivecrawl.job.archive.manifest import read_manifest, sha256_of
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.files import atomic_write
from archivecrawl.tools.rewrite.plan import RewritePlan, ToResponse
from archivecrawl.tools.rewrite.revisits import as_response, pointed_at
from archivecrawl.write.warc.compression import gzip_stream

_CHUNK = 1 << 20
_GZIP_LEVEL = 6


class Span(NamedTuple):
    """A stretch of a WARC whose records have all moved by the same distance."""

    start: int
    end: int
    new_start: int


class Rewritten(Struct):
    """What the copy of a WARC is like."""

    sha256: str = ""
    spans: list[Span] = []

    def new_offset(self, offset: int) -> int | None:
        """Where a record now is; None if it was left out."""
        before = bisect(self.spans, offset, key=lambda span: span.start)
        if before and offset < (span := self.spans[before - 1]).end:
            return span.new_start + offset - span.start
        return None


def mismatch(warc: Path) -> JobError:
    return JobError(
        f"{warc} does not match the manifest. `archivecrawl verify` says where it is damaged."
    )


def rewrite_warc(plan: RewritePlan, name: str, warc: Path, index: Path) -> Rewritten:
    """Copies one of the job's WARCs, and its index, with the plan's changes."""
    folder, changes, lengths = plan.folder, plan.changes[name], {}
    source = folder.warcs / name
    # The copy gets a new digest, which must not vouch for damage.
    if (listed := read_manifest(folder).get(name)) and sha256_of(source) != listed:
        raise mismatch(source)
    with _copying(source, warc) as copy:
        for item in scan(source, lambda record: None):
            if isinstance(item, Damage):
                raise JobError(f"{source}, offset {item.offset}: {item.cause}")
            record = item[0]
            if record.url and plan.removes(record.url):
                continue
            if not (change := changes.get(record.offset)):
                copy.keep(record)
                continue
            revisit = gzip.decompress(b"".join(copy.member(record)))
            if isinstance(change, ToResponse):
                place = warc_of(folder, change.original), int(change.original.offset)
                pieces = as_response(revisit, change.head, *place)
            else:
                pieces = pointed_at(revisit, change)
            lengths[record.offset] = copy.replace(record, pieces)

    def changed(entry: IndexEntry) -> IndexEntry:
        entry.length = str(lengths.get(int(entry.offset), entry.length))
        if isinstance(change := changes.get(int(entry.offset)), ToResponse):
            entry.mime, entry.chunked = change.mime, change.chunked
        return entry

    _write_index(map(changed, entries_in([folder.index_of(name)])), copy.result, index)
    return copy.result


def extract_captures(
    folder: JobFolder, name: str, offsets: list[int], warc: Path, index: Path
) -> Rewritten:
    """Copies just a WARC's warcinfo and the captures at some offsets, with their other records."""
    source = folder.warcs / name
    with _copying(source, warc) as copy:
        for offset in [0] * bool(read_warcinfo(source)) + offsets:
            with records_at(source, offset) as records:
                for record in _first_with_companions(records):
                    copy.keep(record)
    entries = entries_in([folder.index_of(name)])
    renamed = (replace(entry, filename=warc.name, superseded=False) for entry in entries)
    _write_index(renamed, copy.result, index)
    return copy.result


def _first_with_companions(records: Iterator[Record]) -> Iterator[Record]:
    first = ""
    for record in records:
        if first and record["WARC-Concurrent-To"] != first:
            return
        first = first or record["WARC-Record-ID"]
        record.finish()
        yield record


def _write_index(entries: Iterable[IndexEntry], rewritten: Rewritten, path: Path) -> None:
    moved = ((entry, rewritten.new_offset(int(entry.offset))) for entry in entries)
    lines = (replace(e, offset=str(offset)).line() for e, offset in moved if offset is not None)
    with atomic_write(path) as file:
        file.writelines(sorted_lines(f"{line}\n".encode() for line in lines))


class _Copy:
    """Appends records to the new file, and notes where each has gone."""

    def __init__(self, source: BinaryIO, target: BinaryIO) -> None:
        self.result = Rewritten()
        self.digest = sha256()
        self._source, self._target = source, target
        self._length = 0

    def member(self, record: Record) -> Iterator[bytes]:
        """A record as it is stored."""
        if record.shares_member:
            raise JobError(
                f"{self._source.name}, offset {record.offset}: several records are compressed as "
                "one. `warcio recompress` mends that."
            )
        self._source.seek(record.offset)
        for done in range(0, record.length, _CHUNK):
            yield self._source.read(min(_CHUNK, record.length - done))

    def keep(self, record: Record) -> None:
        spans, end = self.result.spans, record.offset + record.length
        if spans and spans[-1].end == record.offset:
            spans[-1] = spans[-1]._replace(end=end)
        else:
            spans.append(Span(record.offset, end, self._length))
        for piece in self.member(record):
            self._write(piece)

    def replace(self, record: Record, pieces: Iterable[bytes]) -> int:
        """Compresses another record in this one's place, and returns its length."""
        start, member = self._length, gzip_stream(_GZIP_LEVEL)
        # The span has only the record's first byte, since those after it move by another distance.
        self.result.spans.append(Span(record.offset, record.offset + 1, start))
        for piece in pieces:
            self._write(member.compress(piece))
        self._write(member.flush())
        return self._length - start

    def _write(self, data: bytes) -> None:
        self._length += self._target.write(data)
        self.digest.update(data)


@contextmanager
def _copying(source: Path, target: Path) -> Iterator[_Copy]:
    with source.open("rb") as old, atomic_write(target) as new:
        yield (copy := _Copy(old, new))
    copy.result.sha256 = copy.digest.hexdigest()
