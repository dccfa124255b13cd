"""Starts queued and scheduled jobs. All state is on disk, so a restart loses none."""

import logging
import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec

from archivecrawl.common.errors import JobError
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.files import atomic_write
from archivecrawl.job.state.runs import Run, latest_run
from archivecrawl.job.state.status import JobStatus
from archivecrawl.tools.client import LIVE, JobClient, is_busy
from archivecrawl.tools.launcher import WrongState

logger = logging.getLogger(__name__)

UNITS = {"hours": 3600, "days": 86400, "weeks": 7 * 86400}
_T = TypeVar("_T")


class Schedule(msgspec.Struct):
    """When a repeating job starts."""

    #: Seconds from one start to the next.
    every: Annotated[int, msgspec.Meta(ge=1)]
    #: In seconds since the epoch.
    next: float

    def after(self, now: float) -> "Schedule":
        """However many starts were missed, the times of day stay as they were."""
        missed = math.floor((now - self.next) / self.every) + 1
        return Schedule(self.every, self.next + missed * self.every)

    @property
    def interval(self) -> tuple[int, str]:
        unit = next((u for u in reversed(UNITS) if self.every % UNITS[u] == 0), "hours")
        return self.every // UNITS[unit], unit


class _Preferences(msgspec.Struct):
    jobs_at_once: int = 2


class JobScheduler:
    """Queues the jobs that are due, and launches queued jobs while there is room."""

    def __init__(self, directory: Path) -> None:
        self._preferences = directory / ".console.json"

    @property
    def jobs_at_once(self) -> int:
        return (_read(self._preferences, _Preferences) or _Preferences()).jobs_at_once

    def set_jobs_at_once(self, count: int) -> None:
        _write(self._preferences, _Preferences(count))

    def start_due(self, jobs: Sequence[tuple[JobClient, JobStatus]], now: float) -> None:
        busy = [job for job, status in jobs if is_busy(status)]
        waiting = [job for job, status in jobs if status.reason_code == "queued"]
        room = max(0, self.jobs_at_once - len(busy))
        starting = sorted(waiting, key=lambda job: job.queued_at)[:room]
        for job, _ in jobs:
            try:
                if (schedule := schedule_of(job.folder)) and schedule.next <= now:
                    _enqueue_due(job, schedule.after(now), is_busy=job in busy)
                if job in starting:
                    job.launch()
            except WrongState:
                pass  # someone else has just started it
            except (JobError, OSError) as error:
                logger.error("%s could not be started: %s", job.folder.name, error)
                with suppress(OSError):
                    job.launcher.record_failure(str(error))


def _enqueue_due(job: JobClient, then: Schedule, *, is_busy: bool) -> None:
    """Queues a job that is due. A running patch delays that, and a stopped patch is ended."""
    if (run := latest_run(job.folder)) and run.is_patch:
        if is_busy:
            return
        run.finish()
    if not is_busy:
        job.enqueue()
    set_schedule(job.folder, then)


def run_to_resume(folder: JobFolder, status: JobStatus) -> Run | None:
    """The unfinished crawl that a scheduled start would resume, in place of beginning one."""
    with suppress(JobError):
        if status.state not in LIVE and (run := latest_run(folder)):
            return None if run.is_finished or run.is_patch else run
    return None


def schedule_of(folder: JobFolder) -> Schedule | None:
    return _read(_schedule_file(folder), Schedule)


def set_schedule(folder: JobFolder, schedule: Schedule | None) -> None:
    if schedule:
        folder.state.mkdir(exist_ok=True)
        _write(_schedule_file(folder), schedule)
    else:
        _schedule_file(folder).unlink(missing_ok=True)


def _schedule_file(folder: JobFolder) -> Path:
    return folder.state / "schedule.json"


def _read(path: Path, kind: type[_T]) -> _T | None:
    """None if the file is missing or damaged. The page shows it as unset; saving repairs it."""
    try:
        return msgspec.json.decode(path.read_bytes(), type=kind)
    except (OSError, msgspec.DecodeError):
        return None


def _write(path: Path, value: msgspec.Struct) -> None:
    with atomic_write(path) as file:
        file.write(msgspec.json.encode(value))
