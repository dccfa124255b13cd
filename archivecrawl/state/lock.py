"""One process at a time. The system drops the lock however the process ends."""

import fcntl
import os
import time
from pathlib import Path

from archivecrawl.errors import JobError

# `is_locked` holds the lock for an instant, which must not turn a crawl away.
_PATIENCE = 0.2


class Lock:
    def __init__(self, path: Path, what: str) -> None:
        self._file = path.open("a+")
        deadline = time.monotonic() + _PATIENCE
        while not _try_lock(self._file.fileno(), fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                self._file.close()
                raise JobError(
                    f"{what} is already running, as process {path.read_text().strip()}. "
                    "Wait for it to end, or stop it first."
                )
            time.sleep(0.01)
        self._file.truncate(0)
        print(os.getpid(), file=self._file, flush=True)

    def release(self) -> None:
        self._file.close()


def is_locked(path: Path) -> bool:
    try:
        with path.open() as file:
            return not _try_lock(file.fileno(), fcntl.LOCK_SH)
    except FileNotFoundError:
        return False


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
