"""A Scrapy request as it goes on the wire."""

import re
from pathlib import Path

from scrapy import Request

from archivecrawl.common.urls import authority, origin, target
from archivecrawl.fetch.http.route import Proxy, Route, TlsVerification, endpoint_of, proxy_at
from archivecrawl.items import Capture
from archivecrawl.job.secrets import expand_url

#: The meta key of a login form's fields. A middleware cannot change a request's own body.
LOGIN_BODY = "_archive_login"

_LINE_BREAKS = re.compile(rb"[\r\n\0]")
_NOT_IN_TARGET = re.compile(rb"[^!-~]")
_METHODS_WITH_BODY = ("POST", "PUT", "PATCH")


def proxy_for(request: Request, url: str) -> Proxy:
    """Scrapy's proxy middleware moves the password from the proxy's URL to a header."""
    proxy = proxy_at(url)
    authorization = request.headers.get(b"Proxy-Authorization")
    return proxy._replace(authorization=authorization) if authorization else proxy


def route_for(request: Request, capture: Capture, job_folder: Path) -> Route:
    """The route by which the archive spider reaches a capture's server."""
    config = capture.config.fetch
    url = request.meta["proxy"] if "proxy" in request.meta else expand_url(config.proxy)
    endpoint, proxy = endpoint_of(capture.url), proxy_for(request, url) if url else None
    to_server = endpoint.tls and capture.sends_secret
    to_proxy = bool(proxy and proxy.endpoint.tls and proxy.authorization)
    if not (to_server or to_proxy):
        return Route(endpoint, proxy)
    ca_file = job_folder / config.ca_file if config.ca_file else None
    return Route(endpoint, proxy, verification=TlsVerification(to_server, to_proxy, ca_file))


def request_target(url: str) -> bytes:
    return _NOT_IN_TARGET.sub(lambda byte: b"%%%02X" % byte[0][0], target(url).encode())


def serialize(request: Request, url: str, forwarder: Proxy | None = None) -> bytes:
    """`url` is the request's, with a path and no fragment."""
    path = request_target(url)
    body: bytes = request.meta.get(LOGIN_BODY, request.body)
    headers = dict(dict.items(request.headers))
    host = headers.pop(b"Host", None) or [authority(url).encode()]
    headers.pop(b"Proxy-Authorization", None)
    if forwarder:
        path = origin(url).encode() + path
        if forwarder.authorization:
            headers[b"Proxy-Authorization"] = [forwarder.authorization]
    if body or request.method in _METHODS_WITH_BODY:
        headers[b"Content-Length"] = [b"%d" % len(body)]
    lines = [b"%s %s HTTP/1.1" % (request.method.encode(), path), b"Host: " + host[-1]]
    lines += [b"%s: %s" % (name, value) for name, values in headers.items() for value in values]
    return join_head(lines) + body


def join_head(lines: list[bytes]) -> bytes:
    # A value from the web, as a cookie's is, must never be able to start a line of its own.
    if _LINE_BREAKS.search(b"".join(lines)):
        lines = [_LINE_BREAKS.sub(b" ", line) for line in lines]
    return b"\r\n".join([*lines, b"", b""])
