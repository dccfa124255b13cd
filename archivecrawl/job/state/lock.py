"""Locks between processes. The system drops them however a process ends."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from archivecrawl.common.errors import JobError

#: `is_locked` holds a lock for an instant, which must not turn a crawl away.
_WAIT_SECONDS = 0.2
#: When the process that took a lock is gone, its children are stopping and will soon release it.
_ORPHAN_WAIT_SECONDS = 15


class Lock:
    """A lock file that holds its owner's process id. Raises JobError if it is taken."""

    def __init__(self, path: Path, what: str, *, shared: bool = False) -> None:
        #: Closed when the lock is released.
        self.on_release = ExitStack()
        self._file = path.open("a+")
        started = time.monotonic()
        while not _try_lock(self.fileno(), fcntl.LOCK_SH if shared else fcntl.LOCK_EX):
            holder = path.read_text(errors="replace").strip()
            max_wait = _WAIT_SECONDS if _is_running(holder) else _ORPHAN_WAIT_SECONDS
            if time.monotonic() > started + max_wait:
                self._file.close()
                raise JobError(
                    f"{what} is already running, as process {holder}. "
                    "Wait for it to end, or stop it first."
                )
            time.sleep(0.01)
        self._file.truncate(0)
        print(os.getpid(), file=self._file, flush=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *details: object) -> None:
        self._file.close()
        self.on_release.close()

    def fileno(self) -> int:
        return self._file.fileno()


@contextmanager
def file_lock(path: Path) -> Iterator[None]:
    """Holds an exclusive lock, waiting for as long as another process has it."""
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def is_locked(path: Path) -> bool:
    try:
        # NFS grants an exclusive lock only on a file that is open for writing.
        with path.open("r+" if os.access(path, os.W_OK) else "r") as file:
            if _try_lock(file.fileno(), fcntl.LOCK_EX):
                return False
            time.sleep(0.002)  # the holder may only be another `is_locked`
            return not _try_lock(file.fileno(), fcntl.LOCK_EX)
    except FileNotFoundError:
        return False


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _is_running(pid: str) -> bool:
    try:
        os.kill(int(pid), 0)
    except (ProcessLookupError, ValueError):
        return False
    except PermissionError:
        pass
    return True
