import asyncio
import time

import pytest

from archivecrawl.fetch.http import connection
from archivecrawl.fetch.http.client import HttpClient
from archivecrawl.fetch.http.connection import Limits
from archivecrawl.fetch.http.connector import Connector
from archivecrawl.fetch.http.route import Route, endpoint_of
from tests.support.web import in_turn, page, response, then_close


@pytest.mark.parametrize(("method", "is_repeated"), [("GET", True), ("POST", False)])
def test_only_a_harmless_request_goes_again_after_a_hang_up(web, tmp_path, method, is_repeated):
    web["/"] = in_turn(page(), then_close(b""), page())
    message, route = f"{method} / HTTP/1.1\r\n\r\n".encode(), Route(endpoint_of(web.url()))

    async def twice():
        client = HttpClient(Connector(), tmp_path)
        for _ in range(2):
            reply = await client.send(method, message, route, [web.address], Limits(30, 30))
        client.close()
        return reply

    assert (asyncio.run(twice()).exchange is not None) == is_repeated
    assert len(web.hits) == 2 + is_repeated


@pytest.mark.slow
def test_a_connection_that_stays_idle_is_closed(web, tmp_path, monkeypatch):
    monkeypatch.setattr("archivecrawl.fetch.http.client._IDLE_SECONDS", 0.01)
    web["/"] = page()
    message, route = b"GET / HTTP/1.1\r\n\r\n", Route(endpoint_of(web.url()))

    async def fetch_and_wait():
        client = HttpClient(Connector(), tmp_path)
        reply = await client.send("GET", message, route, [web.address], Limits(30, 30))
        assert reply.connection.is_open
        while reply.connection.is_open:
            await asyncio.sleep(0.05)

    asyncio.run(asyncio.wait_for(fetch_and_wait(), 30))


def test_what_follows_the_declared_length_is_awaited_if_the_server_is_to_close(
    web, tmp_path, monkeypatch
):
    def answer(hit):
        hit.send(response("declared", headers=["Connection: close"]))
        time.sleep(0.1)
        return then_close(b" and late")

    monkeypatch.setattr(connection, "_LINGER", 30)
    web["/"] = answer
    message, route = b"GET / HTTP/1.1\r\n\r\n", Route(endpoint_of(web.url()))

    async def fetch():
        client = HttpClient(Connector(), tmp_path)
        return await client.send("GET", message, route, [web.address], Limits(30, 30))

    assert asyncio.run(fetch()).exchange.content(100) == b"declared and late"
