"""Writes the CDXJ index of each WARC."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from itertools import repeat

from msgspec.structs import replace

from archivecrawl.common.http.exchange import RecordLocation
from archivecrawl.common.warc.blocks import is_chunked
from archivecrawl.common.warc.cdxj import (
    REVISIT,
    IndexEntry,
    method_and_query,
    read_lines,
    sorted_lines,
    timestamp_of,
)
from archivecrawl.items import Exchange
from archivecrawl.job.archive.superseded import superseded
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.database import select_rows
from archivecrawl.job.state.files import atomic_write
from archivecrawl.job.state.ledger import Ledger
from archivecrawl.job.state.lock import file_lock

_SCHEMA = """
CREATE TABLE IF NOT EXISTS index_lines (warc TEXT, line TEXT, PRIMARY KEY (warc, line))
WITHOUT ROWID
"""
_ADD = f"INSERT OR IGNORE INTO index_lines {select_rows(2)}"
_PAGE = """
SELECT group_concat(line, char(10)), max(line)
FROM (SELECT line FROM index_lines WHERE warc = ? AND line > ? ORDER BY line LIMIT 5000)
"""


def index_line(
    url: str,
    date: str,
    digest: str,
    exchange: Exchange,
    place: RecordLocation,
    *,
    revisit: bool,
    stand_in: str = "",
) -> str:
    # The status is the one that replay gives: a 304 stands for its original, and DNS has none.
    is_own = exchange.status >= 100 and not (revisit and exchange.status == 304)
    method, query = method_and_query(exchange.request)
    entry = IndexEntry(
        url,
        REVISIT if revisit else exchange.mime or "unk",
        str(exchange.status if is_own else 200),
        digest,
        str(place.length),
        str(place.offset),
        place.filename,
        method,
        "" if exchange.has_secret_body else query,
        exchange.truncated or "",
        not revisit and is_chunked(exchange.headers),
        stand_in,
        timestamp=timestamp_of(date),
    )
    return entry.line()


def mark_superseded(folder: JobFolder, since: str = "") -> None:
    """Marks the index lines of attempts that a retry replaced, from the run `since` on.

    This follows finalizing, since a URL's attempts may be in several WARCs.
    """
    changes: dict[str, dict[bytes, bytes]] = defaultdict(dict)
    # Workers that share the folder end at about the same time.
    with file_lock(folder.state / "indexes.lock"):
        for entry in superseded(folder, sorted(folder.indexes.glob("*.cdxj")), since):
            if not entry.superseded:
                old, new = entry.line(), replace(entry, superseded=True).line()
                changes[entry.filename][f"{old}\n".encode()] = f"{new}\n".encode()
        for warc, marked in changes.items():
            path = folder.index_of(warc)
            with atomic_write(path) as file:
                file.writelines(sorted_lines(marked.get(x, x) for x in read_lines([path])))


class Indexes:
    """Keeps an open WARC's index lines in the ledger, which sorts them, until it is finalized."""

    def __init__(self, ledger: Ledger, folder: JobFolder) -> None:
        self._ledger = ledger
        self._folder = folder
        ledger.database.define(_SCHEMA)

    def add(self, warc: str, line: str) -> None:
        self._ledger.stage(_ADD, (warc, line))

    async def add_now(self, warc: str, lines: Iterable[str]) -> None:
        """Commits lines without a checkpoint. `lines` is read in the ledger's thread."""
        insert, rows = "INSERT OR IGNORE INTO index_lines VALUES (?, ?)", zip(repeat(warc), lines)
        await self._ledger.database.transact(lambda db: db.executemany(insert, rows).close())

    async def write(self, warc: str) -> None:
        """Writes the index of a WARC whose lines are all committed."""
        await self._ledger.database.transact(partial(self._write, warc))

    async def forget(self, warc: str) -> None:
        await self._ledger.database.transact(
            lambda db: db.execute("DELETE FROM index_lines WHERE warc = ?", (warc,)).close()
        )

    def _write(self, warc: str, db: sqlite3.Connection) -> None:
        self._folder.indexes.mkdir(exist_ok=True)
        with atomic_write(self._folder.index_of(warc)) as file:
            page, last = db.execute(_PAGE, (warc, "")).fetchone()
            while page:
                file.write(f"{page}\n".encode())
                page, last = db.execute(_PAGE, (warc, last)).fetchone()
