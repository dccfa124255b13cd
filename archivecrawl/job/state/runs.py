"""Runs: which one is the latest, and whether a crawl resumes it or begins another.

The latest run is the one that a crawl would resume. A patch is the latest only until it finishes,
and a run that merely records another project's spider never displaces one that has a queue.
"""

import shutil
import time
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from archivecrawl.common.errors import JobError
from archivecrawl.common.overflow import unique
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.database import damaged
from archivecrawl.job.state.files import atomic_write, modified
from archivecrawl.job.state.layout import MAIN, launch_lock_file
from archivecrawl.job.state.lock import file_lock
from archivecrawl.job.text import open_text

_ID_FORMAT = "%Y%m%d%H%M%S"
#: Seconds by which a file's time may be behind `time.time()`.
_FILE_CLOCK_LAG = 0.02


class _Latest(msgspec.Struct, omit_defaults=True):
    run: str
    finished: bool
    shared: bool = False
    #: The run finished with URLs queued, as at a limit.
    left_queue: bool = False
    #: For a patch: the crawl that is the latest again once the patch has finished.
    patched: "_Latest | None" = None


@dataclass(frozen=True)
class Run:
    """One crawl of a job, however often it is resumed, and its files."""

    folder: JobFolder
    #: Fourteen digits: when the run began, in UTC.
    id: str

    @property
    def began(self) -> float:
        """The id as seconds since 1970."""
        return datetime.strptime(self.id, _ID_FORMAT).replace(tzinfo=UTC).timestamp()

    @property
    def path(self) -> Path:
        return self.folder.runs / self.id

    @property
    def state(self) -> Path:
        """What only this run needs. It is removed when the job's next crawl begins."""
        return self.folder.state / "runs" / self.id

    def log_file(self, name: str, worker: str = MAIN) -> Path:
        return self.path / (f"{name}.log" if worker == MAIN else f"{name}.{worker}.log")

    def log_files(self, name: str) -> list[Path]:
        """Every worker's part of a log, such as "crawl"."""
        return sorted([*self.path.glob(f"{name}.log"), *self.path.glob(f"{name}.*.log")])

    def seeds(self) -> Iterator[str]:
        """The seeds as run, each as `read_seeds` returned it."""
        path = self.path / "seeds.txt"
        if path.exists():
            with path.open(encoding="utf-8") as file:
                yield from (line.rstrip("\n") for line in file)

    def add_seeds(self, seeds: Iterable[str]) -> None:
        lines = unique(chain(self.seeds(), seeds))
        with atomic_write(self.path / "seeds.txt") as file:
            file.writelines(f"{line}\n".encode() for line in lines)

    @property
    def settings_file(self) -> Path:
        return self.path / "settings.toml"

    def settings(self) -> dict[str, Any]:
        """The settings as run, in the tables of job.toml; empty if they were not recorded."""
        if not self.settings_file.exists():
            return {}
        try:
            return tomllib.loads(open_text(self.settings_file).read())
        except tomllib.TOMLDecodeError as error:
            raise JobError(f"{self.settings_file}: not valid TOML: {error}") from None

    @property
    def is_finished(self) -> bool:
        """Whether the next crawl of the job begins another."""
        latest = _read_latest(self.folder)
        return latest is None or latest.run != self.id or latest.finished

    @property
    def is_shared(self) -> bool:
        """Whether this is the latest run, and its frontier is in Redis."""
        latest = _read_latest(self.folder)
        return bool(latest and latest.run == self.id and latest.shared)

    @property
    def has_queue(self) -> bool:
        """Whether this is the latest run, and a crawl that resumed it might have URLs to fetch."""
        latest = _read_latest(self.folder)
        if not latest or latest.run != self.id:
            return False
        if latest.finished:
            return latest.left_queue
        has_plug_in = bool(self.settings().get("frontier", {}).get("use"))
        return latest.shared or has_plug_in or any(self.state.glob("*")) or any(self.seeds())

    @property
    def patch_file(self) -> Path:
        return self.path / "patch.json"

    @property
    def is_patch(self) -> bool:
        """Whether this run repairs an earlier run. Its seeds then only mark out the scope."""
        return self.patch_file.exists()

    def state_key(self, name: str) -> str:
        """The ledger's key for a value that is kept for this run."""
        return f"{self.id}/{name}"

    def finish(self, *, left_queue: bool = False) -> None:
        with file_lock(launch_lock_file(self.folder)):
            latest = _read_latest(self.folder)
            if latest and latest.run == self.id and not latest.finished:
                finished = replace(latest, finished=True, left_queue=left_queue)
                _write_latest(self.folder, latest.patched or finished)


