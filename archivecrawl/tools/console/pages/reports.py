"""The Reports page: a run's verdict and charts, and each of its tables."""

import time
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from aiohttp import web

from archivecrawl.common.units import size
from archivecrawl.job.state.runs import all_runs
from archivecrawl.postprocess.reports import charts
from archivecrawl.postprocess.reports.files import write_reports
from archivecrawl.postprocess.reports.findings import headline
from archivecrawl.postprocess.reports.model import Report
from archivecrawl.postprocess.reports.saved import reports_folder
from archivecrawl.tools.client import LIVE
from archivecrawl.tools.console.downloads import download
from archivecrawl.tools.console.jobs import NoSuchThing, files_in
from archivecrawl.tools.console.request import Routes, Visit
from archivecrawl.tools.console.tables import Column, table_of

routes = Routes()

#: While a crawl runs, a report serves for this many seconds.
_FRESH = 10
_BARS = 8


class _View(NamedTuple):
    label: str
    #: The attribute of the report that has its rows.
    rows: str
    columns: Sequence[Column]


_URLS, _SIZE = Column("URLs", "urls", "number"), Column("Size", "bytes", "size")
_HOST, _SEED = Column("Host", "host"), Column("Seed", "seed", "url")
_STATUS = Column("Status", "status", "status")
_GROUPS = (_HOST, Column("Why", "reason"), _URLS, Column("Examples", "examples", "examples"))

#: By the topics that findings name.
VIEWS = {
    "seeds": _View(
        "Seeds",
        "seeds",
        (
            _SEED,
            Column("Outcome", "outcome", "state"),
            _STATUS,
            Column("Why", "reason"),
            Column("Redirects to", "redirect"),
            _URLS,
        ),
    ),
    "hosts": _View(
        "Hosts",
        "hosts",
        (
            _HOST,
            _URLS,
            _SIZE,
            Column("Duplicates", "duplicate_urls", "number"),
            Column("HTTP errors", "http_errors", "number"),
            Column("Failed", "failed", "number"),
            Column("robots.txt", "robots", "number"),
            Column("Queued", "remaining", "number"),
        ),
    ),
    "types": _View("Types", "mimetypes", (Column("Type", "mime"), _URLS, _SIZE)),
    "statuses": _View("Statuses", "statuses", (_STATUS, Column("Meaning", "meaning"), _URLS)),
    "sources": _View("Sources", "sources", (_SEED, _HOST, _URLS)),
    "embeds": _View("Missing embeds", "missing_embeds", _GROUPS),
    "problems": _View("Errors", "problems", _GROUPS),
    "kept-out": _View("Kept out", "kept_out", _GROUPS),
    "left-alone": _View(
        "Left alone",
        "left_alone",
        (Column("Why", "reason"), Column("Each URL", "meaning"), *_GROUPS[2:]),
    ),
    "lost": _View(
        "Lost",
        "lost",
        (Column("URL", "url", "url"), Column("Now", "reason"), Column("Type", "mime"), _SIZE),
    ),
    "shrunk": _View(
        "What shrank",
        "shrunk",
        (
            Column("What", "of"),
            Column("Name", "name"),
            Column("In", "measure"),
            Column("Before", "before", "number"),
            Column("Now", "now", "number"),
        ),
    ),
}


@routes.get("/jobs/{job}/reports")
def show(visit: Visit) -> web.Response:
    if not (run := visit.run):
        return visit.page("job/not_crawled.html", tab="reports")
    status = visit.job.status()
    since = time.time() - _FRESH if status.state in LIVE else status.updated
    report = write_reports(run, unless_since=since)
    view = VIEWS.get(visit.text("view"))
    return visit.page(
        "job/reports.html",
        report=report,
        headline=headline(report),
        runs=all_runs(run.folder)[::-1],
        views=VIEWS,
        view=visit.text("view") if view else "",
        table=view and table_of(visit, view.columns, getattr(report, view.rows)),
        charts={} if view else _charts(report),
        files=[path.name for path in files_in(run.folder, reports_folder(run), "[!.]*")],
    )


@routes.get("/jobs/{job}/reports/{file}")
def download_report(visit: Visit) -> web.StreamResponse:
    if not (run := visit.run):
        raise NoSuchThing("This job has no reports yet.")
    return download(visit, files_in(run.folder, reports_folder(run), "[!.]*"))


def _charts(report: Report) -> dict[str, str]:
    if not report.statuses:
        return {}
    types = sorted(report.mimetypes, key=lambda row: -row.bytes)[:_BARS]
    hosts = islice((row for row in report.hosts if not row.host.endswith(":")), _BARS)
    return {
        "What became of each URL": charts.outcomes(report),
        "URLs over time, with errors in red": charts.timeline(report),
        "Bytes over time": charts.timeline(report, in_bytes=True),
        "Largest types": charts.bars([charts.Part(t.mime, t.bytes, "calm") for t in types], size),
        "Hosts with the most URLs": charts.bars(
            [charts.Part(h.host, h.urls, "main") for h in hosts]
        ),
    }
