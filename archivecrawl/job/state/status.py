"""The status file: what a crawl says of itself, for the command line and the console to read."""

import math
import time
from collections import Counter
from contextlib import suppress
from copy import copy
from pathlib import Path
from typing import Literal

import msgspec

from archivecrawl.common.units import duration
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.files import atomic_write
from archivecrawl.job.state.layout import (
    MAIN,
    ledger_path,
    worker_directories,
    worker_directory,
    worker_lock_file,
)
from archivecrawl.job.state.ledger import committed_value
from archivecrawl.job.state.lock import is_locked
from archivecrawl.job.state.runs import Run

State = Literal["new", "pending", "running", "paused", "stalled", "stopped", "finished", "failed"]
#: What programs are told of a status's reason. The sentences may change, and these may not.
ReasonCode = Literal[
    "",
    "queued",
    "starting",
    "waiting",
    "paused_by_operator",
    "low_disk_space",
    "stalled",
    "time_limit",
    "url_limit",
    "byte_limit",
    "url_or_byte_limit",
    "over_budget",
    "refused",
    "no_seed_captured",
    "unwritten",
    "error",
    "died",
    "start_failed",
    "state_lost",
]

#: A crawl touches its status file at least once a second. After this many seconds, it is stalled.
_STALLED_SECONDS = 5

#: The reasons for a pause. Both may hold at once.
PAUSED_BY_OPERATOR = "Paused by the operator."
PAUSED_FOR_ROOM = "Paused until the disk has more room."
_DIED = "The crawl's process ended without a word. What it archived is safe, and so is resuming it."

_SUMMED = (
    "workers",
    "connections",
    "max_connections",
    "urls_per_second",
    "bytes_per_second",
    "memory",
)


class Failure(msgspec.Struct):
    """A URL that failed, kept as an example."""

    status: int
    url: str
    detail: str = ""


class Tallies(msgspec.Struct):
    """Counts over a whole run, however often it was resumed."""

    #: URLs finished, whatever their outcome: the lines of crawl.log.
    done: int = 0
    failed: int = 0
    disregarded: int = 0
    statuses: dict[int, int] = {}
    #: Those of `statuses` that cost nothing: guesses that came to nothing, and robots.txt's 4xx.
    harmless: dict[int, int] = {}
    #: Those of the failed that were answered with a page that is not the site.
    stand_ins: int = 0
    #: URLs with a 2xx or a 3xx, apart from prerequisites and stand-ins.
    successes: int = 0
    #: Renders in the browser, which are no captures.
    rendered: int = 0
    seeds_captured: int = 0
    seeds_failed: int = 0
    #: Of the bodies in crawl.log: without headers, and without attempts that were retried.
    bytes_received: int = 0
    bytes_written: int = 0
    truncated: int = 0
    #: Responses that have no record; and those of them that the WARC writer failed on.
    not_in_warcs: int = 0
    unwritten: int = 0
    duplicates: int = 0
    bytes_saved: int = 0
    seconds: float = 0
    #: The first few, as examples.
    failures: list[Failure] = []
    alert_count: int = 0
    #: The last few.
    alerts: list[str] = []

    @property
    def answered(self) -> int:
        """URLs answered with any status, as a report counts them."""
        return sum(count for status, count in self.statuses.items() if status > 0) - self.rendered


class JobStatus(msgspec.Struct):
    """The content of a worker's `status.json`, or the sum over a job's workers."""

    state: State = "new"
    #: Why the crawl is paused or has ended, where the state alone does not say.
    reason: str = ""
    run: str = ""
    pid: int = 0
    started: float = 0
    updated: float = 0
    #: How long the event loop has been stuck, if the state is "stalled".
    stalled_seconds: float = 0
    #: How many processes are at work.
    workers: int = 0
    queued: int = 0
    connections: int = 0
    max_connections: int = 0
    #: Over the last few seconds.
    urls_per_second: float = 0
    bytes_per_second: float = 0
    memory: int = 0
    tallies: Tallies = msgspec.field(default_factory=Tallies)
    #: Empty when the reason is.
    reason_code: ReasonCode = ""

    def set(self, state: State, code: ReasonCode = "", reason: str = "") -> None:
        self.state, self.reason_code, self.reason = state, code, reason


