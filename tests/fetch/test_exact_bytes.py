"""What the server sent is what the WARC holds."""

import random
import ssl
import time
from base64 import b64encode

import pytest

from tests.support.anomalies import CHUNKED, ODDITIES, OK
from tests.support.archive import digest
from tests.support.needs import lacking
from tests.support.tls import server_context
from tests.support.web import page, redirect, response, stall, then_close


def test_odd_responses_are_stored_byte_for_byte_and_read_for_links(runner, web):
    web["/"] = page(*(f"/{name}/" for name in ODDITIES))
    for name, odd in ODDITIES.items():
        wire = odd.interim + odd.sent
        web[f"/{name}/"] = then_close(wire) if odd.closes else wire

    result = runner.crawl(web.url())

    records = {record.url: record for record in result.captures()}
    for name, odd in ODDITIES.items():
        record = records[web.url(f"/{name}/")]
        assert record.block == odd.sent, name
        assert record.headers.get("WARC-Truncated") == odd.truncated, name
        assert result.line(record.url).digest == digest(odd.payload), name
        assert f"/{name}/found" in web.paths(), name
        if odd.interim:
            assert b64encode(odd.interim) in result.companion(record, "metadata").block, name
    result.assert_whole()


def test_requests_are_stored_as_the_server_received_them(runner, web):
    web["/"] = response('<a href="/a b/é?q=é|{}#part">', headers=["Set-Cookie: crumb=1"])

    result = runner.crawl(web.url(), toml='operator.contact = "https://library.test/crawler"')

    assert [record.block for record in result.records("request")] == [h.raw for h in web.hits]
    last = web.hits[-1]
    assert (last.headers["cookie"], last.headers["referer"]) == ("crumb=1", web.url())
    assert last.headers["user-agent"].endswith("+https://library.test/crawler)")
    assert {record.headers["WARC-IP-Address"] for record in result.captures()} == {"127.0.0.1"}


def test_another_origin_is_told_only_the_referring_origin(runner, web):
    web["/?token=1"] = page(embeds=["/own.png", web.url("/far.png", "other.test")])
    runner.crawl(web.url("/?token=1"))
    told = {hit.path: hit.headers.get("referer") for hit in web.hits}
    assert (told["/own.png"], told["/far.png"]) == (web.url("/?token=1"), web.url())


def test_a_cookie_cannot_add_a_header(runner, web):
    web["/"] = response('<a href="/next">', headers=["Set-Cookie: a=1\rX-Forged: yes"])
    runner.crawl(web.url())
    assert web.hits[-1].path == "/next"
    assert b"\rX-Forged" not in web.hits[-1].raw


def test_raw_bytes_in_location_are_escaped_once(runner, web):
    web["/"] = sent = redirect("/fréttir")
    result = runner.crawl(web.url())
    assert "/fr%C3%A9ttir" in web.paths()
    assert result.capture(web.url()).block == sent


def test_large_bodies_go_through_the_disk_unchanged(runner, web):
    body = random.Random(1).randbytes(9_000_000)
    web["/"] = page("/plain", "/chunked")
    web["/plain"] = response(body, content_type="video/mp4")
    web["/chunked"] = CHUNKED + b"%x\r\n%s!\r\n0\r\n\r\n" % (len(body) + 1, body)

    result = runner.crawl(web.url())

    for path, payload in (("/plain", body), ("/chunked", body + b"!")):
        record = result.capture(web.url(path))
        assert digest(record.block) == digest(web.routes[path])
        assert record.headers["WARC-Payload-Digest"] == digest(payload)


@pytest.mark.parametrize("farewell", [b"", response("", "408 Request Timeout")], ids=["", "408"])
def test_one_connection_serves_many_requests_and_a_stale_one_is_replaced(runner, web, farewell):
    web["/"] = page("/a")
    web["/a"] = page("/b")

    def drop_if_reused(hit):
        return then_close(farewell) if hit.connection == 0 else page()

    web["/b"] = drop_if_reused

    result = runner.crawl(web.url(), "-s", "retry.attempts=1")

    asked = [(hit.path, hit.connection) for hit in web.hits if hit.path != "/favicon.ico"]
    assert asked == [("/robots.txt", 0), ("/", 0), ("/a", 0), ("/b", 0), ("/b", 1)]
    line = result.line(web.url("/b"))
    assert (line.status, line.annotations) == (200, "-")


def test_each_way_of_being_cut_short_is_kept_and_marked(runner, web):
    def endless(hit):
        hit.send(OK + b"\r\n")
        while True:
            hit.send(b"la " * (50_000 if hit.path == "/flood" else 1))
            time.sleep(0.02)

    def reset(hit):
        hit.send(OK + b"\r\nhalf")
        time.sleep(0.3)
        hit.reset()

    def stall_in_body(hit):
        hit.send(OK + b"Content-Length: 500\r\n\r\nnine more")
        return stall

    web["/"] = page("/radio", "/flood", "/reset", "/stalls")
    web.routes |= {"/radio": endless, "/flood": endless, "/reset": reset, "/stalls": stall_in_body}

    toml = "[fetch]\ntimeout = 1.5\nmax_time = 3\nmax_size = '200kB'\n[politeness]\nconnections = 4"
    result = runner.crawl(web.url(), toml=toml)

    for path, mark, start in (
        ("/radio", "time", b"la la"),
        ("/flood", "length", b"la la"),
        ("/reset", "disconnect", b"half"),
        ("/stalls", "time", b"nine more"),
    ):
        record = result.capture(web.url(path))
        assert record.headers["WARC-Truncated"] == mark
        assert record.block.partition(b"\r\n\r\n")[2].startswith(start)
    assert result.line(web.url("/flood")).size == "200000"


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1, ssl.TLSVersion.TLSv1_3])
def test_https_with_any_version_and_a_bad_certificate(runner, make_web, version):
    web = make_web(tls=server_context(runner.path, version))
    web["/"] = sent = page(text="secure")
    url = web.url(host="old.test")
    assert runner.crawl(url).capture(url).block == sent


def test_ipv6(runner, make_web):
    try:
        web = make_web("::1")
    except OSError:
        lacking("IPv6 on loopback")
    web["/"] = response('<a href="/next">', headers=["Set-Cookie: crumb=1"])
    result = runner.crawl(web.url())
    assert result.capture(web.url("/next")).headers["WARC-IP-Address"] == "::1"
    assert web.hits[0].headers["host"] == f"[::1]:{web.port}"
    assert web.hits[-1].headers["cookie"] == "crumb=1"
