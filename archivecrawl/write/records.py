"""The WARC 1.1 records for a capture.

warcio would parse and rewrite HTTP headers, so it is given each block as opaque bytes, with its
digests ready.
"""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from hashlib import sha1
from itertools import chain
from uuid import uuid4

from warcio.recordloader import ArcWarcRecord
from warcio.statusandheaders import StatusAndHeaders

from archivecrawl.items import Capture, Exchange, sha1_label

_FIELDS = "application/warc-fields"

Fields = list[tuple[str, str]]


def new_record_id() -> str:
    return f"<urn:uuid:{uuid4()}>"


def warc_date(when: float) -> str:
    return datetime.fromtimestamp(when, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


def warcinfo(record_id: str, filename: str, when: float, fields: Fields) -> ArcWarcRecord:
    headers = [("WARC-Date", warc_date(when)), ("WARC-Filename", filename)]
    block = "".join(f"{name}: {value}\r\n" for name, value in fields if value).encode()
    return _record("warcinfo", record_id, headers, _FIELDS, block)


def payload_digest(capture: Capture, exchange: Exchange) -> str:
    with_framing = capture.config.warc.chunked_digest == "warcio"
    return exchange.body.digest if with_framing else exchange.payload.digest


def capture_records(capture: Capture, exchange: Exchange, warcinfo_id: str) -> list[ArcWarcRecord]:
    """The response first; then the request and the metadata, which name it."""
    common = [
        ("WARC-Date", warc_date(capture.started)),
        ("WARC-Target-URI", capture.url),
        ("WARC-Warcinfo-ID", warcinfo_id),
    ]
    records = [_response(capture, exchange, common)]
    companion = [*common, ("WARC-Concurrent-To", capture.record_id)]
    if exchange.request:
        kind = "application/http; msgtype=request"
        records.append(_record("request", new_record_id(), companion, kind, exchange.request))
    if not capture.url.startswith("dns:"):
        block = "".join(_metadata(capture, exchange)).encode(errors="backslashreplace")
        records.append(_record("metadata", new_record_id(), companion, _FIELDS, block))
    return records


def _response(capture: Capture, exchange: Exchange, common: Fields) -> ArcWarcRecord:
    headers = list(common)
    if exchange.address:
        headers.append(("WARC-IP-Address", exchange.address))
    # With no head to tell it from, readers disagree on what the payload of HTTP/0.9 is.
    if exchange.head or not exchange.is_http:
        headers.append(("WARC-Payload-Digest", capture.digest))
    if exchange.truncated:
        headers.append(("WARC-Truncated", exchange.truncated))
    return _record(
        exchange.record_type,
        capture.record_id,
        headers,
        exchange.block_type,
        exchange.head,
        exchange,
    )


def _metadata(capture: Capture, exchange: Exchange) -> Iterator[str]:
    if capture.entry.is_seed:
        yield "seed: \r\n"
    else:
        yield f"via: {capture.via}\r\nhopsFromSeed: {capture.hops}\r\n"
    yield f"sourceTag: {capture.entry.seed}\r\n"
    yield f"fetchTimeMs: {round((capture.ended - capture.started) * 1000)}\r\n"
    if exchange.interim:
        # As text to be read, and in base64 to be exact.
        for line in filter(None, exchange.interim.splitlines()):
            printable = line.decode("latin-1").encode("unicode_escape").decode()
            yield f"interimResponse: {printable}\r\n"
        yield f"interimResponseBase64: {b64encode(exchange.interim).decode()}\r\n"
    yield "".join([f"outlink: {k.url} {k.hop!s} {k.context}\r\n" for k in capture.links])


def _record(
    kind: str,
    record_id: str,
    headers: Fields,
    content_type: str,
    start: bytes,
    rest: Exchange | None = None,
) -> ArcWarcRecord:
    """A record whose block is `start`, followed by the body of `rest`."""
    digest, length = sha1(start, usedforsecurity=False), len(start)
    for chunk in rest.body.chunks() if rest else ():
        digest.update(chunk)
        length += len(chunk)
    fields = [
        ("WARC-Type", kind),
        ("WARC-Record-ID", record_id),
        *headers,
        ("WARC-Block-Digest", sha1_label(digest.digest())),
    ]
    block = _Block(chain([start], rest.body.chunks() if rest else ()))
    warc_headers = StatusAndHeaders("", fields, protocol="WARC/1.1")
    return ArcWarcRecord("warc", kind, warc_headers, block, None, content_type, length)


class _Block:
    """Chunks as the stream that warcio copies from."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = filter(None, chunks)

    def read(self, size: int = -1) -> bytes:
        return next(self._chunks, b"")
