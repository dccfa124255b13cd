"""Prepares a patch run with its crawl's settings, or measures the crawl in a dry run."""

import asyncio
import json
import sys
from collections.abc import Callable
from contextlib import aclosing
from itertools import chain
from typing import Any

from msgspec.structs import replace
from rich.console import Console
from rich.progress import Progress

from archivecrawl.common.errors import JobError
from archivecrawl.crawl.browser.installed import NoBrowser, find_chromium, operator_script
from archivecrawl.crawl.patch.checks import PageChecks
from archivecrawl.crawl.patch.logs import Logged, read_logs
from archivecrawl.crawl.patch.survey import Survey, only_pages
from archivecrawl.job.archive.uploads import require_local
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import Job
from archivecrawl.job.state.amendments import Add, Amendment, Amendments, Change, Exclude, Unexclude
from archivecrawl.job.state.lock import is_locked
from archivecrawl.job.state.logs import column
from archivecrawl.job.state.patches import (
    PatchState,
    crawl_and_patches,
    read_patch_state,
    write_patch_state,
)
from archivecrawl.job.state.qa import QaResults, qa_lock_file, read_qa
from archivecrawl.job.state.runs import Run, begin_run, latest_run, new_run_id
from archivecrawl.job.state.status import read_status
from archivecrawl.job.state.worker_slot import take_job

#: A patch has one worker and fetches nothing twice, however the crawl was run.
_OWN_SETTINGS = {
    "ARCHIVE_FRONTIER_REDIS": "",
    "ARCHIVE_FRONTIER_SHARED": False,
    "ARCHIVE_FRONTIER_ORDER": "breadth",
}
#: The keys of `limits` that end a whole run.
_RUN_LIMITS = ("seconds", "urls", "bytes")
_PAGES_SHOWN = 20


def last_run(folder: JobFolder) -> Run:
    folder.require()
    if (run := latest_run(folder)) is None:
        raise JobError(f"{folder.path} has not been crawled yet.")
    return run


def settings_as_run(latest: Run) -> dict[str, Any]:
    """What the crawl was given on its command line, which may well have set its scope.

    The limits that cut a crawl short do not bind its patch, which follows no links instead.
    """
    path = crawl_and_patches(latest)[0].path / "command-line.json"
    try:
        given: dict[str, Any] = json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError as error:
        raise JobError(f"{path}: {error}") from None
    if _was_cut_short(latest):
        given |= {f"ARCHIVE_LIMITS_{key.upper()}": 0 for key in _RUN_LIMITS}
    return given | _OWN_SETTINGS


def why_no_browser(job: Job) -> str:
    """Says why no browser can be used. Empty if one can."""
    try:
        find_chromium(job)
    except NoBrowser as error:
        return str(error)
    operator_script(job)
    return ""


def begin_patch(folder: JobFolder, *, with_browser: bool, only_qa: bool = False) -> Run:
    """Leaves a patch as the job's unfinished run, for a crawl to take up. It may be one already."""
    with take_job(folder):
        latest = last_run(folder)
        patch_state = read_patch_state(latest)
        if is_locked(qa_lock_file(folder)):
            raise JobError(f"QA is checking the pages of {folder.name}. Wait for it to end.")
        if only_qa:
            _qa_of(crawl_and_patches(latest)[0])
        if not latest.is_finished:
            if patch_state is None:
                raise JobError(f"The run in {folder.path} is not finished. Resume it first.")
            patch_state.with_browser, patch_state.only_qa = with_browser, only_qa
            write_patch_state(latest, patch_state)
            return latest
        runs, is_cut_short = crawl_and_patches(latest), _was_cut_short(latest)
        run = Run(folder, new_run_id(folder))
        run.path.mkdir()
        patch_state = PatchState(runs[0].id, with_browser, not is_cut_short, only_qa)
        write_patch_state(run, patch_state)
        # Each patch has copies of earlier amendments. A copy has its original's time.
        amendments = {made.at: made for each in runs for made in Amendments(each).read_new()}
        in_order = [amendments[at] for at in sorted(amendments)]
        for made in in_order:
            if isinstance(made, Exclude | Unexclude | Change):
                Amendments(run).append(_unlimited(made) if is_cut_short else made)
        added = (made.seeds for made in in_order if isinstance(made, Add))
        begin_run(run, chain(latest.seeds(), *added))
        return run


def _qa_of(crawl: Run) -> QaResults:
    if results := read_qa(crawl):
        return results
    raise JobError(f"The latest crawl of {crawl.folder.name} has had no QA. Run `archivecrawl qa`.")


def _was_cut_short(latest: Run) -> bool:
    """Whether the crawl ended with URLs queued, at a limit or a budget."""
    crawl, *patches = crawl_and_patches(latest)
    if (status := read_status(crawl.folder)).run == crawl.id:
        return bool(status.queued)
    patch_state = read_patch_state(patches[-1]) if patches else None
    return not patch_state.follows_links if patch_state else crawl.has_queue


def _unlimited(made: Amendment) -> Amendment:
    if not isinstance(made, Change) or "limits" not in made.settings:
        return made
    limits = {key: v for key, v in made.settings["limits"].items() if key not in _RUN_LIMITS}
    return replace(made, settings=made.settings | {"limits": limits})


def run_survey(
    job: Job,
    logged: Logged,
    *,
    with_browser: bool,
    checks: PageChecks | None = None,
    each: Callable[[], None] = lambda: None,
) -> Survey:
    """Examines pages outside any crawl, with a progress bar. Calls `each` after each page."""

    async def examine(bar: Progress) -> Survey:
        task = bar.add_task("Examining pages", total=len(logged.pages))

        def advance() -> None:
            bar.advance(task)
            each()

        async with aclosing(Survey(job, checks, with_browser=with_browser)) as survey:
            await survey.examine(logged, advance)
        return survey

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not sys.stderr.isatty()) as bar:
        return asyncio.run(examine(bar))


def dry_run(job: Job, latest: Run, *, with_browser: bool, only_qa: bool) -> str:
    """Measures a crawl without fetching or writing anything, and returns the result as text."""
    require_local(job.folder)
    runs = crawl_and_patches(latest)
    logged = read_logs(runs)
    if only_qa:
        logged = only_pages(logged, {page.url for page in _qa_of(runs[0]).pages})
    survey = run_survey(job, logged, with_browser=with_browser)
    coverage = survey.coverage
    lines = [
        f"Pages that replay whole: {coverage}",
        f"Missing requests: {coverage.missing:,}",
        f"Failed URLs to try again: {len(logged.failures):,}",
    ]
    worst = sorted(survey.gaps.values(), key=lambda gaps: (-len(gaps.missing), gaps.page.url))
    for gaps in worst[:_PAGES_SHOWN]:
        lack = f"cannot be examined: {gaps.damage}" if gaps.damage else gaps.doubt
        if gaps.missing:
            lack = f"lacks {len(gaps.missing):,}, such as {column(min(gaps.missing)):.200}"
        lines.append(f"  {gaps.page.url} {lack}")
    if len(worst) > _PAGES_SHOWN:
        lines.append(f"  and {len(worst) - _PAGES_SHOWN:,} more pages")
    return "\n".join(lines)
