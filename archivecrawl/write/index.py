"""CDXJ indexes. The lines of an open WARC wait in the ledger, which keeps them sorted."""

import sqlite3
import time
from functools import partial
from pathlib import Path

from archivecrawl.items import Capture, RecordLocation
from archivecrawl.state.database import as_json
from archivecrawl.state.files import replacing
from archivecrawl.state.ledger import Ledger
from archivecrawl.urls import index_key

_SCHEMA = """
CREATE TABLE IF NOT EXISTS index_lines (warc TEXT, line TEXT, PRIMARY KEY (warc, line))
WITHOUT ROWID
"""
_ADD = """
INSERT OR IGNORE INTO index_lines
SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]') FROM json_each(?)
"""
_PAGE = """
SELECT group_concat(line, char(10)), max(line)
FROM (SELECT line FROM index_lines WHERE warc = ? AND line > ? ORDER BY line LIMIT 5000)
"""


def index_line(capture: Capture, location: RecordLocation) -> str:
    details = {
        "url": capture.url,
        "mime": capture.mime or "unk",
        "status": str(capture.status if capture.status >= 100 else 200),
        "digest": capture.digest,
        "length": str(location.length),
        "offset": str(location.offset),
        "filename": location.filename,
    }
    timestamp = time.strftime("%Y%m%d%H%M%S", time.gmtime(capture.started))
    return f"{index_key(capture.url)} {timestamp} {as_json(details)}"


class Indexes:
    def __init__(self, ledger: Ledger, directory: Path) -> None:
        self._ledger = ledger
        self._directory = directory
        ledger.database.define(_SCHEMA)

    def add(self, warc: str, line: str) -> None:
        self._ledger.stage(_ADD, (warc, line))

    async def write(self, warc: str) -> None:
        """Writes the index of a WARC whose lines are all committed."""
        await self._ledger.database.transact(partial(self._write, warc))

    async def forget(self, warc: str) -> None:
        await self._ledger.database.transact(
            lambda db: db.execute("DELETE FROM index_lines WHERE warc = ?", (warc,)).close()
        )

    def _write(self, warc: str, db: sqlite3.Connection) -> None:
        self._directory.mkdir(exist_ok=True)
        with replacing(self._directory / f"{warc.removesuffix('.warc.gz')}.cdxj") as file:
            page, last = db.execute(_PAGE, (warc, "")).fetchone()
            while page:
                file.write(f"{page}\n".encode())
                page, last = db.execute(_PAGE, (warc, last)).fetchone()
