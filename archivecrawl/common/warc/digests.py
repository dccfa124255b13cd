"""Digests as WARC headers and indexes label them, in any algorithm and encoding.

The standard leaves both open, so one digest has several spellings among the tools that write it.
"""

import hashlib
from base64 import b16decode, b32decode, b32encode, b64decode
from collections.abc import Iterable
from contextlib import suppress

_SIZES = {
    name: hashlib.new(name, usedforsecurity=False).digest_size
    for name in hashlib.algorithms_guaranteed - {"shake_128", "shake_256"}
}
#: Indexes often leave the algorithm out. These are told apart by their lengths.
_UNNAMED = ("sha1", "sha256", "sha512", "md5")


def algorithm_of(label: str) -> str:
    """hashlib's name for a label's algorithm; empty if hashlib has no such algorithm."""
    name, colon, value = label.removeprefix("urn:").rpartition(":")
    if not colon:
        return next((each for each in _UNNAMED if _decode(value, _SIZES[each])), "")
    name = name.lower().replace("sha-", "sha").replace("-", "_")
    return name if name in _SIZES else ""


def normalized(label: str) -> str:
    """A label as we write it: the algorithm, a colon and Base32; empty if it cannot be read."""
    algorithm = algorithm_of(label)
    raw = algorithm and _decode(label.rpartition(":")[2], _SIZES[algorithm])
    return label_of(algorithm, raw) if raw else ""


def label_of(algorithm: str, raw: bytes) -> str:
    return f"{algorithm}:{b32encode(raw).decode().rstrip('=')}"


def digest_of(algorithm: str, chunks: Iterable[bytes]) -> str:
    """The normalized label of the digest of these bytes."""
    digest = hashlib.new(algorithm, usedforsecurity=False)
    for chunk in chunks:
        digest.update(chunk)
    return label_of(algorithm, digest.digest())


def _decode(value: str, size: int) -> bytes:
    """The length tells hexadecimal, Base32 and Base64 apart."""
    value = value.rstrip("=")
    with suppress(ValueError):
        if len(value) == size * 2:
            return b16decode(value, casefold=True)
        if len(value) * 5 // 8 == size:
            return b32decode(value + "=" * (-len(value) % 8), casefold=True)
        if len(value) * 6 // 8 == size:
            return b64decode(value + "=" * (-len(value) % 4), altchars=b"-_", validate=True)
    return b""
