"""Builds a run's `Report` from the logs, queues and status in its folder."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, takewhile

from msgspec.structs import replace

from archivecrawl.common.errors import JobError
from archivecrawl.common.overflow import listed
from archivecrawl.frontier.queue_view import host_queues, queue_totals, queued_entries
from archivecrawl.job.archive.takedowns import UrlSet, takedowns_of
from archivecrawl.job.seeds.reader import seed_urls
from archivecrawl.job.state.amendments import Add, Amendments
from archivecrawl.job.state.layout import worker_directories
from archivecrawl.job.state.logs import log_time, scope_lines
from archivecrawl.job.state.patches import crawl_and_patches, read_patch_state
from archivecrawl.job.state.runs import Run, all_runs
from archivecrawl.job.state.status import JobStatus, read_status, worker_status
from archivecrawl.postprocess.reports.causes import meaning
from archivecrawl.postprocess.reports.comparison import losses, shrinkage
from archivecrawl.postprocess.reports.findings import judge
from archivecrawl.postprocess.reports.logs import Deadline, lines_in_order
from archivecrawl.postprocess.reports.model import Report, StatusRow
from archivecrawl.postprocess.reports.originals import ConfirmedPayloads
from archivecrawl.postprocess.reports.progress import progress_rows, read_samples, sample
from archivecrawl.postprocess.reports.qa import browser_findings
from archivecrawl.postprocess.reports.saved import saved_report
from archivecrawl.postprocess.reports.seeds import Seeds
from archivecrawl.postprocess.reports.shapes import shape_rows
from archivecrawl.postprocess.reports.tally import GroupName, Tally

#: How many runs back to look for a finished one to compare with.
_RUNS_BACK = 10
#: The URL shapes of a smaller host are reported only if some of its URLs were left.
_MANY_URLS = 10
#: The fields that describe the run alone, even when the verdict covers a crawl and its patches.
_OWN_FIELDS = (
    *("totals", "hosts", "mimetypes", "statuses", "sources", "rendered", "seconds"),
    *("progress", "timeline", "timeline_step"),
)


def build_report(run: Run, seconds: float = math.inf) -> Report:
    """Reports on any run, running or not. Raises TakesTooLong after `seconds` of reading."""
    deadline = Deadline(seconds)
    made, status = log_time(time.time()), read_status(run.folder)
    if status.run != run.id:
        # The run's queues and status were deleted when the next run began.
        saved = saved_report(run)
        if not saved or saved.state in ("running", "paused"):
            status = _earlier_status(run)
        elif saved.log_bytes == log_bytes(run):
            return saved
        else:
            status = _status_from_report(saved) if _used_redis(run) else _earlier_status(run)
    runs = _runs_covered(run, status)
    previous = _previous_run(runs[0])
    before = _with_patches(previous) if previous else []
    originals = ConfirmedPayloads([*before, *runs], deadline)
    report = _measure(run, runs, status, originals, deadline)
    if runs[0] != run:
        _add_leftovers(report, runs[0])
    if previous:
        withheld = _withheld(run)
        earlier = _earlier_report(before, originals, deadline, withheld)
        report.previous_run, report.shrunk = previous.id, shrinkage(earlier, report)
        if report.state == "finished":
            unmet = "not reached" if report.totals.remaining else "no longer linked"
            report.lost, report.smaller = losses(before, runs, originals, deadline, unmet, withheld)
            lost_bytes = sum(row.bytes for row in report.lost)
            report.lost_share = lost_bytes / max(earlier.totals.held_bytes, lost_bytes, 1)
    report.made = made
    report.verdict, report.findings = judge(report, browser_findings(report, runs))
    if runs != [run]:
        own = _measure(run, [run], status, originals, deadline)
        report = replace(report, **{name: getattr(own, name) for name in _OWN_FIELDS})
    return report


def report_listing(run: Run, group: GroupName) -> Report:
    """A run's tables, in which one group has all of its URLs. The logs are read anew."""
    deadline, status = Deadline(math.inf), read_status(run.folder)
    runs = _runs_covered(run, status)
    return _measure(run, runs, status, ConfirmedPayloads(runs, deadline), deadline, group)


def _runs_covered(run: Run, status: JobStatus) -> list[Run]:
    if status.run == run.id and not run.is_patch:
        return _with_patches(run)  # it may have been resumed after a patch
    return crawl_and_patches(run)


def report_as_ended(run: Run, most_rows: int) -> Report | None:
    """The saved report, with the first rows of its tables, if it was made after the run ended."""
    report = saved_report(run, most_rows)
    is_current = report and report.state not in ("running", "paused")
    return report if report and is_current and report.log_bytes == log_bytes(run) else None


def log_bytes(run: Run) -> int:
    return sum(path.stat().st_size for path in run.log_files("crawl") + run.log_files("scope"))


