"""A worker's SQLite record of what its checkpoints have committed.

The ledger holds the committed length of each open file. Later bytes belong to URLs that are still
queued, so truncating them after a crash loses nothing. Truncating to a ledger from a backup would
destroy later work, so a copy of the commit count is kept outside `state/` to reveal such a ledger.
"""

import glob
import os
import sqlite3
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

from archivecrawl.common.errors import JobError
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.database import Database, as_json, connect, damaged
from archivecrawl.job.state.files import AppendFile, sync_directory
from archivecrawl.job.state.layout import ledger_path, worker_directories

_SCHEMA = """
CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, length INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS salvaged_warcs (name TEXT PRIMARY KEY)
"""
_SET_LENGTH = "UPDATE files SET length = ? WHERE path = ?"
_SET_STATE = "INSERT OR REPLACE INTO facts VALUES (?, ?)"
_COMMITS = "commits"


class SyncFailed(JobError):
    """After a failed fsync the system may have dropped the data, and will not say so twice."""


class Ledger:
    """File lengths, named values and staged rows, which are committed in one transaction."""

    def __init__(self, path: Path, job_path: Path) -> None:
        self.database = Database(path, _SCHEMA)
        self.worker = path.parent.name
        #: Whether `cut_back_logs` found that later commits had been made than this ledger has.
        self.was_behind = False
        self._job_path = job_path
        self._commits = int(self.get(_COMMITS) or 0)
        self._run: Path | None = None
        self._lengths: dict[AppendFile, int] = {}
        self._values: dict[str, bytes] = {}
        self._rows: defaultdict[str, list[Sequence[Any]]] = defaultdict(list)

    def unclosed_files(self) -> dict[Path, int]:
        """The files that were begun and not yet forgotten, with their committed lengths."""
        rows = self.database.query("SELECT path, length FROM files ORDER BY path")
        return {self._job_path / path: length for path, length in rows}

    def cut_back_logs(self) -> None:
        """Truncates the unclosed logs to their last commit. The writer does so for the WARCs."""
        self._keep_later_work()
        lengths = {path: n for path, n in self.unclosed_files().items() if path.exists()}
        for path, length in lengths.items():
            if path.stat().st_size < length:
                raise damaged(self.database.path, f"it counts {length} bytes in {path}, too many")
        for path, length in lengths.items():
            if path.suffix == ".log":
                os.truncate(path, length)

    def _keep_later_work(self) -> None:
        """If the ledger is older than the job's files, marks its open files as not to be truncated.

        The count is set last, so that after a crash on the way this is done again.
        """
        copies = JobFolder(self._job_path).runs.glob(f"*/.commits.{glob.escape(self.worker)}")
        count = max((int(n) for n in map(Path.read_bytes, copies) if n.isdigit()), default=0)
        files = self.unclosed_files()
        if count <= self._commits and not any(map(self._was_outgrown, files, files.values())):
            return
        self.was_behind = True
        for path in files:
            if path.suffix == ".log":
                self.forget_file(path)
            else:
                self.keep_uncommitted(path)
        self._commits = max(count, self._commits)
        self.database.query(_SET_STATE, _COMMITS, b"%d" % self._commits)

    def _was_outgrown(self, path: Path, length: int) -> bool:
        """Whether a WARC was finished with more in it than this ledger has committed."""
        finished = path.with_suffix("")
        is_longer = finished.is_file() and finished.stat().st_size > length
        return is_longer and not self.keeps_uncommitted(path)

    def count_commits_in(self, run: Path) -> None:
        """Keeps a copy of the commit count in a run's folder from now on."""
        self._run = run
        self._save_count(run)

    def _save_count(self, run: Path) -> None:
        """Overwrites the count in place, which needs no room on the disk.

        It is neither synced nor retried, since a count that lags only makes a ledger look current.
        """
        with suppress(OSError):
            descriptor = os.open(run / f".commits.{self.worker}", os.O_WRONLY | os.O_CREAT, 0o666)
            with os.fdopen(descriptor, "wb", buffering=0) as file:
                file.write(b"%020d" % self._commits)

    def keep_uncommitted(self, path: Path) -> None:
        """Marks a WARC so that the whole records past its committed length are kept."""
        self.database.query("INSERT OR IGNORE INTO salvaged_warcs VALUES (?)", path.name)

    def keeps_uncommitted(self, path: Path) -> bool:
        return bool(self.database.query("SELECT 1 FROM salvaged_warcs WHERE name = ?", path.name))

    def open_file(self, path: Path) -> AppendFile:
        """Opens a file to append to. It is registered first, so that no crash can orphan it."""
        new = not path.exists()
        length = 0 if new else path.stat().st_size
        self.database.query("INSERT OR REPLACE INTO files VALUES (?, ?)", self._name(path), length)
        file = AppendFile(path, new=new)
        try:
            sync_directory(path.parent)
        except OSError:
            file.close()
            if new:
                path.unlink()
            raise
        self._lengths[file] = length
        return file

    def is_committed(self, file: AppendFile) -> bool:
        return self._lengths[file] == file.length

    def close_file(self, file: AppendFile) -> None:
        del self._lengths[file]
        file.close()

    def forget_file(self, path: Path) -> None:
        """Drops a file from the ledger, so that it is never truncated."""
        self.database.query("DELETE FROM files WHERE path = ?", self._name(path))
        self.database.query("DELETE FROM salvaged_warcs WHERE name = ?", path.name)

    def get(self, name: str) -> bytes | None:
        rows = self.database.query("SELECT value FROM facts WHERE name = ?", name)
        return rows[0][0] if rows else None

    def put(self, name: str, value: bytes) -> None:
        """Keeps a value, from the next commit on."""
        self._values[name] = value

    def stage(self, statement: str, row: Sequence[Any]) -> None:
        """Adds a row to the JSON array that `statement` is given at the next commit."""
        self._rows[statement].append(row)

    def prepare(self) -> Callable[[], Awaitable[None]]:
        """Takes a snapshot of the changes, and returns their commit, which may be retried."""
        grown = {file: file.length for file, n in self._lengths.items() if n != file.length}
        statements: list[tuple[str, Sequence[Any]]] = [
            *((_SET_LENGTH, (length, self._name(file.path))) for file, length in grown.items()),
            *((_SET_STATE, item) for item in self._values.items()),
            *((statement, (as_json(rows),)) for statement, rows in self._rows.items()),
        ]
        if statements:
            self._commits += 1
            statements.append((_SET_STATE, (_COMMITS, b"%d" % self._commits)))
        self._values.clear()
        self._rows.clear()

        async def commit() -> None:
            if statements:
                await self.database.transact(partial(_commit, list(grown), statements))
                self._lengths.update(grown)
                if self._run:
                    self._save_count(self._run)

        return commit

    def close(self) -> None:
        for file in self._lengths:
            file.close()
        self.database.close()

    def _name(self, path: Path) -> str:
        return path.relative_to(self._job_path).as_posix()


