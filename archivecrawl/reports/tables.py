"""A report's tables as CSV, safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import asdict

from archivecrawl.reports import model
from archivecrawl.reports.model import Group, Report

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def csv_reports(report: Report) -> dict[str, str]:
    """The text of each file, by its name."""
    facts = {name: getattr(report, name) for name in ("job", "run", "state", "seconds", "verdict")}
    crawl = facts | asdict(report.totals)
    return {
        "crawl.csv": _csv(list(crawl), [crawl.values()]),
        "seeds.csv": _table(model.SeedRow, report.seeds),
        "hosts.csv": _table(model.HostRow, report.hosts),
        "mimetypes.csv": _table(model.MimeRow, report.mimetypes),
        "statuses.csv": _table(model.StatusRow, report.statuses),
        "sources.csv": _table(model.SourceRow, report.sources),
        "progress.csv": _table(model.ProgressRow, report.progress),
        "shrunk.csv": _table(model.Shrinkage, report.shrunk),
        "missing-embeds.csv": _groups(report.missing_embeds),
        "problems.csv": _groups(report.problems),
        "kept-out.csv": _groups(report.kept_out),
    }


def _table(kind: type[Struct], rows: Sequence[Struct]) -> str:
    names = kind.__struct_fields__
    return _csv(names, ([getattr(row, name) for name in names] for row in rows))


def _groups(groups: list[Group]) -> str:
    rows = (
        (g.host, g.kind, g.reason, g.urls, g.examples[0].url, g.examples[0].via) for g in groups
    )
    return _csv(("host", "kind", "reason", "urls", "example", "via"), rows)


def _csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    # Text is always quoted, so that a spreadsheet which splits at semicolons keeps it whole.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(header)
    writer.writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if isinstance(value, str) and value.lstrip(" ").startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value
