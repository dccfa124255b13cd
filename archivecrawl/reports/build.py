"""Works a run's report out from its folder."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from archivecrawl.errors import JobError
from archivecrawl.frontier.queues import host_queues, queue_totals, queued_entries
from archivecrawl.job.seeds import seed_urls
from archivecrawl.reports.causes import meaning
from archivecrawl.reports.deadline import Deadline
from archivecrawl.reports.findings import judge
from archivecrawl.reports.model import Report, StatusRow
from archivecrawl.reports.overflow import listed
from archivecrawl.reports.progress import progress_rows, read_samples, sample
from archivecrawl.reports.saved import saved_report
from archivecrawl.reports.seeds import Seeds
from archivecrawl.reports.shrinkage import shrinkage
from archivecrawl.reports.tally import Tally
from archivecrawl.state.amendments import Add, Amendments
from archivecrawl.state.layout import worker_directories
from archivecrawl.state.logs import crawl_lines, log_time, scope_lines
from archivecrawl.state.patches import read_account
from archivecrawl.state.runs import Run, all_runs
from archivecrawl.state.status import JobStatus, read_status, worker_status

#: How many runs back to look for a finished one to compare with.
_RUNS_BACK = 10


def build_report(run: Run, seconds: float = math.inf) -> Report:
    """Of any run, running or not. Raises TakesTooLong if reading it takes more than `seconds`."""
    deadline = Deadline(seconds)
    made, status = log_time(time.time()), read_status(run.folder)
    if status.run != run.id:
        # Its queues and its status went when the next run began.
        saved = saved_report(run)
        if not saved or saved.state in ("running", "paused"):
            status = _earlier_status(run)
        elif saved.log_bytes == log_bytes(run):
            return saved
        else:
            status = _as_it_ended(saved) if _met_in_redis(run) else _earlier_status(run)
    report = _measure(run, status, deadline)
    report.made = made
    if _is_comparable(run) and (previous := _previous_report(run, deadline)):
        report.previous_run, report.shrunk = previous.run, shrinkage(previous, report)
    report.verdict, report.findings = judge(report)
    return report


def log_bytes(run: Run) -> int:
    return sum(path.stat().st_size for path in run.log_files("crawl") + run.log_files("scope"))


def _measure(run: Run, status: JobStatus, deadline: Deadline) -> Report:
    size = log_bytes(run)
    tally = Tally(Seeds(() if run.is_patch else deadline.watch(_seeds(run))))
    for rejection in deadline.watch(scope_lines(run)):
        tally.rejected(rejection)
    for line in deadline.watch(crawl_lines(run)):
        tally.finished(line)
    for queue in deadline.watch(host_queues(run)):
        tally.queue(queue)
    now = sample(int(status.updated), status, queue_totals(run))
    for entry in deadline.watch(queued_entries(run)) if now.queues else ():
        tally.queued(entry)
    totals, timeline = tally.close(), tally.timeline
    # Redis shows only a part of its queues, and a plug-in's frontier nothing but their sum.
    if run.is_shared or not now.queues:
        totals.remaining = status.queued

    hosts = (row for row in tally.hosts if row.processed or row.remaining)
    intervals, step = timeline.intervals()
    return Report(
        job=run.folder.name,
        run=run.id,
        log_bytes=size,
        state=status.state,
        reason=status.reason,
        seconds=round(status.tallies.seconds or timeline.last - timeline.first, 3),
        totals=totals,
        seeds=tally.seeds.close(tally.sources),
        hosts=listed(hosts, lambda row: (-row.urls, row.host)),
        mimetypes=sorted(tally.mimetypes.values(), key=lambda row: (-row.urls, row.mime)),
        statuses=[StatusRow(code, meaning(code), n) for code, n in tally.statuses.most_common()],
        sources=listed(tally.sources, lambda row: (row.seed, -row.urls, row.host)),
        missing_embeds=tally.missing_embeds.rows(),
        problems=tally.problems.rows(),
        kept_out=tally.kept_out.rows(),
        rendered=tally.rendered,
        failed_renders=tally.failed_renders,
        patch=read_account(run),
        progress=progress_rows(timeline, read_samples(run), now),
        timeline=intervals,
        timeline_step=step,
    )


def _earlier_status(run: Run) -> JobStatus:
    """Another project's crawls may overlap, so that an earlier run still has its worker."""
    for directory in worker_directories(run.folder):
        if (status := worker_status(run.folder, directory.name)) and status.run == run.id:
            return status
    return JobStatus("stopped", "It left no account of its end, or of its queues.")


def _met_in_redis(run: Run) -> bool:
    """Such a run has no main worker. The logs of any other grow only if it is reopened."""
    return not run.log_file("crawl").exists()


def _as_it_ended(saved: Report) -> JobStatus:
    """For a run whose logs have grown since its report, as when workers' folders are joined."""
    return JobStatus(saved.state, saved.reason, queued=saved.totals.remaining)


def _seeds(run: Run) -> Iterator[str]:
    added = (made.seeds for made in Amendments(run).read_new() if isinstance(made, Add))
    return seed_urls(chain(run.seeds(), *added))


def _is_comparable(run: Run) -> bool:
    """A patch takes a part of a site, and a continuous crawl takes its pages again and again."""
    with suppress(JobError, OSError, KeyError):
        if run.settings()["frontier"]["order"].lower() == "revisit":
            return False
    return not run.is_patch


def _previous_report(run: Run, deadline: Deadline) -> Report | None:
    """Of the last run that finished, since one that did not is no measure of the site."""
    latest_first = (other for other in reversed(all_runs(run.folder)) if other.id < run.id)
    earlier = list(islice(filter(_is_comparable, latest_first), _RUNS_BACK))
    for other in earlier:
        if (report := saved_report(other)) and report.state == "finished":
            is_whole = report.log_bytes >= log_bytes(other)
            return report if is_whole else _measure(other, _as_it_ended(report), deadline)
    return _measure(earlier[0], JobStatus("stopped"), deadline) if earlier else None
