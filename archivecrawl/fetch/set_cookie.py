"""Makes Python's cookie jar take a Set-Cookie header as a browser does.

Left to itself it drops a cookie for one bad attribute, and all of a response's for one bad date.
"""

import re
from http.cookiejar import http2time  # type: ignore[attr-defined]

#: The jar holds text. A byte that is not ASCII is kept as a private-use character meanwhile.
_SHIFT = 0xF700
_HIGH_BYTE = re.compile(rb"[\x80-\xff]")
_STAND_IN = re.compile(rb"\xef[\x9e\x9f][\x80-\xbf]")
_SECONDS = re.compile(rb"-?\d{1,18}")


def tidy(line: bytes) -> bytes:
    """The header without the attributes that a browser would ignore."""
    pair, *attributes = line.split(b";")
    kept = b";".join([pair, *filter(_counts, attributes)])
    return _HIGH_BYTE.sub(lambda byte: chr(_SHIFT + byte[0][0]).encode(), kept)


def as_sent(header: bytes) -> bytes:
    """A Cookie header from the jar, with the bytes that the server set."""
    return _STAND_IN.sub(lambda found: bytes([ord(found[0].decode()) - _SHIFT]), header)


def _counts(attribute: bytes) -> bool:
    name, _, value = (part.strip() for part in attribute.lower().partition(b"="))
    if name == b"expires":
        return _is_date(attribute.partition(b"=")[2].strip(b' \t"'))
    if name == b"max-age":
        return bool(_SECONDS.fullmatch(value))
    if name == b"path":
        return value.startswith(b"/")
    return name == b"secure" or (name == b"domain" and bool(value))


def _is_date(value: bytes) -> bool:
    try:
        return http2time(value.decode()) is not None
    except (ValueError, OverflowError):
        return False
