"""A crawl's QA: how its pages look in a browser, and what the operator made of them.

Both are kept in the crawl's own run, and not in a patch's. `qa.json` is replaced by each check,
and `reviews.json` outlasts it.
"""

from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from msgspec import Struct

from archivecrawl.common.errors import JobError
from archivecrawl.job.archive.takedowns import UrlSet, takedowns_of
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.files import atomic_write
from archivecrawl.job.state.lock import file_lock
from archivecrawl.job.state.runs import Run

_T = TypeVar("_T")


class Review(Struct):
    """The operator's judgement of a page."""

    #: Empty for a note alone.
    decision: Literal["approved", "rejected", ""] = ""
    note: str = ""


class Difference(Struct):
    """How a page differs from its capture before this crawl."""

    #: When that was captured, in fourteen digits.
    captured: str
    #: The shares of the page's words, and of its first screen, that changed.
    text: float = 0
    picture: float = 0
    screenshot: str = ""


class PageCheck(Struct, kw_only=True):
    """What one page was like in the browser."""

    url: str
    title: str = ""
    seed: bool = False
    #: A path within the job. Empty if the page could not be opened, or shows what is withheld.
    screenshot: str = ""
    #: The URLs that it needs, and that the archive has no answer for.
    missing: list[str] = []
    #: The URLs that it needs, and that the site itself answered with an error such as 404.
    broken: list[str] = []
    #: The URLs whose captures its screenshots may show. None in results that did not record them.
    loaded: list[str] | None = None
    script_errors: list[str] = []
    blank: bool = False
    #: Why it could not be checked in full.
    doubt: str = ""
    #: None if no earlier run has the page.
    previous: Difference | None = None
    review: Review = msgspec.field(default_factory=Review)

    @property
    def has_fault(self) -> bool:
        """Whether it is not whole, whatever its review says."""
        return bool(self.missing or self.blank or self.doubt)

    @property
    def needs_a_look(self) -> bool:
        return self.has_fault and not self.review.decision

    def order(self) -> tuple[object, ...]:
        """Sorts the worst first. A review does not move a page, so the gallery keeps still."""
        change = max(self.previous.text, self.previous.picture) if self.previous else 0
        faults = bool(self.doubt), self.blank, len(self.missing)
        lesser = len(self.script_errors), len(self.broken), change, self.seed
        return *(-each for each in (*faults, *lesser)), self.url


class QaResults(Struct, kw_only=True):
    """The content of `qa.json`."""

    #: The crawl that was checked, and the latest run at the time: the crawl, or a patch of it.
    run: str
    as_of: str
    #: When the check ended, in seconds since the epoch.
    made: float
    #: How many pages the crawl has, of which `pages` are a sample.
    total_pages: int
    pages: list[PageCheck]


def screenshots_folder(crawl: Run) -> Path:
    return crawl.path / "screenshots"


def qa_lock_file(folder: JobFolder) -> Path:
    return folder.state / "qa.lock"


def read_qa(crawl: Run) -> QaResults | None:
    """The results with their latest reviews, the worst page first, and nothing that is withheld."""
    if results := _read_without(crawl, takedowns_of(crawl.folder).withheld):
        reviews = read_reviews(crawl)
        for page in results.pages:
            page.review = reviews.get(page.url, Review())
        results.pages.sort(key=PageCheck.order)
    return results


def erase_from_qa(crawl: Run, urls: UrlSet) -> None:
    """Deletes these URLs' results, and every screenshot that may show one of them."""
    if results := _read_without(crawl, urls):
        write_qa(crawl, results)
    else:
        _keep_screenshots(crawl, set())


def _read_without(crawl: Run, urls: UrlSet) -> QaResults | None:
    results = _read(crawl.path / "qa.json", QaResults)
    if results and urls:
        results.pages = [page for page in results.pages if page.url not in urls]
        for page in results.pages:
            page.missing = [url for url in page.missing if url not in urls]
            if page.loaded is None or any(url in urls for url in page.loaded):
                # A withheld frame or script may have written the errors.
                page.screenshot, page.previous, page.script_errors = "", None, []
    return results


def screenshots_in(results: QaResults) -> set[str]:
    """The names of the files."""
    shown = (part for page in results.pages for part in (page, page.previous) if part)
    return {Path(part.screenshot).name for part in shown}


def write_qa(crawl: Run, results: QaResults) -> None:
    """Saves the results, and deletes the screenshots that they no longer name."""
    _write(crawl.path / "qa.json", results)
    _keep_screenshots(crawl, screenshots_in(results))


def _keep_screenshots(crawl: Run, named: set[str]) -> None:
    for path in screenshots_folder(crawl).glob("*.png"):
        if path.name not in named:
            path.unlink()


def read_reviews(crawl: Run) -> dict[str, Review]:
    return _read(crawl.path / "reviews.json", dict[str, Review]) or {}


def write_review(crawl: Run, url: str, review: Review) -> None:
    with file_lock(crawl.path / ".reviews.lock"):
        reviews = read_reviews(crawl) | {url: review}
        _write(crawl.path / "reviews.json", {u: r for u, r in reviews.items() if r != Review()})


def _read(path: Path, kind: type[_T]) -> _T | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        raise JobError(f"{path} is damaged ({error}). Mend it, or move it away.") from None


def _write(path: Path, value: object) -> None:
    with atomic_write(path) as file:
        file.write(msgspec.json.format(msgspec.json.encode(value)) + b"\n")
