"""Writes and reads report.json, with one row on each line so that it is never held whole."""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile
from pathlib import Path

import msgspec

from archivecrawl.common.overflow import listed
from archivecrawl.job.state.runs import Run
from archivecrawl.postprocess.reports import model
from archivecrawl.postprocess.reports.model import FORMAT, Report

#: The tables that grow with a crawl's seeds and hosts.
_LONG_TABLES = {
    "seeds": model.SeedRow,
    "hosts": model.HostRow,
    "sources": model.SourceRow,
    "missing_embeds": model.Group,
    "problems": model.Group,
    "kept_out": model.Group,
    "shapes": model.ShapeRow,
    "found_hosts": model.FoundHost,
    "shrunk": model.Shrinkage,
    "lost": model.LostRow,
    "smaller": model.LostRow,
}
_TABLE_BEGINS = re.compile(rb' "(%s)": \[\n' % "|".join(_LONG_TABLES).encode())


def reports_folder(run: Run) -> Path:
    return run.path / "reports"


def json_pieces(report: Report) -> Iterator[bytes]:
    encode = msgspec.json.encode
    for place, (name, value) in enumerate(msgspec.structs.asdict(report).items()):
        yield b"%s\n %s: " % (b"," if place else b"{", encode(name))
        if value and isinstance(value, Sequence) and not isinstance(value, str):
            yield from ((b",\n  " if n else b"[\n  ") + encode(row) for n, row in enumerate(value))
            yield b"\n ]"
        else:
            yield encode(value)
    yield b"\n}\n"


def saved_report(run: Run, most_rows: int | None = None) -> Report | None:
    """What was last written to the run's reports, if this version can read it.

    With `most_rows`, the rest of each long table may be left out.
    """
    try:
        with (reports_folder(run) / "report.json").open("rb") as file:
            try:
                report = _read_by_line(file, most_rows)
            except msgspec.DecodeError:  # another tool may have reformatted it
                file.seek(0)
                report = msgspec.json.decode(file.read(), type=Report)
    except (FileNotFoundError, msgspec.DecodeError):
        return None
    return report if report.format == FORMAT else None


def _read_by_line(lines: Iterator[bytes], most_rows: int | None) -> Report:
    rest, tables = [], {}
    for line in lines:
        if begins := _TABLE_BEGINS.fullmatch(line):
            decode = msgspec.json.Decoder(_LONG_TABLES[name := begins[1].decode()]).decode
            rows = takewhile(lambda row: row.startswith(b"  "), lines)
            tables[name] = listed(decode(row.rstrip(b",\n")) for row in islice(rows, most_rows))
            deque(rows, maxlen=0)  # skips the rest
        else:
            rest.append(line)
    return msgspec.structs.replace(msgspec.json.decode(b"".join(rest), type=Report), **tables)
