"""Writes an original in few bytes, since Redis holds one in memory for most URLs of a run."""

import re
from base64 import b64decode, b64encode
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from string import ascii_lowercase, ascii_uppercase, digits
from struct import Struct
from uuid import UUID

import msgspec

from archivecrawl.write.dedup.digest_index import read_original
from archivecrawl.write.dedup.original import Original

#: 160 bits of the SHA-256, the record's UUID, and the low bytes of the date and of the offset.
_FIXED = Struct(">20s16sII")
_LOW = 2**32
_EPOCH = datetime.fromtimestamp(0, UTC)
_MILLISECOND = timedelta(milliseconds=1)
_URL_START = re.compile(r"https?://(?:www\.)?")

#: A URL takes six bits a character, as the Base64 digits that stand for these. A capital letter is
#: written as `^` and the small one.
_CHARACTERS = (ascii_lowercase + digits + "-._~:/?#[]@!$&'()*+,;=%|{}\\^").encode()
_BASE64 = (ascii_uppercase + ascii_lowercase + digits + "+/").encode()
_TO_BASE64 = bytes.maketrans(_CHARACTERS, _BASE64)
_FROM_BASE64 = bytes.maketrans(_BASE64, _CHARACTERS)
_CAPITAL, _WRITTEN_CAPITAL = re.compile("[A-Z]"), re.compile(r"\^([a-z]?)")


def pack(original: Original) -> tuple[bytes, bytes]:
    """What the original has in common with others of its WARC, and the rest.

    One that would not unpack as it is has nothing in common, and its rest is its JSON.
    """
    with suppress(ValueError, TypeError):
        if start := _URL_START.match(original.url):
            date = (datetime.fromisoformat(original.date) - _EPOCH) // _MILLISECOND
            offset, uuid = original.offset or 0, UUID(original.record_id.strip("<>")).bytes
            head = original.status, original.chunked, original.encoding, original.file, start[0]
            common = msgspec.json.encode((*head, date // _LOW, offset // _LOW))
            rest = _FIXED.pack(bytes.fromhex(original.sha256), uuid, date % _LOW, offset % _LOW)
            rest += _pack_text(original.url[start.end() :])
            if unpack(common, rest, original.digest, original.sha256) == original:
                return common, rest
    return b"", msgspec.json.encode(original)


def unpack(common: bytes, rest: bytes, digest: str, sha256: str) -> Original:
    """The original gets the whole of `sha256` if its own begins alike."""
    if not common:
        return read_original(rest)
    status, chunked, encoding, file, start, high_date, high_offset = msgspec.json.decode(common)
    own, uuid, low_date, low_offset = _FIXED.unpack_from(rest)
    date = _EPOCH + (high_date * _LOW + low_date) * _MILLISECOND
    return Original(
        digest,
        status,
        chunked,
        encoding,
        start + _unpack_text(rest[_FIXED.size :]),
        date.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        f"<{UUID(bytes=uuid).urn}>",
        file,
        high_offset * _LOW + low_offset,
        sha256 if sha256.startswith(own.hex()) else own.hex(),
    )


def _pack_text(text: str) -> bytes:
    text = _CAPITAL.sub(lambda capital: f"^{capital[0].lower()}", text)
    return b64decode((text + "^" * (-len(text) % 4)).encode().translate(_TO_BASE64))


def _unpack_text(data: bytes) -> str:
    text = b64encode(data).translate(_FROM_BASE64).decode()
    return _WRITTEN_CAPITAL.sub(lambda written: written[1].upper(), text)
