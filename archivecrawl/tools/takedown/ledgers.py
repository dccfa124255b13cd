"""Brings the ledgers' tables for deduplication into line with the WARCs that an erase rewrote."""

import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing

from msgspec.structs import replace

from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.database import as_json, connect
from archivecrawl.job.state.ledger import ledger_paths
from archivecrawl.tools.rewrite.revisits import NewOriginal
from archivecrawl.tools.rewrite.warcs import Rewritten
from archivecrawl.write.dedup.digest_index import SCHEMA, read_last_capture, read_original

_LAST_ERASE = "erase"
_HAS_FACT = "SELECT 1 FROM facts WHERE name = ? AND value = ?"


def update_ledgers(
    folder: JobFolder,
    erase: str,
    warcs: Mapping[str, Rewritten],
    new_originals: Iterable[NewOriginal],
) -> None:
    """Offsets must move only once, so each ledger keeps the time of its last `erase`."""
    by_old_id = {each.replaces: each for each in new_originals}
    for path in ledger_paths(folder):
        with closing(connect(path, "rwc")) as db:
            db.executescript(f"PRAGMA synchronous = FULL; {SCHEMA}")
            with db:
                db.execute("BEGIN IMMEDIATE")
                fact = _LAST_ERASE, erase.encode()
                if not db.execute(_HAS_FACT, fact).fetchone():
                    _move_originals(db, warcs, by_old_id)
                    _move_visits(db, warcs)
                    db.execute("INSERT OR REPLACE INTO facts VALUES (?, ?)", fact)


def _move_originals(
    db: sqlite3.Connection, warcs: Mapping[str, Rewritten], new_originals: Mapping[str, NewOriginal]
) -> None:
    for row, text in db.execute("SELECT rowid, original FROM originals"):
        original = read_original(text)
        if new := new_originals.get(original.record_id):
            fields = ("url", "date", "record_id", "chunked", "file", "offset")
            original = replace(original, **{name: getattr(new, name) for name in fields})
        if original.file not in warcs or original.offset is None:
            continue
        if (offset := warcs[original.file].new_offset(original.offset)) is None:
            db.execute("DELETE FROM originals WHERE rowid = ?", (row,))
        else:
            moved = as_json(replace(original, offset=offset))
            db.execute("UPDATE originals SET original = ? WHERE rowid = ?", (moved, row))


def _move_visits(db: sqlite3.Connection, warcs: Mapping[str, Rewritten]) -> None:
    """A URL whose capture or original is erased loses its row, and is next fetched whole."""

    def new_offset(file: str, offset: int) -> int | None:
        return warcs[file].new_offset(offset) if file in warcs else offset

    for url, text in db.execute("SELECT url, visit FROM visits"):
        last = read_last_capture(text)
        own = new_offset(last.file, last.offset)
        original = new_offset(last.original_file, last.original_offset)
        if own is None or original is None:
            db.execute("DELETE FROM visits WHERE url = ?", (url,))
        elif (moved := replace(last, offset=own, original_offset=original)) != last:
            db.execute("UPDATE visits SET visit = ? WHERE url = ?", (as_json(moved), url))