def _measure(
    run: Run,
    runs: Sequence[Run],
    status: JobStatus,
    originals: ConfirmedPayloads,
    deadline: Deadline,
    in_full: GroupName | None = None,
    without: UrlSet | None = None,
) -> Report:
    """Counts the logs of `runs`, and the queues and progress of `run`, which is one of them."""
    size = log_bytes(run)
    seeds = chain.from_iterable(_seeds(each) for each in runs if not each.is_patch)
    tally = Tally(Seeds(deadline.watch(seeds)), originals, in_full)
    for rejection in deadline.watch(chain.from_iterable(map(scope_lines, runs))):
        tally.rejected(rejection)
    for line in deadline.watch(lines_in_order(runs, without=without)):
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

    def has_many_pages(host: str) -> bool:
        return bool((row := tally.hosts.get(host)) and row.urls + row.remaining >= _MANY_URLS)

    hosts = (row for row in tally.hosts if row.processed or row.remaining)
    intervals, step = timeline.intervals()
    return Report(
        job=run.folder.name,
        run=run.id,
        log_bytes=size,
        state=status.state,
        reason=status.reason,
        reason_code=status.reason_code,
        seconds=round(status.tallies.seconds or timeline.last - timeline.first, 3),
        totals=totals,
        seeds=tally.seeds.close(tally.sources),
        hosts=listed(hosts, lambda row: (-row.urls, row.host)),
        mimetypes=sorted(tally.mimetypes.values(), key=lambda row: (-row.urls, row.mime)),
        statuses=[
            StatusRow(code, meaning(code), n, tally.superseded[code])
            for code, n in tally.statuses.most_common()
        ],
        sources=listed(tally.sources, lambda row: (row.seed, -row.urls, row.host)),
        missing_embeds=tally.missing_embeds.rows(),
        problems=tally.problems.rows(),
        kept_out=tally.kept_out.rows(),
        left_alone=sorted(tally.left_alone.values(), key=lambda row: (-row.urls, row.reason)),
        shapes=shape_rows(runs[0], tally.left, has_many_pages),
        found_hosts=tally.found_hosts.rows(),
        unverified=sorted(tally.unverified),
        rendered=tally.rendered,
        failed_renders=tally.failed_renders,
        patch=read_patch_state(run),
        progress=progress_rows(timeline, read_samples(run), now),
        timeline=intervals,
        timeline_step=step,
    )


def _add_leftovers(report: Report, crawl: Run) -> None:
    """A patch does not fetch what a limit or a budget left in the queues of its crawl."""
    if (saved := saved_report(crawl)) and saved.totals.remaining:
        report.totals.remaining += saved.totals.remaining
        report.totals.over_budget += saved.totals.over_budget
        report.reason = report.reason or saved.reason
        held_back = (group for group in saved.kept_out if group.kind == "budget")
        report.kept_out = listed(chain(report.kept_out, held_back), lambda group: (-group.urls,))


def _earlier_status(run: Run) -> JobStatus:
    """Another project's crawls may overlap, so that an earlier run still has its worker."""
    for directory in worker_directories(run.folder):
        if (status := worker_status(run.folder, directory.name)) and status.run == run.id:
            return status
    return JobStatus("stopped", "It left no account of its end, or of its queues.")


def _used_redis(run: Run) -> bool:
    """A Redis run has no main worker. Any other run's logs grow only if it is reopened."""
    return not run.log_file("crawl").exists()


def _status_from_report(saved: Report) -> JobStatus:
    """For a run whose logs have grown since its report, as when workers' folders are joined."""
    return JobStatus(saved.state, saved.reason, queued=saved.totals.remaining)


def _seeds(run: Run) -> Iterator[str]:
    added = (made.seeds for made in Amendments(run).read_new() if isinstance(made, Add))
    return seed_urls(chain(run.seeds(), *added))


def _is_comparable(run: Run) -> bool:
    """False for a patch, which takes part of a site, and for a crawl that revisits its pages."""
    with suppress(JobError, OSError, KeyError):
        if run.settings()["frontier"]["order"].lower() == "revisit":
            return False
    return not run.is_patch


def _with_patches(crawl: Run) -> list[Run]:
    later = (run for run in all_runs(crawl.folder) if run.id > crawl.id)
    return [crawl, *takewhile(lambda run: run.is_patch, later)]


def _previous_run(run: Run) -> Run | None:
    """The last run that finished, since one that did not is no measure of the site."""
    if not _is_comparable(run):
        return None
    latest_first = (other for other in reversed(all_runs(run.folder)) if other.id < run.id)
    earlier = list(islice(filter(_is_comparable, latest_first), _RUNS_BACK))
    for other in earlier:
        if (report := saved_report(other, most_rows=0)) and report.state == "finished":
            return other
    return earlier[0] if earlier else None


def _withheld(run: Run) -> UrlSet:
    """The URLs that are taken down, whose absence is no loss. A damaged log costs no report."""
    with suppress(JobError):
        return takedowns_of(run.folder).withheld
    return UrlSet(())


def _earlier_report(
    runs: list[Run], originals: ConfirmedPayloads, deadline: Deadline, withheld: UrlSet
) -> Report:
    """Reports on a crawl and its patches, from the saved report if the logs add nothing to it."""
    crawl, saved = runs[0], saved_report(runs[0])
    if saved and saved.state == "finished":
        lacks_sizes = saved.totals.not_modified_urls and not saved.totals.confirmed_bytes
        size = log_bytes(crawl)
        is_enough = not (runs[1:] or lacks_sizes or withheld)
        if saved.log_bytes > size or (saved.log_bytes == size and is_enough):
            return saved
    return _measure(crawl, runs, JobStatus("stopped"), originals, deadline, without=withheld)
