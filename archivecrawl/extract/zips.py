"""Reads the members of a ZIP from the web, which may be damaged or made to fill the memory."""

import io
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from archivecrawl.common.http.spool import Spool

_MAX_MEMBERS = 10_000
#: `zipfile` reads the list of members in one piece, and makes an object of each before any check.
_MAX_READ = 2_000_000
_STEP_BYTES = 1 << 20
#: The other methods expand without a bound, and no office format allows them.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)


class TooLarge(Exception):
    """The ZIP has too many members, or they expand too far."""


class Unreadable(Exception):
    """The ZIP or one of its members is damaged or encrypted."""


class Zip:
    """A ZIP that is read where it is spooled, and gives at most `limit` bytes in all."""

    def __init__(self, spool: Spool, limit: int) -> None:
        self._room = limit
        with _reading():
            self._zip = zipfile.ZipFile(_SpoolFile(spool))
        if len(self._zip.infolist()) > _MAX_MEMBERS:
            raise TooLarge
        self.names = set(self._zip.namelist())

    def names_by_size(self, endings: tuple[str, ...]) -> list[str]:
        names = (name for name in self.names if name.endswith(endings))
        return sorted(names, key=lambda name: (self._zip.getinfo(name).file_size, name))

    def read(self, name: str) -> bytes:
        member = self._zip.getinfo(name)
        # `zipfile` gives no more than the size that a member declares.
        self._room -= max(member.file_size, member.compress_size)
        if self._room < 0:
            raise TooLarge
        if member.compress_type not in _METHODS:
            raise Unreadable
        content = io.BytesIO()
        with _reading(), self._zip.open(member) as file:
            content.writelines(iter(lambda: file.read(_STEP_BYTES), b""))
        return content.getvalue()


@contextmanager
def _reading() -> Iterator[None]:
    damage = (zipfile.BadZipFile, zlib.error, struct.error, EOFError, OSError, OverflowError)
    try:
        yield
    # `zipfile` raises the last two for a bad name, a password or an unknown version.
    except (*damage, ValueError, RuntimeError) as error:
        raise Unreadable from error


class _SpoolFile(io.RawIOBase):
    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._position = 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._spool.size)[whence]
        if position < 0:
            raise OSError("before the start of the file")
        self._position = position
        return position

    def read(self, size: int = -1) -> bytes:
        rest = max(self._spool.size - self._position, 0)
        if (length := rest if size < 0 else min(size, rest)) > _MAX_READ:
            raise TooLarge
        data = self._spool.piece(self._position, length)
        self._position += len(data)
        return data
