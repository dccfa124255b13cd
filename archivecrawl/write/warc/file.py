"""Writes to one WARC file, a gzip member for each record."""

from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256

from archivecrawl.common.http.exchange import RecordLocation
from archivecrawl.common.warc.records import OPEN
from archivecrawl.job.state.files import AppendFile
from archivecrawl.write.warc.compression import gzip_stream
from archivecrawl.write.warc.records import RecordBytes


class WarcFile:
    """An open WARC. `append` and `stream` return where each capture's first record is.

    Their `warcinfo` is a compressed record to write first, or empty.
    """

    def __init__(self, file: AppendFile, warcinfo_id: str) -> None:
        self.file = file
        self.name = file.path.name.removesuffix(OPEN)
        self.warcinfo_id = warcinfo_id
        #: The file's digest, kept up to date so that finalizing need not read the file.
        self.sha256 = sha256()

    @contextmanager
    def extending(self) -> Iterator[None]:
        """What is written inside counts if all of it succeeds, and is cut off again if not."""
        digest = self.sha256.copy()
        try:
            with self.file.extending():
                yield
        except BaseException:
            self.sha256 = digest
            raise

    def append(self, warcinfo: bytes, captures: list[list[bytes]]) -> list[RecordLocation]:
        """Takes each capture's records, compressed."""
        places, pieces, offset = [], [warcinfo], self.file.end + len(warcinfo)
        for members in captures:
            places.append(RecordLocation(self.name, offset, len(members[0])))
            pieces += members
            offset += sum(map(len, members))
        self._write(b"".join(pieces))
        return places

    def stream(self, warcinfo: bytes, records: list[RecordBytes], setting: int) -> RecordLocation:
        """Compresses as it goes, and so needs little memory. Safe in a thread."""
        self._write(warcinfo)
        offsets = [self.file.end]
        for record in records:
            member = gzip_stream(setting)
            for piece in record:
                self._write(member.compress(piece))
            self._write(member.flush())
            offsets.append(self.file.end)
        return RecordLocation(self.name, offsets[0], offsets[1] - offsets[0])

    def _write(self, data: bytes) -> None:
        self.file.write(data)
        self.sha256.update(data)
