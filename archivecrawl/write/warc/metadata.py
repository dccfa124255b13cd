"""What a capture's metadata record says, in Heritrix's fields where it has them."""

import re
from base64 import b64encode
from collections.abc import Iterator
from pathlib import Path

from archivecrawl.items import Capture, Exchange, Hop, Link
from archivecrawl.write.dedup.original import NOT_MODIFIED, Revisit
from archivecrawl.write.masking import stored_url

#: Outlinks are made into text this many at a time.
LINKS_AT_ONCE = 5000

_MAX_TEXT = 1000
# Formatting an enum is slow, and a page has many links.
_LETTERS = {hop: hop.value for hop in Hop}
_SPACE_OR_CONTROL = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


def metadata_block(capture: Capture, exchange: Exchange, revisit: Revisit | None) -> bytes:
    """All of it, or all that comes before `further_outlinks`."""
    return "".join(_fields(capture, exchange, revisit)).encode(errors="backslashreplace")


def further_outlinks(capture: Capture) -> Iterator[bytes]:
    for start in range(LINKS_AT_ONCE, len(capture.links), LINKS_AT_ONCE):
        links = capture.links[start : start + LINKS_AT_ONCE]
        yield _outlinks(links).encode(errors="backslashreplace")


def _fields(capture: Capture, exchange: Exchange, revisit: Revisit | None) -> Iterator[str]:
    if capture.entry.is_seed:
        yield "seed: \r\n"
    else:
        yield f"via: {stored_url(capture, capture.via)}\r\nhopsFromSeed: {capture.hops}\r\n"
    yield f"sourceTag: {stored_url(capture, capture.seed)}\r\n"
    yield f"fetchTimeMs: {round((capture.ended - capture.started) * 1000)}\r\n"
    if capture.title:
        yield f"title: {_one_line(capture.title)}\r\n"
    if capture.language:
        yield f"language: {_one_line(capture.language)}\r\n"
    if revisit and revisit.is_outside:
        yield f"originalFile: {_one_line(Path(revisit.original.file).name)}\r\n"
    if exchange.interim:
        yield from _as_sent("interimResponse", exchange.interim)
    if revisit and revisit.profile == NOT_MODIFIED:
        yield from _as_sent("notModifiedResponse", exchange.head + exchange.body.read())
    yield _outlinks(capture.links[:LINKS_AT_ONCE])


def _outlinks(links: list[Link]) -> str:
    return "".join([f"outlink: {k.url} {_LETTERS[k.hop]} {k.context}\r\n" for k in links])


def _one_line(text: str) -> str:
    return _SPACE_OR_CONTROL.sub(" ", text[:_MAX_TEXT]).strip()


def _as_sent(name: str, sent: bytes) -> Iterator[str]:
    """As text to be read, and in base64 to be exact."""
    for line in filter(None, sent.splitlines()):
        yield f"{name}: {line.decode('latin-1').encode('unicode_escape').decode()}\r\n"
    yield f"{name}Base64: {b64encode(sent).decode()}\r\n"
