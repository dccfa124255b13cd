"""Decides what becomes of each revisit when some of a job's captures are left out."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from archivecrawl.common.overflow import scratch_db
from archivecrawl.common.urls import index_key
from archivecrawl.common.warc.blocks import is_chunked
from archivecrawl.common.warc.cdxj import REVISIT, IndexEntry
from archivecrawl.job.archive.captures import (
    entries_in,
    original_of,
    read_record,
    resolved,
    warc_of,
)
from archivecrawl.job.archive.uploads import stored_copy
from archivecrawl.job.folder import JobFolder
from archivecrawl.tools.rewrite.revisits import NewOriginal

_SCHEMA = """
CREATE TABLE originals (digest, key, line);
CREATE INDEX by_digest ON originals (digest, key);
CREATE TABLE revisits (timestamp, file, offset, line);
CREATE TABLE needed (file, offset, PRIMARY KEY (file, offset)) WITHOUT ROWID
"""
_ADD_REVISIT = """
INSERT INTO revisits SELECT ?, ?, ?, ? WHERE EXISTS (SELECT 1 FROM originals WHERE digest = ?)
"""


class ToResponse(NamedTuple):
    """A revisit is to become a full response."""

    original: IndexEntry
    #: The HTTP head that it replays with, and what an index says of that.
    head: bytes
    mime: str
    chunked: bool


class RewritePlan:
    """How some of a job's WARCs must change to do without the URLs for which `removes` holds.

    With `bring_originals`, it also finds the originals that they need from the job's other WARCs.
    """

    def __init__(
        self,
        folder: JobFolder,
        warcs: Collection[str],
        removes: Callable[[str], bool],
        *,
        bring_originals: bool = False,
    ) -> None:
        self.folder = folder
        self.removes = removes
        #: By WARC, for each that changes: what becomes of the revisits at some offsets.
        self.changes: dict[str, dict[int, ToResponse | NewOriginal]] = defaultdict(dict)
        #: By the record that each replaces, and by what its head says of the body.
        self.new_originals: dict[tuple[str, bool, bytes], NewOriginal] = {}
        self._warcs = set(warcs)
        self._brings_originals = bring_originals
        self._db = scratch_db(self, _SCHEMA)
        self._find_originals(all_of_them=bring_originals)
        for revisit in self._revisits():
            self._decide(revisit)

    def needed(self) -> Iterator[tuple[str, list[int]]]:
        """The other WARCs that have originals to bring, each with their offsets."""
        for (name,) in self._db.execute("SELECT DISTINCT file FROM needed"):
            rows = self._db.execute("SELECT offset FROM needed WHERE file = ? ORDER BY 1", (name,))
            yield name, [offset for (offset,) in rows]

    def _find_originals(self, *, all_of_them: bool) -> None:
        for entry in entries_in(sorted(self.folder.indexes.glob("*.cdxj"))):
            if is_removed := entry.filename in self._warcs and self.removes(entry.url):
                self.changes.setdefault(entry.filename, {})
            if entry.mime != REVISIT and (is_removed or all_of_them):
                row = entry.digest, index_key(entry.url), entry.line()
                self._db.execute("INSERT INTO originals VALUES (?, ?, ?)", row)

    def _revisits(self) -> Iterator[IndexEntry]:
        """The revisits that stay, and may be of one of those originals; the oldest first."""
        for e in entries_in(map(self.folder.index_of, self._warcs)):
            if e.mime == REVISIT and not self.removes(e.url):
                row = e.timestamp, e.filename, int(e.offset), e.line(), e.digest
                self._db.execute(_ADD_REVISIT, row)
        rows = self._db.execute("SELECT line FROM revisits ORDER BY timestamp, file, offset")
        return (IndexEntry.parse(line) for (line,) in rows)

    def _decide(self, revisit: IndexEntry) -> None:
        def with_key(key: str) -> Iterator[IndexEntry]:
            query = "SELECT line FROM originals WHERE digest = ? AND key = ?"
            return (IndexEntry.parse(x) for (x,) in self._db.execute(query, (revisit.digest, key)))

        folder, offset = self.folder, int(revisit.offset)
        record, own = read_record(warc_of(folder, revisit), offset, 0)
        if not (original := original_of(folder, record, with_key)):
            return
        if not self.removes(original.url):
            if original.filename not in self._warcs:
                place = original.filename, int(original.offset)
                self._db.execute("INSERT OR IGNORE INTO needed VALUES (?, ?)", place)
            return
        # An erase leaves such a revisit until its original is restored. A package needs it now.
        if not self._brings_originals and stored_copy(warc_of(folder, original)):
            return
        its_record, whole = read_record(warc_of(folder, original), int(original.offset), 0)
        exchange, replaces = resolved(own, whole), its_record["WARC-Record-ID"]
        chunked = is_chunked(exchange.headers)
        # A revisit replays with its original's chunk framing and, after a 304, its media type.
        kind = replaces, chunked, exchange.header(b"content-type")
        change = ToResponse(original, exchange.head, exchange.mime or "unk", chunked)
        self.changes[revisit.filename][offset] = self.new_originals.get(kind, change)
        # Replay tools find no original that is superseded, or that answered a POST.
        if kind not in self.new_originals and not (revisit.superseded or revisit.method):
            date, record_id = record["WARC-Date"], record["WARC-Record-ID"]
            self.new_originals[kind] = NewOriginal(
                record.url, date, record_id, replaces, chunked, revisit.filename, offset
            )
