"""Writes a run's `reports/` folder, and formats its CSV files."""

import csv
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from operator import attrgetter
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict, astuple

from archivecrawl.job.state.files import atomic_write
from archivecrawl.job.state.lock import file_lock
from archivecrawl.job.state.logs import log_time
from archivecrawl.job.state.runs import Run
from archivecrawl.job.state.status import read_status
from archivecrawl.postprocess.reports import model, qa
from archivecrawl.postprocess.reports.build import build_report
from archivecrawl.postprocess.reports.findings import with_verdict
from archivecrawl.postprocess.reports.found_hosts import seed_lines
from archivecrawl.postprocess.reports.heritrix import text_reports
from archivecrawl.postprocess.reports.model import Group, LeftAlone, Report
from archivecrawl.postprocess.reports.page import page
from archivecrawl.postprocess.reports.saved import json_pieces, reports_folder, saved_report

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_ROWS_AT_ONCE = 1000
_GROUP_COLUMNS = ("host", "kind", "reason", "urls")


def csv_reports(report: Report) -> dict[str, Iterator[bytes]]:
    """The pieces of each file, by its name."""
    facts = {name: getattr(report, name) for name in ("job", "run", "state", "seconds", "verdict")}
    crawl = facts | asdict(report.totals)
    found = {"found-hosts.csv": _table(model.FoundHost, report.found_hosts)}
    return (found if report.found_hosts else {}) | {
        "crawl.csv": _csv(list(crawl), [crawl.values()]),
        "seeds.csv": _table(model.SeedRow, report.seeds),
        "hosts.csv": _table(model.HostRow, report.hosts),
        "mimetypes.csv": _table(model.MimeRow, report.mimetypes),
        "statuses.csv": _table(model.StatusRow, report.statuses),
        "sources.csv": _table(model.SourceRow, report.sources),
        "progress.csv": _table(model.ProgressRow, report.progress),
        "shapes.csv": _table(model.ShapeRow, report.shapes),
        "shrunk.csv": _table(model.Shrinkage, report.shrunk),
        "lost.csv": _table(model.LostRow, report.lost),
        "left-alone.csv": _with_example(report.left_alone, "reason", "meaning", "urls"),
        "missing-embeds.csv": _with_example(report.missing_embeds, *_GROUP_COLUMNS),
        "problems.csv": _with_example(report.problems, *_GROUP_COLUMNS),
        "kept-out.csv": _with_example(report.kept_out, *_GROUP_COLUMNS),
    }


def _table(kind: type[Struct], rows: Sequence[Struct]) -> Iterator[bytes]:
    return _csv(kind.__struct_fields__, map(astuple, rows))


def _with_example(rows: Iterable[Group | LeftAlone], *names: str) -> Iterator[bytes]:
    columns = attrgetter(*names)
    cells = ((*columns(row), *astuple(row.examples[0])) for row in rows)
    return _csv((*names, "example", "via"), cells)


def _csv(header: Sequence[str], rows: Iterable[Iterable[object]]) -> Iterator[bytes]:
    safe = (
        [_escape_formula(cell) if cell and isinstance(cell, str) else cell for cell in r]
        for r in rows
    )
    batch: list[Sequence[object]] = [header]
    while batch:
        text = io.StringIO()
        # Text is always quoted, so that a spreadsheet which splits at semicolons keeps it whole.
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(batch)
        yield text.getvalue().encode()
        batch = list(islice(safe, _ROWS_AT_ONCE))


def _escape_formula(text: str) -> str:
    """Escapes text that a spreadsheet would run as a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text


def write_reports(run: Run, *, unless_since: float = 0, seconds: float = math.inf) -> Report:
    """Writes the reports, unless the saved ones were made after the time `unless_since`.

    If reading the run takes more than `seconds`, TakesTooLong is raised and nothing is written.
    """
    folder = reports_folder(run)
    folder.mkdir(exist_ok=True)
    # Lock before reading the logs, so that an older report never overwrites a newer one.
    with file_lock(folder / ".lock"):
        if unless_since and (saved := saved_report(run)) and saved.made > log_time(unless_since):
            return saved
        report = build_report(run, seconds)
        _write_files(folder, report)
    return report


def update_qa_findings(runs: Sequence[Run]) -> None:
    """Puts QA's latest findings into the saved verdict on a crawl and its patches.

    It reads no logs, so that a review of one page is quick.
    """
    last = read_status(runs[0].folder).run
    run = next((run for run in runs if run.id == last), runs[-1])
    if not (folder := reports_folder(run)).is_dir():
        return
    with file_lock(folder / ".lock"):
        if report := saved_report(run):
            others = [finding for finding in report.findings if finding.topic != qa.TOPIC]
            findings = others + qa.browser_findings(report, runs)
            report.verdict, report.findings = with_verdict(findings)
            _write_files(folder, report)


def _write_files(folder: Path, report: Report) -> None:
    texts = text_reports(report) | {"report.html": [page(report)]}
    if report.found_hosts:
        texts["found-hosts.txt"] = seed_lines(report.found_hosts)
    # A line at a time: with a million seeds, the whole texts would take a gigabyte.
    files = {name: (f"{line}\n".encode() for line in lines) for name, lines in texts.items()}
    others = csv_reports(report) | {"report.json": json_pieces(report)}
    for name, pieces in (files | others).items():
        with atomic_write(folder / name, durable=False) as file:
            file.writelines(pieces)
