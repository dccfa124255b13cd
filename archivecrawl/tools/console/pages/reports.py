"""The Reports page: a run's verdict and charts, and each of its tables."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from aiohttp import web

from archivecrawl.job.state.runs import Run, all_runs
from archivecrawl.postprocess.reports import charts
from archivecrawl.postprocess.reports.build import report_listing
from archivecrawl.postprocess.reports.files import write_reports
from archivecrawl.postprocess.reports.findings import headline
from archivecrawl.postprocess.reports.model import Example, Group, LeftAlone, Report
from archivecrawl.postprocess.reports.saved import reports_folder
from archivecrawl.postprocess.reports.tally import GroupName
from archivecrawl.tools.console import report_rows
from archivecrawl.tools.console.downloads import download
from archivecrawl.tools.console.jobs import NoSuchThing, files_in
from archivecrawl.tools.console.request import PageRequest, Routes
from archivecrawl.tools.console.tables import TableColumn, table_of

routes = Routes()

#: While a crawl runs, a saved report is reused for this long.
_MAX_AGE_SECONDS = 10


class _View(NamedTuple):
    label: str
    #: The attribute of the report that has its rows, or a function that makes them.
    rows: str | Callable[[Run, Report], Sequence[Any]]
    columns: Sequence[TableColumn]


_URLS, _SIZE = TableColumn("URLs", "urls", "number"), TableColumn("Size", "bytes", "size")
_HOST, _SEED = TableColumn("Host", "host"), TableColumn("Seed", "seed", "url")
_STATUS = TableColumn("Status", "status", "status")
_URL = TableColumn("URL", "url", "found")
_LISTING = (TableColumn("URL", "url", "url"), TableColumn("Found on", "via", "url"))
_GROUPS = (
    _HOST,
    TableColumn("Why", "reason"),
    _URLS,
    TableColumn("Examples", "examples", "examples"),
)

#: By the topics that findings name.
VIEWS = {
    "seeds": _View(
        "Seeds",
        "seeds",
        (
            _SEED,
            TableColumn("Outcome", "outcome", "state"),
            _STATUS,
            TableColumn("Why", "reason"),
            TableColumn("Lands on", "final_url", "landing"),
            _URLS,
            TableColumn("Archive", "seed", "replay"),
        ),
    ),
    "hosts": _View(
        "Hosts",
        "hosts",
        (
            _HOST,
            _URLS,
            _SIZE,
            TableColumn("Already archived", "already_archived", "number"),
            TableColumn("HTTP errors", "http_errors", "number"),
            TableColumn("No answer", "failed", "number"),
            TableColumn("robots.txt", "robots", "number"),
            TableColumn("Queued", "remaining", "number"),
        ),
    ),
    "found-hosts": _View(
        "Hosts found",
        "found_hosts",
        (
            _HOST,
            TableColumn("Evidence", "evidence"),
            TableColumn("Example", "example", "url"),
            TableColumn("Found on", "via", "url"),
        ),
    ),
    "types": _View("Types", "mimetypes", (TableColumn("Type", "mime"), _URLS, _SIZE)),
    "statuses": _View("Statuses", "statuses", (_STATUS, TableColumn("Meaning", "meaning"), _URLS)),
    "sources": _View("Sources", "sources", (_SEED, _HOST, _URLS)),
    "embeds": _View("Missing embeds", "missing_embeds", _GROUPS),
    "problems": _View("Errors", "problems", _GROUPS),
    "kept-out": _View("Kept out", "kept_out", _GROUPS),
    "shapes": _View(
        "URL shapes",
        "shapes",
        (
            TableColumn("Shape, with examples", "", "shape"),
            TableColumn("Fetched", "fetched", "number"),
            TableColumn("New", "new", "number"),
            TableColumn("Left", "left", "number"),
            TableColumn("Why left", "reason"),
            TableColumn("", "", "ruling"),
        ),
    ),
    "left-alone": _View(
        "Left alone",
        "left_alone",
        (TableColumn("Why", "reason"), TableColumn("Each URL", "meaning"), *_GROUPS[2:]),
    ),
    "lost": _View(
        "Lost",
        "lost",
        (
            _URL,
            TableColumn("Now", "reason"),
            TableColumn("Type", "mime"),
            _SIZE,
        ),
    ),
    "shrunk": _View(
        "What shrank",
        report_rows.shrunk,
        (
            TableColumn("What", "what"),
            TableColumn("Before", "before", "amount"),
            TableColumn("Now", "now", "amount"),
            TableColumn("The largest that are lost or smaller", "examples", "examples"),
        ),
    ),
    "added": _View(
        "Added",
        report_rows.added,
        (_URL, _STATUS, TableColumn("Type", "mime"), TableColumn("Size", "size", "size")),
    ),
}


@routes.get("/jobs/{job}/reports")
def show(request: PageRequest) -> web.Response:
    if not (run := request.run):
        return request.render("job/not_crawled.html", tab="reports")
    report = write_reports(run, unless_since=request.job.reports_outdated_at(_MAX_AGE_SECONDS))
    view, table = VIEWS.get(request.text("view")), None
    group = (request.text("host"), request.text("reason")) if request.text("reason") else None
    if view and group:
        table = table_of(
            request, _LISTING, _listing(_rows(view, run, report_listing(run, group)), group)
        )
    elif view:
        table = table_of(request, view.columns, _rows(view, run, report))
    return request.render(
        "job/reports.html",
        report=report,
        headline=headline(report),
        runs=all_runs(run.folder)[::-1],
        views=VIEWS,
        view=request.text("view") if view else "",
        table=table,
        group=group,
        charts={} if view else charts.overview(report, without=charts.BY_STATUS),
        files=[path.name for path in files_in(run.folder, reports_folder(run), "[!.]*")],
    )


def _listing(rows: Sequence[Any], group: GroupName) -> Sequence[Example]:
    for row in rows:
        if isinstance(row, Group | LeftAlone) and (getattr(row, "host", ""), row.reason) == group:
            return row.examples
    return []


def _rows(view: _View, run: Run, report: Report) -> Sequence[Any]:
    return getattr(report, view.rows) if isinstance(view.rows, str) else view.rows(run, report)


@routes.get("/jobs/{job}/reports/{file}")
def download_report(request: PageRequest) -> web.StreamResponse:
    if not (run := request.run):
        raise NoSuchThing("This job has no reports yet.")
    return download(request, files_in(run.folder, reports_folder(run), "[!.]*"))
