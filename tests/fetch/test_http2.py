"""The HTTP/2 connection, against frames that no well-behaved server would send, and nginx."""

import asyncio
import random

import pytest
from h2.errors import ErrorCodes
from hyperframe.frame import DataFrame, PingFrame, PushPromiseFrame, SettingsFrame

from archivecrawl.common.http.parser import MAX_HEAD, UnreadableResponse
from archivecrawl.fetch.http import http2
from archivecrawl.fetch.http.client import HttpClient
from archivecrawl.fetch.http.connection import Limits
from archivecrawl.fetch.http.connector import Connector
from archivecrawl.fetch.http.route import Route, endpoint_of, proxy_at
from tests.support.http2 import Http2Web, data, go_away, hang_up, headers, raw, reset, whole
from tests.support.needs import free_port
from tests.support.nginx import nginx
from tests.support.proxy import act_as_proxy
from tests.support.tls import server_context
from tests.support.web import in_turn, response

GET = b"GET / HTTP/1.1\r\nHost: a.test:1\r\n\r\n"
OK = b"HTTP/1.1 200 OK\r\n"
PATIENT = Limits(30, 30)


@pytest.fixture(scope="module")
def _server():
    server = Http2Web()
    yield server
    server.stop()


@pytest.fixture
def server(_server):
    _server.hits.clear()
    return _server


def fetch(url, *messages, limits=PATIENT, proxy=None):
    """The reply to the last of the messages, which one client sends in turn."""

    async def send():
        client, route = HttpClient(Connector()), Route(endpoint_of(url), proxy, http2=True)
        try:
            for message in messages or [GET]:
                method = message.split()[0].decode()
                reply = await client.send(method, message, route, ["127.0.0.1"], limits)
        finally:
            client.close()
        return reply

    return asyncio.run(send())


def length(*numbers):
    return headers(*(("content-length", number) for number in numbers))


@pytest.mark.parametrize(
    ("frames", "is_whole", "annotations"),
    [
        ([headers(), data(b"bo"), data(b""), data(b"dy", end=True)], True, []),
        ([length("4"), data(b"body"), data(b"", end=True)], True, []),
        ([length("2"), data(b"body", end=True)], True, ["surplus:2"]),
        ([length("four"), data(b"body", end=True)], True, []),
        ([length("4", "9"), data(b"body", end=True)], True, ["conflictingLengths"]),
        ([length("9"), data(b"body", end=True)], False, []),
        ([headers(), data(b"body", end=True), reset(ErrorCodes.NO_ERROR)], True, []),
        ([headers(), data(b"body"), reset(ErrorCodes.NO_ERROR)], False, ["h2:NO_ERROR"]),
        ([length("4"), data(b"body"), reset(ErrorCodes.CANCEL)], False, ["h2:CANCEL"]),
        ([headers(), data(b"body"), reset(999)], False, ["h2:999"]),
        ([headers(), data(b"body"), hang_up], False, []),
        ([go_away(takes_stream=True), *whole(b"body")], True, []),
        ([headers(), data(b"bo"), go_away(takes_stream=True), data(b"dy", end=True)], True, []),
        ([headers(), data(b"body"), go_away(takes_stream=True), hang_up], False, []),
        ([headers(), data(b"body"), go_away(takes_stream=False)], False, ["h2:NO_ERROR"]),
        ([headers(), data(b"body"), go_away(2, takes_stream=True)], False, ["h2:INTERNAL_ERROR"]),
        ([headers(), data(b"body"), headers()], False, ["h2:PROTOCOL_ERROR"]),
        ([headers(), data(b"body"), data(bytes(20_000))], False, ["h2:FRAME_SIZE_ERROR"]),
    ],
)
def test_a_body_is_whole_only_if_its_stream_ended(server, frames, is_whole, annotations):
    server["/"] = frames
    reply = fetch(server.url())
    assert reply.exchange.body.read() == b"body"
    assert reply.exchange.truncated == (None if is_whole else "disconnect")
    assert reply.anomalies == annotations


