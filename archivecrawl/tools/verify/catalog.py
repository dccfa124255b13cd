"""The index that `verify` builds as it reads. It is on disk, so that memory stays flat."""

import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from archivecrawl.common.overflow import scratch_db
from archivecrawl.common.urls import index_key
from archivecrawl.common.warc.cdxj import REVISIT, IndexEntry
from archivecrawl.common.warc.records import Record
from archivecrawl.job.state.logs import column

_SCHEMA = """
CREATE TABLE captures (file TEXT, offset INTEGER, length INTEGER, id TEXT, url TEXT, logged_as TEXT,
    time TEXT, digest TEXT, is_revisit INTEGER, profile TEXT, to_id TEXT, to_url TEXT, to_time TEXT,
    to_file TEXT, key TEXT, digests TEXT, indexed INTEGER DEFAULT 0, logged INTEGER DEFAULT 0);
CREATE INDEX by_place ON captures (file, offset);
CREATE INDEX by_url ON captures (logged_as, time);
CREATE INDEX by_id ON captures (id) WHERE NOT is_revisit;
CREATE INDEX by_key ON captures (key, time) WHERE NOT is_revisit;
CREATE TABLE payloads (digest TEXT, key TEXT, PRIMARY KEY (digest, key)) WITHOUT ROWID;
CREATE TABLE stored (digest TEXT, logged_as TEXT, second TEXT, is_revisit INTEGER,
    PRIMARY KEY (digest, logged_as, second, is_revisit)) WITHOUT ROWID
"""
_ADD = f"INSERT INTO captures VALUES ({', '.join('?' * 16)}, 0, 0)"
_ADD_PAYLOAD = "INSERT OR IGNORE INTO payloads VALUES (?, ?)"
_ORIGINAL = "SELECT digests FROM captures WHERE NOT is_revisit AND "
_PAYLOAD = "SELECT digest FROM payloads WHERE digest = ? "
_NOT_DIGIT = re.compile("[^0-9]")


class Catalog:
    """Every capture read so far, to check revisits, indexes and logs against."""

    def __init__(self) -> None:
        self._db = scratch_db(self, _SCHEMA)
        self._db.row_factory = sqlite3.Row
        self._last: tuple[str, int | None] = ("", None)

    def add(self, path: Path, record: Record, digests: list[str]) -> None:
        """`digests` are those of its payload, in our own spelling."""
        is_revisit, to_url = record.type == "revisit", record.uri("WARC-Refers-To-Target-URI")
        key = index_key(to_url if is_revisit and to_url else record.url)
        row = (
            *(str(path), record.offset, record.length, record["WARC-Record-ID"], record.url),
            *(column(record.url), _digits(record["WARC-Date"]), record["WARC-Payload-Digest"]),
            *(is_revisit, record["WARC-Profile"], record["WARC-Refers-To"]),
            *(to_url, _digits(record["WARC-Refers-To-Date"]), "", key, " ".join(digests)),
        )
        self._last = record["WARC-Record-ID"], self._db.execute(_ADD, row).lastrowid
        if not is_revisit:
            self._db.executemany(_ADD_PAYLOAD, [(digest, key) for digest in digests])

    def add_stored(self, entry: IndexEntry) -> None:
        """A capture whose WARC is only in storage, as its index gives it."""
        row = entry.digest, column(entry.url), entry.timestamp[:14], entry.mime == REVISIT
        self._db.execute("INSERT OR IGNORE INTO stored VALUES (?, ?, ?, ?)", row)

    def has_stored(self, condition: str, *values: Any) -> bool:
        return bool(self._db.execute(f"SELECT 1 FROM stored WHERE {condition}", values).fetchone())

    def set_original_file(self, record_id: str, file: str) -> None:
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
        """The digests of a revisit's original, by the most exact reference that finds a record.

        URLs are compared by their index keys, as in replay: `https:` finds what is under `http:`.
        """
        key, digest, second = revisit["key"], revisit["digests"], revisit["to_time"][:14]
        is_304 = revisit["profile"].endswith("server-not-modified")
        queries: list[tuple[str, ...]] = []
        if revisit["to_id"]:
            queries.append((_ORIGINAL + "id = ?", revisit["to_id"]))
        if second:
            queries.append(
                (_ORIGINAL + "key = ? AND time BETWEEN ? AND ?", key, second, f"{second}A")
            )
        is_exact = bool(queries)
        queries.append((_PAYLOAD + "AND key = ?", digest, key))
        if not is_exact and (revisit["to_url"] or is_304):
            queries.append((_ORIGINAL + "key = ?", key))
        elif not is_exact:
            queries.append((_PAYLOAD + "LIMIT 1", digest))
        for query, *values in queries:
            if rows := self._db.execute(query, values).fetchall():
                return {each for (digests,) in rows for each in digests.split(" ")}
        return set()


def _digits(date: str) -> str:
    return _NOT_DIGIT.sub("", date)