def all_runs(folder: JobFolder) -> list[Run]:
    """The oldest first."""
    return [Run(folder, path.name) for path in sorted(folder.runs.glob("[0-9]" * 14))]


def latest_run(folder: JobFolder) -> Run | None:
    latest = _read_latest(folder)
    return Run(folder, latest.run) if latest else None


def open_run(folder: JobFolder, wanted: str, seeds: Iterable[str]) -> Run:
    """The run to crawl: `wanted` is "new", "resume", or empty to resume only an unfinished one."""
    latest = latest_run(folder)
    if latest and (wanted == "resume" or (not wanted and not latest.is_finished)):
        run = latest
        if run.is_shared:
            raise JobError(
                f"The run in {folder.path} is shared through Redis. Set frontier.redis to resume "
                "it, or use --new."
            )
    else:
        run = Run(folder, new_run_id(folder))
    begin_run(run, seeds)
    return run


def begin_run(run: Run, seeds: Iterable[str], *, shared: bool = False) -> None:
    """Makes a run, new or not, the latest and unfinished.

    Only a new crawl that replaces another deletes queues: neither a resume nor a patch does.
    """
    before = _read_latest(run.folder)
    make_run(run, seeds)
    latest = _Latest(run.id, finished=False, shared=shared)
    if before and run.is_patch:
        latest.patched = before.patched if before.run == run.id else before
    _write_latest(run.folder, latest)
    if before and before.run != run.id and not run.is_patch:
        for other in run.state.parent.glob("*/"):
            if other != run.state:
                shutil.rmtree(other)


def make_run(run: Run, seeds: Iterable[str]) -> None:
    """Gives a run its folders and seeds, and leaves the latest run as it is."""
    # An id that is further ahead comes from another clock, which is not waited for.
    if run.id == _id_at(time.time() + 1):
        time.sleep(max(0, run.began - time.time()))
    is_new = not run.path.exists()
    run.path.mkdir(parents=True, exist_ok=True)
    try:
        run.add_seeds(seeds)
    except JobError:
        if is_new:
            shutil.rmtree(run.path)
        raise
    run.state.mkdir(parents=True, exist_ok=True)


def _write_latest(folder: JobFolder, latest: _Latest) -> None:
    with atomic_write(folder.latest_run_file) as file:
        file.write(msgspec.json.encode(latest))


def _read_latest(folder: JobFolder) -> _Latest | None:
    path = folder.latest_run_file
    try:
        return msgspec.json.decode(path.read_bytes(), type=_Latest)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        raise damaged(path, error) from None


def new_run_id(folder: JobFolder) -> str:
    """The present second, or the next if the job has a run or a capture of this one.

    Captures and WARCs are matched to runs by time, and replay tells captures apart by the second.
    So two runs must not share a second, and `make_run` waits for the run's own.
    """
    second = int(time.time())
    if any(modified(path) + _FILE_CLOCK_LAG >= second for path in folder.warcs.glob("*")):
        second += 1
    while (folder.runs / _id_at(second)).exists():
        second += 1
    return _id_at(second)


def _id_at(moment: float) -> str:
    return time.strftime(_ID_FORMAT, time.gmtime(moment))
