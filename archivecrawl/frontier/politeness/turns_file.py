"""The SQLite file in which one user's crawls on a machine note their turns at each host.

Nothing in it is needed for long, so it is never synced, and is replaced if it is damaged. Beside
it each process keeps a lock file, which it touches to show that it has not been suspended.
"""

import fcntl
import os
import pwd
import secrets
import socket
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import msgspec

#: The environment variable that names another folder for the file.
FOLDER_VARIABLE = "ARCHIVECRAWL_TURNS"
#: A process that has not touched its lock file for this long is taken to be suspended.
SILENCE_SECONDS = 10

#: The longest that the event loop waits for another process's transaction.
_BUSY_SECONDS = 0.01
_SCHEMA = """
PRAGMA synchronous = OFF;
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS turns (
    host TEXT, process TEXT, queue TEXT, expires REAL, turn BLOB, PRIMARY KEY (host, process, queue)
) WITHOUT ROWID
"""


class Turn(msgspec.Struct, array_like=True):
    """One queue at one host: its last fetch, its fetches in flight, and its place in line."""

    host: str
    #: The host's own queue, or that of a host whose robots.txt redirects to it.
    queue: str
    #: The job's folder.
    job: str
    process: str = ""
    fetching: int = 0
    #: When the last fetch ended, how long it took, and the waits that followed it.
    ended: float = 0
    took: float = 0
    delay: float = 0
    crawl_delay: float = 0
    retry_after: float = 0
    #: Since when it has waited, and when it loses its place unless it has asked again.
    waiting_since: float = 0
    waiting_until: float = 0
    #: When it can be forgotten.
    expires: float = 0


def default_folder() -> Path:
    """Goes by the user's account and not by HOME or XDG variables, which cron sets otherwise."""
    if given := os.environ.get(FOLDER_VARIABLE):
        return Path(given)
    try:
        home = pwd.getpwuid(os.getuid()).pw_dir
    except KeyError:
        home = os.environ.get("HOME", "/")
    # Machines may share a home folder.
    return Path(home, ".cache", "archivecrawl", f"turns-{socket.gethostname()}")


class TurnsFile:
    """An open file of turns. Every method may raise `OSError` or `sqlite3.Error`."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._path = folder, folder / "turns.db"
        self.process = f"{os.getpid()}-{secrets.token_hex(4)}"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with ExitStack() as stack, self._removed_if_damaged():
            self._lock = folder / f"{self.process}.lock"
            fcntl.flock(stack.enter_context(self._lock.open("x")), fcntl.LOCK_EX)
            stack.callback(self._lock.unlink, missing_ok=True)
            # Closing a descriptor of an existing file would drop this process's SQLite locks.
            with suppress(FileExistsError):
                self._path.touch(mode=0o600, exist_ok=False)
            self._inode = self._path.stat().st_ino
            self._db = sqlite3.connect(self._path, _BUSY_SECONDS, isolation_level=None)
            stack.enter_context(closing(self._db)).executescript(_SCHEMA)
            self._opened = stack.pop_all()

    def close(self) -> None:
        with suppress(OSError, sqlite3.Error):
            self._opened.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._removed_if_damaged(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def others_at(self, host: str) -> list[Turn]:
        query = "SELECT turn FROM turns WHERE host = ? AND process != ?"
        rows = self._db.execute(query, (host, self.process))
        return [msgspec.msgpack.decode(turn, type=Turn) for (turn,) in rows]

    def save(self, turns: Iterable[Turn]) -> None:
        rows = [(t.host, t.process, t.queue, t.expires, msgspec.msgpack.encode(t)) for t in turns]
        self._db.executemany("INSERT OR REPLACE INTO turns VALUES (?, ?, ?, ?, ?)", rows)

    def is_running(self, process: str) -> bool:
        """False if the process has ended, however it did, or is suspended."""
        try:
            with (self._folder / f"{process}.lock").open() as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    return time.time() - os.fstat(file.fileno()).st_mtime < SILENCE_SECONDS
        except FileNotFoundError:
            pass
        return False

    def show_life(self) -> bool:
        """False if the files have been removed or replaced, and so must be opened again."""
        try:
            os.utime(self._lock)
            return self._path.stat().st_ino == self._inode
        except FileNotFoundError:
            return False

    def tidy(self, now: float) -> None:
        """Removes expired turns and old lock files. A process that wakes up makes a new one."""
        self._db.execute("DELETE FROM turns WHERE expires < ?", (now,))
        for lock in self._folder.glob("*-????????.lock"):
            with suppress(FileNotFoundError):
                if time.time() - lock.stat().st_mtime > 6 * SILENCE_SECONDS:
                    lock.unlink()

    @contextmanager
    def _removed_if_damaged(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.DatabaseError, msgspec.DecodeError) as error:
            if isinstance(error, sqlite3.OperationalError):
                raise
            for suffix in ("-wal", "-shm", ""):
                Path(f"{self._path}{suffix}").unlink(missing_ok=True)
            raise sqlite3.DatabaseError(f"{self._path.name} was damaged") from error


def is_busy(error: Exception) -> bool:
    """Whether the error only means that another process is in a transaction."""
    return getattr(error, "sqlite_errorname", "").startswith(("SQLITE_BUSY", "SQLITE_PROTOCOL"))
