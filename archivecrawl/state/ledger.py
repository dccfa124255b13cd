"""A worker's account of what it has made durable.

The ledger holds the length of each file that is still being written. Whatever lies beyond that
length belongs to URLs that the frontier still has queued, so cutting it off loses nothing.
"""

import os
import sqlite3
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from archivecrawl.errors import JobError
from archivecrawl.state.database import Database, as_json, damaged
from archivecrawl.state.files import AppendFile, sync_directory

_SCHEMA = """
CREATE TABLE IF NOT EXISTS files (path TEXT PRIMARY KEY, length INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value BLOB NOT NULL)
"""
_SET_LENGTH = "UPDATE files SET length = ? WHERE path = ?"
_SET_FACT = "INSERT OR REPLACE INTO facts VALUES (?, ?)"


class SyncFailed(JobError):
    """After a failed fsync the system may have dropped the data, and will not say so twice."""


class Ledger:
    def __init__(self, path: Path, job_path: Path) -> None:
        self.database = Database(path, _SCHEMA)
        self._job_path = job_path
        self._lengths: dict[AppendFile, int] = {}
        self._facts: dict[str, bytes] = {}
        self._rows: defaultdict[str, list[Sequence[Any]]] = defaultdict(list)

    def unclosed_files(self) -> dict[Path, int]:
        """The files that were begun and not yet forgotten, with their committed lengths."""
        rows = self.database.query("SELECT path, length FROM files ORDER BY path")
        return {self._job_path / path: length for path, length in rows}

    def cut_back_logs(self) -> None:
        """Cuts the unclosed logs to their last commit. The writer sees to the WARCs."""
        lengths = {path: n for path, n in self.unclosed_files().items() if path.exists()}
        for path, length in lengths.items():
            if path.stat().st_size < length:
                raise damaged(self.database.path, f"it counts {length} bytes in {path}, too many")
        for path, length in lengths.items():
            if path.suffix == ".log":
                os.truncate(path, length)

    def open_file(self, path: Path) -> AppendFile:
        """Opens a file to append to. It is registered first, so that no crash can orphan it."""
        new = not path.exists()
        length = 0 if new else path.stat().st_size
        self.database.query("INSERT OR REPLACE INTO files VALUES (?, ?)", self._name(path), length)
        file = AppendFile(path, new=new)
        sync_directory(path.parent)
        self._lengths[file] = length
        return file

    def is_committed(self, file: AppendFile) -> bool:
        return self._lengths[file] == file.length

    def close_file(self, file: AppendFile) -> None:
        del self._lengths[file]
        file.close()

    def forget_file(self, path: Path) -> None:
        """From now on the file is never cut."""
        self.database.query("DELETE FROM files WHERE path = ?", self._name(path))

    def get(self, name: str) -> bytes | None:
        rows = self.database.query("SELECT value FROM facts WHERE name = ?", name)
        return rows[0][0] if rows else None

    def put(self, name: str, value: bytes) -> None:
        """Keeps a value, from the next commit on."""
        self._facts[name] = value

    def stage(self, statement: str, row: Sequence[Any]) -> None:
        """Adds a row to the JSON array that `statement` is given at the next commit."""
        self._rows[statement].append(row)

    def prepare(self) -> Callable[[], Awaitable[None]]:
        """Fixes what is to be committed as of now. The commit may be tried until it succeeds."""
        grown = {file: file.length for file, n in self._lengths.items() if n != file.length}
        statements: list[tuple[str, Sequence[Any]]] = [
            *((_SET_LENGTH, (length, self._name(file.path))) for file, length in grown.items()),
            *((_SET_FACT, fact) for fact in self._facts.items()),
            *((statement, (as_json(rows),)) for statement, rows in self._rows.items()),
        ]
        self._facts.clear()
        self._rows.clear()

        async def commit() -> None:
            if statements:
                await self.database.transact(partial(_commit, list(grown), statements))
                self._lengths.update(grown)

        return commit

    def close(self) -> None:
        for file in self._lengths:
            file.close()
        self.database.close()

    def _name(self, path: Path) -> str:
        return path.relative_to(self._job_path).as_posix()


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
