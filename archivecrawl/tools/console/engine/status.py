"""The status of the engine and of a job, with the fields that Heritrix gives them."""

import os
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import quote

from archivecrawl import __version__
from archivecrawl.common.errors import JobError
from archivecrawl.frontier.queue_view import QueueTotals, queue_totals
from archivecrawl.job.state.logs import log_time
from archivecrawl.job.state.runs import Run, all_runs, latest_run
from archivecrawl.job.state.status import JobStatus, Tallies
from archivecrawl.postprocess.reports.heritrix import REPORT_FILES, conventional_duration
from archivecrawl.tools.console.engine.cxml_file import cxml_of, is_profile
from archivecrawl.tools.console.engine.formats import Document
from archivecrawl.tools.console.engine.job_actions import checkpoint_names
from archivecrawl.tools.console.engine.job_log import JobLog, last_lines
from archivecrawl.tools.console.engine.states import JobState
from archivecrawl.tools.console.jobs import Jobs

#: Some scripts check the version's first digit.
_VERSION = f"3-compatible (archivecrawl {__version__})"
_JOB_LOG_LINES, _CRAWL_LOG_LINES = 5, 10
_FRONTIER_STATES = {"RUNNING": "RUN", "PAUSING": "RUN", "PAUSED": "PAUSE", "FINISHED": "FINISH"}


def job_url(engine_url: str, name: str) -> str:
    return f"{engine_url}/job/{quote(name, safe='', errors='replace')}"


def engine_status(jobs: Jobs, url: str) -> Document:
    states = [JobState(job.folder, status) for job, status in jobs.statuses()]
    return {
        "heritrixVersion": _VERSION,
        "heapReport": _heap([state.status for state in states]),
        "jobsDir": str(jobs.directory),
        "jobsDirUrl": f"{url}/jobsdir/",
        "availableActions": ["rescan", "add", "create"],
        "jobs": [_summary(state, url) | {"key": state.folder.name} for state in states],
    }


def job_status(state: JobState, engine_url: str) -> Document:
    folder, status = state.folder, state.status
    files = f"{job_url(engine_url, folder.name)}/jobdir"
    checkpoints = []
    with suppress(JobError):  # the reason says that the state is damaged
        checkpoints = checkpoint_names(latest_run(folder)) if state.is_launchable else []
    document = _summary(state, engine_url) | {
        "jobLogTail": last_lines(JobLog(folder).path, _JOB_LOG_LINES),
        **_queue_reports(state),
        "crawlLogTail": [],
        "configFiles": [
            {"key": path.name, "name": path.name, "path": str(path), "url": f"{files}/{path.name}"}
            for path in (folder.config_file, folder.seeds_file)
            if path.exists()
        ],
        "checkpointFiles": checkpoints,
        "heapReport": _heap([status]),
    }
    if state.has_crawl:
        run = Run(folder, status.run)
        tails = (last_lines(path, _CRAWL_LOG_LINES) for path in run.log_files("crawl"))
        lines = sorted((line for tail in tails for line in tail), reverse=True)
        document["crawlLogTail"] = lines[:_CRAWL_LOG_LINES]
        for field, log in (("crawlLog", "crawl"), ("alertLog", "alerts")):
            document[f"{field}FilePath"] = str(run.log_file(log))
            document[f"{field}FileUrl"] = f"jobdir/{run.id}/logs/{log}.log"
        document["reports"] = [
            {"className": name, "shortName": name.removesuffix("Report")} for name in REPORT_FILES
        ]
    return document


