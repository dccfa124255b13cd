"""A log whose lines are committed with the records that they speak of."""

import os
from pathlib import Path

from archivecrawl.job.state.ledger import Ledger
from archivecrawl.runtime.checkpoints import Checkpoints


class LogFile:
    """Lines wait in memory for the next checkpoint, so that logging one can never fail."""

    def __init__(self, path: Path, ledger: Ledger, checkpoints: Checkpoints) -> None:
        self._file = ledger.open_file(path)
        self._lines: list[str] = []
        # Half a line, which a restored ledger does not cut, must not swallow the next one.
        if self._file.length and os.pread(self._file.fileno(), 1, self._file.length - 1) != b"\n":
            self._lines.append("\n")
        # First, so that if the disk is full nobody has yet given up what belongs to the cut.
        checkpoints.before_commit.insert(0, self._flush)

    def write(self, line: str) -> None:
        self._lines.append(line + "\n")

    def _flush(self) -> None:
        if self._lines:
            with self._file.extending():
                self._file.write("".join(self._lines).encode(errors="backslashreplace"))
            self._lines.clear()
