"""The rows of the Reports page that a report does not hold as they are shown."""

from collections import defaultdict
from collections.abc import Sequence
from heapq import merge
from typing import NamedTuple

from archivecrawl.common.urls import authority
from archivecrawl.items import RENDER
from archivecrawl.job.state.logs import CrawlLine, crawl_lines
from archivecrawl.job.state.runs import Run
from archivecrawl.postprocess.reports.causes import cause_of
from archivecrawl.postprocess.reports.model import LostRow, Report

_EXAMPLES = 3
_SUBJECTS = {"run": "The whole run", "host": "Host {}", "seed": "Seed {}", "mime": "Type {}"}


class Amount(NamedTuple):
    """A number of URLs or of bytes."""

    measure: str
    number: int


class ShrunkRow(NamedTuple):
    """A count that fell, with the largest of its URLs that are lost or smaller."""

    what: str
    before: Amount
    now: Amount
    examples: list[LostRow]


def shrunk(run: Run, report: Report) -> Sequence[ShrunkRow]:
    lost: defaultdict[tuple[str, str], list[LostRow]] = defaultdict(list)
    for row in merge(report.lost, report.smaller, key=lambda row: -row.bytes):
        for key in (("run", report.job), ("host", authority(row.url)), ("mime", row.mime)):
            lost[key] += [row] * (len(lost[key]) < _EXAMPLES)
    return [
        ShrunkRow(
            _SUBJECTS[row.of].format(row.name),
            Amount(row.measure, row.before),
            Amount(row.measure, row.now),
            lost[row.of, row.name],
        )
        for row in report.shrunk
    ]


def added(run: Run, report: Report) -> Sequence[CrawlLine]:
    """What a patch captured. It fetches only what the archive lacked."""
    lines = crawl_lines(run) if run.is_patch else ()
    fetched = (line for line in lines if line.status >= 200 and not line.hops.endswith("P"))
    return [line for line in fetched if not cause_of(line) and not line.url.startswith(RENDER)]