def _summary(state: JobState, engine_url: str) -> Document:
    """The fields that need only the status file, and so are cheap enough for the list of jobs."""
    folder, url = state.folder, job_url(engine_url, state.folder.name)
    config = cxml_of(folder) or folder.config_file
    optional = {"crawlControllerState": state.controller, "crawlExitStatus": state.exit_status}
    status = _shown(state)
    tallies, seconds = status.tallies, status.tallies.seconds
    reports = {
        "uriTotalsReport": {
            "downloadedUriCount": tallies.answered,
            "queuedUriCount": status.queued,
            "totalUriCount": tallies.answered + status.queued,
            "futureUriCount": 0,
        },
        "rateReport": {
            "currentDocsPerSecond": float(status.urls_per_second),
            "averageDocsPerSecond": tallies.answered / (seconds or 1),
            "currentKiBPerSec": int(status.bytes_per_second / 1024),
            "averageKiBPerSec": int(tallies.bytes_received / 1024 / (seconds or 1)),
        },
        "elapsedReport": {
            "elapsedMilliseconds": round(seconds * 1000),
            "elapsedPretty": conventional_duration(seconds),
        },
    }
    return {
        "shortName": folder.name,
        **{name: value for name, value in optional.items() if value},
        "statusDescription": state.description,
        "availableActions": state.actions,
        "launchCount": len(all_runs(folder)),
        "lastLaunch": log_time(state.status.started) if state.status.started else None,
        "isProfile": is_profile(folder),
        "primaryConfig": str(config),
        "primaryConfigUrl": f"{url}/jobdir/{quote(config.name, errors='replace')}",
        "url": url,
        **(reports if state.has_context else dict.fromkeys(reports)),
        "sizeTotalsReport": _sizes(tallies),
        "isLaunchInfoPartial": False,
        "isRunning": state.is_active,
        "isLaunchable": state.is_launchable,
        "hasApplicationContext": state.has_context,
        "alertCount": tallies.alert_count,
        "reason": state.status.reason,
        "reasonCode": state.status.reason_code,
    }


def _shown(state: JobState) -> JobStatus:
    """The figures of a crawl that has been torn down are not shown."""
    return state.status if state.has_crawl else JobStatus()


def _sizes(tallies: Tallies) -> Document:
    not_modified = min(tallies.statuses.get(HTTPStatus.NOT_MODIFIED, 0), tallies.duplicates)
    # A 304 saves the bytes of a body that was not received.
    repeated = min(tallies.bytes_saved, tallies.bytes_received)
    return {
        "dupByHash": repeated,
        "dupByHashCount": tallies.duplicates - not_modified,
        "notModified": 0,
        "notModifiedCount": not_modified,
        "novel": tallies.bytes_received - repeated,
        "novelCount": tallies.answered - tallies.duplicates,
        "total": tallies.bytes_received,
        "totalCount": tallies.answered,
        "sizeOnDisk": tallies.bytes_written,
    }


def _queue_reports(state: JobState) -> Document:
    status, totals = _shown(state), QueueTotals()
    if state.has_crawl:
        with suppress(JobError):
            totals = queue_totals(Run(state.folder, status.run))
    busy = min(status.connections, totals.queues)
    ready = min(totals.ready, totals.queues - busy)
    connections = status.max_connections if state.is_active else 0
    reports = {
        "loadReport": {
            "busyThreads": status.connections,
            "totalThreads": connections,
            "congestionRatio": totals.queues / max(totals.queues - ready, 1),
            "averageQueueDepth": totals.queued // max(totals.queues, 1),
            "deepestQueueDepth": totals.longest,
        },
        "threadReport": {"toeCount": connections} if connections else None,
        "frontierReport": {
            "totalQueues": totals.queues,
            "inProcessQueues": busy,
            "readyQueues": ready,
            "snoozedQueues": totals.queues - busy - ready,
            "activeQueues": totals.queues,
            **{f"{kind}Queues": 0 for kind in ("inactive", "ineligible", "retired", "exhausted")},
            "lastReachedState": _FRONTIER_STATES.get(state.controller),
        },
    }
    return dict(reports) if state.has_context else dict.fromkeys(reports)


def _heap(statuses: Sequence[JobStatus]) -> Document:
    """The memory of the crawls' processes, and the machine's."""
    used = sum(status.memory for status in statuses)
    most = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return {"usedBytes": used, "totalBytes": used, "maxBytes": most}
