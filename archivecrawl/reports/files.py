"""Writes a run's `reports/`."""

from collections.abc import Iterator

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
        texts = text_reports(report) | {"report.html": [page(report).rstrip()]}
        # A line at a time: with a million seeds, the whole texts would take a gigabyte.
        files = {name: (f"{line}\n".encode() for line in lines) for name, lines in texts.items()}
        for name, pieces in (files | csv_reports(report) | {"report.json": _json(report)}).items():
            with replacing(folder / name, durable=False) as file:
                file.writelines(pieces)
    return report


def as_json(report: Report) -> str:
    return b"".join(_json(report)).decode()


def _json(report: Report) -> Iterator[bytes]:
    """A line for each field, and for each row of a table."""
    encode = msgspec.json.encode
    for place, (name, value) in enumerate(msgspec.structs.asdict(report).items()):
        yield b"%s\n %s: " % (b"," if place else b"{", encode(name))
        if value and isinstance(value, list):
            yield from ((b",\n  " if n else b"[\n  ") + encode(row) for n, row in enumerate(value))
            yield b"\n ]"
        else:
            yield encode(value)
    yield b"\n}\n"
