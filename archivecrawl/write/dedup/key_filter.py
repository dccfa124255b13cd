"""Spares the ledgers a query for each payload that is new, as nearly all are."""

import sqlite3
from pathlib import Path

_SLOTS = 1 << 22
#: Reading more than this would take long, and leave too few slots empty.
_MOST_KEYS = _SLOTS // 2
_KEYS_AT_ONCE = 20_000
_LAST_ROW = "SELECT coalesce(max(rowid), 0) FROM originals"
_KEYS = "SELECT coalesce(group_concat(key), '') FROM originals WHERE rowid > ? AND rowid <= ?"


class KeyFilter:
    """Never lacks a key that a ledger had when it was last followed. Rows are only ever added."""

    def __init__(self) -> None:
        self._slots = bytearray(_SLOTS)
        self._rows_read: dict[Path, int] = {}
        self._is_complete = False

    def may_have(self, key: str) -> bool:
        return not self._is_complete or bool(self._slots[hash(key) % _SLOTS])

    def follow(self, ledgers: dict[Path, sqlite3.Connection]) -> None:
        """Reads on. Until it has caught up, it may have any key."""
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
