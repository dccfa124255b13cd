"""The notice of a run's end, with its verdict."""

import sqlite3
from contextlib import suppress

from archivecrawl.common.errors import JobError
from archivecrawl.job.archive.uploads import backlog, destination_url
from archivecrawl.job.job import Job
from archivecrawl.job.state.lock import file_lock
from archivecrawl.job.state.runs import Run
from archivecrawl.job.state.status import JobStatus
from archivecrawl.postprocess.notices.delivery import Kind, Notice, origin, send
from archivecrawl.postprocess.reports.build import report_as_ended
from archivecrawl.postprocess.reports.findings import headline
from archivecrawl.postprocess.summary import summary

_KINDS: dict[str, Kind] = {"good": "success", "doubtful": "warning", "bad": "failure"}


def announce_end(job: Job, status: JobStatus) -> str:
    """Sends the notice, unless workers go on, or another process has sent it.

    Returns as `send` does.
    """
    run = Run(job.folder, status.run)
    if not job.config.notify.urls or status.workers or not _is_first(run, status):
        return ""
    title, verdict, body = f"{job.folder.name}: {status.state}", "", status.reason
    # The disk may be what ended the crawl, and then the notice matters most.
    with suppress(JobError, OSError, sqlite3.Error):
        if report := report_as_ended(run, most_rows=0):
            title, verdict = f"{title}. {headline(report)}", report.verdict
        body = summary(job.folder, status)
    lines = [origin(run.folder, run.id), *[f"Verdict: {verdict}"] * bool(verdict), "", body]
    return send(job, Notice(title, "\n".join(lines), _kind(job, status, verdict)))


def _kind(job: Job, status: JobStatus, verdict: str) -> Kind:
    if status.state != "finished":
        return "failure" if status.state == "failed" else "info"
    kind, to = _KINDS.get(verdict, "info"), job.config.upload.to
    is_behind = kind == "success" and to and backlog(job.folder, destination_url(job.folder, to))
    return "warning" if is_behind else kind


def _is_first(run: Run, status: JobStatus) -> bool:
    """Workers that end together all see that none is left, and all see the same last status."""
    path, end = run.folder.state / "announced", f"{run.id} {status.updated}\n".encode()
    with suppress(OSError), file_lock(path):
        if path.read_bytes() == end:
            return False
        path.write_bytes(end)
    return True
