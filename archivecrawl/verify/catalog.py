"""Every capture seen so far, on disk, so that memory stays flat however many there are."""

import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from archivecrawl.reading.records import Record
from archivecrawl.state.logs import column

_SCHEMA = """
CREATE TABLE captures (file TEXT, offset INTEGER, length INTEGER, id TEXT, url TEXT, logged_as TEXT,
    time TEXT, digest TEXT, is_revisit INTEGER, profile TEXT, to_id TEXT, to_url TEXT, to_time TEXT,
    to_file TEXT, indexed INTEGER DEFAULT 0, logged INTEGER DEFAULT 0);
CREATE INDEX by_place ON captures (file, offset);
CREATE INDEX by_url ON captures (logged_as, time);
CREATE INDEX by_id ON captures (id) WHERE NOT is_revisit;
CREATE INDEX by_digest ON captures (digest) WHERE NOT is_revisit
"""
_ADD = f"INSERT INTO captures VALUES ({', '.join('?' * 14)}, 0, 0)"
_ORIGINAL = "SELECT digest FROM captures WHERE NOT is_revisit AND "
_NOT_DIGIT = re.compile("[^0-9]")


class Catalog:
    def __init__(self) -> None:
        self._db = sqlite3.connect("")
        self._db.row_factory = sqlite3.Row
        self._db.executescript(_SCHEMA)
        self._last: tuple[str, int | None] = ("", None)

    def add(self, path: Path, record: Record) -> None:
        row = (
            *(str(path), record.offset, record.length, record["WARC-Record-ID"], record.url),
            *(column(record.url), _digits(record["WARC-Date"]), record["WARC-Payload-Digest"]),
            *(record.type == "revisit", record["WARC-Profile"], record["WARC-Refers-To"]),
            *(record.uri("WARC-Refers-To-Target-URI"), _digits(record["WARC-Refers-To-Date"]), ""),
        )
        self._last = record["WARC-Record-ID"], self._db.execute(_ADD, row).lastrowid

    def note_outside(self, record_id: str, file: str) -> None:
        """The metadata of the latest capture says that its original is in another archive."""
        if record_id == self._last[0]:
            self._db.execute(
                "UPDATE captures SET to_file = ? WHERE rowid = ?", (file, self._last[1])
            )

    def select(self, condition: str, *values: Any) -> Iterator[sqlite3.Row]:
        return self._db.execute(f"SELECT rowid, * FROM captures WHERE {condition}", values)

    def mark(self, row: sqlite3.Row, flag: str) -> None:
        self._db.execute(f"UPDATE captures SET {flag} = 1 WHERE rowid = ?", (row["rowid"],))

    def original_digests(self, revisit: sqlite3.Row) -> set[str]:
        """Of the records that a revisit names, by the most exact name that it gives."""
        url = column(revisit["to_url"] or revisit["url"])
        if revisit["to_id"]:
            condition, values = "id = ?", [revisit["to_id"]]
        elif second := revisit["to_time"][:14]:
            condition, values = (
                "logged_as = ? AND time BETWEEN ? AND ?",
                [url, second, second + "A"],
            )
        elif revisit["to_url"] or revisit["profile"].endswith("server-not-modified"):
            condition, values = "logged_as = ?", [url]
        else:
            condition, values = "digest = ? LIMIT 1", [revisit["digest"]]
        return {digest for (digest,) in self._db.execute(_ORIGINAL + condition, values)}

    def close(self) -> None:
        self._db.close()


def _digits(date: str) -> str:
    return _NOT_DIGIT.sub("", date)
