"""The Logs page: the end of a log as it grows, any page of it, or the lines that match."""

from pathlib import Path

from aiohttp import web

from archivecrawl.job.state.logs import parse_crawl_line
from archivecrawl.job.state.runs import all_runs
from archivecrawl.tools.console.jobs import files_in
from archivecrawl.tools.console.log_search import OUTCOMES, LogPage, Search, read_page
from archivecrawl.tools.console.request import PageRequest, Routes

routes = Routes()

_LINES = 100
_MAX_SEARCH = 5000
_USUAL = ("crawl", "alerts", "errors")


@routes.get("/jobs/{job}/logs")
def show(request: PageRequest) -> web.Response:
    logs = _logs(request)
    if not logs:
        return request.render("job/not_crawled.html", tab="logs")
    name = request.text("log") if request.text("log") in logs else next(iter(logs))
    path, is_crawl_log = logs[name], name.partition(".")[0] == "crawl"
    outcome = request.text("outcome") if is_crawl_log else ""
    search = Search(request.text("q").strip()[:_MAX_SEARCH], outcome, is_crawl_log)
    before, after = request.number("before"), request.number("after")
    page = LogPage([], 0, 0, 0)
    if path:
        page = read_page(path, search, _LINES, before=before, after=after)
    return request.render(
        "job/logs.html",
        run=request.run and request.run.id,
        runs=all_runs(request.job.folder)[::-1],
        logs=logs,
        log=name,
        search=search,
        outcomes=OUTCOMES,
        page=page,
        entries=[(parse_crawl_line(x), x) for x in page.lines[::-1]] if is_crawl_log else None,
        follows=before is None and after is None,
    )


def _logs(request: PageRequest) -> dict[str, Path | None]:
    """By name. The usual ones are offered even before they have a line."""
    logs: dict[str, Path | None] = {}
    folder = request.job.folder
    if run := request.run:
        for usual in _USUAL:
            logs |= dict.fromkeys([path.stem for path in run.log_files(usual)] or [usual])
        logs |= {path.stem: path for path in files_in(folder, run.path, "*.log")}
        # samples.log is only data for the reports.
        logs = {name: path for name, path in logs.items() if not name.startswith("samples")}
    output = request.job.launcher.output
    return logs | {path.stem: path for path in files_in(folder, output.parent, output.name)}
