"""The WARC 1.1 records for a capture.

warcio would parse and rewrite HTTP headers, so it is given each block as opaque bytes, with its
header and digests ready.
"""

import os
import re
import socket
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from hashlib import sha1
from itertools import chain
from pathlib import Path

import scrapy
from warcio.recordloader import ArcWarcRecord

from archivecrawl import __version__
from archivecrawl.common.http.spool import sha1_label
from archivecrawl.items import Capture, Exchange, Hop, Link
from archivecrawl.job.job import Job
from archivecrawl.job.state.logs import column, log_time
from archivecrawl.write.dedup.original import NOT_MODIFIED, Revisit
from archivecrawl.write.masking import Masked, stored_url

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


_FIELDS = "application/warc-fields"
_PROFILES = "http://netpreserve.org/warc/1.1/revisit/"
_VARIANTS = dict(zip("0123456789abcdef", "89ab" * 4, strict=True))

Fields = list[tuple[str, str]]
_Chunks = Callable[[], Iterable[bytes]]


def new_record_id() -> str:
    """A random UUID, made in a third of the time that the `uuid` module takes."""
    r = os.urandom(16).hex()
    return f"<urn:uuid:{r[:8]}-{r[8:12]}-4{r[13:16]}-{_VARIANTS[r[16]]}{r[17:20]}-{r[20:]}>"


def warcinfo(record_id: str, filename: str, when: float, fields: Fields) -> ArcWarcRecord:
    header = f"WARC-Date: {log_time(when)}\r\nWARC-Filename: {filename}\r\n"
    block = "".join(f"{name}: {value}\r\n" for name, value in fields if value).encode()
    return _record("warcinfo", record_id, header, _FIELDS, block)


def payload_digest(capture: Capture, exchange: Exchange) -> str:
    with_framing = capture.config.warc.chunked_digest == "warcio"
    return exchange.body.digest if with_framing else exchange.payload.digest


def capture_records(
    capture: Capture, masked: Masked, revisit: Revisit | None, date: str, warcinfo_id: str
) -> list[ArcWarcRecord]:
    """The response or the revisit first; then the request and the metadata, which name it."""
    exchange, mark = masked.exchange, dict.fromkeys(masked.records, "WARC-Masked: true\r\n")
    common = (
        f"WARC-Date: {date}\r\n"
        f"WARC-Target-URI: {_uri(stored_url(capture, capture.url))}\r\n"
        f"WARC-Warcinfo-ID: {warcinfo_id}\r\n"
    )
    if exchange.reconstructed:
        common += "WARC-Reconstructed: true\r\n"
    own = f"{common}WARC-IP-Address: {exchange.address}\r\n" if exchange.address else common
    header = own + mark.get("response", "")
    if revisit:
        records = [_revisit(capture, exchange, revisit, header)]
    else:
        records = [_response(capture, exchange, header)]
    companion = f"WARC-Concurrent-To: {capture.record_id}\r\n"
    if exchange.request:
        header, kind = (
            own + companion + mark.get("request", ""),
            "application/http; msgtype=request",
        )
        records.append(_record("request", new_record_id(), header, kind, exchange.request))
    if not capture.is_lookup:
        header = common + companion + mark.get("metadata", "")
        block = metadata_block(capture, exchange, revisit)
        rest = partial(further_outlinks, capture) if len(capture.links) > LINKS_AT_ONCE else None
        records.append(_record("metadata", new_record_id(), header, _FIELDS, block, rest))
    return records


def _response(capture: Capture, exchange: Exchange, header: str) -> ArcWarcRecord:
    # With no head to tell it from, readers disagree on what the payload of HTTP/0.9 is.
    if exchange.head or not exchange.is_http:
        header += f"WARC-Payload-Digest: {capture.digest}\r\n"
    if exchange.truncated:
        header += f"WARC-Truncated: {exchange.truncated}\r\n"
    kind, block_type = exchange.record_type, exchange.block_type
    return _record(kind, capture.record_id, header, block_type, exchange.head, exchange.body.chunks)


def _revisit(capture: Capture, exchange: Exchange, revisit: Revisit, header: str) -> ArcWarcRecord:
    original = revisit.original
    header += (
        f"WARC-Profile: {_PROFILES}{revisit.profile}\r\n"
        f"WARC-Payload-Digest: {original.digest}\r\n"
        f"WARC-Refers-To-Target-URI: {_uri(stored_url(capture, original.url))}\r\n"
        f"WARC-Refers-To-Date: {original.date}\r\n"
    )
    if original.record_id:
        header += f"WARC-Refers-To: {original.record_id}\r\n"
    if revisit.profile == NOT_MODIFIED:
        # pywb would replay the 304 itself if it were the block, so that goes in the metadata.
        return _record("revisit", capture.record_id, header, "", b"")
    # The standard asks for this on a block that leaves the payload out.
    header += "WARC-Truncated: length\r\n"
    return _record("revisit", capture.record_id, header, exchange.block_type, exchange.head)


def _uri(url: str) -> str:
    """Another project's spider may ask for anything, and none of it may break a header."""
    return url if url.isprintable() else column(url)


def _record(
    kind: str,
    record_id: str,
    fields: str,
    block_type: str,
    start: bytes,
    rest: _Chunks | None = None,
) -> ArcWarcRecord:
    """A record whose block is `start`, followed by `rest`, which is read twice."""
    digest, length = sha1(start, usedforsecurity=False), len(start)
    chunks: Iterable[bytes] = (start,)
    if rest:
        for chunk in rest():
            digest.update(chunk)
            length += len(chunk)
        chunks = chain(chunks, rest())
    if block_type:
        fields += f"Content-Type: {block_type}\r\n"
    header = _Header(
        f"WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Record-ID: {record_id}\r\n{fields}"
        f"WARC-Block-Digest: {sha1_label(digest.digest())}\r\nContent-Length: {length}\r\n\r\n"
    )
    # warcio is not told the type, or it would leave a revisit's block out.
    return ArcWarcRecord("warc", None, header, _Block(chunks), None, None, length)


class _Header(str):
    """A finished header. warcio's own class costs more than compressing the record does."""

    def replace_header(self, name: str, value: str) -> None:
        """warcio sets only Content-Length, which is there."""

    def to_bytes(self, encoding: str) -> bytes:
        return self.encode(encoding)


class _Block:
    """Chunks as the stream that warcio copies from."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = filter(None, chunks)

    def read(self, size: int = -1) -> bytes:
        return next(self._chunks, b"")


_STANDARD = "https://iipc.github.io/warc-specifications/specifications/warc-format/warc-1.1/"


def warcinfo_fields(job: Job, user_agent: str) -> Fields:
    operator = job.config.operator
    fields = [
        ("software", f"archivecrawl/{__version__} Scrapy/{scrapy.__version__}"),
        ("format", "WARC File Format 1.1"),
        ("conformsTo", _STANDARD),
        ("hostname", socket.gethostname()),
        ("isPartOf", job.folder.name),
        ("operator", f"{operator.name} {operator.contact}"),
        ("description", operator.description),
        ("robots", job.config.politeness.robots),
        ("secrets", "kept" if job.config.warc.keep_secrets else "masked"),
        ("http-header-user-agent", user_agent),
    ]
    return [(name, " ".join(value.split())) for name, value in fields]
