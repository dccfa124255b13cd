"""Tells a job's real pages from tools, stand-ins and copies, in a temporary database on disk."""

from bisect import bisect
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import unquote

from msgspec import msgpack

from archivecrawl.common.overflow import scratch_db
from archivecrawl.common.warc.cdxj import IndexEntry
from archivecrawl.job.archive.takedowns import takedowns_of
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.runs import all_runs
from archivecrawl.tools.pages.captured import CapturedPage, read_page
from archivecrawl.tools.pages.content import PageContent, share_within

#: A page that names another as canonical is its copy if this much of its text is in that one.
_COPIED_SHARE = 0.8
#: So many guesses with one text have found the site's page for an unknown address.
_SOFT_404_GUESSES = 3

# Pages are compared within one crawl and its patches, since a site may move them between crawls.
_SCHEMA = """
CREATE TABLE contents (digest PRIMARY KEY, content);
CREATE TABLE hosts (crawl, host, has_vouched, has_unvouched_seed, PRIMARY KEY (crawl, host));
CREATE TABLE pages (
    crawl, url, timestamp, digest, key, likeness, rank, is_seed, is_guess, words, is_real, page
);
CREATE INDEX by_key ON pages (crawl, key, is_real);
CREATE INDEX by_likeness ON pages (crawl, likeness, is_real, is_guess);
CREATE INDEX by_url ON pages (url, timestamp);
"""
_NOTE_HOST = """
INSERT INTO hosts VALUES (?, ?, ?, ?) ON CONFLICT (crawl, host) DO UPDATE
SET has_vouched = has_vouched OR excluded.has_vouched,
    has_unvouched_seed = has_unvouched_seed OR excluded.has_unvouched_seed
"""
_NOINDEX_COUNTS = """
SELECT has_vouched AND NOT has_unvouched_seed FROM hosts WHERE crawl = ? AND host = ?
"""
_REAL_AT = "SELECT page FROM pages WHERE crawl = ? AND key = ? AND is_real = 1 LIMIT 1"
_REAL_COPY = "SELECT 1 FROM pages WHERE crawl = ? AND likeness = ? AND is_real = 1 AND url != ?"
_LIKE_GUESSES = """
SELECT count(*) FROM (
    SELECT DISTINCT url FROM pages WHERE crawl = ? AND likeness = ? AND is_guess LIMIT ?
)
"""
_REAL_PAGES = """
SELECT page, NOT EXISTS (
    SELECT 1 FROM pages AS later WHERE later.url = pages.url AND later.is_real = 1
    AND (later.timestamp, later.rowid) > (pages.timestamp, pages.rowid)
    AND later.digest = pages.digest
)
FROM pages WHERE is_real = 1 ORDER BY is_seed DESC, rowid
"""
# With `max`, SQLite takes the other columns from the row that has the maximum.
_LATEST = "SELECT page, words, is_seed, url, max(timestamp) FROM pages WHERE is_real GROUP BY url"

_decode_page = msgpack.Decoder(CapturedPage).decode
_decode_content = msgpack.Decoder(PageContent | None).decode


