"""The QA tab: a gallery of the checked pages, their reviews, and the way to patch them."""

from pathlib import Path
from zlib import crc32

from aiohttp import web

from archivecrawl.common.errors import JobError
from archivecrawl.crawl.browser.installed import find_chromium
from archivecrawl.job.archive.takedowns import takedowns_of
from archivecrawl.job.job import load_job
from archivecrawl.job.state.patches import crawl_and_patches
from archivecrawl.job.state.qa import (
    PageCheck,
    Review,
    read_qa,
    screenshots_folder,
    screenshots_in,
    write_review,
)
from archivecrawl.job.state.runs import Run, all_runs
from archivecrawl.postprocess.reports.files import update_qa_findings
from archivecrawl.postprocess.reports.qa import qa_findings
from archivecrawl.postprocess.reports.text import percent
from archivecrawl.tools.console.downloads import inert_headers
from archivecrawl.tools.console.jobs import NoSuchThing, files_in
from archivecrawl.tools.console.rendering import job_path
from archivecrawl.tools.console.request import PageRequest, Routes
from archivecrawl.tools.qa.background import last_failure, qa_progress, start_qa
from archivecrawl.tools.qa.text import remarks

routes = Routes()

_MAX_NOTE = 2000
_REVIEWS = {"approved": Review("approved"), "rejected": Review("rejected"), "": Review()}


@routes.get("/jobs/{job}/qa")
def show(request: PageRequest) -> web.Response:
    """The gallery or, given a `url`, one page of it."""
    if not request.run:
        return request.render("job/not_crawled.html", tab="qa")
    folder, runs = request.job.folder, crawl_and_patches(request.run)
    crawls = [run for run in all_runs(folder) if not run.is_patch][::-1]
    results, is_single = read_qa(runs[0]), request.text("url") and not request.text("gallery")
    return request.render(
        "job/qa_page.html" if is_single else "job/qa.html",
        page=_page(request, runs[0]) if is_single else None,
        crawl=runs[0],
        crawls=crawls,
        is_latest=[runs[0]] == crawls[:1],
        results=results,
        findings=list(qa_findings(results, runs)) if results else [],
        progress=qa_progress(folder),
        failure=last_failure(folder, max(results.made if results else 0, runs[0].began)),
        remarks=lambda page: list(remarks(page)),
        picture=lambda path: job_path(folder.name, f"qa/{Path(path).name}", run=runs[0].id),
        anchor=_anchor,
        refreshing=request.is_refresh,
        percent=percent,
        max_note=_MAX_NOTE,
    )


@routes.get(r"/jobs/{job}/qa/{file:\w+\.png}")
def screenshot(request: PageRequest) -> web.StreamResponse:
    name = request.http.match_info["file"]
    crawl = _crawl(request)
    if takedowns_of(crawl.folder).withheld:
        results = read_qa(crawl)
        if not results or name not in screenshots_in(results):
            raise NoSuchThing("This screenshot may show what has been taken down.")
    for path in files_in(crawl.folder, screenshots_folder(crawl), name):
        # Its name is a hash of its content, so it never changes.
        headers = {"Content-Disposition": "inline", "Cache-Control": "private, max-age=86400"}
        return web.FileResponse(path, headers=inert_headers(name, "image/png") | headers)
    raise NoSuchThing("This job has no such screenshot.")


@routes.post("/jobs/{job}/qa/check", form_page=show)
def check(request: PageRequest) -> web.Response:
    find_chromium(load_job(request.job.folder.path))
    start_qa(request.job.folder)
    return request.go_to_job("qa")


@routes.post("/jobs/{job}/qa/patch", form_page=show)
def patch(request: PageRequest) -> web.Response:
    find_chromium(load_job(request.job.folder.path))
    if (status := request.job.patch(only_qa=True)).state == "failed":
        raise JobError(status.reason)
    return request.go_to_job("qa")


@routes.post("/jobs/{job}/qa/review", form_page=show)
def review(request: PageRequest) -> web.Response:
    crawl, note = _crawl(request), request.text("note").strip()
    url, chosen = _page(request, crawl).url, _REVIEWS.get(request.text("decision"))
    if chosen is None or len(note) > _MAX_NOTE:
        raise JobError(
            f"Approve or reject the page, with a note of up to {_MAX_NOTE:,} characters."
        )
    write_review(crawl, url, Review(chosen.decision, note))
    update_qa_findings(crawl_and_patches(crawl))
    if request.text("gallery"):
        return request.go(f"{job_path(crawl.folder.name, 'qa', run=crawl.id)}#{_anchor(url)}")
    return request.go(job_path(crawl.folder.name, "qa", run=crawl.id, url=url))


def _crawl(request: PageRequest) -> Run:
    if not request.run:
        raise NoSuchThing("This job has not been crawled yet.")
    return crawl_and_patches(request.run)[0]


def _page(request: PageRequest, crawl: Run) -> PageCheck:
    results = read_qa(crawl)
    for page in results.pages if results else ():
        if page.url == request.text("url"):
            return page
    raise NoSuchThing("QA has not opened that page.")


def _anchor(url: str) -> str:
    return f"page-{crc32(url.encode()):x}"
