"""The ledger's tables for deduplication: originals, last captures, and the audit of 304s.

Rows are committed with their records, so a crash takes both away or neither.
"""

import logging
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import msgspec

from archivecrawl.common.warc.records import is_present
from archivecrawl.items import Entry
from archivecrawl.job.archive.uploads import stored_copy
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.database import select_rows
from archivecrawl.job.state.ledger import ledger_paths, read_only
from archivecrawl.write.dedup.original import Original

logger = logging.getLogger(__name__)

_SLOTS = 1 << 22
#: Reading more than this would take long, and leave too few slots empty.
_MOST_KEYS = _SLOTS // 2
_KEYS_AT_ONCE = 20_000
_LAST_ROW = "SELECT coalesce(max(rowid), 0) FROM originals"
_KEYS = "SELECT coalesce(group_concat(key), '') FROM originals WHERE rowid > ? AND rowid <= ?"

# Only the start of a digest is indexed, which keeps the index small enough to stay in the cache.
SCHEMA = """
CREATE TABLE IF NOT EXISTS originals (key TEXT, original TEXT);
CREATE INDEX IF NOT EXISTS originals_by_key ON originals (key);
CREATE TABLE IF NOT EXISTS visits (url TEXT PRIMARY KEY, visit TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS unchanged (host TEXT, kind TEXT, url TEXT, run TEXT, entry TEXT,
    PRIMARY KEY (host, kind, url)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS distrusted (host TEXT, kind TEXT, PRIMARY KEY (host, kind)) WITHOUT ROWID
"""
ADD_ORIGINALS = f"INSERT INTO originals {select_rows(2)}"
ADD_VISITS = f"INSERT OR REPLACE INTO visits {select_rows(2)}"
ADD_UNCHANGED = f"INSERT OR REPLACE INTO unchanged {select_rows(5)}"
ADD_DISTRUSTED = f"INSERT OR IGNORE INTO distrusted {select_rows(2)}"
_AT_ONCE = 2000
_UNCHANGED = f"""
SELECT entry FROM unchanged WHERE host = ? AND kind = ? AND run = ? AND url > ?
ORDER BY url LIMIT {_AT_ONCE}
"""
_DISTRUSTED = "SELECT 1 FROM distrusted WHERE host = ? AND kind = ?"
_ORIGINALS = "SELECT original FROM originals WHERE key = ? ORDER BY rowid DESC"
_VISITS = "SELECT visit FROM visits WHERE url = ?"


class LastCapture(msgspec.Struct, array_like=True, order=True, gc=False):
    """A URL's latest capture that a server could confirm, and the record with its payload."""

    date: str
    file: str
    offset: int
    original_file: str
    original_offset: int


read_original = msgspec.json.Decoder(Original).decode
_read_entry = msgspec.json.Decoder(Entry).decode
read_last_capture = msgspec.json.Decoder(LastCapture).decode


def key_of(digest: str) -> str:
    return digest[-10:]


class KeyFilter:
    """A Bloom filter of the ledgers' keys, which saves a query to each worker's ledger.

    That is 3% of a crawl's processor time with four workers, and 11% with sixteen.
    """

    def __init__(self) -> None:
        self._slots = bytearray(_SLOTS)
        self._rows_read: dict[Path, int] = {}
        self._is_complete = False

    def may_have(self, key: str) -> bool:
        return not self._is_complete or bool(self._slots[hash(key) % _SLOTS])

    def follow(self, ledgers: dict[Path, sqlite3.Connection]) -> None:
        """Reads the rows that were added. Until it has caught up, it may have any key."""
        self._is_complete = False
        try:
            ends = {path: db.execute(_LAST_ROW).fetchone()[0] for path, db in ledgers.items()}
            if sum(ends.values()) <= _MOST_KEYS:
                for path, end in ends.items():
                    self._read(path, ledgers[path], end)
                self._is_complete = self._rows_read == ends
        except sqlite3.DatabaseError:
            return

    def _read(self, path: Path, ledger: sqlite3.Connection, end: int) -> None:
        start = self._rows_read.get(path, 0)
        end = min(end, start + _KEYS_AT_ONCE)
        if end > start:
            for key in ledger.execute(_KEYS, (start, end)).fetchone()[0].split(","):
                self._slots[hash(key) % _SLOTS] = 1
        self._rows_read[path] = end


class DigestIndex:
    """Reads the deduplication tables in all of a job's ledgers, without waiting for any writer."""

    def __init__(self, folder: JobFolder) -> None:
        self.warcs = folder.warcs.absolute()
        self._folder = folder
        self._ledgers: dict[Path, sqlite3.Connection] = {}
        self._is_here: dict[str, bool] = {}
        self._keys = KeyFilter()
        self.refresh()

    def refresh(self) -> None:
        """Notices workers that have joined, what they have committed, and WARCs that have gone."""
        self._is_here.clear()
        for path in ledger_paths(self._folder):
            if path not in self._ledgers and (ledger := _open(path)):
                self._ledgers[path] = ledger
        self._keys.follow(self._ledgers)

    def is_empty(self) -> bool:
        return not any(self._select("SELECT 1 FROM originals LIMIT 1"))

    def originals(self, digest: str) -> Iterator[Original]:
        """A digest's originals, each worker's latest first, even if their WARCs are gone."""
        if not self._keys.may_have(key := key_of(digest)):
            return
        for original in map(read_original, self._select(_ORIGINALS, key)):
            if original.digest == digest:
                yield original

    def last(self, url: str) -> LastCapture | None:
        return max(map(read_last_capture, self._select(_VISITS, url)), default=None)

    def distrusts(self, host: str, kind: str) -> bool:
        """Whether a host's 304s were found to be false, in any run."""
        return bool(self._select(_DISTRUSTED, host, kind))

    def unchanged(self, host: str, kind: str, run: str) -> Iterator[list[Entry]]:
        """The entries whose 304s were believed in a run, some at a time."""
        after = ""
        while rows := self._select(_UNCHANGED, host, kind, run, after):
            entries = sorted(map(_read_entry, rows), key=lambda entry: entry.url)[:_AT_ONCE]
            after = entries[-1].url
            yield entries

    def has(self, original: Original) -> bool:
        """Whether an original's WARC is here, even if truncated, or has a copy in storage."""
        if (warc := original.file) not in self._is_here:
            path = self.warcs / warc
            self._is_here[warc] = is_present(path) or bool(stored_copy(path))
        return self._is_here[warc]

    def has_lost(self, original: Original) -> bool:
        """Whether a worker of this folder wrote an original, into a WARC that is now gone."""
        endings = tuple(f"-{path.parent.name}.warc.gz" for path in self._ledgers)
        return original.file.endswith(endings) and not self.has(original)

    def close(self) -> None:
        while self._ledgers:
            self._ledgers.popitem()[1].close()

    def _select(self, statement: str, *values: str) -> list[str]:
        found = []
        for path, ledger in self._ledgers.items():
            try:
                found += [value for (value,) in ledger.execute(statement, values)]
            except sqlite3.DatabaseError as error:
                logger.debug("No originals from %s: %s", path, error)
        return found


def _open(path: Path) -> sqlite3.Connection | None:
    """None if unreadable: a missed original costs a second copy, which is no reason to stop."""
    try:
        return read_only(path)
    except sqlite3.DatabaseError:
        return None
