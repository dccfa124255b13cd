"""A report's findings as text, for the end of a crawl and for `archivecrawl report`."""

from collections.abc import Iterator, Sequence

from archivecrawl.common.units import size
from archivecrawl.postprocess.reports.model import Finding, Report

#: How many rows of a table are shown under a finding.
SHOWN = 5

_MARKS = {"good": "ok", "note": "note", "doubtful": "check", "bad": "BAD"}


def finding_lines(report: Report, findings: Sequence[Finding]) -> Iterator[str]:
    """Each topic's examples come under its first finding."""
    examples = _examples(report)
    for finding in findings:
        yield f"  {_MARKS[finding.level]:<7}{finding.text}"
        yield from (f"           {line}" for line in examples.pop(finding.topic, ()))


def _examples(report: Report) -> dict[str, list[str]]:
    diverted = (row for row in report.seeds[:SHOWN] if row.outcome == "diverted")
    return {
        "seeds": [f"{row.seed} leads to {row.final_url}" for row in diverted],
        "lost": [f"{row.url} ({size(row.bytes)}): {row.reason}" for row in report.lost[:SHOWN]],
        "left-alone": [f"{row.reason}: {row.examples[0].url}" for row in report.left_alone],
    }