def behind(ledger: Ledger) -> str:
    """What to tell the operator of a ledger that `was_behind`."""
    return (
        f"{ledger.database.path} is older than the job's other files, as when state/ is restored "
        "from a backup or deleted. All that was written since is kept, and may be fetched again."
    )


def _commit(
    files: list[AppendFile], statements: list[tuple[str, Sequence[Any]]], db: sqlite3.Connection
) -> None:
    for file in files:
        try:
            file.sync()
        except OSError as error:
            raise SyncFailed(f"{file.path} could not be saved: {error.strerror}") from None
    for statement, values in statements:
        db.execute(statement, values)


def ledger_paths(folder: JobFolder) -> list[Path]:
    paths = (ledger_path(folder, directory.name) for directory in worker_directories(folder))
    return [path for path in paths if path.exists()]


def read_only(path: Path) -> sqlite3.Connection:
    """Opens a database that a worker may be writing."""
    return connect(path, "ro")


def committed_value(path: Path, name: str) -> bytes:
    """A value in any worker's ledger. Empty if there is none, or the ledger cannot be read."""
    with suppress(sqlite3.DatabaseError), closing(read_only(path)) as ledger:
        for (value,) in ledger.execute("SELECT value FROM facts WHERE name = ?", (name,)):
            return bytes(value)
    return b""
