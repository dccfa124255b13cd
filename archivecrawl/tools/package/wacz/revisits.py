"""What a package must know about its revisits and their originals."""

from collections.abc import Iterable

from archivecrawl.common.overflow import scratch_db
from archivecrawl.common.warc.cdxj import REVISIT, IndexEntry

_SCHEMA = """
CREATE TABLE payloads (digest, mime, url, PRIMARY KEY (digest, mime, url)) WITHOUT ROWID;
CREATE INDEX by_url ON payloads (url);
"""
_IS_AMBIGUOUS = """
SELECT EXISTS (SELECT 1 FROM payloads WHERE digest = :digest AND mime = :revisit)
AND EXISTS (SELECT 1 FROM payloads WHERE url = :url AND digest != :digest AND mime != :revisit)
"""


class PayloadTable:
    """The digest, media type and URL of each capture, in a temporary database on disk."""

    def __init__(self, entries: Iterable[IndexEntry]) -> None:
        self._db = scratch_db(self, _SCHEMA)
        rows = ((entry.digest, entry.mime, entry.url) for entry in entries)
        self._db.executemany("INSERT OR IGNORE INTO payloads VALUES (?, ?, ?)", rows)

    def is_ambiguous_original(self, entry: IndexEntry) -> bool:
        """Whether revisits have this capture's payload, and its URL has had another one too."""
        values = {"digest": entry.digest, "url": entry.url, "revisit": REVISIT}
        return entry.mime != REVISIT and self._db.execute(_IS_AMBIGUOUS, values).fetchone()[0]
