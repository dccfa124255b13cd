"""Phrases that all forms of a report share, and its findings as text for the terminal."""

from collections.abc import Iterator, Sequence

from archivecrawl.common.units import size
from archivecrawl.postprocess.reports.model import Finding, Report

#: What each reason for leaving a URL alone says of the URL.
ACTIONS = {
    "token": "carries an anti-forgery token",
    "verb": "names an action, such as delete",
    "marked": "is marked as an action",
    "form": "is the target of a form",
    "guess": "was only guessed",
    "admin": "is in the site's administration area",
    "logout": "would log out",
}
ALLOW_ACTIONS = "To fetch some of them, add patterns to the list fetch.allow_actions."
TRUST_CERTIFICATE = "To trust it, name a PEM file with it, or its authority's, in fetch.ca_file."
#: How many rows of a table are shown under a finding.
_EXAMPLES_SHOWN = 5
_MARKS = {"good": "ok", "note": "note", "doubtful": "check", "bad": "BAD"}


def percent(share: float) -> str:
    """Never rounded up to 100%, which means all."""
    return f"{min(share, 0.999):.1%}" if 0.99 < share < 1 or share < 0.01 else f"{share:.0%}"


def began(run: str) -> str:
    return f"{run[:4]}-{run[4:6]}-{run[6:8]} {run[8:10]}:{run[10:12]}:{run[12:]} UTC"


def finding_lines(report: Report, findings: Sequence[Finding]) -> Iterator[str]:
    """Each topic's examples come under its first finding."""
    examples = _examples(report)
    for finding in findings:
        yield f"  {_MARKS[finding.level]:<7}{finding.text}"
        yield from (f"           {line}" for line in examples.pop(finding.topic, ()))


def _examples(report: Report) -> dict[str, list[str]]:
    diverted = (row for row in report.seeds[:_EXAMPLES_SHOWN] if row.outcome == "diverted")
    return {
        "seeds": [f"{row.seed} leads to {row.final_url}" for row in diverted],
        "lost": [
            f"{row.url} ({size(row.bytes)}): {row.reason}" for row in report.lost[:_EXAMPLES_SHOWN]
        ],
        "left-alone": [f"{row.reason}: {row.examples[0].url}" for row in report.left_alone],
    }
