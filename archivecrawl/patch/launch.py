"""Makes ready for a patch: the job as its last crawl ran it, and a run to do it in."""

import json
from itertools import chain
from typing import Any

from archivecrawl.browser.installed import NoBrowser, find_chromium, operator_script
from archivecrawl.errors import JobError
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import Job
from archivecrawl.state.amendments import Add, Amendments, Change, Exclude
from archivecrawl.state.layout import check_format, lock_file
from archivecrawl.state.lock import Lock
from archivecrawl.state.patches import Account, crawl_and_patches, read_account, write_account
from archivecrawl.state.runs import Run, begin_run, latest_run, new_run_id
from archivecrawl.state.status import read_status

#: A patch is one worker's, and fetches nothing twice, however the crawl was run.
_OWN_SETTINGS = {
    "ARCHIVE_FRONTIER_REDIS": "",
    "ARCHIVE_FRONTIER_SHARED": False,
    "ARCHIVE_FRONTIER_ORDER": "breadth",
}


def last_run(folder: JobFolder) -> Run:
    if not folder.exists():
        raise JobError(f"There is no job at {folder.path}.")
    if (run := latest_run(folder)) is None:
        raise JobError(f"{folder.path} has not been crawled yet.")
    return run


def settings_as_run(latest: Run) -> dict[str, Any]:
    """What the crawl was given on its command line, which may well have set its scope."""
    path = crawl_and_patches(latest)[0].path / "command-line.json"
    try:
        given: dict[str, Any] = json.loads(path.read_bytes()) if path.exists() else {}
    except ValueError as error:
        raise JobError(f"{path}: {error}") from None
    return given | _OWN_SETTINGS


def why_no_browser(job: Job) -> str:
    """Empty if there is one."""
    try:
        find_chromium(job)
    except NoBrowser as error:
        return str(error)
    operator_script(job)
    return ""


def begin_patch(folder: JobFolder, *, with_browser: bool) -> Run:
    """Leaves a patch as the job's unfinished run, for a crawl to take up. It may be one already."""
    with Lock(lock_file(folder), f"The job {folder.path}"):
        check_format(folder)
        latest = last_run(folder)
        account = read_account(latest)
        if not latest.is_finished:
            if account is None:
                raise JobError(f"The run in {folder.path} is not finished. Resume it first.")
            account.with_browser = with_browser
            write_account(latest, account)
            return latest
        follows_links = account.follows_links if account else not read_status(folder).queued
        run = Run(folder, new_run_id(folder))
        run.path.mkdir()
        write_account(run, Account(crawl_and_patches(latest)[0].id, with_browser, follows_links))
        amendments = Amendments(latest).read_new()
        for amendment in amendments:
            if isinstance(amendment, Exclude | Change):
                Amendments(run).append(amendment)
        added = (made.seeds for made in amendments if isinstance(made, Add))
        begin_run(run, chain(latest.seeds(), *added))
        return run
