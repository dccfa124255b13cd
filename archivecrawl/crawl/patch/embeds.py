"""The embeds that the extractors found in a page, and that the archive lacks."""

from collections.abc import Iterator
from functools import lru_cache

from archivecrawl.common.warc.blocks import read_start
from archivecrawl.common.warc.cdxj import IndexEntry
from archivecrawl.crawl.browser import archived
from archivecrawl.crawl.browser.requests import Ask
from archivecrawl.items import Entry, Hop, Link
from archivecrawl.job.archive.captures import companion_of
from archivecrawl.job.folder import JobFolder

_MAX_METADATA = 64_000_000
#: Frames may hold frames without end.
_MAX_DEPTH = 6
_FOLLOWED = (Hop.EMBED, Hop.REDIRECT)


class Embeds:
    """It remembers what it has looked up, so it is good only while the archive stays as it is."""

    def __init__(self, folder: JobFolder) -> None:
        self._folder = folder
        self._needs = lru_cache(maxsize=20_000)(self._read_needs)

    def missing(self, page: Entry) -> Iterator[Entry]:
        """Its own, and those of its stylesheets and frames."""
        seen, level = {page.url}, [page]
        for _ in range(_MAX_DEPTH):
            parents, level = level, []
            for parent in parents:
                if (links := self._needs(parent.url)) is None:
                    yield parent
                for link in links or ():
                    if link.url not in seen:
                        seen.add(link.url)
                        level.append(parent.follow(link))

    def _read_needs(self, url: str) -> list[Link] | None:
        """None if the URL itself is missing."""
        if (entry := archived.find(self._folder, Ask(url))) is None:
            return None
        # No one sees the error page of an embed.
        lines = self._metadata(entry).split("\r\n") if int(entry.status or 200) < 400 else []
        outlinks = (line.split(" ", 3) for line in lines if line.startswith("outlink: "))
        return [Link(url, Hop(hop), where) for _, url, hop, where in outlinks if hop in _FOLLOWED]

    def _metadata(self, entry: IndexEntry) -> str:
        with companion_of(self._folder, entry, "metadata") as record:
            return read_start(record, _MAX_METADATA).decode(errors="replace") if record else ""
