"""Odd things that real servers send. Each has a link in its payload, to show that it was read."""

import gzip
from typing import NamedTuple

from archivecrawl.common.http.exchange import Truncation

BODY = b'<a href="found">a link</a>'
OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n"
LENGTH = b"Content-Length: %d\r\n" % len(BODY)
CHUNKED = OK + b"Transfer-Encoding: chunked\r\n\r\n"
GZIPPED = gzip.compress(BODY, mtime=0)


class Oddity(NamedTuple):
    sent: bytes
    payload: bytes = BODY
    #: Whether the server closes the connection afterwards.
    closes: bool = False
    truncated: Truncation | None = None
    interim: bytes = b""
    status: int = 200


def with_header(lines):
    return Oddity(OK + lines + LENGTH + b"\r\n" + BODY)


def with_status_line(line, status=200):
    return Oddity(
        line + b"\r\nContent-Type: text/html\r\n" + LENGTH + b"\r\n" + BODY, status=status
    )


def chunks(size, line=b"%x\r\n", end=b"\r\n"):
    pieces = [BODY[start : start + size] for start in range(0, len(BODY), size)]
    return b"".join(line % len(piece) + piece + end for piece in pieces)


PLAIN = with_header(b"")
HINTS = b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n"

ODDITIES = {
    "plain": PLAIN,
    "header-case-order-and-duplicates": with_header(b"x-B: 1\r\nX-a: 2\r\nX-b: 3\r\nx-B: 1\r\n"),
    "header-spacing": with_header(b"X-A:1\r\nX-B:   2  \t\r\nX-C :3\r\nX-D:\r\n"),
    "folded-header": with_header(b"X-Folded: one\r\n two\r\n\tthree\r\n"),
    "long-header": with_header(b"X-Long: " + b"a" * 20_000 + b"\r\n"),
    "huge-header": with_header(b"X-Long: " + b"a" * 300_000 + b"\r\n"),
    "many-headers": with_header(b"".join(b"X-%d: v\r\n" % n for n in range(2000))),
    "line-without-colon": with_header(b"these are just some words\r\n"),
    "illegal-header-name": with_header("“X-Quoted”: v\r\n: no name\r\n".encode()),
    "raw-bytes-in-header": with_header(b"X-Raw: \xfe\x00\xff\r\n"),
    "broken-cookie": with_header(b"Set-Cookie: \xff=\x00;;; expires=never; domain=\xfe\r\n"),
    "repeated-length": with_header(LENGTH),
    "no-reason-phrase": with_status_line(b"HTTP/1.1 200"),
    "foreign-reason-phrase": with_status_line(b"HTTP/1.1 200 \xcd lagi"),
    "lower-case-version": with_status_line(b"http/1.1  200  ok"),
    "unknown-status": with_status_line(b"HTTP/1.1 299 Fine", 299),
    "bare-lf": Oddity(PLAIN.sent.replace(b"\r\n", b"\n")),
    "mixed-line-ends": Oddity(OK + LENGTH.replace(b"\r", b"") + b"\r\n" + BODY),
    "http-1.0-until-close": Oddity(b"HTTP/1.0 200 OK\r\n\r\n" + BODY, closes=True),
    "http-0.9": Oddity(BODY, closes=True),
    "length-not-a-number": Oddity(OK + b"Content-Length: many\r\n\r\n" + BODY, closes=True),
    "length-negative": Oddity(OK + b"Content-Length: -1\r\n\r\n" + BODY, closes=True),
    "length-as-list": Oddity(OK + b"Content-Length: 26, 26\r\n\r\n" + BODY),
    "lengths-conflict": with_header(b"Content-Length: 3\r\n"),
    "lengths-conflict-and-close": with_header(b"Content-Length: 900\r\n")._replace(closes=True),
    "length-too-small": Oddity(OK + b"Content-Length: 3\r\n\r\n" + BODY),
    "length-too-large": Oddity(
        OK + b"Content-Length: 500\r\n\r\n" + BODY, closes=True, truncated=Truncation.DISCONNECT
    ),
    "chunks-of-7": Oddity(CHUNKED + chunks(7) + b"0\r\n\r\n"),
    "chunks-of-50": Oddity(CHUNKED + chunks(50) + b"0\r\n\r\n"),
    "chunk-extensions": Oddity(CHUNKED + chunks(11, b'00%X ;a="b"\r\n') + b"000;c\r\n\r\n"),
    "chunk-trailers": Oddity(CHUNKED + chunks(9) + b"0\r\nX-Sum: 1\r\nX-End: 2\r\n\r\n"),
    "chunks-with-bare-lf": Oddity(CHUNKED + chunks(9, b"%x\n", b"\n") + b"0\n\n"),
    "chunks-and-length": Oddity(
        CHUNKED[:-2] + b"Content-Length: 2\r\n\r\n" + chunks(9) + b"0\r\n\r\n"
    ),
    "chunks-without-last-line": Oddity(CHUNKED + chunks(9) + b"0\r\n", closes=True),
    "chunks-cut-short": Oddity(CHUNKED + chunks(9), closes=True, truncated=Truncation.DISCONNECT),
    "chunked-in-name-only": Oddity(CHUNKED + BODY + b"\nmore", BODY + b"\nmore", closes=True),
    "gzip": Oddity(OK + b"Content-Encoding: gzip\r\n\r\n" + GZIPPED, GZIPPED, closes=True),
    "gzip-in-name-only": with_header(b"Content-Encoding: gzip\r\n"),
    "interim-responses": PLAIN._replace(interim=HINTS),
    "blank-lines-first": PLAIN._replace(interim=b"\r\n\r\n"),
    "byte-order-mark-first": PLAIN._replace(interim=b"\xef\xbb\xbf"),
}
