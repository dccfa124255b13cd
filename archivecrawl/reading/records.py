"""Reads WARC records strictly, from any tool's files.

warcio passes over a record that is cut short, and cannot go on after damage.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple, TypeVar

from archivecrawl.errors import JobError
from archivecrawl.items import Spool
from archivecrawl.reading.members import GZIP_MAGIC, Members, Torn, Unreadable

_T = TypeVar("_T")

#: Ends the name of a WARC that is still being written.
OPEN = ".open"
#: The records that an index lists.
CAPTURE_TYPES = ("response", "revisit", "resource")
EMPTY_DIGEST = Spool().digest

_VERSION = b"WARC/"
_BLANK_LINE = b"\r\n\r\n"
_FOLD = re.compile(r"\r\n[ \t]+")
_LENGTH = re.compile(r"[0-9]{1,19}")
_MAX_HEADER = 1 << 22
_CHUNK = 1 << 20


class Damage(NamedTuple):
    offset: int
    cause: str


class Record:
    """A record's header, and the means to read its block once."""

    def __init__(self, members: Members) -> None:
        self.offset = members.position()
        #: In the file. Known once the block is read, and zero if it shares a gzip member.
        self.length = 0
        self._members = members
        self._fields = _read_header(members)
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
        end = members.read_through(_BLANK_LINE, len(_BLANK_LINE))
        if end != _BLANK_LINE:
            if _BLANK_LINE.startswith(end) and not members.compressed:
                raise Torn
            raise Unreadable("the block does not end where its Content-Length says")
        self.length = members.position() - self.offset


def _read_header(members: Members) -> dict[str, str]:
    header = members.read_through(_BLANK_LINE, _MAX_HEADER)
    if not _VERSION.startswith(header[: len(_VERSION)]):
        raise Unreadable("no WARC record starts here")
    if not header.endswith(_BLANK_LINE):
        if members.compressed or members.has_more():
            raise Unreadable("the record's header has no end")
        raise Torn
    lines = _FOLD.sub(" ", header.decode(errors="replace")).split("\r\n")[1:-2]
    parts = (line.partition(":") for line in lines)
    return {name.lower(): value.strip() for name, _, value in parts}


def scan(
    path: Path, inspect: Callable[[Record], _T], start: int = 0
) -> Iterator[tuple[Record, _T] | Damage]:
    """Each whole record with what `inspect` made of it, and each stretch that is not one."""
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
                    # What looks like a record in a torn one is part of a WARC that was crawled.
                    if isinstance(error, Torn):
                        return
                is_lost = True
                resume = _find(file, GZIP_MAGIC if compressed else b"WARC/1.", offset + 1)


@contextmanager
def records_at(path: Path, offset: int) -> Iterator[Iterator[Record]]:
    """The records from an offset on, in a WARC that is finished or may be at any moment."""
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
    start = file.read(len(_VERSION))
    return start.startswith(GZIP_MAGIC) or (".gz" in path.suffixes and start != _VERSION)


def _find(file: BinaryIO, mark: bytes, offset: int) -> int | None:
    while True:
        file.seek(offset)
        data = file.read(1 << 16)
        if (found := data.find(mark)) >= 0:
            return offset + found
        if len(data) <= len(mark):
            return None
        offset += len(data) - len(mark)


def is_present(warc: Path) -> bool:
    # In this order, a file that is being renamed is seen under one name or the other.
    return warc.with_name(warc.name + OPEN).exists() or warc.exists()
