"""Lets the operator overrule what a run has learned of its URL shapes."""

from archivecrawl.common.errors import JobError
from archivecrawl.common.urls import authority
from archivecrawl.common.urls.shapes import UrlShapes, has_shape
from archivecrawl.job.seeds.line import bare, seed_url
from archivecrawl.postprocess.reports.files import write_reports
from archivecrawl.tools.client import JobClient

#: While a crawl runs, its saved report is reused for this long.
_MAX_AGE_SECONDS = 60


def shape_of(client: JobClient, written: str) -> tuple[str, str]:
    """The host and the shape of a URL, as the latest run's report has them."""
    if not (url := seed_url(bare(written))):
        raise JobError(f"{written[:200]!r} is not a URL.")
    host = authority(url)
    since = client.reports_outdated_at(_MAX_AGE_SECONDS)
    report = write_reports(client.run, unless_since=since)
    if all(row.host != host for row in report.hosts):
        raise JobError(f"The latest run of {client.folder.name} has no URL on {host}.")
    fitting = (row.shape for row in report.shapes if row.host == host and has_shape(url, row.shape))
    return host, min(fitting, key=_breadth, default=None) or UrlShapes().shape_of(url)


def leave(client: JobClient, host: str, shape: str) -> str:
    """Returns what to tell the operator, as `bring_back` does."""
    client.leave(host, shape)
    return f"This run now leaves the links to {host}{shape}"


def bring_back(client: JobClient, host: str, shape: str) -> str:
    client.bring_back(host, shape)
    return f"This run now takes every link to {host}{shape}, even if they never end."


def _breadth(shape: str) -> tuple[bool, int]:
    return shape.endswith(("parameter}", "parameters}")), shape.count("*")
