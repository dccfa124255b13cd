"""Undoes content encodings, for reading only: what is stored stays as it was sent."""

import sys
import zlib
from collections.abc import Callable
from typing import Any

import brotli

from archivecrawl.items.spool import Spool

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_MAX_LAYERS = 4
_STEP = 1 << 16
_ZLIB_OR_GZIP = 32 + zlib.MAX_WBITS

#: Takes more input, and about the most output to give for it.
_Step = Callable[[bytes, int], bytes]


def decode(payload: Spool, encodings: bytes, limit: int) -> bytes:
    """At most `limit` bytes. Damaged input gives what came before the damage."""
    content = payload.read(limit)
    for name in reversed(encodings.lower().split(b",")[-_MAX_LAYERS:]):
        content = decompress(content, name.strip(), limit)
    return content


def decompress(data: bytes, encoding: bytes, limit: int) -> bytes:
    """Data that turns out not to be in the encoding named is returned as it is."""
    for make in _DECODERS.get(encoding, ()):
        if content := _run(make(), data, limit):
            return content
    return data


def _run(step: _Step, data: bytes, limit: int) -> bytes:
    pieces, room = [], limit
    for start in range(0, len(data), _STEP):
        if room <= 0:
            break
        try:
            pieces.append(step(data[start : start + _STEP], room)[:room])
        except (zlib.error, brotli.error, zstd.ZstdError, EOFError):
            break
        room -= len(pieces[-1])
    return b"".join(pieces)


def _brotli() -> _Step:
    decoder: Any = brotli.Decompressor()
    return lambda data, room: bytes(decoder.process(data, output_buffer_limit=room))


def _gzip() -> _Step:
    return zlib.decompressobj(_ZLIB_OR_GZIP).decompress


_DECODERS: dict[bytes, tuple[Callable[[], _Step], ...]] = {
    b"gzip": (_gzip,),
    b"x-gzip": (_gzip,),
    # Servers disagree on whether "deflate" has zlib's wrapper, and browsers take either.
    b"deflate": (_gzip, lambda: zlib.decompressobj(-zlib.MAX_WBITS).decompress),
    b"br": (_brotli,),
    b"zstd": (lambda: zstd.ZstdDecompressor().decompress,),
}
