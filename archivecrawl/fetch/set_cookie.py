"""Makes Python's cookie jar take a Set-Cookie header as a browser does.

Left to itself it drops a cookie for one bad attribute, and all of a response's for one bad date.
"""

import re
from http.cookiejar import http2time  # type: ignore[attr-defined]

#: The jar holds text. A byte that is not ASCII is kept as a private-use character meanwhile.
_SHIFT = 0xF700
_HIGH_BYTE = re.compile(rb"[\x80-\xff]")
_STAND_IN = re.compile(rb"\xef[\x9e\x9f][\x80-\xbf]")
_PLACE = re.compile(rb"domain|path", re.IGNORECASE)
_SECONDS = re.compile(rb"-?\d{1,18}")


def tidy(lines: list[bytes], host: str) -> list[bytes]:
    """The last header for each cookie, without the attributes that a browser would ignore."""
    latest = {}
    for line in lines:
        pair, *attributes = line.split(b";")
        kept = [attribute for attribute in attributes if _counts(attribute, host)]
        place = frozenset(filter(_PLACE.match, map(bytes.strip, kept)))
        latest[pair.partition(b"=")[0].strip(), place] = b";".join([pair, *kept])
    return [_HIGH_BYTE.sub(_stand_in, line) for line in latest.values()]


def _stand_in(byte: re.Match[bytes]) -> bytes:
    return chr(_SHIFT + byte[0][0]).encode()


def as_sent(header: bytes) -> bytes:
    """A Cookie header from the jar, with the bytes that the server set."""
    return _STAND_IN.sub(lambda found: bytes([ord(found[0].decode()) - _SHIFT]), header)


def _counts(attribute: bytes, host: str) -> bool:
    name, _, value = (part.strip() for part in attribute.lower().partition(b"="))
    if name == b"expires":
        return _is_date(attribute.partition(b"=")[2].strip(b' \t"'))
    if name == b"max-age":
        return bool(_SECONDS.fullmatch(value))
    if name == b"path":
        return value.startswith(b"/")
    if name == b"domain":
        # The jar takes no domain without a dot, even if that is the host's own name.
        return bool(value) and ("." in host or value.lstrip(b".") != host.encode())
    return name == b"secure"


def _is_date(value: bytes) -> bool:
    try:
        return http2time(value.decode()) is not None
    except (ValueError, OverflowError):
        return False
