"""Starts a job's crawl as a process that outlives whoever started it, and knows what came of it."""

import fcntl
import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from threading import Thread

from archivecrawl.errors import JobError
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.layers import OTHER_SETTINGS
from archivecrawl.state.layout import lock_file
from archivecrawl.state.lock import is_locked
from archivecrawl.state.runs import Run

#: Holds the console's token, which no crawl has any use for.
TOKEN_VARIABLE = "ARCHIVECRAWL_TOKEN"


class Launcher:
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

    def launch(self, arguments: Sequence[str]) -> None:
        self._folder.state.mkdir(exist_ok=True)
        job = str(self._folder.path.absolute())
        with self.output.open("ab") as guard, self._launched.open("ab") as launched:
            fcntl.flock(guard, fcntl.LOCK_EX)
            if self.is_alive():
                raise JobError(f"{self._folder.name} is already running.")
            fcntl.flock(launched, fcntl.LOCK_EX)
            os.utime(self._launched, (time.time(),) * 2)
            with self.output.open("wb") as output:
                process = subprocess.Popen(
                    [sys.executable, "-m", "archivecrawl", "crawl", "--job", job, *arguments],
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    env={name: v for name, v in os.environ.items() if name != TOKEN_VARIABLE},
                    pass_fds=[launched.fileno()],
                    start_new_session=True,
                )
        Thread(target=process.wait, daemon=True).start()


def command_line_settings(run: Run) -> dict[str, object]:
    """The settings that a run was given on its command line."""
    path = run.path / "command-line.json"
    try:
        settings = dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError) as error:
        raise JobError(f"{path} is damaged ({error}). Delete it to go on without it.") from None
    # The run has kept its seeds, and the rest say only which run it is.
    spent = {"ARCHIVE_SEEDS", *OTHER_SETTINGS} - {"ARCHIVE_EXTRACTORS"}
    return {name: value for name, value in settings.items() if name not in spent}


def arguments_of(run: Run) -> list[str]:
    return [
        f"--set={name}={value if isinstance(value, str) else json.dumps(value)}"
        for name, value in command_line_settings(run).items()
    ]


def modified(path: Path) -> float:
    """When a file was last written; 0 if there is none."""
    try:
        return path.stat().st_mtime
    except FileNotFoundError:
        return 0
