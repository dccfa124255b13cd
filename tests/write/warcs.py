"""WARC records made by hand, as another tool might write them."""

import gzip
from itertools import count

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
