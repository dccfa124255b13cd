"""One WARC file while it is written: a gzip member for each record."""

import zlib
from collections.abc import Callable, Iterable
from hashlib import sha256
from typing import Any

from isal import isal_zlib
from warcio.recordloader import ArcWarcRecord
from warcio.warcwriter import WARCWriter

from archivecrawl.items import RecordLocation
from archivecrawl.reading.records import OPEN
from archivecrawl.state.files import AppendFile

_GZIP = 16 + zlib.MAX_WBITS
_BUFFERED = 1 << 20


class WarcFile:
    def __init__(self, file: AppendFile, warcinfo_id: str) -> None:
        self.file = file
        self.name = file.path.name.removesuffix(OPEN)
        self.warcinfo_id = warcinfo_id
        #: Of the whole records, kept up as they are written so that sealing need not read them.
        self.sha256 = sha256()
        self._writer = _VerbatimWriter(None, gzip=False, warc_version="1.1")

    def write(self, records: Iterable[ArcWarcRecord], level: int, lead: int = 0) -> RecordLocation:
        """Says where the first record is, after `lead` others. Safe in a thread."""
        digest, offset = self.sha256.copy(), self.file.end

        def append(data: bytes) -> None:
            self.file.write(data)
            digest.update(data)

        self._writer.out = members = _Members(level, append)
        for record in records:
            self._writer.write_record(record)
        members.drain()
        self.sha256 = digest
        offset += sum(members.lengths[:lead])
        return RecordLocation(self.name, offset, members.lengths[lead])


class _VerbatimWriter(WARCWriter):  # type: ignore[misc]
    def ensure_digest(
        self, record: ArcWarcRecord, block: bool = True, payload: bool = True
    ) -> None:
        """A record has the digests that it should have. warcio would guess at those it lacks."""


class _Members:
    """What warcio writes to. It flushes after each record, and that ends a gzip member."""

    def __init__(self, level: int, write: Callable[[bytes], None]) -> None:
        self.lengths: list[int] = []
        # isal is ten times faster than zlib, but has only the first levels.
        self._library: Any = isal_zlib if 1 <= level <= isal_zlib.ISAL_BEST_COMPRESSION else zlib
        self._level = level
        self._write = write
        self._member: Any = None
        self._length = 0
        self._plain: list[bytes] = []
        self._plain_size = 0
        self._compressed: list[bytes] = []

    def write(self, data: bytes) -> None:
        self._plain.append(data)
        self._plain_size += len(data)
        if self._plain_size > _BUFFERED:
            self._compress()
            self.drain()

    def flush(self) -> None:
        if self._member:
            self._compress()
            self._keep(self._member.flush())
        else:
            self._keep(self._library.compress(self._take_plain(), self._level, _GZIP))
        self.lengths.append(self._length)
        self._member, self._length = None, 0

    def drain(self) -> None:
        self._write(b"".join(self._compressed))
        self._compressed.clear()

    def _compress(self) -> None:
        self._member = self._member or self._library.compressobj(self._level, zlib.DEFLATED, _GZIP)
        self._keep(self._member.compress(self._take_plain()))

    def _take_plain(self) -> bytes:
        plain, self._plain, self._plain_size = b"".join(self._plain), [], 0
        return plain

    def _keep(self, compressed: bytes) -> None:
        self._compressed.append(compressed)
        self._length += len(compressed)
