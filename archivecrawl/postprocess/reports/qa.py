"""The findings on how pages look in a browser: QA's, or that nothing has looked."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from archivecrawl.common.errors import JobError
from archivecrawl.common.units import counted
from archivecrawl.job.archive.captures import captures_of, read_capture
from archivecrawl.job.state.logs import crawl_lines
from archivecrawl.job.state.patches import read_patch_state
from archivecrawl.job.state.qa import QaResults, read_qa
from archivecrawl.job.state.runs import Run
from archivecrawl.postprocess.reports.model import Finding, Level, Report

TOPIC = "qa"

#: More than this share of the checked pages being rejected makes a crawl bad.
_BAD_SHARE = 0.5
#: So many pages, and so much of each, are searched for a script if no script file was captured.
_PAGES_SEARCHED = 25
_BYTES_SEARCHED = 500_000
#: Data in a script element, such as JSON-LD, is not run.
_SCRIPT = re.compile(rb"<script(?![^<>]{0,200}json)", re.IGNORECASE)


def browser_findings(report: Report, runs: Sequence[Run]) -> list[Finding]:
    """For a report that covers `runs`: a crawl, and its patches so far."""
    try:
        if results := read_qa(runs[0]):
            return list(qa_findings(results, runs))
    except JobError as error:
        return [Finding("doubtful", TOPIC, str(error))]
    patches = filter(None, map(read_patch_state, runs[1:]))
    if report.rendered or any(patch.with_browser and patch.after for patch in patches):
        return []
    if report.state != "finished" or not _has_scripts(report, runs[0]):
        return []
    text = "Pages have scripts, and what those load has not been checked: `archivecrawl qa` does."
    return [Finding("note", TOPIC, text)]


def qa_findings(results: QaResults, runs: Sequence[Run]) -> Iterator[Finding]:
    """A page that was approved counts as whole, and one that was rejected only as that."""
    pages = results.pages

    def share(number: int) -> str:
        return f"{number:,} of {counted(len(pages), 'checked page')}"

    unreviewed = [page for page in pages if not page.review.decision]
    if rejected := sum(page.review.decision == "rejected" for page in pages):
        level: Level = "bad" if rejected > _BAD_SHARE * len(pages) else "doubtful"
        yield Finding(level, TOPIC, f"QA: {share(rejected)} rejected in review.")
    if lacking := [page for page in unreviewed if page.missing]:
        missing = counted(len({url for page in lacking for url in page.missing}), "resource")
        yield Finding("doubtful", TOPIC, f"QA: {missing} missing from {share(len(lacking))}.")
    if blank := sum(page.blank for page in unreviewed):
        yield Finding("doubtful", TOPIC, f"QA: {share(blank)} blank.")
    if doubted := sum(bool(page.doubt) for page in unreviewed):
        yield Finding("doubtful", TOPIC, f"QA: {share(doubted)} could not be opened in full.")
    if not (rejected or lacking or blank or doubted):
        approved = " or approved" * any(page.has_fault for page in pages)
        yield Finding("good", TOPIC, f"QA: {share(len(pages))} whole{approved}.")
    if failing := sum(bool(page.script_errors) for page in unreviewed):
        yield Finding("note", TOPIC, f"QA: {share(failing)} had script errors.")
    if results.as_of < runs[-1].id:
        yield Finding("note", TOPIC, "QA is older than the latest patch: check the pages again.")


def _has_scripts(report: Report, crawl: Run) -> bool:
    if any(row.mime.endswith(("javascript", "ecmascript")) for row in report.mimetypes):
        return True
    pages = (line for line in crawl_lines(crawl, " text/html ") if line.status in (200, 304))
    for line in islice(pages, _PAGES_SEARCHED):
        with suppress(JobError):
            for entry in captures_of(crawl.folder, line.url)[-1:]:
                exchange = read_capture(crawl.folder, entry, _BYTES_SEARCHED).exchange
                if _SCRIPT.search(exchange.content(_BYTES_SEARCHED)):
                    return True
    return False
