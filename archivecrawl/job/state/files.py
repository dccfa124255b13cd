"""Writing files so that a crash at any moment leaves them whole."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from archivecrawl.job.state.lock import file_lock


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts the file's name into an error that lacks one, so that it shows which disk is full."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(path)
        raise


def modified(path: Path) -> float:
    """When a file was last written; 0 if there is none."""
    try:
        return path.stat().st_mtime
    except FileNotFoundError:
        return 0


def version_of(paths: Iterable[Path]) -> object:
    """A value that changes whenever one of the files does."""
    return tuple((stat.st_ino, stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, paths))


def sync_directory(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        with naming(path):
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def atomic_write(path: Path, *, durable: bool = True, unlocked: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is written whole.

    The draft has a fixed name, so that one left by a crash is replaced. With `unlocked` others may
    be writing the same file, and each has a draft of its own.
    """
    draft = path.with_name(f".{path.name}{os.urandom(4).hex() * unlocked}.draft")
    try:
        with naming(path), draft.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if durable:
        sync_directory(path.parent)


def append_line(path: Path, line: bytes) -> None:
    """Adds a line to a small file, in which no reader and no crash ever finds half of one."""
    with file_lock(path.with_name(f".{path.name}.lock")):
        earlier = path.read_bytes().rstrip(b"\r\n") if path.exists() else b""
        with atomic_write(path) as file:
            file.writelines((earlier, b"\n" * bool(earlier), line, b"\n"))


class AppendFile:
    """A file that grows by whole records. `length` is where the last whole one ends."""

    def __init__(self, path: Path, *, new: bool) -> None:
        self.path = path
        self._file = path.open("x+b" if new else "r+b", buffering=0)
        self.length = self.end = self._file.seek(0, os.SEEK_END)

    @contextmanager
    def extending(self) -> Iterator[None]:
        """What is written inside counts if all of it succeeds, and is truncated away if not."""
        try:
            with naming(self.path):
                yield
        except BaseException:
            self.end = self.length
            self._file.truncate(self.length)
            raise
        self.length = self.end

    def write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            written = os.pwrite(self._file.fileno(), rest, self.end)
            self.end, rest = self.end + written, rest[written:]

    def restore(self) -> None:
        """Copies the open file back to its path, from which it was moved or deleted."""
        self.path.parent.mkdir(exist_ok=True)
        self._file.seek(0)
        with atomic_write(self.path) as copy:
            shutil.copyfileobj(self._file, copy)

    def fileno(self) -> int:
        return self._file.fileno()

    def sync(self) -> None:
        os.fsync(self._file.fileno())

    def close(self) -> None:
        self._file.close()
