"""The status file: what a crawl says of itself, for the command line and the console to read."""

from pathlib import Path
from typing import Literal

import msgspec

from archivecrawl.job.folder import JobFolder
from archivecrawl.state.files import replacing
from archivecrawl.state.layout import MAIN, lock_file, worker_directory
from archivecrawl.state.lock import is_locked

State = Literal["new", "pending", "running", "paused", "stopped", "finished", "failed"]


class Failure(msgspec.Struct):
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
    seeds_captured: int = 0
    seeds_failed: int = 0
    bytes_received: int = 0
    bytes_written: int = 0
    truncated: int = 0
    duplicates: int = 0
    bytes_saved: int = 0
    seconds: float = 0
    #: The first few, as examples.
    failures: list[Failure] = []
    alert_count: int = 0
    #: The last few.
    alerts: list[str] = []


class JobStatus(msgspec.Struct):
    state: State = "new"
    #: Why it is paused or has ended, where the state alone does not say.
    reason: str = ""
    run: str = ""
    pid: int = 0
    updated: float = 0
    queued: int = 0
    connections: int = 0
    max_connections: int = 0
    #: Over the last few seconds.
    urls_per_second: float = 0
    bytes_per_second: float = 0
    memory: int = 0
    tallies: Tallies = msgspec.field(default_factory=Tallies)


def status_file(folder: JobFolder, worker: str = MAIN) -> Path:
    return worker_directory(folder, worker) / "status.json"


def write_status(path: Path, status: JobStatus) -> None:
    with replacing(path, durable=False) as file:
        file.write(msgspec.json.encode(status))


def read_status(folder: JobFolder) -> JobStatus:
    # Asked before and after, so that neither a start nor an end in between looks like a death.
    alive = is_locked(lock_file(folder))
    try:
        status = msgspec.json.decode(status_file(folder).read_bytes(), type=JobStatus)
    except FileNotFoundError:
        return JobStatus()
    except msgspec.DecodeError:
        status = JobStatus(state="running")
    if status.state in ("running", "paused") and not (alive or is_locked(lock_file(folder))):
        status.state, status.reason = "failed", "The crawl's process ended without a word."
    return status
