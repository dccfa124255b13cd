"""Where things are in `state/`, and the version of their formats."""

from pathlib import Path

from archivecrawl.common.errors import JobError
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.files import atomic_write

FORMAT = 1

#: The worker of a crawl that has only one.
MAIN = "main"


def lock_file(folder: JobFolder) -> Path:
    return folder.state / "lock"


def launch_lock_file(folder: JobFolder) -> Path:
    """Held by a process while it changes which run is the latest."""
    return folder.state / "launch.lock"


def local_workers(count: int) -> list[str]:
    """The names of the workers that share a folder without Redis."""
    return [MAIN, *(f"w{number}" for number in range(2, count + 1))]


def worker_lock_file(folder: JobFolder, worker: str) -> Path:
    return worker_directory(folder, worker) / "lock"


def ledger_path(folder: JobFolder, worker: str) -> Path:
    return worker_directory(folder, worker) / "ledger.db"


def worker_directory(folder: JobFolder, worker: str) -> Path:
    return folder.state / "workers" / worker


def worker_directories(folder: JobFolder) -> list[Path]:
    return sorted(folder.state.glob("workers/*/"))


def check_format(folder: JobFolder) -> None:
    """Refuses state that this version cannot read, and marks new state as its own."""
    path = folder.state / "format"
    if not path.exists():
        with atomic_write(path) as file:
            file.write(b"%d\n" % FORMAT)
    elif (found := path.read_text(errors="replace").strip()) != str(FORMAT):
        raise JobError(
            f"{path}: this job's state has format {found[:20]!r}, and this archivecrawl reads "
            f"format {FORMAT}. Upgrade archivecrawl."
        )
