"""A WARC or ARC file as a run of gzip members, or as plain bytes if it is not compressed."""

import re
import zlib
from typing import Any, BinaryIO

GZIP_MAGIC = b"\x1f\x8b\x08"

_GZIP = 16 + zlib.MAX_WBITS
_INPUT = 1 << 14
_OUTPUT = 1 << 20


class Unreadable(Exception):
    """The bytes at some offset are not a valid record."""


class Torn(Unreadable):
    """The file ends inside a record, as after a crash."""

    def __init__(self) -> None:
        super().__init__("the file ends in the middle of a record")


class Members:
    """A reader that stops at the end of each gzip member, until `begin` is called again."""

    def __init__(self, file: BinaryIO, offset: int, *, compressed: bool) -> None:
        self.compressed = compressed
        self._file = file
        self._file.seek(offset)
        self._input = b""
        self._inflater: Any = None
        self._buffer = b""
        self._taken = 0
        self._member_start = offset
        self._has_read_from_member = False

    def position(self) -> int:
        """Where in the file the next byte comes from: inside a member, where that starts."""
        if not self.compressed:
            return self._file.tell() - (len(self._buffer) - self._taken)
        return self._member_start if self.has_more() else self._file.tell() - len(self._input)

    def begin(self) -> bool:
        """Goes on to the next member if this one is used up. False at the end of the file."""
        while self.compressed and not self.has_more():
            self._member_start = self.position()
            self._input = self._input or self._file.read(_INPUT)
            if not self._input:
                return False
            self._inflater, self._has_read_from_member = zlib.decompressobj(_GZIP), False
        return self.has_more()

    @property
    def is_inside_member(self) -> bool:
        """Whether some of a gzip member has been read, and some has not."""
        return self.compressed and self._has_read_from_member and self.has_more()

    def has_more(self) -> bool:
        if self._taken == len(self._buffer):
            self._buffer, self._taken = self._next_piece(), 0
        return bool(self._buffer)

    def read(self, limit: int) -> bytes:
        """Some bytes, and none only at the end."""
        self.has_more()
        data = self._buffer[self._taken : self._taken + limit]
        self._taken += len(data)
        self._has_read_from_member = True
        return data

    def is_at(self, mark: bytes) -> bool:
        """Whether `mark` comes next. Nothing is consumed."""
        while len(self._buffer) - self._taken < len(mark) and (piece := self._next_piece()):
            self._buffer, self._taken = self._buffer[self._taken :] + piece, 0
        return self._buffer.startswith(mark, self._taken)

    def skip(self, run: re.Pattern[bytes], limit: int) -> bytes:
        """Passes over up to `limit` bytes that match `run`, and returns them."""
        skipped = b""
        while self.has_more():
            found = run.match(self._buffer, self._taken, self._taken + limit - len(skipped))
            if not found:
                break
            skipped += self.read(len(found[0]))
        return skipped

    def read_through(self, end: bytes, limit: int) -> bytes:
        """Up to and including `end`; or without it, if it does not come within `limit` bytes."""
        while (found := self._buffer.find(end, self._taken, self._taken + limit)) < 0:
            if len(self._buffer) - self._taken >= limit or not (piece := self._next_piece()):
                return self.read(limit)
            self._buffer, self._taken = self._buffer[self._taken :] + piece, 0
        return self.read(found + len(end) - self._taken)

    def _next_piece(self) -> bytes:
        if not self.compressed:
            return self._file.read(_INPUT)
        while self._inflater and not self._inflater.eof:
            data = self._input or self._file.read(_INPUT)
            try:
                piece: bytes = self._inflater.decompress(data, _OUTPUT)
            except zlib.error as error:
                cause = str(error).rpartition(": ")[2]
                raise Unreadable(f"the gzip data is damaged ({cause})") from None
            inflater = self._inflater
            self._input = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
            if piece:
                return piece
            if not data and not inflater.eof:
                raise Torn
        return b""
