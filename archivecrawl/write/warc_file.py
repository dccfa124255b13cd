"""One WARC file while it is written: a gzip member for each record."""

from collections.abc import Callable, Iterable
from hashlib import sha256

from warcio.recordloader import ArcWarcRecord
from warcio.warcwriter import WARCWriter

from archivecrawl.items import RecordLocation
from archivecrawl.reading.records import OPEN
from archivecrawl.state.files import AppendFile
from archivecrawl.write.compression import gzip_stream


class WarcFile:
    """Both ways to write say where the first record is. `lead` is compressed, and goes before."""

    def __init__(self, file: AppendFile, warcinfo_id: str) -> None:
        self.file = file
        self.name = file.path.name.removesuffix(OPEN)
        self.warcinfo_id = warcinfo_id
        #: Of the whole records, kept up as they are written so that sealing need not read them.
        self.sha256 = sha256()
        self._writer = _VerbatimWriter()

    def serialize(self, record: ArcWarcRecord) -> bytes:
        pieces: list[bytes] = []
        self._writer.copy(record, pieces.append)
        return b"".join(pieces)

    def append(self, lead: bytes, members: list[bytes]) -> RecordLocation:
        offset, data = self.file.end + len(lead), b"".join([lead, *members])
        self.file.write(data)
        self.sha256.update(data)
        return RecordLocation(self.name, offset, len(members[0]))

    def stream(self, lead: bytes, records: Iterable[ArcWarcRecord], setting: int) -> RecordLocation:
        """Compresses as it goes, and so needs little memory. Safe in a thread."""
        digest, writer = self.sha256.copy(), _VerbatimWriter()

        def write(data: bytes) -> None:
            self.file.write(data)
            digest.update(data)

        write(lead)
        offsets = [self.file.end]
        for record in records:
            member = gzip_stream(setting)
            writer.copy(record, lambda piece: write(member.compress(piece)))  # noqa: B023
            write(member.flush())
            offsets.append(self.file.end)
        self.sha256 = digest
        return RecordLocation(self.name, offsets[0], offsets[1] - offsets[0])


class _VerbatimWriter(WARCWriter):  # type: ignore[misc]
    """It is its own output, and passes on what it is given."""

    def __init__(self) -> None:
        super().__init__(self, gzip=False, warc_version="1.1")

    def copy(self, record: ArcWarcRecord, write: Callable[[bytes], None]) -> None:
        self.write = write
        self.write_record(record)

    def flush(self) -> None:
        pass

    def ensure_digest(
        self, record: ArcWarcRecord, block: bool = True, payload: bool = True
    ) -> None:
        """A record has the digests that it should have. warcio would guess at those it lacks."""
