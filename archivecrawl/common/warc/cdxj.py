"""The lines of a CDXJ index."""

import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, Self

import msgspec

from archivecrawl.common.urls import index_key
from archivecrawl.common.warc.methods import with_method

#: What an index gives as the media type of a revisit.
REVISIT = "warc/revisit"
#: Before the key of a capture that a better attempt replaces, so that replay tools pass it over.
SUPERSEDED = "superseded:"

_read_fields = msgspec.json.Decoder(dict).decode
_NOT_DIGIT = re.compile("[^0-9]")


class IndexEntry(msgspec.Struct, omit_defaults=True, rename="camel", gc=False):
    """Where one capture is. Numbers are text, as replay tools write them."""

    url: str
    mime: str = ""
    status: str = ""
    digest: str = ""
    length: str = ""
    offset: str = ""
    filename: str = ""
    #: Unless it was a GET.
    method: str = ""
    request_body: str = ""
    #: Ours alone, so that an index is enough to tell what can be an original.
    truncated: str = ""
    chunked: bool = False
    #: Its key then starts with `SUPERSEDED`.
    superseded: bool = False
    #: Fourteen digits or more. In a line it comes before the JSON.
    timestamp: str = ""

    @classmethod
    def parse(cls, line: str | bytes) -> Self:
        """Raises ValueError if this is no CDXJ line."""
        text = line if isinstance(line, str) else line.decode()
        key_and_time, brace, details = text.partition(" {")
        fields = _read_fields(brace + details).items()
        # Some tools write numbers as numbers, and null for what they do not know.
        entry = msgspec.convert(
            {n: str(v) if type(v) is int else v for n, v in fields if v is not None}, cls
        )
        entry.timestamp = key_and_time.rpartition(" ")[2]
        return entry

    def line(self) -> str:
        key = index_key(with_method(self.url, self.method, self.request_body))
        details = msgspec.json.encode(msgspec.structs.replace(self, timestamp=""))
        return f"{SUPERSEDED * self.superseded}{key} {self.timestamp} {details.decode()}"


def timestamp_of(warc_date: str) -> str:
    return _NOT_DIGIT.sub("", warc_date)[:14]


def key_of(line: bytes) -> bytes:
    return line.partition(b" ")[0]


def read_lines(paths: Iterable[Path]) -> Iterator[bytes]:
    for path in paths:
        with path.open("rb") as file:
            yield from file


def sorted_lines(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Sorts on disk, in a nameless database."""
    with closing(sqlite3.connect("")) as db:
        db.execute("CREATE TABLE lines (line BLOB)")
        db.executemany("INSERT INTO lines VALUES (?)", zip(lines))
        yield from (line for (line,) in db.execute("SELECT line FROM lines ORDER BY line"))


def lines_starting(path: Path, prefix: bytes) -> Iterator[bytes]:
    """By binary search, as the lines are sorted."""
    with path.open("rb") as file:
        low, high = 0, file.seek(0, os.SEEK_END)
        while low < high:
            middle = (low + high) // 2
            _seek_line(file, middle)
            line = file.readline()
            low, high = (middle + 1, high) if line and line < prefix else (low, middle)
        _seek_line(file, low)
        while (line := file.readline()).startswith(prefix):
            yield line


def _seek_line(file: BinaryIO, offset: int) -> None:
    """Goes to the first line that starts at or after an offset."""
    file.seek(max(offset - 1, 0))
    if offset:
        file.readline()
