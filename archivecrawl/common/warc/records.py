"""Reads the records of any tool's WARC and ARC files, and says where a file is damaged.

warcio parses each record's header. Its iterator is not used, because that passes over a record that
is cut short, ignores gzip's checksum, and cannot go on after damage.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeVar

from warcio.recordloader import ARCHeadersParser
from warcio.statusandheaders import StatusAndHeadersParser, StatusAndHeadersParserException
from warcio.timeutils import timestamp_to_iso_date

from archivecrawl.common.errors import JobError
from archivecrawl.common.http.spool import Spool
from archivecrawl.common.warc.members import GZIP_MAGIC, Members, Torn, Unreadable

_T = TypeVar("_T")

#: Ends the name of a WARC that is still being written.
OPEN = ".open"
#: How the names of WARC and ARC files end, and those of their indexes.
ARCHIVE_SUFFIXES = (".warc", ".warc.gz", ".arc", ".arc.gz")
INDEX_SUFFIXES = (".cdx", ".cdxj", ".cdx.gz", ".cdxj.gz")
#: The records that an index lists.
CAPTURE_TYPES = ("response", "revisit", "resource")
EMPTY_DIGEST = Spool().digest

_VERSION = b"WARC/"
_ARC_START = b"filedesc://"
_WARC_END = b"\r\n\r\n"
_LINE_BREAKS = re.compile(rb"[\r\n]+")
_MAX_LINE_BREAKS = 1024
_ARC_DATE = re.compile(r"[0-9]{12,17}")
#: What may be the start of a record, in a compressed file and in a plain one.
_MEMBER = re.compile(re.escape(GZIP_MAGIC))
_HEADER = re.compile(rb"WARC/[01]\.|(?<=\n)[a-z]{3,8}:\S{1,2000} [0-9.]{7,15} [0-9]{14} ")
_MAX_START = 4096
_CUT_START = re.compile(rb"(W|WA|WAR|WARC|[a-z]{1,8})\Z|[a-z]{3,8}:")
_LENGTH = re.compile(r"[0-9]{1,19}")
_MAX_HEADER = 1 << 22
_CHUNK = 1 << 20

_WARC_PARSER = StatusAndHeadersParser([_VERSION.decode()])
_ARC_PARSER = ARCHeadersParser()


class Damage(NamedTuple):
    """Where an unreadable stretch of a file starts, and what is wrong there."""

    offset: int
    cause: str


class Record:
    """A record's header, and the means to read its block once.

    An ARC record is given the fields that it would have in a WARC, but for an ID and digests.
    """

    def __init__(self, members: Members) -> None:
        self.offset = members.position()
        #: Bytes in the file. Known once the block is read, and zero if its gzip member goes on.
        self.length = 0
        #: Its gzip member holds other records too, so that it cannot be read by its offset.
        self.shares_member = members.is_inside_member
        #: Other line breaks than the standard's two follow its block. Replay tools accept that.
        self.has_odd_end = False
        self._members = members
        lines = _HeaderLines(members)
        self.is_arc = not lines.first.startswith(_VERSION)
        self._fields = _arc_fields(lines) if self.is_arc else _warc_fields(lines)
        if not _LENGTH.fullmatch(self["Content-Length"]):
            raise Unreadable("the record has no valid Content-Length")
        self.block = self._read_block(int(self["Content-Length"]))
        self.type = self["WARC-Type"]
        self.url = self.uri("WARC-Target-URI")

    def __getitem__(self, name: str) -> str:
        """A field of the header; empty if there is none."""
        return self._fields.get(name.lower(), "")

    def uri(self, name: str) -> str:
        """wget puts angle brackets around URIs, as WARC 1.0's grammar had it."""
        return self[name].removeprefix("<").removesuffix(">")

    @property
    def is_http(self) -> bool:
        return self["Content-Type"].lower().startswith("application/http")

    def finish(self) -> None:
        for _ in self.block:
            pass

    def _read_block(self, left: int) -> Iterator[bytes]:
        members = self._members
        while left:
            if not (chunk := members.read(min(left, _CHUNK))):
                if members.compressed:
                    raise Unreadable("the block is shorter than its Content-Length")
                raise Torn
            left -= len(chunk)
            yield chunk
        self._read_end()
        self.length = members.position() - self.offset
        self.shares_member |= members.is_inside_member

    def _read_end(self) -> None:
        members = self._members
        end = members.skip(_LINE_BREAKS, _MAX_LINE_BREAKS)
        if end == _WARC_END:
            return
        self.has_odd_end = not self.is_arc
        if not members.has_more():
            if not (members.compressed or self.is_arc) and _WARC_END.startswith(end):
                raise Torn
            return
        # The first record of an ARC file may count its last line break as its own.
        is_arc_end = self.is_arc and bool(end or self.type == "warcinfo")
        if not (is_arc_end or members.is_at(_VERSION)):
            raise Unreadable("the block does not end where its Content-Length says")


