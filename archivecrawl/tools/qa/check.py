"""Runs QA on a job's latest crawl."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count

from archivecrawl.common.errors import JobError
from archivecrawl.crawl.browser import archived
from archivecrawl.crawl.browser.installed import find_chromium
from archivecrawl.crawl.browser.requests import BrowserRequest
from archivecrawl.crawl.patch.checks import PageChecks
from archivecrawl.crawl.patch.logs import read_logs
from archivecrawl.items import Entry
from archivecrawl.job.archive.uploads import require_local
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import Job
from archivecrawl.job.state.lock import Lock
from archivecrawl.job.state.patches import crawl_and_patches
from archivecrawl.job.state.qa import PageCheck, QaResults, qa_lock_file, read_qa, read_reviews
from archivecrawl.job.state.runs import Run
from archivecrawl.postprocess.reports.files import update_qa_findings
from archivecrawl.tools.client import JobClient
from archivecrawl.tools.launcher import WrongState
from archivecrawl.tools.pages.catalog import PageCatalog
from archivecrawl.tools.patch import run_survey
from archivecrawl.tools.qa.background import write_progress
from archivecrawl.tools.qa.sample import choose


def run_qa(job: Job, latest: Run, sample_size: int) -> QaResults:
    """Opens a sample of the pages, saves what it found, and brings the verdict up to date."""
    require_local(job.folder)
    find_chromium(job)
    with _alone(job.folder):
        write_progress(job.folder, 0, 0)
        runs = crawl_and_patches(latest)
        logged = read_logs(runs)
        if not logged.pages:
            raise JobError(f"The latest crawl of {job.folder.name} captured no page to check.")
        is_real = partial(_is_real, job.folder, PageCatalog(job.folder))
        sample = choose(logged.pages, sample_size, read_reviews(runs[0]), is_real)
        checks, done = PageChecks(runs[0], (PageCheck(url=page.url) for page in sample)), count(1)
        run_survey(
            job,
            logged._replace(pages=sample),
            with_browser=True,
            checks=checks,
            each=lambda: write_progress(job.folder, next(done), len(sample)),
        )
        checks.save(runs[-1], len(logged.pages))
        update_qa_findings(runs)
        results = read_qa(runs[0])
    assert results
    return results


def _is_real(folder: JobFolder, catalog: PageCatalog, page: Entry) -> bool:
    """Reads only this capture, since reading every page of a large crawl would take hours."""
    try:
        entry = archived.find(folder, BrowserRequest(page.url))
        number = catalog.add(entry) if entry else None
    except JobError:
        return True  # the survey will say that it cannot be read
    return not entry or (number is not None and catalog.judge(number))


@contextmanager
def _alone(folder: JobFolder) -> Iterator[None]:
    client = JobClient(folder)
    client.wait_if_ending()
    if client.launcher.is_alive():
        raise WrongState(
            f"{folder.name} is running, so its pages are not whole yet. Wait for it, or stop it."
        )
    with Lock(qa_lock_file(folder), f"QA of {folder.name}"):
        yield
