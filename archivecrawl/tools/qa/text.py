"""QA's results in words, for the terminal and the gallery."""

from collections.abc import Iterator

from archivecrawl.common.units import counted
from archivecrawl.job.state.logs import column
from archivecrawl.job.state.qa import PageCheck, QaResults, screenshots_folder
from archivecrawl.job.state.runs import Run
from archivecrawl.postprocess.reports.text import percent

_PAGES_SHOWN = 20
_MISSING_SHOWN = 3


def remarks(page: PageCheck) -> Iterator[tuple[bool, str]]:
    """What is worth saying of a page, each with whether it is a fault."""
    if page.doubt:
        yield True, "not checked in full"
    if page.blank:
        yield True, "blank"
    if page.missing:
        yield True, f"{len(page.missing):,} missing"
    if page.script_errors:
        yield False, counted(len(page.script_errors), "script error")
    if page.broken:
        yield False, f"{len(page.broken):,} broken on the site"
    if page.previous and (change := max(page.previous.text, page.previous.picture)):
        yield False, f"{percent(change)} changed"


def summary(crawl: Run, results: QaResults) -> Iterator[str]:
    pages = results.pages
    whole = sum(not page.has_fault for page in pages)
    yield (
        f"Opened {len(pages):,} of {counted(results.total_pages, 'page')} from the archive alone. "
        f"Whole: {whole:,}."
    )
    said = [(page, words) for page in pages if (words := _words(page))]
    for page, words in said[:_PAGES_SHOWN]:
        yield f"  {page.url}: {words}"
        yield from [f"    {page.doubt}"] * bool(page.doubt)
        yield from (f"    lacks {column(url):.200}" for url in page.missing[:_MISSING_SHOWN])
    if more := len(said[_PAGES_SHOWN:]):
        yield f"  and {counted(more, 'more page')}"
    yield f"Screenshots: {screenshots_folder(crawl)}, or the QA tab of `archivecrawl console`"


def _words(page: PageCheck) -> str:
    return ", ".join(filter(None, [*(text for _, text in remarks(page)), page.review.decision]))