@pytest.mark.parametrize(
    ("frames", "annotation"),
    [
        ([reset(ErrorCodes.INTERNAL_ERROR)], "h2:INTERNAL_ERROR"),
        ([go_away(ErrorCodes.ENHANCE_YOUR_CALM, takes_stream=True)], "h2:ENHANCE_YOUR_CALM"),
        ([reset(ErrorCodes.HTTP_1_1_REQUIRED)], "httpVersionRefused"),
        ([headers(("a", "b"), status=None)], "h2:badStatus"),
        ([headers(status="200 OK\r\nx: y")], "h2:badStatus"),
        ([headers((":status", "404"))], "h2:badStatus"),
        ([headers(status="101")], "h2:badStatus"),
        ([headers(("a", "b"), (":status", "103"), status=None), data(OK)], "h2:badStatus"),
        ([data(OK + b"\r\n", end=True)], "h2:PROTOCOL_ERROR"),
        ([raw(DataFrame(7, b"other stream"))], "h2:PROTOCOL_ERROR"),
        ([raw(PushPromiseFrame(1, 2, flags=["END_HEADERS"]))], "h2:PROTOCOL_ERROR"),
        ([headers(*[("a", "b" * 3000)] * (MAX_HEAD // 3000))], "headersTooLong"),
        ([headers(("a", "b" * 16000), status="103")] * 70, "headersTooLong"),
        ([raw(PingFrame())] * 101, "h2:ENHANCE_YOUR_CALM"),
    ],
)
def test_what_is_no_response_is_not_stored(server, frames, annotation, monkeypatch):
    monkeypatch.setattr(http2, "_MAX_CONTROL_FRAMES", 100)
    server["/"] = frames
    with pytest.raises(UnreadableResponse, match=f"^{annotation}$"):
        fetch(server.url())


@pytest.mark.parametrize(
    "refusal", [reset(ErrorCodes.REFUSED_STREAM), go_away(takes_stream=False), hang_up]
)
def test_a_request_that_a_kept_connection_did_not_take_goes_again(server, refusal):
    server["/"] = in_turn(whole(b"first"), [refusal], whole(b"second"))
    assert fetch(server.url(), GET, GET).exchange.body.read() == b"second"
    first, refused, again = (hit.connection for hit in server.hits)
    assert first == refused != again


def test_no_header_starts_a_line_or_changes_the_framing(server):
    bad = [("a", "1\r\n\r\nb: 2\0"), ("c\r\nd", "3"), (" e", "4"), (":path", "/"), ("f:g", "5")]
    bad += [("transfer-encoding", "chunked"), ("Set-Cookie", "x=1"), ("set-cookie", "y=2")]
    server["/"] = [headers(*bad), data(b"0\r\n\r\nbody", end=True)]
    reply = fetch(server.url())
    assert (
        reply.exchange.head == OK + b"a: 1    b: 2 \r\nset-cookie: x=1\r\nset-cookie: y=2\r\n\r\n"
    )
    assert reply.exchange.payload.read() == b"0\r\n\r\nbody"
    assert reply.anomalies == ["badHeaders"]


def test_early_hints_and_trailers_are_kept_apart(server):
    hints, trailers = (
        headers(("link", "</a>"), status="103"),
        headers(("sum", "1"), status=None, end=True),
    )
    server["/"] = [hints, headers(), data(b"body"), trailers]
    exchange = fetch(server.url()).exchange
    assert exchange.interim == b"HTTP/1.1 103 Early Hints\r\nlink: </a>\r\n\r\n"
    assert (exchange.head, exchange.trailers) == (OK + b"\r\n", b"sum: 1\r\n")
    assert not exchange.truncated


@pytest.mark.parametrize(("method", "status"), [(b"HEAD", "200"), (b"GET", "304")])
def test_a_length_without_a_body(server, method, status):
    server["/"] = [headers(("content-length", "9"), status=status), data(b"", end=True)]
    assert not fetch(server.url(), GET.replace(b"GET", method)).exchange.truncated


def test_the_stored_request_has_what_was_sent(server):
    server["/"] = whole(b"")
    kept = GET.replace(b"\r\n\r\n", b"\r\nX-A: b\r\n\r\n")
    exchange = fetch(server.url(), kept.replace(b"X-A", b"Connection: close\r\nX-A")).exchange
    assert (exchange.request, exchange.protocol) == (kept, "h2c")
    pseudo = {":method": "GET", ":authority": "a.test:1", ":scheme": "http", ":path": "/"}
    assert server.hits[0].headers == pseudo | {"x-a": "b"}
    assert server.settings[SettingsFrame.ENABLE_PUSH] == 0


def test_limits_cut_a_stream_short(server):
    server["/"] = [headers(), data(b"body"), data(b"more", end=True)]
    exchange = fetch(server.url(), limits=Limits(30, 30, max_size=6)).exchange
    assert (exchange.body.read(), exchange.truncated) == (b"bodymo", "length")
    server["/"] = [headers(("content-type", "text/event-stream")), data(b"body")]
    exchange = fetch(server.url(), limits=Limits(30, 30, stream_time=0.05)).exchange
    assert (exchange.truncated, exchange.is_sample) == ("time", True)


@pytest.mark.parametrize("proxy_speaks_tls", [False, True])
def test_through_the_tunnel_of_an_http_proxy(make_web, tmp_path, proxy_speaks_tls):
    proxy = act_as_proxy(make_web(tls=server_context(tmp_path) if proxy_speaks_tls else None))
    server = Http2Web(server_context(tmp_path))
    server["/"] = whole(b"body")
    exchange = fetch(server.url(), proxy=proxy_at(proxy.url(""))).exchange
    server.stop()
    assert (exchange.body.read(), exchange.protocol) == (b"body", "h2")
    assert [hit.method for hit in proxy.hits] == ["CONNECT"]


def test_bodies_larger_than_the_windows_and_a_server_that_retires_connections(
    web, tmp_path, monkeypatch
):
    monkeypatch.setattr(http2, "_WINDOW", 100_000)
    port, body = free_port(), random.Random(1).randbytes(900_000)
    web["/"] = lambda hit: response(hit.body[::-1])
    post = b"POST / HTTP/1.1\r\nHost: a.test\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
    servers = f"""server {{
        listen 127.0.0.1:{port} http2; keepalive_requests 2;
        location / {{ proxy_pass {web.url()}; proxy_buffering off; proxy_request_buffering off; }}
    }}"""
    with nginx(tmp_path, servers, port):
        exchange = fetch(f"http://127.0.0.1:{port}/", *[post] * 4).exchange
    assert (exchange.body.read(), exchange.truncated) == (body[::-1], None)
    assert len(web.hits) == 4
