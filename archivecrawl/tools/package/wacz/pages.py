"""The page list of a WACZ: the job's real pages, with their text for the viewer's search."""

from collections.abc import Iterable, Iterator
from datetime import datetime

import msgspec

from archivecrawl.common.warc.cdxj import IndexEntry
from archivecrawl.job.folder import JobFolder
from archivecrawl.tools.pages.catalog import PageCatalog

_HEADER = {"format": "json-pages-1.0", "id": "pages", "title": "All Pages", "hasText": True}


class PageList:
    """Makes pages.jsonl from the index entries."""

    def __init__(self, folder: JobFolder, entries: Iterable[IndexEntry]) -> None:
        #: Complete once `lines` has been read to its end.
        self.count = 0
        self._catalog = PageCatalog(folder, keep_text=True)
        for entry in entries:
            self._catalog.add(entry)
        self._catalog.judge_all()

    def lines(self) -> Iterator[bytes]:
        """The seeds, and then the other pages."""
        yield msgspec.json.encode(_HEADER) + b"\n"
        for page, text in self._catalog.real_pages():
            self.count += 1
            entry = page.entry
            when = datetime.strptime(entry.timestamp[:14], "%Y%m%d%H%M%S")
            fields = {
                "id": f"{entry.filename.removesuffix('.warc.gz')}-{entry.offset}",
                "url": entry.url,
                "ts": f"{when.isoformat()}Z",
                "title": page.title or entry.url,
                "seed": page.is_seed,
                "text": text,
            }
            yield msgspec.json.encode({name: v for name, v in fields.items() if v}) + b"\n"
