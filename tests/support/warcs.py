"""WARC records made by hand, as another tool might write them."""

import gzip
from itertools import count

from tests.support.archive import digest
from tests.support.sites import text

_serials = count()


def record(kind, block, *, compress=gzip.compress, length=None, **more):
    """`Target_URI="x"` becomes `WARC-Target-URI: x`."""
    defaults = {
        "Type": kind,
        "Record_ID": f"<urn:test:{next(_serials)}>",
        "Date": "2026-03-01T10:00:04Z",
        "Target_URI": "http://example.is/",
    }
    lines = [f"WARC-{name.replace('_', '-')}: {v}" for name, v in (defaults | more).items() if v]
    if kind in ("request", "response", "revisit"):
        lines.append("Content-Type: application/http")
    lines.append(f"Content-Length: {len(block) if length is None else length}")
    return compress("\r\n".join(["WARC/1.0", *lines, "", ""]).encode() + block + b"\r\n\r\n")


def late_capture(url):
    """A response as we write them."""
    block = text(url)
    fields = {"Block_Digest": digest(block), "Payload_Digest": digest(url.encode())}
    plain = record("response", block, Target_URI=url, compress=bytes, **fields)
    return gzip.compress(plain.replace(b"WARC/1.0", b"WARC/1.1"))


def arc(*captures, compress=bytes):
    """An ARC file of version 1. Each capture is a URL and a block."""
    legend = b"1 0 Test\nURL IP-address Archive-date Content-type Archive-length\n"
    return b"".join(
        compress(
            f"{url} 192.0.2.1 20060301100004 text/plain {len(block)}\n".encode() + block + b"\n"
        )
        for url, block in [("filedesc://old.arc", legend), *captures]
    )
