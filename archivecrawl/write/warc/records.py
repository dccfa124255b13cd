"""Builds WARC 1.1 records: a file's warcinfo, and each capture's records.

WARC libraries parse and rewrite HTTP headers. Here a block stays exactly as it was sent.
"""

import re
import socket
import time
from base64 import b64encode
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from hashlib import sha1
from itertools import chain
from pathlib import Path

import scrapy
from uuid_utils import uuid4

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
_FIELDS = "application/warc-fields"
_PROFILES = "http://netpreserve.org/warc/1.1/revisit/"
_STANDARD = "https://iipc.github.io/warc-specifications/specifications/warc-format/warc-1.1/"

#: A record's bytes, in pieces that can be read once.
RecordBytes = Iterator[bytes]


def new_record_id() -> str:
    return f"<urn:uuid:{uuid4()}>"


def warcinfo(record_id: str, filename: str, job: Job, user_agent: str) -> RecordBytes:
    operator, metadata = job.config.operator, job.config.metadata
    fields = {
        "software": f"archivecrawl/{__version__} Scrapy/{scrapy.__version__}",
        "format": "WARC File Format 1.1",
        "conformsTo": _STANDARD,
        "hostname": socket.gethostname(),
        "isPartOf": metadata.collection or job.folder.name,
        "operator": f"{operator.name} {operator.contact}",
        "description": operator.description,
        "robots": job.config.politeness.robots,
        "secrets": "kept" if job.config.warc.keep_secrets else "masked",
        "http-header-user-agent": user_agent,
    }
    # `description` is free for the job's metadata unless `[operator]` has one.
    reserved = (name for name, value in fields.items() if value or name != "description")
    pairs = [*fields.items(), *metadata.fields(reserved)]
    lines = (f"{k}: {' '.join(v.split())}\r\n" for k, v in pairs if v.strip())
    header = f"WARC-Date: {log_time(time.time())}\r\nWARC-Filename: {filename}\r\n"
    return _record("warcinfo", record_id, header, _FIELDS, "".join(lines).encode())


def payload_digest(capture: Capture, exchange: Exchange) -> str:
    with_framing = capture.config.warc.chunked_digest == "warcio"
    return exchange.body.digest if with_framing else exchange.payload.digest


def capture_records(
    capture: Capture, masked: Masked, revisit: Revisit | None, date: str, warcinfo_id: str
) -> list[RecordBytes]:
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
    if exchange.protocol:
        own += f"WARC-Protocol: {exchange.protocol}\r\n"
    header = own + mark.get("response", "")
    if revisit:
        records = [_revisit(capture, exchange, revisit, header)]
    else:
        records = [_response(capture, exchange, header)]
    companion = f"WARC-Concurrent-To: {capture.record_id}\r\n"
    if exchange.request:
        header = own + companion + mark.get("request", "")
        kind = "application/http; msgtype=request"
        records.append(_record("request", new_record_id(), header, kind, exchange.request))
    if not capture.is_lookup:
        header = common + companion + mark.get("metadata", "")
        block = "".join(_fields(capture, exchange, revisit)).encode(errors="backslashreplace")
        rest = partial(further_outlinks, capture) if len(capture.links) > LINKS_AT_ONCE else None
        records.append(_record("metadata", new_record_id(), header, _FIELDS, block, rest))
    return records


def _response(capture: Capture, exchange: Exchange, header: str) -> RecordBytes:
    # With no head to tell it from, readers disagree on what the payload of HTTP/0.9 is.
    if exchange.head or not exchange.is_http:
        header += f"WARC-Payload-Digest: {capture.digest}\r\n"
    if exchange.truncated:
        header += f"WARC-Truncated: {exchange.truncated}\r\n"
    kind, block_type = exchange.record_type, exchange.block_type
    return _record(kind, capture.record_id, header, block_type, exchange.head, exchange.body.chunks)


def _revisit(capture: Capture, exchange: Exchange, revisit: Revisit, header: str) -> RecordBytes:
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
    """Escapes a URL that would break a header, as another project's spider may request."""
    return url if url.isprintable() else column(url)


def _record(
    kind: str,
    record_id: str,
    fields: str,
    block_type: str,
    start: bytes,
    rest: Callable[[], Iterable[bytes]] | None = None,
) -> RecordBytes:
    """A record whose block is `start`, followed by `rest`, which is read twice."""
    digest, length = sha1(start, usedforsecurity=False), len(start)
    for chunk in rest() if rest else ():
        digest.update(chunk)
        length += len(chunk)
    if block_type:
        fields += f"Content-Type: {block_type}\r\n"
    header = (
        f"WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Record-ID: {record_id}\r\n{fields}"
        f"WARC-Block-Digest: {sha1_label(digest.digest())}\r\nContent-Length: {length}\r\n\r\n"
    )
    return chain((header.encode(), start), rest() if rest else (), (b"\r\n\r\n",))


def further_outlinks(capture: Capture) -> Iterator[bytes]:
    for start in range(LINKS_AT_ONCE, len(capture.links), LINKS_AT_ONCE):
        links = capture.links[start : start + LINKS_AT_ONCE]
        yield _outlinks(links).encode(errors="backslashreplace")


def _fields(capture: Capture, exchange: Exchange, revisit: Revisit | None) -> Iterator[str]:
    """The metadata record up to `further_outlinks`, in Heritrix's fields where it has them."""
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
    if exchange.trailers:
        yield from _as_sent("trailers", exchange.trailers)
    if revisit and revisit.profile == NOT_MODIFIED:
        yield from _as_sent("notModifiedResponse", exchange.head + exchange.body.read())
    yield _outlinks(capture.links[:LINKS_AT_ONCE])


def _outlinks(links: list[Link]) -> str:
    return "".join([f"outlink: {k.url} {_LETTERS[k.hop]} {k.context}\r\n" for k in links])


def _one_line(text: str) -> str:
    return _SPACE_OR_CONTROL.sub(" ", text[:_MAX_TEXT]).strip()


def _as_sent(name: str, sent: bytes) -> Iterator[str]:
    """Metadata fields for raw bytes: as text to be read, and in base64 to be exact."""
    for line in filter(None, sent.splitlines()):
        yield f"{name}: {line.decode('latin-1').encode('unicode_escape').decode()}\r\n"
    yield f"{name}Base64: {b64encode(sent).decode()}\r\n"
