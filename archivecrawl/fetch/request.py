"""A Scrapy request as it goes on the wire."""

import re

from scrapy import Request

from archivecrawl.fetch.pool import Endpoint
from archivecrawl.urls import authority, hostname, target

_LINE_BREAKS = re.compile(rb"[\r\n\0]")
_NOT_IN_TARGET = re.compile(rb"[^!-~]")
_METHODS_WITH_BODY = ("POST", "PUT", "PATCH")


def endpoint_of(url: str) -> Endpoint:
    tls = url.startswith("https:")
    port = authority(url).rpartition("]")[2].partition(":")[2]
    return Endpoint(hostname(url), int(port) if port else 443 if tls else 80, tls)


def serialize(request: Request) -> bytes:
    path = target(request.url.partition("#")[0]).encode()
    path = _NOT_IN_TARGET.sub(lambda byte: b"%%%02X" % byte[0][0], path)
    headers = dict(dict.items(request.headers))
    host = headers.pop(b"Host", None) or [authority(request.url).encode()]
    if request.body or request.method in _METHODS_WITH_BODY:
        headers[b"Content-Length"] = [b"%d" % len(request.body)]
    lines = [b"%s %s HTTP/1.1" % (request.method.encode(), path), b"Host: " + host[-1]]
    lines += [b"%s: %s" % (name, value) for name, values in headers.items() for value in values]
    # A value from the web, as a cookie's is, must never be able to start a line of its own.
    if _LINE_BREAKS.search(b"".join(lines)):
        lines = [_LINE_BREAKS.sub(b" ", line) for line in lines]
    return b"\r\n".join([*lines, b"", request.body])
