"""Starts `archivecrawl qa` as a process of its own, and tells how far any such process has come."""

import subprocess
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import NamedTuple

from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.files import atomic_write, modified
from archivecrawl.job.state.lock import is_locked
from archivecrawl.job.state.qa import qa_lock_file
from archivecrawl.tools.launcher import WrongState, crawl_environment, python_module

_START_SECONDS = 30


class QaProgress(NamedTuple):
    """Both are 0 while the pages are being chosen."""

    done: int = 0
    total: int = 0


def start_qa(folder: JobFolder) -> None:
    """Returns once the check has begun, or its process has ended."""
    if qa_progress(folder):
        raise WrongState(f"The pages of {folder.name} are already being checked.")
    with _output(folder).open("wb") as output:
        process = subprocess.Popen(
            [*python_module("archivecrawl"), "qa", folder.path.absolute()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=output,
            env=crawl_environment(),
            start_new_session=True,
        )
    deadline = time.monotonic() + _START_SECONDS
    while process.poll() is None and not qa_progress(folder) and time.monotonic() < deadline:
        time.sleep(0.05)
    Thread(target=process.wait, daemon=True).start()


def qa_progress(folder: JobFolder) -> QaProgress | None:
    """None unless a check is under way."""
    if not is_locked(qa_lock_file(folder)):
        return None
    with suppress(OSError, ValueError, TypeError):
        return QaProgress(*map(int, _progress_file(folder).read_text().split()))
    return QaProgress()


def write_progress(folder: JobFolder, done: int, total: int) -> None:
    with atomic_write(_progress_file(folder), durable=False) as file:
        file.write(b"%d %d\n" % (done, total))


def last_failure(folder: JobFolder, since: float) -> str:
    """Why the last check that `start_qa` started left no results, if it began after a time."""
    if modified(_output(folder)) <= since or qa_progress(folder):
        return ""
    lines = _output(folder).read_text(errors="replace").strip().splitlines()
    return lines[-1].removeprefix("Error: ")[:2000] if lines else "The check was interrupted."


def _output(folder: JobFolder) -> Path:
    return folder.state / "qa-output.log"


def _progress_file(folder: JobFolder) -> Path:
    return folder.state / "qa-progress"
