"""The SQLite databases in `state/`: how they are opened, and written off the event loop."""

import asyncio
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from archivecrawl.common.errors import JobError
from archivecrawl.job.state.machine import claim_for_this_machine

_T = TypeVar("_T")

_OLDEST_SQLITE = (3, 34)
#: At SQLite's usual 1,000, a fast crawl copies the same pages of its indexes back twice a second.
_LOG_PAGES = 5000
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_RESTORE = "Restore the job's state folder from a backup, or move it away to start a new run."


def damaged(path: Path, cause: object, advice: str = _RESTORE) -> JobError:
    return JobError(f"{path} is damaged ({cause}). The WARCs are unharmed. {advice}")


def as_json(value: Any) -> str:
    return msgspec.json.encode(value).decode()


def require_sqlite() -> None:
    """Raises JobError if Python's SQLite cannot run our statements."""
    is_old = sqlite3.sqlite_version_info < _OLDEST_SQLITE
    if is_old or not _has_json():
        raise JobError(
            f"archivecrawl needs SQLite {'.'.join(map(str, _OLDEST_SQLITE))} or later, with its "
            f"JSON functions. This Python has {sqlite3.sqlite_version}"
            f"{'' if is_old else ' without them'}. Use a Python that brings its own SQLite, as "
            "uv's and conda's do."
        )


@cache
def _has_json() -> bool:
    with closing(sqlite3.connect(":memory:")) as db:
        try:
            db.execute("SELECT json(1)")
        except sqlite3.OperationalError:
            return False
    return True


class _Connection(sqlite3.Connection):
    claim: ExitStack

    def close(self) -> None:
        super().close()
        self.claim.close()


def connect(path: Path, mode: str, *, timeout: float = 5) -> sqlite3.Connection:
    """Opens a database in `state/`, and keeps other machines out until it is closed.

    `mode` is SQLite's: "ro" to read, "rwc" to write. The connection may move between threads.
    """
    require_sqlite()
    state = next((folder for folder in path.parents if folder.name == "state"), path.parent)
    with claim_for_this_machine(state) as claim:
        connection = sqlite3.connect(
            f"{path.absolute().as_uri()}?mode={mode}",
            uri=True,
            timeout=timeout,
            isolation_level=None,
            check_same_thread=False,
            factory=_Connection,
        )
        connection.claim = claim.pop_all()
    return connection


class Database:
    """An SQLite database whose transactions run on its own thread, one after another.

    Python takes the interpreter lock back after every row, and a busy event loop is slow to give
    it up. So rows go in as one JSON array, through `json_each`, and come out as one.
    """

    def __init__(self, path: Path, schema: str, *, if_damaged: str = _RESTORE) -> None:
        self.path = path
        self._if_damaged = if_damaged
        self._thread = ThreadPoolExecutor(1, thread_name_prefix=path.name)
        with self._explained():
            self._connection = connect(path, "rwc", timeout=600)
            self._connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -16000;"
                f"PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = {_log_pages(path)};"
            )
        self.define(schema)

    def define(self, schema: str) -> None:
        """Creates tables and indexes, each `IF NOT EXISTS`."""
        script = f"BEGIN IMMEDIATE; {schema}; COMMIT"
        with self._explained():
            self._thread.submit(self._connection.executescript, script).result()

    async def transact(self, work: Callable[[sqlite3.Connection], _T]) -> _T:
        return await asyncio.wrap_future(self._thread.submit(self._transaction, work))

    def query(self, statement: str, *values: Any) -> list[Any]:
        """Blocks: for start-up and other rare steps."""

        def rows(db: sqlite3.Connection) -> list[Any]:
            return db.execute(statement, values).fetchall()

        return self._thread.submit(self._transaction, rows).result()

    def close(self) -> None:
        self._thread.shutdown()
        self._connection.close()

    def _transaction(self, work: Callable[[sqlite3.Connection], _T]) -> _T:
        with self._explained(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            return work(self._connection)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            is_malformed = getattr(error, "sqlite_errorname", "").startswith(_DAMAGE)
            if is_malformed or str(error).startswith("no such "):
                raise damaged(self.path, error, self._if_damaged) from None
            # As on an OSError, so that the full disk can be told from the job's other disks.
            error.filename = self.path  # type: ignore[attr-defined]
            raise


def _log_pages(path: Path) -> int:
    """How long a write-ahead log may grow before it is copied back: less on a small disk."""
    share = shutil.disk_usage(path.parent).total // 32 // 4096
    return min(share or _LOG_PAGES, _LOG_PAGES)


def select_rows(width: int, *more: str) -> str:
    """SQL that selects from a parameter holding a JSON array of rows, with `more` columns added."""
    columns = [*(f"json_extract(value, '$[{n}]')" for n in range(width)), *more]
    # Without a WHERE, SQLite would read the ON of a following ON CONFLICT as a join's.
    return f"SELECT {', '.join(columns)} FROM json_each(?) WHERE true"
