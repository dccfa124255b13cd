"""The page list of a WACZ: what a reader would open, as against what those pages embed."""

from collections.abc import Container, Iterable, Iterator
from datetime import datetime
from tempfile import TemporaryFile
from typing import Any

import msgspec

from archivecrawl.common.warc.cdxj import REVISIT, IndexEntry
from archivecrawl.job.archive.captures import metadata_of, read_record, warc_of
from archivecrawl.job.folder import JobFolder
from archivecrawl.postprocess.reports.overflow import scratch_db

_SCHEMA = """
CREATE TABLE payloads (digest, mime, url, PRIMARY KEY (digest, mime, url)) WITHOUT ROWID;
CREATE INDEX by_url ON payloads (url);
"""
_IS_AMBIGUOUS = """
SELECT EXISTS (SELECT 1 FROM payloads WHERE digest = :digest AND mime = :revisit)
AND EXISTS (SELECT 1 FROM payloads WHERE url = :url AND digest != :digest AND mime != :revisit)
"""
_HEADER = {"format": "json-pages-1.0", "id": "pages", "title": "All Pages"}
_HTML = ("text/html", "application/xhtml+xml")


class PayloadTable:
    """The digest, media type and URL of each capture, in a temporary database on disk."""

    def __init__(self, entries: Iterable[IndexEntry]) -> None:
        self._db = scratch_db(self, _SCHEMA)
        rows = ((entry.digest, entry.mime, entry.url) for entry in entries)
        self._db.executemany("INSERT OR IGNORE INTO payloads VALUES (?, ?, ?)", rows)

    def was_served_as(self, digest: str, mime: str) -> bool:
        query = "SELECT 1 FROM payloads WHERE digest = ? AND mime = ? LIMIT 1"
        return bool(self._db.execute(query, (digest, mime)).fetchone())

    def is_ambiguous_original(self, entry: IndexEntry) -> bool:
        """Whether revisits have this capture's payload, and its URL has had another one too."""
        values = {"digest": entry.digest, "url": entry.url, "revisit": REVISIT}
        return entry.mime != REVISIT and self._db.execute(_IS_AMBIGUOUS, values).fetchone()[0]


class PageList:
    """Makes pages.jsonl from the index entries."""

    def __init__(self, folder: JobFolder, files: Container[str], payloads: PayloadTable) -> None:
        self.count = 0
        #: Revisits whose payload is in none of the `files`.
        self.outside = 0
        self._folder = folder
        self._files = files
        self._payloads = payloads

    def lines(self, entries: Iterable[IndexEntry]) -> Iterator[bytes]:
        """The seeds, and then the other pages."""
        yield _line(_HEADER)
        with TemporaryFile() as others:
            for page in filter(None, map(self._page, entries)):
                self.count += 1
                if page.get("seed"):
                    yield _line(page)
                else:
                    others.write(_line(page))
            others.seek(0)
            yield from others

    def _page(self, entry: IndexEntry) -> dict[str, Any] | None:
        is_success = entry.status.startswith("2") and not entry.method
        if not is_success and entry.mime != REVISIT:
            return None
        metadata = metadata_of(self._folder, entry)
        if original := metadata.get("originalFile"):
            self.outside += original not in self._files
        if not is_success or not metadata:
            return None
        # A redirect's target is a page or an embed as the redirected URL was.
        hops = metadata.get("hopsFromSeed", "").rstrip("R")
        if hops.endswith(("E", "P")) or (hops and not self._is_html(entry)):
            return None
        when = datetime.strptime(entry.timestamp[:14], "%Y%m%d%H%M%S")
        page = {
            "id": f"{entry.filename.removesuffix('.warc.gz')}-{entry.offset}",
            "url": entry.url,
            "ts": f"{when.isoformat()}Z",
            "title": metadata.get("title") or entry.url,
        }
        return page if hops else page | {"seed": True}

    def _is_html(self, entry: IndexEntry) -> bool:
        if entry.mime != REVISIT:
            return entry.mime in _HTML
        _, revisit = read_record(warc_of(self._folder, entry), int(entry.offset), 0)
        if revisit.head and revisit.status != 304:
            return revisit.mime in _HTML
        return any(self._payloads.was_served_as(entry.digest, mime) for mime in _HTML)


def _line(value: dict[str, Any]) -> bytes:
    return msgspec.json.encode(value) + b"\n"
