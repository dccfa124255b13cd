"""The lines of a CDXJ index: how they are written, parsed, sorted and searched.

As in replay tools, the key of a request other than GET has its method and body as a query.
"""

import json
import os
import re
import sqlite3
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, BinaryIO, Self
from urllib.parse import unquote_plus, urlencode

import msgspec

from archivecrawl.common.http.head import parse_head
from archivecrawl.common.urls import index_key

#: What an index gives as the media type of a revisit.
REVISIT = "warc/revisit"
#: Before the key of a capture that a better attempt replaces, so that replay tools pass it over.
SUPERSEDED = "superseded:"

_NOT_DIGIT = re.compile("[^0-9]")
_MAX_QUERY = 4096


def method_and_query(request: bytes) -> tuple[str, str]:
    """A raw request's method, and its body as a query. Both are empty for a GET, or no request."""
    if not request or request.startswith(b"GET "):
        return "", ""
    head, _, body = request.partition(b"\r\n\r\n")
    method = head.partition(b" ")[0].decode("latin-1").upper()
    if method not in ("POST", "PUT") or not body:
        return method, ""
    content_type = parse_head(head).headers.get(b"content-type", [b""])[-1]
    return method, _as_query(body, content_type.decode("latin-1"))[:_MAX_QUERY]


def with_method(url: str, method: str, query: str) -> str:
    if not method:
        return url
    return f"{url}{'&' if '?' in url else '?'}__wb_method={method}{query and '&'}{query}"


def _as_query(body: bytes, content_type: str) -> str:
    try:
        if content_type.startswith("application/x-www-form-urlencoded"):
            return unquote_plus(body.decode())
        if content_type.startswith("multipart/"):
            return urlencode(_parts(body, content_type))
        if content_type.startswith(("application/json", "text/plain")):
            return urlencode([*_numbered(_leaves(json.loads(body), ""))])
    except (ValueError, RecursionError):
        if content_type.startswith("application/json"):
            return ""
    return f"__wb_post_data={b64encode(body[:_MAX_QUERY]).decode()}"


def _parts(body: bytes, content_type: str) -> list[tuple[Any, Any]]:
    from email import message_from_bytes

    message: Any = message_from_bytes(
        f"Content-Type: {content_type}\r\n\r\n".encode("latin-1") + body
    )
    if not message.is_multipart():
        raise ValueError("no boundary")
    return [
        (part.get_param("name", header="content-disposition"), part.get_payload(decode=True))
        for part in message.get_payload()
    ]


def _leaves(value: Any, name: str) -> Iterator[tuple[str, str]]:
    """Each plain value, as JavaScript would print it, under the name nearest to it."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, name)
    elif name:
        value = int(value) if isinstance(value, float) and value.is_integer() else value
        yield name, value if isinstance(value, str) else json.dumps(value)


def _numbered(pairs: Iterator[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    seen: Counter[str] = Counter()
    for name, value in pairs:
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}.{seen[name]}_", value


class IndexEntry(msgspec.Struct, omit_defaults=True, rename="camel", gc=False):
    """Where one capture is. Numbers are text, as replay tools write them."""

    url: str
    mime: str = ""
    status: str = ""
    digest: str = ""
    length: str = ""
    offset: str = ""
    filename: str = ""
    #: Empty for a GET.
    method: str = ""
    request_body: str = ""
    #: Our own fields, so that an index is enough to tell which captures can be originals.
    truncated: str = ""
    chunked: bool = False
    #: The kind of page that stood in for the site, if one did.
    stand_in: str = ""
    #: The line's key then starts with `SUPERSEDED`.
    superseded: bool = False
    #: Fourteen digits or more. In a line it comes before the JSON.
    timestamp: str = ""

    @classmethod
    def parse(cls, line: str | bytes) -> Self:
        """Raises ValueError if this is no CDXJ line."""
        text = line if isinstance(line, str) else line.decode()
        key_and_time, brace, details = text.partition(" {")
        fields = msgspec.json.decode(brace + details, type=dict).items()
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


def lines_starting(path: Path, *prefixes: bytes) -> Iterator[bytes]:
    """The lines with any of the prefixes, found by binary search. The file and they are sorted."""
    with path.open("rb") as file:
        end, line = file.seek(0, os.SEEK_END), None
        file.seek(0)
        for prefix in prefixes:
            # The line at which one search ends answers those for all the prefixes before it.
            if line is None or line < prefix:
                _seek_first(file, prefix, end)
                line = file.readline()
            while line.startswith(prefix):
                yield line
                line = file.readline()
            if not line:
                return


def _seek_first(file: BinaryIO, prefix: bytes, end: int) -> None:
    """Goes on to the first line that does not sort before a prefix."""
    low, high = file.tell(), end
    while low < high:
        middle = (low + high) // 2
        _seek_line(file, middle)
        line = file.readline()
        low, high = (middle + 1, high) if line and line < prefix else (low, middle)
    _seek_line(file, low)


def _seek_line(file: BinaryIO, offset: int) -> None:
    """Goes to the first line that starts at or after an offset."""
    file.seek(max(offset - 1, 0))
    if offset:
        file.readline()