class PageCatalog:
    """Takes captures, and says which are real pages. One thread may use it at a time."""

    def __init__(self, folder: JobFolder, *, keep_text: bool = False) -> None:
        self._folder = folder
        self._keep_text = keep_text
        #: The captures of these URLs are passed over.
        self.withheld = takedowns_of(folder).withheld
        self._db = scratch_db(self, _SCHEMA)
        self.find_crawls()

    def find_crawls(self) -> None:
        """Call it before adding captures of a run that began after the catalog was made."""
        self._crawls = [run.id for run in all_runs(self._folder) if not run.is_patch]

    def add(self, entry: IndexEntry) -> int | None:
        """Gives the capture's number, if it may be a page. Raises JobError for a damaged WARC."""
        if entry.url in self.withheld:
            return None
        if not (page := read_page(self._folder, entry, self._content)):
            return None
        crawl, is_vouched_for = bisect(self._crawls, entry.timestamp), page.is_vouched_for
        facts = (is_vouched_for, page.is_seed and not is_vouched_for)
        self._db.execute(_NOTE_HOST, (crawl, page.host, *facts))
        row = (
            *(crawl, entry.url, entry.timestamp, entry.digest, page.key, page.likeness),
            *(page.rank(), page.is_seed, page.is_guess, _words(page), 0, msgpack.encode(page)),
        )
        return self._db.execute(f"INSERT INTO pages VALUES (?{', ?' * 11})", row).lastrowid

    def judge_all(self) -> None:
        """Decides which pages are real, so that of several copies the best URL is."""
        self._db.execute("UPDATE pages SET is_real = 0")
        # The sort is over before the first row is given, so the updates do not disturb it.
        for (number,) in self._db.execute("SELECT rowid FROM pages ORDER BY rank"):
            self.judge(number)

    def judge(self, number: int) -> bool:
        """Decides whether one page is real, given those that have been found real so far."""
        crawl, stored = self._row("SELECT crawl, page FROM pages WHERE rowid = ?", number)
        page = _decode_page(stored)
        is_real = page.is_seed or not (self._is_no_page(crawl, page) or self._is_copy(crawl, page))
        self._db.execute("UPDATE pages SET is_real = ? WHERE rowid = ?", (is_real, number))
        return is_real

    def real_pages(self) -> Iterator[tuple[CapturedPage, str]]:
        """Each capture of a real page, seeds first. The last of equal ones has the text."""
        for stored, is_last in self._db.execute(_REAL_PAGES):
            page = _decode_page(stored)
            content = self._content(page.entry.digest, lambda: None) if is_last else None
            yield page, content.text if content else ""

    def search(self, query: str, start: int, count: int) -> tuple[int, list[CapturedPage]]:
        """How many real pages have all the words in their title or URL, and some of those pages.

        Each is given as its latest capture.
        """
        words = query.casefold().split()[:20]
        found = f"FROM ({_LATEST}) WHERE 1{' AND instr(words, ?)' * len(words)}"
        rows = self._db.execute(
            f"SELECT page {found} ORDER BY is_seed DESC, url LIMIT ? OFFSET ?",
            (*words, count, start),
        )
        pages = [_decode_page(stored) for (stored,) in rows]
        return self._row(f"SELECT count(*) {found}", *words)[0], pages

    def _is_no_page(self, crawl: int, page: CapturedPage) -> bool:
        if page.is_stand_in:
            return True
        if page.is_tool(noindex_counts=self._row(_NOINDEX_COUNTS, crawl, page.host)[0]):
            return True
        if not (page.is_guess and page.likeness):
            return False
        like_it = self._row(_LIKE_GUESSES, crawl, page.likeness, _SOFT_404_GUESSES)[0]
        return bool(like_it >= _SOFT_404_GUESSES)

    def _is_copy(self, crawl: int, page: CapturedPage) -> bool:
        if not page.likeness:
            return False
        if self._row(_REAL_COPY, crawl, page.likeness, page.entry.url):
            return True
        # Some sites name their front page, or the first page of a series, in all of their pages.
        named = page.names_another and self._row(_REAL_AT, crawl, page.canonical)
        return bool(
            named and share_within(page.sketch, _decode_page(named[0]).sketch) >= _COPIED_SHARE
        )

    def _content(self, digest: str, read: Callable[[], PageContent | None]) -> PageContent | None:
        if row := digest and self._row("SELECT content FROM contents WHERE digest = ?", digest):
            known: PageContent | None = _decode_content(row[0])
            return known
        if (content := read()) and not self._keep_text:
            content.text = ""
        if digest:
            stored = msgpack.encode(content)
            self._db.execute("INSERT INTO contents VALUES (?, ?)", (digest, stored))
        return content

    def _row(self, query: str, *values: object) -> Any:
        return self._db.execute(query, values).fetchone()


def _words(page: CapturedPage) -> str:
    return f"{page.title}\n{page.entry.url}\n{unquote(page.entry.url)}".casefold()
