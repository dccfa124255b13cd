"""The WARC 1.1 records for a capture.

warcio would parse and rewrite HTTP headers, so it is given each block as opaque bytes, with its
digests ready.
"""

from collections.abc import Iterable
from hashlib import sha1
from itertools import chain
from uuid import uuid4

from warcio.recordloader import ArcWarcRecord
from warcio.statusandheaders import StatusAndHeaders

from archivecrawl.items import Capture, Exchange, Spool, Truncation, sha1_label
from archivecrawl.state.logs import log_time
from archivecrawl.write.dedup.original import NOT_MODIFIED, Revisit
from archivecrawl.write.metadata import metadata_block

_FIELDS = "application/warc-fields"
_PROFILES = "http://netpreserve.org/warc/1.1/revisit/"

Fields = list[tuple[str, str]]


def new_record_id() -> str:
    return f"<urn:uuid:{uuid4()}>"


def warcinfo(record_id: str, filename: str, when: float, fields: Fields) -> ArcWarcRecord:
    headers = [("WARC-Date", log_time(when)), ("WARC-Filename", filename)]
    block = "".join(f"{name}: {value}\r\n" for name, value in fields if value).encode()
    return _record("warcinfo", record_id, headers, _FIELDS, block)


def payload_digest(capture: Capture, exchange: Exchange) -> str:
    with_framing = capture.config.warc.chunked_digest == "warcio"
    return exchange.body.digest if with_framing else exchange.payload.digest


def capture_records(
    capture: Capture, exchange: Exchange, revisit: Revisit | None, warcinfo_id: str
) -> list[ArcWarcRecord]:
    """The response or the revisit first; then the request and the metadata, which name it."""
    common = [
        ("WARC-Date", log_time(capture.started)),
        ("WARC-Target-URI", capture.url),
        ("WARC-Warcinfo-ID", warcinfo_id),
    ]
    if exchange.reconstructed:
        common.append(("WARC-Reconstructed", "true"))
    own = [*common, ("WARC-IP-Address", exchange.address)] if exchange.address else [*common]
    records = [
        _revisit(capture, exchange, revisit, own) if revisit else _response(capture, exchange, own)
    ]
    companion = [*common, ("WARC-Concurrent-To", capture.record_id)]
    if exchange.request:
        kind = "application/http; msgtype=request"
        records.append(_record("request", new_record_id(), companion, kind, exchange.request))
    if not capture.is_lookup:
        block = metadata_block(capture, exchange, revisit)
        records.append(_record("metadata", new_record_id(), companion, _FIELDS, block))
    return records


def _response(capture: Capture, exchange: Exchange, headers: Fields) -> ArcWarcRecord:
    # With no head to tell it from, readers disagree on what the payload of HTTP/0.9 is.
    if exchange.head or not exchange.is_http:
        headers.append(("WARC-Payload-Digest", capture.digest))
    if exchange.truncated:
        headers.append(("WARC-Truncated", exchange.truncated))
    kind, block_type = exchange.record_type, exchange.block_type
    return _record(kind, capture.record_id, headers, block_type, exchange.head, exchange.body)


def _revisit(
    capture: Capture, exchange: Exchange, revisit: Revisit, headers: Fields
) -> ArcWarcRecord:
    original = revisit.original
    headers += [
        ("WARC-Profile", _PROFILES + revisit.profile),
        ("WARC-Payload-Digest", original.digest),
        ("WARC-Refers-To-Target-URI", original.url),
        ("WARC-Refers-To-Date", original.date),
    ]
    if original.record_id:
        headers.append(("WARC-Refers-To", original.record_id))
    if revisit.profile == NOT_MODIFIED:
        # pywb would replay the 304 itself if it were the block, so that goes in the metadata.
        return _record("revisit", capture.record_id, headers, "", b"")
    # The standard asks for this on a block that leaves the payload out.
    headers.append(("WARC-Truncated", Truncation.LENGTH))
    return _record("revisit", capture.record_id, headers, exchange.block_type, exchange.head)


def _record(
    kind: str,
    record_id: str,
    headers: Fields,
    content_type: str,
    start: bytes,
    rest: Spool | None = None,
) -> ArcWarcRecord:
    """A record whose block is `start`, followed by `rest`."""
    digest, length = sha1(start, usedforsecurity=False), len(start)
    for chunk in rest.chunks() if rest else ():
        digest.update(chunk)
        length += len(chunk)
    fields = [
        ("WARC-Type", kind),
        ("WARC-Record-ID", record_id),
        *headers,
        ("WARC-Block-Digest", sha1_label(digest.digest())),
    ]
    if content_type:
        fields.append(("Content-Type", content_type))
    fields.append(("Content-Length", str(length)))
    block = _Block(chain([start], rest.chunks() if rest else ()))
    warc_headers = StatusAndHeaders("", fields, protocol="WARC/1.1")
    # warcio is not told the type, or it would leave a revisit's block out.
    return ArcWarcRecord("warc", None, warc_headers, block, None, None, length)


class _Block:
    """Chunks as the stream that warcio copies from."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = filter(None, chunks)

    def read(self, size: int = -1) -> bytes:
        return next(self._chunks, b"")
