"""Where things are in `state/`, and the version of their formats."""

from pathlib import Path

from archivecrawl.common.errors import JobError
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.files import atomic_write

FORMAT = 2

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
    """Refuses state that this version cannot read, and marks any other as its own.

    The stores read format 1 as it is, but an older release cannot read what they then write.
    """
    path = folder.state / "format"
    found = path.read_text(errors="replace").strip() if path.exists() else "1"
    if found == "1":
        with atomic_write(path) as file:
            file.write(b"%d\n" % FORMAT)
    elif found != str(FORMAT):
        raise JobError(
            f"{path}: this job's state has format {found[:20]!r}, and this archivecrawl reads "
            f"formats up to {FORMAT}. Upgrade archivecrawl."
        )
