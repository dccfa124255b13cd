"""Undoes content encodings, for reading only: what is stored stays as it was sent."""

import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from io import BytesIO
from itertools import chain
from typing import Any

import brotli

from archivecrawl.common.http.spool import Spool

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_MAX_LAYERS = 4
#: Bytes decoded at a time, so that no decompression bomb is ever whole in memory.
_STEP_BYTES = 1 << 16
#: Input that gives no output, as empty blocks do, is read only this far beyond the limit.
_SLACK_BYTES = 1 << 20
_ZLIB_OR_GZIP = 32 + zlib.MAX_WBITS
#: A window of 32 MiB. Browsers stop at 8.
_ZSTD_WINDOW_LOG = 25

_Chunks = Iterator[bytes]
_Decoder = Callable[[_Chunks], _Chunks]


def decode(payload: Spool, encodings: bytes, limit: int) -> bytes:
    """At most `limit` bytes. Damaged input gives what came before the damage.

    A payload that is not in its declared encoding is returned as it is.
    """
    if not encodings and payload.size <= _SLACK_BYTES:
        return payload.read(limit)
    chunks = payload.chunks()
    for name in reversed(encodings.lower().split(b",")[-_MAX_LAYERS:]):
        if decoders := _DECODERS.get(name.strip()):
            chunks = _undo(decoders, _in_steps(chunks, limit + _SLACK_BYTES))
    content = BytesIO()
    content.writelines(_in_steps(chunks, limit))
    return content.getvalue()


def _in_steps(chunks: _Chunks, limit: int) -> _Chunks:
    for chunk in chunks:
        for start in range(0, min(len(chunk), limit), _STEP_BYTES):
            yield chunk[start : min(start + _STEP_BYTES, limit)]
        limit -= len(chunk)
        if limit <= 0:
            return


def _undo(decoders: Iterable[_Decoder], chunks: _Chunks) -> _Chunks:
    read: list[bytes] = []
    worked = False

    def remembered() -> _Chunks:
        for chunk in chunks:
            if not worked:
                read.append(chunk)
            yield chunk

    for decoder in decoders:
        with suppress(zlib.error, brotli.error, zstd.ZstdError):
            for output in filter(None, decoder(chain(read.copy(), remembered()))):
                worked = True
                yield output
            return
        if worked:
            return
    yield from chain(read, chunks)


def _inflate(chunks: _Chunks, window: int = _ZLIB_OR_GZIP) -> _Chunks:
    decoder = zlib.decompressobj(window)
    for data in chunks:
        while data:
            if decoder.eof:
                decoder = zlib.decompressobj(window)
            before = decoder.copy()
            try:
                yield decoder.decompress(data, _STEP_BYTES)
            except zlib.error:
                # A failed call loses its output, even over a checksum, so redo it byte by byte.
                # Not for raw deflate: it has no header, so any text gives a few bytes.
                if window > 0:
                    yield from (before.decompress(data[at : at + 1]) for at in range(len(data)))
                raise
            data = decoder.unused_data if decoder.eof else decoder.unconsumed_tail
    yield decoder.flush()


def _brotli(chunks: _Chunks) -> _Chunks:
    decoder: Any = brotli.Decompressor()
    for data in chunks:
        output = decoder.process(data, output_buffer_limit=_STEP_BYTES)
        while output:
            yield output
            output = decoder.process(b"", output_buffer_limit=_STEP_BYTES)


def _zstd(chunks: _Chunks) -> _Chunks:
    options: dict[int, int] = {zstd.DecompressionParameter.window_log_max: _ZSTD_WINDOW_LOG}
    decoder = zstd.ZstdDecompressor(options=options)
    for data in chunks:
        while data or not (decoder.needs_input or decoder.eof):
            if decoder.eof:
                decoder = zstd.ZstdDecompressor(options=options)
            yield decoder.decompress(data, _STEP_BYTES)
            data = decoder.unused_data if decoder.eof else b""


_DECODERS: dict[bytes, tuple[_Decoder, ...]] = {
    b"gzip": (_inflate,),
    b"x-gzip": (_inflate,),
    # Servers disagree on whether "deflate" has zlib's wrapper, and browsers take either.
    b"deflate": (_inflate, partial(_inflate, window=-zlib.MAX_WBITS)),
    b"br": (_brotli,),
    b"zstd": (_zstd,),
}
