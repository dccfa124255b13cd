"""Reads a response's status line and headers as leniently as a browser does."""

import re
from typing import NamedTuple

_STATUS_LINE = re.compile(rb"(\S*)[ \t]+([1-9]\d\d)(?!\d)")
_CONTENT_RANGE = re.compile(rb"bytes[ =]*0+-\d+ */ *(\d{1,19})", re.IGNORECASE)


class Head(NamedTuple):
    """A response's status line and headers."""

    raw: bytes
    version: bytes
    status: int
    #: By name in lower case.
    headers: dict[bytes, list[bytes]]

    def tokens(self, name: bytes) -> list[bytes]:
        """The members of a list-valued header, in lower case, however many lines it takes."""
        values = self.headers.get(name, ())
        return [token.strip().lower() for value in values for token in value.split(b",")]

    @property
    def is_interim(self) -> bool:
        return self.status < 200 and self.status != 101

    def is_whole_range(self, size: int) -> bool:
        """Whether a 206 with a payload of this size holds all of its resource."""
        found = _CONTENT_RANGE.match(self.headers.get(b"content-range", [b""])[-1])
        return found is not None and size >= int(found[1])

    @property
    def keeps_alive(self) -> bool:
        # With both lengths, or a coding that HTTP/1.0 lacks, where the body ends is in doubt.
        if b"transfer-encoding" in self.headers and (
            b"content-length" in self.headers or self.version != b"HTTP/1.1"
        ):
            return False
        connection = self.tokens(b"connection")
        if self.version == b"HTTP/1.1":
            return b"close" not in connection
        return b"keep-alive" in connection


#: A response with no head at all.
HTTP_09 = Head(b"", b"HTTP/0.9", 200, {})


def parse_head(raw: bytes) -> Head:
    status_line, _, rest = raw.partition(b"\n")
    lines = _unfolded(rest) if b"\n " in raw or b"\n\t" in raw else rest.split(b"\n")
    status = _STATUS_LINE.match(status_line)
    headers: dict[bytes, list[bytes]] = {}
    for line in lines:
        name, colon, value = line.partition(b":")
        if colon and name:
            headers.setdefault(name.strip().lower(), []).append(value.strip())
    if status is None:
        return Head(raw, b"HTTP/1.0", 200, headers)
    return Head(raw, status[1].upper(), int(status[2]), headers)


def _unfolded(fields: bytes) -> list[bytes]:
    """A line that starts with white space continues the one before."""
    lines: list[list[bytes]] = [[]]
    for line in fields.split(b"\n"):
        if not line.startswith((b" ", b"\t")):
            lines.append([])
        lines[-1].append(line.strip())
    return [b" ".join(pieces) for pieces in lines[1:] if b":" in pieces[0]]
