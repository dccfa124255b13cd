"""Makes an exchange for a response that did not come through our handler."""

import time
from http.client import responses

from scrapy import Request
from scrapy.http import Response

from archivecrawl.common.http.exchange import Truncation
from archivecrawl.common.http.spool import Spool
from archivecrawl.fetch.http.request import LOGIN_BODY, join_head, serialize
from archivecrawl.items import Capture, Exchange, capture_of
from archivecrawl.runtime.scrapy_internals import responsetypes

_FLAGS = {"dataloss": Truncation.DISCONNECT, "download_stopped": Truncation.LENGTH}


def media_type(url: str) -> str:
    """Guesses the type of a resource that comes with no header to declare one."""
    guess, encoding = responsetypes.mimetypes.guess_type(url)
    if encoding == "gzip":
        return "application/gzip"
    return guess if guess and not encoding else "application/octet-stream"


class ReconstructMiddleware:
    """Lets a response from a project's own handler or middleware be archived."""

    def process_response(self, request: Request, response: Response) -> Response:
        capture = capture_of(request)
        if capture and capture.exchange is None and "cached" not in response.flags:
            capture.ended = time.time()
            capture.started = capture.ended - request.meta.get("download_latency", 0)
            reconstruct(capture, request, response)
        return response


def reconstruct(capture: Capture, request: Request, response: Response) -> Exchange:
    body = Spool(response.body)
    exchange = Exchange(response.status, body, body, reconstructed=True)
    exchange.address = str(response.ip_address or "") if not request.meta.get("proxy") else ""
    exchange.truncated = next((_FLAGS[flag] for flag in response.flags if flag in _FLAGS), None)
    if capture.url.startswith(("http:", "https:")):
        _add_head(exchange, request, response)
        if capture.config.fetch.request_records:
            exchange.request = serialize(request, capture.url)
        exchange.has_secret_body = request.meta.pop(LOGIN_BODY, None) is not None
    else:
        exchange.record_type, exchange.block_type = "resource", media_type(capture.url)
    capture.receive(exchange)
    capture.annotations.append("reconstructed")
    return exchange


def _add_head(exchange: Exchange, request: Request, response: Response) -> None:
    """The framing headers are made to fit the body, which has lost its own framing."""
    headers = {name: values for name, values in response.headers.items() if values}
    headers.pop(b"Transfer-Encoding", None)
    if request.method != "HEAD" and response.status not in (204, 304):
        headers[b"Content-Length"] = [b"%d" % len(response.body)]
    lines = [f"HTTP/1.1 {response.status} {responses.get(response.status, '')}".encode()]
    lines += [b"%s: %s" % (name, value) for name, values in headers.items() for value in values]
    exchange.head = join_head(lines)
    exchange.headers = {name.lower(): values for name, values in headers.items()}
