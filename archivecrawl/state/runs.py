"""Runs: which one is the latest, and whether a crawl resumes it or begins another."""

import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path

import msgspec

from archivecrawl.errors import JobError
from archivecrawl.job.folder import JobFolder
from archivecrawl.state.database import damaged
from archivecrawl.state.files import replacing
from archivecrawl.state.layout import MAIN


class _Latest(msgspec.Struct):
    run: str
    finished: bool


@dataclass(frozen=True)
class Run:
    folder: JobFolder
    #: Fourteen digits: when it began, in UTC.
    id: str

    @property
    def path(self) -> Path:
        return self.folder.runs / self.id

    @property
    def state(self) -> Path:
        """What only this run needs. It is removed when the next one begins."""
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
        lines = dict.fromkeys(chain(self.seeds(), seeds))
        with replacing(self.path / "seeds.txt") as file:
            file.writelines(f"{line}\n".encode() for line in lines)

    def make_latest(self, *, finished: bool) -> None:
        with replacing(_latest_file(self.folder)) as file:
            file.write(msgspec.json.encode(_Latest(self.id, finished)))


def all_runs(folder: JobFolder) -> list[Run]:
    """The oldest first."""
    return [Run(folder, path.name) for path in sorted(folder.runs.glob("[0-9]" * 14))]


def latest_run(folder: JobFolder) -> Run | None:
    latest = _read_latest(folder)
    return Run(folder, latest.run) if latest else None


def open_run(folder: JobFolder, wanted: str, seeds: Iterable[str]) -> Run:
    """The run to crawl: `wanted` is "new", "resume", or empty to resume only an unfinished one."""
    if wanted not in ("", "new", "resume"):
        raise JobError(f'setting ARCHIVE_RUN: expected "new" or "resume", not {wanted!r}')
    latest = _read_latest(folder)
    if latest is None and wanted == "resume":
        raise JobError(f"{folder.path} has no run to resume.")
    resumes = latest and (wanted == "resume" or (not wanted and not latest.finished))
    run = Run(folder, latest.run if latest and resumes else _new_id(folder))
    run.path.mkdir(parents=True, exist_ok=True)
    run.state.mkdir(parents=True, exist_ok=True)
    try:
        run.add_seeds(seeds)
    except JobError:
        if not resumes:
            shutil.rmtree(run.path)
        raise
    run.make_latest(finished=False)
    for other in run.state.parent.iterdir():
        if other != run.state:
            shutil.rmtree(other)
    return run


def _latest_file(folder: JobFolder) -> Path:
    return folder.state / "run.json"


def _read_latest(folder: JobFolder) -> _Latest | None:
    path = _latest_file(folder)
    try:
        return msgspec.json.decode(path.read_bytes(), type=_Latest)
    except FileNotFoundError:
        return None
    except msgspec.DecodeError as error:
        raise damaged(path, error) from None


def _new_id(folder: JobFolder) -> str:
    moment = datetime.now(UTC)
    while (folder.runs / f"{moment:%Y%m%d%H%M%S}").exists():
        moment += timedelta(seconds=1)
    return f"{moment:%Y%m%d%H%M%S}"
