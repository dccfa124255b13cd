"""A byte buffer that stays in memory while it is small, and spills to disk after."""

import os
import weakref
from base64 import b32encode
from collections.abc import Iterator
from hashlib import sha1, sha256
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

IN_MEMORY = 1 << 20
_CHUNK = 1 << 20


def sha1_label(digest: bytes) -> str:
    """A SHA-1 as WARC headers and crawl logs write it."""
    return f"sha1:{b32encode(digest).decode()}"


class Spool:
    """Bytes that are written once, in order, and then read any number of times, from any thread.

    Without a `directory` to spill into, they stay in memory.
    """

    def __init__(self, data: bytes = b"", directory: Path | None = None) -> None:
        self.size = 0
        self._directory = directory
        self._file: IO[bytes] | None = None
        self._label = ""
        self._pieces: list[bytes] = []
        self._sha1 = sha1(usedforsecurity=False)
        self._sha256 = ""
        if data:
            self.write(data)

    def write(self, data: bytes) -> None:
        self._sha1.update(data)
        self._label = self._sha256 = ""
        self.size += len(data)
        self._pieces.append(data)
        if self.size > IN_MEMORY and self._directory:
            self._spill()

    def _spill(self) -> None:
        if self._file is None:
            # Nameless, so that a crash leaves nothing; unbuffered, so that a full disk shows now.
            self._file = TemporaryFile(dir=self._directory, buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        rest = memoryview(b"".join(self._pieces))
        self._pieces.clear()
        while rest:
            rest = rest[self._file.write(rest) :]

    @property
    def digest(self) -> str:
        self._label = self._label or sha1_label(self._sha1.digest())
        return self._label

    def sha256(self) -> str:
        """In hexadecimal. The first call reads all of the bytes."""
        if not self._sha256:
            digest = sha256()
            for chunk in self.chunks():
                digest.update(chunk)
            self._sha256 = digest.hexdigest()
        return self._sha256

    def read(self, limit: int | None = None) -> bytes:
        """The bytes from the start: all of them, or at most `limit`."""
        if self._file is None:
            self._pieces = [b"".join(self._pieces)]
            return self._pieces[0][:limit]
        return b"".join(self.chunks(limit))

    def chunks(self, limit: int | None = None) -> Iterator[bytes]:
        if self.size <= IN_MEMORY:
            yield self.read(limit)
            return
        end = self.size if limit is None else min(limit, self.size)
        for offset in range(0, end, _CHUNK):
            yield self.piece(offset, min(_CHUNK, end - offset))

    def piece(self, offset: int, length: int) -> bytes:
        """At most `length` bytes, from `offset` on."""
        if self._file is None:
            return self.read()[offset : offset + length]
        return os.pread(self._file.fileno(), length, offset)
