"""Renders report.html: one self-contained page that says whether a crawl is good."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any

from markupsafe import Markup
from msgspec import Struct

from archivecrawl.common.overflow import SpillingDict, listed
from archivecrawl.common.units import counted, duration, size
from archivecrawl.postprocess.reports import charts
from archivecrawl.postprocess.reports.charts import number, read_resource
from archivecrawl.postprocess.reports.findings import headline
from archivecrawl.postprocess.reports.model import Group, Report
from archivecrawl.postprocess.reports.text import ALLOW_ACTIONS, began, percent

if TYPE_CHECKING:
    from jinja2 import Template

_ROWS_SHOWN = 50
_MAX_URL_LENGTH = 200


class _KeptOutHost(Struct):
    groups: list[Group]
    is_crawled: bool = False


@cache
def template() -> "Template":
    # Imported late: every worker loads this module as it starts, and only the last one renders.
    from jinja2 import Environment, StrictUndefined

    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    jinja.globals.update(began=began, counted=counted, number=number, percent=percent, size=size)
    jinja.globals.update(first_rows=_first_rows, shortened=_shortened, ALLOW_ACTIONS=ALLOW_ACTIONS)
    return jinja.from_string(read_resource("page.html"))


def page(report: Report) -> str:
    return template().render(
        report=report,
        style=Markup(read_resource("page.css") + read_resource("charts.css")),
        headline=headline(report),
        tiles=_tiles(report),
        charts=charts.overview(report, without=charts.BY_HOST),
        shapes=listed(report.shapes, lambda row: (-row.fetched - row.left,)),
        kept_out=_kept_out_by_host(report),
    )


def _tiles(report: Report) -> dict[str, str]:
    totals = report.totals
    reached = sum(row.outcome in ("captured", "redirected") for row in report.seeds)
    whole = {"Replay whole": after.share} if report.patch and (after := report.patch.after) else {}
    return {
        "URLs answered": number(totals.urls),
        "Received": size(totals.bytes),
        "Already archived": number(totals.already_archived),
        "Hosts": number(report.hosts_visited),
        "Seeds captured": f"{reached:,} / {len(report.seeds):,}",
        **whole,
        "Crawling time": duration(report.seconds),
    }


def _kept_out_by_host(report: Report) -> Sequence[_KeptOutHost]:
    by_host = SpillingDict(_KeptOutHost)
    for group in report.kept_out:
        (by_host.get(group.host) or by_host.put(group.host, _KeptOutHost([]))).groups.append(group)
    for host in report.hosts:
        if found := by_host.get(host.host):
            found.is_crawled = True
    return listed(by_host, lambda row: (not row.is_crawled, -sum(g.urls for g in row.groups)))


def _first_rows(rows: Iterable[Any]) -> tuple[list[Any], int]:
    """Returns the rows to show, and how many more there are."""
    rows = iter(rows)
    return list(islice(rows, _ROWS_SHOWN)), sum(1 for _ in rows)


def _shortened(url: str) -> str:
    return url if len(url) <= _MAX_URL_LENGTH else f"{url[:_MAX_URL_LENGTH]}…"
