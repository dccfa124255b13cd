"""The cookie middleware, given responses and requests without a crawl."""

import json
from types import SimpleNamespace

import pytest
from scrapy import Request
from scrapy.http import Response
from scrapy.settings import Settings

from archivecrawl.fetch.cookies.jars import Jars
from archivecrawl.fetch.cookies.middleware import CookiesMiddleware
from archivecrawl.runtime.context import CrawlContext

SITE = "http://www.heron.test"


class Ledger(dict):
    put_state = dict.__setitem__
    get_state = dict.get


class Visitor:
    def __init__(self):
        self.ledger = Ledger()

    def restart(self):
        self.middleware = CookiesMiddleware(SimpleNamespace(settings=Settings(), spider=None))

    def receive(self, *lines, url=SITE + "/"):
        self.middleware.process_response(Request(url), Response(url, headers={"Set-Cookie": lines}))

    def send(self, url=SITE + "/", **options):
        self.middleware.process_request(request := Request(url, **options))
        return (request.headers.get("Cookie") or b"").decode("latin-1")


@pytest.fixture
def visitor(monkeypatch):
    visitor = Visitor()
    monkeypatch.setattr(CrawlContext, "of", lambda crawler: SimpleNamespace(store=visitor.ledger))
    visitor.restart()
    return visitor


def test_a_full_jar_drops_the_least_recently_used_even_after_a_restart(visitor):
    visitor.receive(*(f"c{n}=1; Path=/{n}" for n in range(180)))
    assert visitor.send(f"{SITE}/0") == "c0=1"
    visitor.restart()

    visitor.receive("needed=1")

    sent = [visitor.send(f"{SITE}/{n}") for n in range(3)]
    assert sent == ["c0=1; needed=1", "needed=1", "c2=1; needed=1"]


@pytest.mark.slow
def test_a_cookie_for_each_page_pushes_out_neither_an_old_session_nor_a_new_one(visitor):
    visitor.receive("session=1")
    for n in range(400):
        visitor.receive(f"viewed_{n}=1", *["consent=1"] * (n == 200))
        sent = visitor.send().split("; ")
    assert sent == ["session=1", "consent=1", *(f"viewed_{n}=1" for n in range(222, 400))]


def test_expired_and_oversized_cookies_take_no_room(visitor, monkeypatch):
    visitor.receive("first=1")
    visitor.receive(*(f"c{n}=1; Max-Age=60" for n in range(179)))
    monkeypatch.setattr("time.time", lambda: 4e9)
    visitor.receive("last=1", "first=" + "x" * 5000)
    assert visitor.send() == "first=1; last=1"


@pytest.mark.parametrize(
    ("date", "is_past"),
    [
        ("Thu Jan 01 1970 00:00:01 GMT+0000 (UTC)", True),
        ("Monday, 3-February-97 1:2:3 CET", True),
        ("04:05:06 2001 mar 9th", True),
        ('"Mon, 01 Jan 1601 00:00:00 GMT"', True),
        ("Tue, 01-Jan-69 00:00:00 GMT", False),
        ("Mon, 01 Jan 1600 00:00:00 GMT", False),
        ("30 Feb 2001 00:00:00", False),
        ("1 Feb 2001 24:00:00", False),
        ("1 Feb 2001", False),
        ("0", False),
    ],
)
def test_dates(visitor, date, is_past):
    visitor.receive("a=1")
    visitor.receive(f"a=2; Expires={date}")
    assert visitor.send() == ("" if is_past else "a=2")


@pytest.mark.parametrize(
    ("lines", "url", "sent"),
    [
        (["a=1; Path=/x; Path=/y"], "/y", "a=1"),
        (["a=1; Path=/x; Path=/y"], "/x", ""),
        (["a=1; Path=/x; Path=y"], "/z", "a=1"),
        (["a=1; Path=/x"], "/xy", ""),
        (["a=1; Max-Age=0; Max-Age=60; Max-Age=soon"], "/", "a=1"),
        (["a=1; Max-Age=60; Expires=1 Jan 1999 0:0:0"], "/", "a=1"),
        (["a=1; Max-Age=" + "9" * 900], "/", "a=1"),
        (["a=1; Domain=other.test; Domain=heron.test; Domain="], "//img.heron.test/", "a=1"),
        (["a=1; Domain=test", "b=1; Domain=img.heron.test", "c=1"], "//img.heron.test/", ""),
        (["bare", "=1", "a=1\0; Secure", " $b c = 2 "], "/", "$b c=2"),
        (["z=1", "a=1; Domain=heron.test", "m=1; Path=/x", "z=2"], "/x/y", "m=1; z=2; a=1"),
    ],
)
def test_attributes_and_order(visitor, lines, url, sent):
    visitor.receive(*lines)
    visitor.restart()
    assert visitor.send(Response(SITE).urljoin(url)) == sent


def test_no_cookie_is_set_or_deleted_for_a_public_suffix_or_another_host(visitor):
    visitor.receive("a=1", "b=1; Domain=co.uk", url="http://www.heron.co.uk/")
    visitor.receive("a=; Max-Age=0; Domain=www.heron.co.uk", url="http://img.heron.co.uk/")
    assert visitor.send("http://www.heron.co.uk/") == "a=1"


@pytest.mark.parametrize("url", [SITE, "http://localhost", "http://[::1]", "http://127.0.0.1"])
def test_a_requests_own_cookies_join_the_jar(visitor, url):
    assert visitor.send(url, cookies={"own": 1}) == "own=1"
    visitor.restart()
    assert visitor.send(url) == "own=1"


def saved(name, value, domain):
    """A jar as the first release stored it."""
    unset = dict.fromkeys(["port", "expires", "comment", "comment_url"])
    false = ["port_specified", "domain_initial_dot", "path_specified", "secure"]
    fields = {"version": 0, "name": name, "value": value, "domain": domain, "path": "/"}
    rest = {"domain_specified": domain[0] == ".", "discard": True, "rfc2109": False, "rest": {}}
    return json.dumps([fields | unset | dict.fromkeys(false, False) | rest]).encode()


@pytest.mark.parametrize(
    ("site", "domain", "url", "value", "sent"),
    [
        ("heron.test", "www.heron.test", SITE, "\uf7fe", "a=\xfe"),
        ("heron.test", ".heron.test", SITE, None, "a"),
        ("localhost", "localhost.local", "http://localhost/", "1", "a=1"),
        ("::1", "ipv6.invalid", "http://[::1]/", "1", "a=1"),
    ],
)
def test_a_jar_of_the_first_release_loads(visitor, site, domain, url, value, sent):
    visitor.ledger["has-cookies"] = b"1"
    visitor.ledger[f"cookies/{site}/None/4f53cda18c2baa0c"] = saved("a", value, domain)
    visitor.restart()
    assert visitor.send(url) == sent


def test_a_jar_of_the_first_release_still_belongs_to_its_cookie_file(tmp_path):
    (tmp_path / "c.txt").write_text("heron.test\tFALSE\t/\tFALSE\t0\ts\tfile\n")
    ledger = Ledger({"cookies/heron.test/None/55a003c64cf7437e": saved("s", "new", "heron.test")})
    context = SimpleNamespace(
        store=ledger, job=SimpleNamespace(folder=SimpleNamespace(path=tmp_path))
    )
    assert [cookie.value for cookie in Jars(context).get("heron.test", None, "c.txt")] == ["new"]
