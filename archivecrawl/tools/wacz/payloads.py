"""What a job's indexes say of each payload, for look-ups that take no longer as the job grows."""

import sqlite3
from collections.abc import Iterable

from archivecrawl.common.warc.cdxj import REVISIT, IndexEntry

_SCHEMA = """
CREATE TABLE payloads (digest, mime, url, PRIMARY KEY (digest, mime, url)) WITHOUT ROWID;
CREATE INDEX by_url ON payloads (url);
"""
_IS_AMBIGUOUS = """
SELECT EXISTS (SELECT 1 FROM payloads WHERE digest = :digest AND mime = :revisit)
AND EXISTS (SELECT 1 FROM payloads WHERE url = :url AND digest != :digest AND mime != :revisit)
"""


class Payloads:
    """The digest, media type and URL of each capture, in a temporary database on disk."""

    def __init__(self, entries: Iterable[IndexEntry]) -> None:
        self._db = sqlite3.connect("")
        self._db.executescript(_SCHEMA)
        rows = ((entry.digest, entry.mime, entry.url) for entry in entries)
        self._db.executemany("INSERT OR IGNORE INTO payloads VALUES (?, ?, ?)", rows)

    def close(self) -> None:
        self._db.close()

    def was_served_as(self, digest: str, mime: str) -> bool:
        query = "SELECT 1 FROM payloads WHERE digest = ? AND mime = ? LIMIT 1"
        return bool(self._db.execute(query, (digest, mime)).fetchone())

    def is_ambiguous_original(self, entry: IndexEntry) -> bool:
        """Whether revisits have this capture's payload, and its URL has had another one too."""
        values = {"digest": entry.digest, "url": entry.url, "revisit": REVISIT}
        return entry.mime != REVISIT and self._db.execute(_IS_AMBIGUOUS, values).fetchone()[0]
