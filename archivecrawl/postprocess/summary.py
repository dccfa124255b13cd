"""Says where a job's archive is, what failed, and the verdict of its report."""

import shlex
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress

from archivecrawl.common.stand_ins.kinds import NOT_THE_SITE
from archivecrawl.common.status import DISREGARDED, TRY_LATER, is_failure, meaning
from archivecrawl.common.units import counted, duration, size
from archivecrawl.job.archive.uploads import backlog, current_copies, destination_url
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.runs import Run
from archivecrawl.job.state.status import JobStatus, Tallies
from archivecrawl.postprocess.reports.build import report_as_ended
from archivecrawl.postprocess.reports.findings import headline
from archivecrawl.postprocess.reports.model import Report
from archivecrawl.postprocess.reports.saved import reports_folder
from archivecrawl.postprocess.reports.text import finding_lines

_FAILURES_SHOWN = 10


def summary(folder: JobFolder, status: JobStatus) -> str:
    tallies, run = status.tallies, Run(folder, status.run)
    captured = tallies.done - tallies.failed - tallies.disregarded - tallies.rendered
    report, statuses = None, Counter(tallies.statuses) - Counter(tallies.harmless)
    with suppress(OSError):
        report = report_as_ended(run, _FAILURES_SHOWN + 1)
    if report:
        statuses -= Counter({row.status: row.superseded for row in report.statuses})
    rows = [
        ("Captured", f"{counted(captured, 'URL')}, {size(tallies.bytes_received)}"),
        ("Rendered", tallies.rendered and counted(tallies.rendered, "page")),
        ("HTTP errors", _counts(statuses, lambda code: code >= 400 and not is_failure(code))),
        ("Left out", _counts(statuses, lambda code: code in DISREGARDED)),
        ("Failed", _counts(statuses, is_failure)),
        ("Stand-ins", tallies.stand_ins and f"{tallies.stand_ins:,}, which are not the site"),
        ("Not stored", tallies.not_in_warcs and f"{tallies.not_in_warcs:,}, which have no record"),
        ("Cut short", tallies.truncated and f"{tallies.truncated:,}, marked WARC-Truncated"),
        (
            "Duplicates",
            tallies.duplicates and f"{tallies.duplicates:,}, {size(tallies.bytes_saved)} saved",
        ),
        ("Queued", status.queued and counted(status.queued, "URL")),
        ("Alerts", tallies.alert_count and f"{tallies.alert_count:,}, in {run.log_file('alerts')}"),
        ("Archive", f"{folder.warcs} ({size(tallies.bytes_written)} written)"),
        ("Uploaded", _uploaded(run)),
        ("Log", ", ".join(map(str, run.log_files("crawl")))),
        ("Report", report and reports_folder(run) / "report.html"),
    ]
    lines = [
        f"{status.state.capitalize()} after {duration(tallies.seconds)}. {status.reason}".strip()
    ]
    lines += [f"  {label:<12}{value}" for label, value in rows if value]
    if failures := list(dict(_reported(report) if report else _tallied(tallies)).items()):
        lines.append("What went wrong:")
        lines += [f"  {url}: {reason}" for url, reason in failures[:_FAILURES_SHOWN]]
        failed = sum(n for code, n in statuses.items() if is_failure(code))
        failed = max(failed, report.totals.stand_ins if report else tallies.stand_ins)
        if max(failed, len(failures)) > len(failures[:_FAILURES_SHOWN]):
            lines.append("  and more, which are in the log")
    if report:
        lines.append(f"{headline(report)}.")
        lines += finding_lines(report, [each for each in report.findings if each.level != "good"])
    if status.queued and status.state != "running":
        flag = " --resume" if status.state == "finished" else ""
        lines.append(f"To carry on: archivecrawl crawl --job {shlex.quote(str(folder.path))}{flag}")
    return "\n".join(lines)


def _uploaded(run: Run) -> str:
    if not (to := run.settings().get("upload", {}).get("to")):
        return ""
    url = destination_url(run.folder, to)
    copies = counted(len(current_copies(run.folder, url)), "WARC")
    return backlog(run.folder, url) or f"{url} has the job's {copies}"


def _reported(report: Report) -> Iterator[tuple[str, str]]:
    """The seeds and other URLs whose last attempt failed, each with its reason."""
    for seed in report.seeds:
        if seed.outcome in ("failed", "parked"):
            is_status = seed.final_status >= 400 and seed.reason[:1].isdigit()
            yield seed.final_url, f"status {seed.reason}" if is_status else seed.reason
    for group in report.problems:
        is_lost = group.kind.startswith(("failure", NOT_THE_SITE))
        if is_lost or group.reason.startswith(tuple(map(str, TRY_LATER))):
            yield from ((example.url, group.reason) for example in group.examples)


def _tallied(tallies: Tallies) -> Iterator[tuple[str, str]]:
    """The failed URLs of a run that has no report, from its status."""
    for failure in tallies.failures:
        detail = f" ({failure.detail})" if failure.detail else ""
        yield failure.url, f"{meaning(failure.status)}{detail}"


def _counts(urls: Counter[int], is_counted: Callable[[int], bool]) -> str:
    counts = sorted(((n, s) for s, n in urls.items() if is_counted(s)), reverse=True)
    return "; ".join(f"{n:,} {meaning(s)}" if s <= 0 else f"{n:,} with {s}" for n, s in counts)
