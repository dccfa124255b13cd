"""Writes a run's `reports/`."""

import math

from archivecrawl.job.state.files import replacing
from archivecrawl.job.state.lock import in_turn
from archivecrawl.job.state.logs import log_time
from archivecrawl.job.state.runs import Run
from archivecrawl.postprocess.reports.build import build_report
from archivecrawl.postprocess.reports.heritrix import text_reports
from archivecrawl.postprocess.reports.model import Report
from archivecrawl.postprocess.reports.page import page
from archivecrawl.postprocess.reports.saved import json_pieces, reports_folder, saved_report
from archivecrawl.postprocess.reports.tables import csv_reports


def write_reports(run: Run, *, unless_since: float = 0, seconds: float = math.inf) -> Report:
    """`unless_since` is a time: reports that were made after it are left as they are.

    If reading the run takes more than `seconds`, TakesTooLong is raised and nothing is written.
    """
    folder = reports_folder(run)
    folder.mkdir(exist_ok=True)
    # Held from before the logs are read, so that the last to write is the last to have looked.
    with in_turn(folder / ".lock"):
        if unless_since and (saved := saved_report(run)) and saved.made > log_time(unless_since):
            return saved
        report = build_report(run, seconds)
        texts = text_reports(report) | {"report.html": [page(report).rstrip()]}
        # A line at a time: with a million seeds, the whole texts would take a gigabyte.
        files = {name: (f"{line}\n".encode() for line in lines) for name, lines in texts.items()}
        others = csv_reports(report) | {"report.json": json_pieces(report)}
        for name, pieces in (files | others).items():
            with replacing(folder / name, durable=False) as file:
                file.writelines(pieces)
    return report