class _HeaderLines:
    """The stream that warcio reads a header from. It refuses a truncated or endless header."""

    def __init__(self, members: Members) -> None:
        self._members = members
        self._left = _MAX_HEADER
        self.first = members.read_through(b"\n", self._left)

    def readline(self) -> bytes:
        line = self._members.read_through(b"\n", self._left) if self._left else b""
        self._left -= len(line)
        if not line.endswith(b"\n"):
            raise self.no_end()
        return line

    def no_end(self) -> Unreadable:
        is_torn = not (self._members.compressed or self._members.has_more())
        return Torn() if is_torn else Unreadable("the record's header has no end")


def _warc_fields(lines: _HeaderLines) -> dict[str, str]:
    header = _WARC_PARSER.parse(lines, lines.first)
    return {name.lower(): value for name, value in header.headers}


def _arc_fields(lines: _HeaderLines) -> dict[str, str]:
    if not lines.first.endswith(b"\n") and _CUT_START.match(lines.first):
        raise lines.no_end()
    try:
        header = _ARC_PARSER.parse(lines, lines.first)
    except StatusAndHeadersParserException:
        raise Unreadable("no WARC record starts here") from None
    url, address, date, mime, length = (value for _, value in header.headers)
    if not (_ARC_DATE.fullmatch(date) and _LENGTH.fullmatch(length)):
        raise Unreadable("no WARC record starts here")
    is_http = url.lower().startswith(("http:", "https:"))
    return {
        "warc-type": "warcinfo" if lines.first.startswith(_ARC_START) else "response",
        "warc-target-uri": url,
        "warc-ip-address": address,
        "warc-date": timestamp_to_iso_date(date[:14]),
        "content-type": "application/http; msgtype=response" if is_http else mime,
        # warcio reads the first two lines of the first record's block with its header.
        "content-length": str(max(int(length) - header.total_len, 0)),
    }


def scan(
    path: Path, inspect: Callable[[Record], _T], start: int = 0
) -> Iterator[tuple[Record, _T] | Damage]:
    """Yields each whole record with `inspect`'s result, and a `Damage` for each bad stretch."""
    with path.open("rb") as file:
        compressed = _is_compressed(path, file)
        resume: int | None = start
        is_lost = False
        while resume is not None:
            members, offset = Members(file, resume, compressed=compressed), resume
            try:
                while members.begin():
                    record = Record(members)
                    found = inspect(record)
                    record.finish()
                    offset, is_lost = offset + record.length, False
                    yield record, found
                return
            except Unreadable as error:
                if not is_lost:
                    yield Damage(offset, str(error))
                    # What looks like a record inside a torn record is a crawled WARC file.
                    if isinstance(error, Torn):
                        return
                is_lost = True
                resume = _find(file, _MEMBER if compressed else _HEADER, offset + 1)


@contextmanager
def records_at(path: Path, offset: int) -> Iterator[Iterator[Record]]:
    """The records from an offset on, in a WARC that may be finalized at any moment."""
    try:
        try:
            file = path.with_name(path.name + OPEN).open("rb")
        except FileNotFoundError:
            file = path.open("rb")
        with file:
            yield _records(Members(file, offset, compressed=_is_compressed(path, file)))
    except Unreadable as error:
        raise JobError(f"{path}, offset {offset}: {error}") from None
    except OSError as error:
        raise JobError(f"{path}: {error.strerror}") from None


def _records(members: Members) -> Iterator[Record]:
    while members.begin():
        record = Record(members)
        yield record
        record.finish()


def _is_compressed(path: Path, file: BinaryIO) -> bool:
    start = file.read(len(_ARC_START))
    is_plain = start.startswith((_VERSION, _ARC_START))
    return start.startswith(GZIP_MAGIC) or (".gz" in path.suffixes and not is_plain)


def _find(file: BinaryIO, mark: re.Pattern[bytes], offset: int) -> int | None:
    while True:
        file.seek(offset)
        data = file.read(1 << 16)
        if found := mark.search(data):
            return offset + found.start()
        if len(data) <= _MAX_START:
            return None
        offset += len(data) - _MAX_START


def is_present(warc: Path) -> bool:
    # In this order, a file that is being renamed is seen under one name or the other.
    return warc.with_name(warc.name + OPEN).exists() or warc.exists()
