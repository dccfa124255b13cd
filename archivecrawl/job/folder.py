"""Where things are in a job's folder."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from archivecrawl.common.errors import JobError

JOBS = Path("jobs")


@dataclass(frozen=True)
class JobFolder:
    """The paths in a job's folder, which need not exist."""

    path: Path

    @classmethod
    def named(cls, job: str | Path) -> Self:
        """A path, or a name under `./jobs/`."""
        path = Path(job).expanduser()
        is_name = str(job) == path.name and path.name != ".."
        if is_name and ((JOBS / path).is_dir() or not cls(path).exists()):
            path = JOBS / path
        return cls(path)

    @classmethod
    def with_output(cls, job: str) -> Self:
        """As `named`, for reading what was crawled. A copy of just the WARCs or runs will do."""
        folder = cls.named(job)
        if not (folder.warcs.is_dir() or folder.runs.is_dir()):
            folder.require()
        return folder

    @property
    def name(self) -> str:
        return self.path.resolve().name

    @property
    def config_file(self) -> Path:
        return self.path / "job.toml"

    @property
    def seeds_file(self) -> Path:
        return self.path / "seeds.txt"

    @property
    def profiles(self) -> Path:
        return self.path.resolve().parent / "profiles"

    @property
    def warcs(self) -> Path:
        return self.path / "warcs"

    @property
    def indexes(self) -> Path:
        return self.path / "indexes"

    def index_of(self, warc: str) -> Path:
        return self.indexes / f"{warc.removesuffix('.warc.gz')}.cdxj"

    @property
    def runs(self) -> Path:
        return self.path / "runs"

    @property
    def state(self) -> Path:
        return self.path / "state"

    @property
    def torn(self) -> Path:
        return self.path / "torn"

    @property
    def latest_run_file(self) -> Path:
        return self.state / "run.json"

    @cached_property
    def takedowns_file(self) -> Path:
        return self.path / "takedowns.jsonl"

    @property
    def packages_file(self) -> Path:
        return self.path / "packages.jsonl"

    @property
    def erase_file(self) -> Path:
        """Says what an erase was asked to do, until it has ended."""
        return self.path / "erasing.json"

    @property
    def erase_swap_file(self) -> Path:
        """Lists the files that an erase has written, until they have replaced the old ones."""
        return self.path / "erasing-swap.json"

    def exists(self) -> bool:
        return self.config_file.exists() or self.seeds_file.exists() or self.state.is_dir()

    def require(self) -> None:
        if not self.exists():
            raise JobError(f"There is no job at {self.path}.")


def safe_name(text: str) -> str:
    """Text made fit to name a file anywhere."""
    return re.sub(r"[^A-Za-z0-9._-]+", "-", text).strip(".-")[:100] or "job"
