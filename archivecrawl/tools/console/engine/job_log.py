"""Heritrix's job.log: what was done to a job through `/engine`, and the states it went through."""

import re
import time
from pathlib import Path
from typing import Literal

from archivecrawl.job.folder import JobFolder
from archivecrawl.job.secrets import hide_passwords
from archivecrawl.job.state.logs import log_time
from archivecrawl.tools.console.log_search import Search, read_page

_STATE_LINE = re.compile(r"\S+ INFO ([A-Z]+ \d{14})")
#: How far back the last state is looked for.
_LINES_SEARCHED = 100


class JobLog:
    """Appends to one job's job.log. A symbolic link in its place is left alone."""

    def __init__(self, folder: JobFolder) -> None:
        self.path = folder.path / "job.log"

    def write(self, level: Literal["INFO", "WARNING", "SEVERE"], message: str) -> None:
        line = "".join(c if c.isprintable() else " " for c in hide_passwords(message))
        if not self.path.is_symlink():
            with self.path.open("a", encoding="utf-8", errors="replace") as file:
                file.write(f"{log_time(time.time())} {level} {line}\n")

    def last_state(self) -> str:
        """The last message that names a state and a run, such as `PAUSED 20260301100000`."""
        found = map(_STATE_LINE.fullmatch, last_lines(self.path, _LINES_SEARCHED))
        return next((line[1] for line in found if line), "")


def last_lines(path: Path, count: int) -> list[str]:
    """The end of a log, the newest line first."""
    if path.is_symlink() or not path.is_file():
        return []
    return [line.rstrip("\n") for line in reversed(read_page(path, Search(), count).lines)]
