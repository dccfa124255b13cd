"""`/metrics`, for Prometheus: the same statuses that the console's pages show."""

import asyncio
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from operator import attrgetter
from typing import get_args

from aiohttp import web
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector

from archivecrawl import __version__
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.status import JobStatus, State
from archivecrawl.tools.console.jobs import Jobs
from archivecrawl.tools.console.security import METRICS
from archivecrawl.tools.console.state import CONSOLE

routes = web.RouteTableDef()

#: Prometheus keeps the label `job` for the name of what it scrapes.
_JOB = "job_name"
#: By name, the field of a status and the help. They count over the latest run.
_COUNTERS = {
    "urls": ("tallies.done", "URLs finished, whatever their outcome"),
    "failed_urls": ("tallies.failed", "URLs that failed"),
    "disregarded_urls": ("tallies.disregarded", "URLs that a rule or robots.txt kept back"),
    "duplicate_urls": ("tallies.duplicates", "URLs stored as revisits"),
    "received_bytes": ("tallies.bytes_received", "Bytes of the bodies received"),
    "written_bytes": ("tallies.bytes_written", "Bytes written to WARCs"),
    "alerts": ("tallies.alert_count", "Alerts raised"),
    "crawl_seconds": ("tallies.seconds", "Time spent crawling, without pauses"),
}
_GAUGES = {
    "queued_urls": ("queued", "URLs waiting"),
    "connections": ("connections", "Fetches in flight"),
    "workers": ("workers", "Processes at work"),
    "memory_bytes": ("memory", "Resident memory of those processes"),
    "started_timestamp_seconds": ("started", "When the crawl was last started or resumed"),
    "updated_timestamp_seconds": ("updated", "When its status was last written"),
}
#: A server can send any status, so they are counted by class to keep the labels few.
_CLASSES = ("2xx", "3xx", "4xx", "5xx", "other")


class JobMetrics(Collector):
    """Reads every job's status at each scrape."""

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs

    def collect(self) -> Iterator[Metric]:
        jobs = [(job.folder, status) for job, status in self._jobs.statuses()]
        build = GaugeMetricFamily("archivecrawl_build_info", "The release", labels=["version"])
        build.add_metric([__version__], 1)
        yield build
        for family, table in ((CounterMetricFamily, _COUNTERS), (GaugeMetricFamily, _GAUGES)):
            for name, (field, text) in table.items():
                metric = family(f"archivecrawl_{name}", text, labels=[_JOB])
                for folder, status in jobs:
                    metric.add_metric([_label(folder)], attrgetter(field)(status))
                yield metric
        yield from (_states(jobs), _reasons(jobs), _responses(jobs), _free_space(jobs))


@routes.get(METRICS)
async def show_metrics(request: web.Request) -> web.Response:
    encode, content_type = choose_encoder(request.headers.get("Accept", ""))
    body = await asyncio.to_thread(encode, JobMetrics(request.app[CONSOLE].jobs))
    return web.Response(body=body, headers={"Content-Type": content_type})


def _states(jobs: list[tuple[JobFolder, JobStatus]]) -> Metric:
    text = "1 for the state that the job is in, and 0 for the others"
    metric = GaugeMetricFamily("archivecrawl_job_state", text, labels=[_JOB, "state"])
    for folder, status in jobs:
        for state in get_args(State):
            metric.add_metric([_label(folder), state], int(state == status.state))
    return metric


def _reasons(jobs: list[tuple[JobFolder, JobStatus]]) -> Metric:
    text = "1 for the code of the reason for the job's state, if it has one"
    metric = GaugeMetricFamily("archivecrawl_job_reason", text, labels=[_JOB, "reason"])
    for folder, status in jobs:
        if status.reason_code:
            metric.add_metric([_label(folder), status.reason_code], 1)
    return metric


def _responses(jobs: list[tuple[JobFolder, JobStatus]]) -> Metric:
    text = "Lines of crawl.log that have a response, by the class of its status"
    metric = CounterMetricFamily("archivecrawl_responses", text, labels=[_JOB, "status"])
    for folder, status in jobs:
        counts = Counter[str]()
        for code, count in status.tallies.statuses.items():
            if code > 0:
                counts[f"{code // 100}xx" if 200 <= code < 600 else "other"] += count
        for name in _CLASSES:
            metric.add_metric([_label(folder), name], counts[name])
    return metric


def _free_space(jobs: list[tuple[JobFolder, JobStatus]]) -> Metric:
    text = "Free space on the disk that the job's WARCs go to"
    metric = GaugeMetricFamily("archivecrawl_disk_free_bytes", text, labels=[_JOB])
    for folder, _ in jobs:
        with suppress(OSError):
            usage = shutil.disk_usage(folder.warcs if folder.warcs.exists() else folder.path)
            metric.add_metric([_label(folder)], usage.free)
    return metric


def _label(folder: JobFolder) -> str:
    """One folder whose name is not UTF-8 must not fail the whole scrape."""
    return folder.path.name.encode(errors="backslashreplace").decode()