def status_file(folder: JobFolder, worker: str = MAIN) -> Path:
    return worker_directory(folder, worker) / "status.json"


def write_status(path: Path, status: JobStatus) -> None:
    data = msgspec.json.encode(status)
    try:
        with atomic_write(path, durable=False) as file:
            file.write(data)
    except OSError:
        # A full disk has no room for a second file, and that is when the status matters most.
        with path.open("r+b") as file:
            file.write(data)
            file.truncate()


def read_status(folder: JobFolder) -> JobStatus:
    """The latest run's status, over all workers that have their files in this folder."""
    names = (directory.name for directory in worker_directories(folder))
    statuses = [status for name in names if (status := worker_status(folder, name))]
    if not statuses:
        return JobStatus()
    run = max(status.run for status in statuses)
    statuses = sorted((s for s in statuses if s.run == run), key=lambda status: status.updated)
    at_work = [status for status in statuses if status.workers]
    # A worker's failure stands until the job is started again, or the others finish it.
    since = math.inf if statuses[-1].state == "finished" else statuses[-1].started
    failed = [s for s in statuses if s.state == "failed" and s.updated >= since]
    running = [status for status in at_work if status.state == "running"]
    stalled = [status for status in reversed(at_work) if status.state == "stalled"]
    whole = copy((stalled or running or at_work or failed or statuses)[-1])
    whole.queued, whole.updated = statuses[-1].queued, statuses[-1].updated
    if whole.state == "running":
        # Each worker names only the waits of its own hosts.
        waits = " ".join(sorted({status.reason for status in running} - {""}))
        whole.set("running", "waiting" if waits else "", waits)
    whole.tallies = _total([status.tallies for status in statuses])
    for name in _SUMMED:
        setattr(whole, name, sum(getattr(status, name) for status in at_work or [whole]))
    return whole


def worker_status(folder: JobFolder, worker: str) -> JobStatus | None:
    # The lock is tested before and after, so that no start or end in between looks like a crash.
    lock = worker_lock_file(folder, worker)
    alive = is_locked(lock)
    try:
        status = msgspec.json.decode(status_file(folder, worker).read_bytes(), type=JobStatus)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError:
        status = JobStatus(state="running")
    if status.state in ("running", "paused"):
        if alive or is_locked(lock):
            status.workers = 1
            _check_heartbeat(status, status_file(folder, worker))
        else:
            status.set("failed", "died", _DIED)
            status.tallies = _committed_tallies(folder, worker, status.run) or status.tallies
    return status


def _committed_tallies(folder: JobFolder, worker: str, run: str) -> Tallies | None:
    """The counts of the last checkpoint, which the logs agree with and a resume starts from."""
    saved = committed_value(ledger_path(folder, worker), Run(folder, run).state_key("tallies"))
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(saved, type=Tallies)
    return None


def _check_heartbeat(status: JobStatus, path: Path) -> None:
    with suppress(FileNotFoundError):
        if (silence := time.time() - path.stat().st_mtime) > _STALLED_SECONDS:
            status.stalled_seconds = round(silence, 1)
            status.set(
                "stalled",
                "stalled",
                f"Stalled for {duration(silence)}: process {status.pid} is not responding. A "
                "plug-in or the disk may be blocking it. If it does not go on, end it with "
                f"`kill -9 {status.pid}`. What was archived is safe.",
            )
            status.urls_per_second = status.bytes_per_second = 0


def _total(parts: list[Tallies]) -> Tallies:
    total = Tallies()
    for name in Tallies.__struct_fields__:
        values = [getattr(part, name) for part in parts]
        if name in ("statuses", "harmless"):
            setattr(total, name, dict(sum(map(Counter, values), Counter[int]())))
        elif name == "seconds":
            total.seconds = max(values)
        else:
            setattr(total, name, sum(values, getattr(total, name)))
    return total
