"""Answers for the tests of deduplication."""

from tests.support.archive import digest
from tests.support.web import response

DEDUP = "dedup.enabled = true"


def text(body, *headers):
    return response(body, content_type="text/plain", headers=headers)


def chunked(body, size):
    pieces = [body[start : start + size] for start in range(0, len(body), size)]
    head = b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nTransfer-Encoding: chunked\r\n\r\n"
    return head + b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in [*pieces, b""])


def tagged(body, content_type="text/html"):
    """Answers 304 to a request that has its entity tag."""
    tag = f'"{digest(body.encode())}"'

    def answer(hit):
        if hit.headers.get("if-none-match") == tag:
            return f"HTTP/1.1 304 Not Modified\r\nETag: {tag}\r\n\r\n".encode()
        return response(body, content_type=content_type, headers=[f"ETag: {tag}"])

    return answer


def checked_first(web, host="127.0.0.1"):
    """Seeds that use up the full fetches with which a recrawl checks a host's 304s."""
    kinds = {f"/checked-{n}": "text/html" for n in range(3)} | {"/checked": "text/plain"}
    web.routes |= {path: tagged(path, kind) for path, kind in kinds.items()}
    return [web.url(path, host) for path in kinds]


def assert_revisits_resolve(archive):
    originals = {r.headers["WARC-Record-ID"]: r.headers for r in archive.records("response")}
    for revisit in archive.records("revisit"):
        original = originals[revisit.headers["WARC-Refers-To"]]
        assert original["WARC-Payload-Digest"] == revisit.headers["WARC-Payload-Digest"]
