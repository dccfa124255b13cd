"""Writes a run's `reports/`."""

import msgspec

from archivecrawl.reports.build import build_report, reports_folder, saved_report
from archivecrawl.reports.heritrix import text_reports
from archivecrawl.reports.model import Report
from archivecrawl.reports.page import page
from archivecrawl.reports.tables import csv_reports
from archivecrawl.state.files import replacing
from archivecrawl.state.lock import in_turn
from archivecrawl.state.logs import log_time
from archivecrawl.state.runs import Run


def write_reports(run: Run, *, unless_since: float = 0) -> Report:
    """`unless_since` is a time: reports that were made after it are left as they are."""
    folder = reports_folder(run)
    folder.mkdir(exist_ok=True)
    # Held from before the logs are read, so that the last to write is the last to have looked.
    with in_turn(folder / ".lock"):
        if unless_since and (saved := saved_report(run)) and saved.made > log_time(unless_since):
            return saved
        report = build_report(run)
        texts = {name: "\n".join([*lines, ""]) for name, lines in text_reports(report).items()}
        texts |= csv_reports(report) | {"report.html": page(report), "report.json": as_json(report)}
        for name, text in texts.items():
            with replacing(folder / name, durable=False) as file:
                file.write(text.encode())
    return report


def as_json(report: Report) -> str:
    return msgspec.json.format(msgspec.json.encode(report), indent=1).decode() + "\n"
