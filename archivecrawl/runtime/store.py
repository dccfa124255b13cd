"""What a worker saves at each checkpoint besides its WARCs: logs, tallies and named values."""

import os
from pathlib import Path

import msgspec

from archivecrawl.job.state.layout import ledger_path
from archivecrawl.job.state.ledger import Ledger, SyncFailed, behind
from archivecrawl.job.state.status import Tallies
from archivecrawl.runtime.checkpoints import Checkpoints, Phase
from archivecrawl.runtime.control import RunControl
from archivecrawl.runtime.worker import Worker


class RunStore:
    """The worker's ledger, and the checkpoints that commit it."""

    def __init__(self, worker: Worker, control: RunControl) -> None:
        self._run, self._name, self._control = worker.run, worker.name, control
        self.ledger = Ledger(ledger_path(worker.run.folder, worker.name), worker.run.folder.path)
        self.ledger.cut_back_logs()
        self.ledger.count_commits_in(worker.run.path)
        self.checkpoints = Checkpoints(self.ledger, self.write_failed)
        saved = self.get_state("tallies")
        self.is_resumed, self._saved_tallies = bool(saved), saved or b"{}"
        self.tallies = msgspec.json.decode(self._saved_tallies, type=Tallies)
        self.checkpoints.register(Phase.STATS, before=self._save_tallies)

    @property
    def notices(self) -> list[str]:
        """What the operator should be told about the ledger that was opened."""
        advice = "`archivecrawl recover` closes any WARC left open."
        return [f"{behind(self.ledger)} {advice}"] if self.ledger.was_behind else []

    def open_log(self, name: str) -> "LogFile":
        return LogFile(self._run.log_file(name, self._name), self.ledger, self.checkpoints)

    def put_state(self, name: str, value: bytes) -> None:
        """Saves a value for this run, with the next checkpoint."""
        self.ledger.put(self._run.state_key(name), value)

    def get_state(self, name: str) -> bytes | None:
        return self.ledger.get(self._run.state_key(name))

    def write_failed(self, error: Exception) -> None:
        """Reports an error in writing to the job's folder. After some, no commit can be trusted."""
        if self._control.is_exiting(error):
            self.checkpoints.abandon()
            return
        if isinstance(error, SyncFailed):
            self.checkpoints.abandon()
        self._control.write_failed(error)

    async def close(self) -> None:
        await self.checkpoints.stop()
        if await self.checkpoints.commit():
            for path in self.ledger.unclosed_files():
                if path.suffix == ".log":
                    self.ledger.forget_file(path)
        self.ledger.close()

    def _save_tallies(self) -> None:
        tallies = msgspec.json.encode(self.tallies)
        if tallies != self._saved_tallies:
            self._saved_tallies = tallies
            self.put_state("tallies", tallies)


class LogFile:
    """A log whose lines wait in memory for the next checkpoint, so that `write` never fails."""

    def __init__(self, path: Path, ledger: Ledger, checkpoints: Checkpoints) -> None:
        self._file = ledger.open_file(path)
        self._lines: list[str] = []
        # A ledger restored from a backup can leave half a line, which must not swallow the next.
        if self._file.length and os.pread(self._file.fileno(), 1, self._file.length - 1) != b"\n":
            self._lines.append("\n")
        checkpoints.register(Phase.LOGS, before=self._flush)

    def write(self, line: str) -> None:
        self._lines.append(line + "\n")

    def _flush(self) -> None:
        if self._lines:
            with self._file.extending():
                self._file.write("".join(self._lines).encode(errors="backslashreplace"))
            self._lines.clear()
