"""Starts a job's crawl as a process that outlives the console or command that started it."""

import fcntl
import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from threading import Thread

from archivecrawl.common.errors import JobError
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.files import modified
from archivecrawl.job.state.layout import launch_lock_file, lock_file, worker_directories
from archivecrawl.job.state.lock import file_lock, is_locked
from archivecrawl.job.state.runs import Run
from archivecrawl.job.state.status import worker_status

#: Holds the console's token, which no crawl has any use for.
TOKEN_VARIABLE = "ARCHIVECRAWL_TOKEN"

#: Commands, as far as the job's path.
CRAWL = ("crawl", "--job")
PATCH = ("patch",)


class WrongState(JobError):
    """The request is valid, but not in the job's current state."""

    code = "wrong_state"


class Launcher:
    """Launches one job's process, and tells whether it is alive."""

    def __init__(self, folder: JobFolder) -> None:
        self._folder = folder
        self.output = folder.state / "output.log"
        # The process inherits a lock on this, and so shows as alive from its first instant.
        self._launched = folder.state / "launched"

    @property
    def launched_at(self) -> float:
        return modified(self._launched)

    def is_alive(self) -> bool:
        """Whether the job has a process, however it was started."""
        return is_locked(self._launched) or is_locked(lock_file(self._folder))

    def launch(self, arguments: Sequence[str], command: Sequence[str] = CRAWL) -> None:
        self._folder.state.mkdir(exist_ok=True)
        job = str(self._folder.path.absolute())
        with file_lock(launch_lock_file(self._folder)), self._launched.open("ab") as launched:
            if self.is_alive():
                raise WrongState(f"{self._folder.name} is already running.", code="already_running")
            fcntl.flock(launched, fcntl.LOCK_EX)
            launched.truncate(0)
            launched.write(json.dumps([command, arguments]).encode())
            launched.flush()
            stamp(self._launched)
            with self.output.open("wb") as output:
                process = subprocess.Popen(
                    [*python_module("archivecrawl"), *command, job, *arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    env=crawl_environment(),
                    pass_fds=[launched.fileno()],
                    start_new_session=True,
                )
        Thread(target=process.wait, daemon=True).start()

    def last_launch(self) -> tuple[list[str], Sequence[str]]:
        """The arguments and the command; those of a plain crawl if none were recorded."""
        try:
            command, arguments = json.loads(self._launched.read_bytes())
        except (OSError, ValueError):
            return [], CRAWL
        return arguments, command

    def record_failure(self, message: str) -> None:
        """For a launch that nobody was there to see fail: the job's status will say why."""
        self.output.write_text(f"Error: {message}\n", encoding="utf-8")
        self._launched.write_bytes(b"")
        stamp(self._launched)


def python_module(name: str) -> list[str]:
    """The command that runs a module. -P keeps a file in the current folder from replacing one."""
    return [sys.executable, "-P", "-m", name]


def crawl_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name != TOKEN_VARIABLE}


def arguments_of(run: Run) -> list[str]:
    """The arguments that resume a run with as many workers. Its settings are saved with it."""
    statuses = (worker_status(run.folder, path.name) for path in worker_directories(run.folder))
    workers = sum(1 for status in statuses if status and status.run == run.id)
    # Through Redis, the workers of a folder need not have been one command's.
    return [f"--workers={workers}"] * (workers > 1 and not run.is_shared)


def stamp(path: Path) -> None:
    """Sets a file's time from `time.time()`, as a status does. The file system's clock lags."""
    path.touch()
    os.utime(path, (time.time(),) * 2)
