"""Says where a job's archive is, and what failed."""

import shlex

from archivecrawl.figures import duration, size
from archivecrawl.items.status import meaning
from archivecrawl.job.folder import JobFolder
from archivecrawl.reports.words import counted
from archivecrawl.state.runs import Run
from archivecrawl.state.status import JobStatus, Tallies

_FAILURES_SHOWN = 10


def summary(folder: JobFolder, status: JobStatus) -> str:
    tallies, run = status.tallies, Run(folder, status.run)
    captured = tallies.done - tallies.failed - tallies.disregarded - tallies.rendered
    rows = [
        ("Captured", f"{counted(captured, 'URL')}, {size(tallies.bytes_received)}"),
        ("Rendered", tallies.rendered and counted(tallies.rendered, "page")),
        ("HTTP errors", _counts(tallies, range(400, 1000))),
        ("Left out", _counts(tallies, range(-9999, -4999))),
        ("Failed", _counts(tallies, range(-4999, 1))),
        ("Not stored", tallies.not_in_warcs and f"{tallies.not_in_warcs:,}, which have no record"),
        ("Cut short", tallies.truncated and f"{tallies.truncated:,}, marked WARC-Truncated"),
        (
            "Duplicates",
            tallies.duplicates and f"{tallies.duplicates:,}, {size(tallies.bytes_saved)} saved",
        ),
        ("Queued", status.queued and counted(status.queued, "URL")),
        ("Alerts", tallies.alert_count and f"{tallies.alert_count:,}, in {run.log_file('alerts')}"),
        ("Archive", f"{folder.warcs} ({size(tallies.bytes_written)} written)"),
        ("Log", ", ".join(map(str, run.log_files("crawl")))),
    ]
    lines = [
        f"{status.state.capitalize()} after {duration(tallies.seconds)}. {status.reason}".strip()
    ]
    lines += [f"  {label:<12}{value}" for label, value in rows if value]
    if tallies.failures:
        lines.append("What went wrong:")
        for failure in tallies.failures[:_FAILURES_SHOWN]:
            detail = f" ({failure.detail})" if failure.detail else ""
            lines.append(f"  {failure.url}: {meaning(failure.status)}{detail}")
        if tallies.failed > _FAILURES_SHOWN:
            lines.append("  and more, which have a negative status in the log")
    if status.queued and status.state != "running":
        flag = " --resume" if status.state == "finished" else ""
        lines.append(f"To carry on: archivecrawl crawl --job {shlex.quote(str(folder.path))}{flag}")
    return "\n".join(lines)


def _counts(tallies: Tallies, statuses: range) -> str:
    counts = sorted(((n, s) for s, n in tallies.statuses.items() if s in statuses), reverse=True)
    return "; ".join(f"{n:,} {meaning(s)}" if s <= 0 else f"{n:,} with {s}" for n, s in counts)
