"""A robots.txt that is huge, and one that is no robots.txt."""

import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from protego import Protego

from archivecrawl.fetch.prefetch import robots_rules
from archivecrawl.fetch.prefetch.robots_rules import RobotsRules
from tests.support.web import in_turn, page, redirect, response


def plain(text):
    return response(text, content_type="text/plain")


def wildcards(count, name="x"):
    return "User-agent: *\n" + "".join(f"Disallow: /*{name}{n}y*z\n" for n in range(count))


def test_thousands_of_wildcard_rules_are_obeyed_and_named(runner, web):
    # In quadratic time, each forbidden URL would take a minute.
    web["/robots.txt"] = plain(wildcards(23_000))
    web["/"] = page("/open", *(f"/x{n}yz" for n in range(20)))

    result = runner.crawl(web.url(), "-s", "politeness.connections=8")

    refused = {line.url: line.annotations for line in result.log() if line.status == -9998}
    assert refused == {web.url(f"/x{n}yz"): f"disallow:/*x{n}y*z" for n in range(20)}
    assert web.paths().count("/robots.txt") == web.paths().count("/open") == 1


@pytest.mark.slow
def test_the_cache_of_rules_is_bounded_in_bytes():
    cache = robots_rules.RulesCache(200_000)
    texts = [wildcards(1000, f"host{number}-") for number in range(25)]
    tracemalloc.start()
    for number, text in enumerate(texts):
        cache.put(number, RobotsRules(text, "archivecrawl"))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 300_000
    assert not cache.get(24).allows("http://a.test/host24-7yz")
    assert 2 < sum(cache.get(number) is not None for number in range(25)) < 25


def test_a_page_in_place_of_robots_txt_leaves_the_earlier_rules_in_force(runner, web):
    later = {
        "html.test": (response("<!doctype html>\n<h1>Back soon</h1>\nSitemap\n"), -9998),
        "echo.test": (response("<html><pre>\nUser-Agent: archivecrawl\nHost: a</pre>"), -9998),
        "text.test": (plain("Down for maintenance.\nAllow us an hour."), -9998),
        "json.test": (response('{"error": "maintenance"}', content_type="application/json"), -9998),
        "moved.test": (redirect("/maintenance"), -9998),
        "empty.test": (plain(""), 200),
        "comment.test": (plain("# All are welcome"), 200),
        "sitemap.test": (plain("Sitemap: /map.xml"), 200),
        "mislabelled.test": (response("User-agent: *\nDisallow:"), 200),
        "gone.test": (response("<p>Not found", "404 Not Found"), 200),
    }
    for host, (answer, _) in later.items():
        web[host, "/robots.txt"] = in_turn(plain("User-agent: *\nDisallow: /closed"), answer)
    web["/"], web["/closed"], web["/maintenance"] = page("/closed"), page(), page(text="Back soon")

    result = runner.crawl(
        *(web.url(host=host) for host in later), "-s", "politeness.robots_validity=0"
    )

    statuses = {host: result.line(web.url("/closed", host)).status for host in later}
    assert statuses == {host: status for host, (_, status) in later.items()}
    noted = [line.url for line in result.log() if "robots.txt:earlierRulesKept" in line.annotations]
    assert web.url("/robots.txt", "html.test") in noted


def _joined(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=4).map("".join)


_PIECES = ("/", "a", "b", "*", "$", "?", "=", "%2F", "%2a", "%61", "é", "%C3%A9", "/index.html")
_FIELDS = ("Allow: /", "Disallow: /", "disallow:", "Disalow: /", "Disallow /", "Allow: *")
_LINES = st.one_of(
    st.tuples(st.sampled_from(_FIELDS), _joined(*_PIECES)).map("".join),
    st.sampled_from(
        [
            "User-agent: *",
            "useragent: ours",
            "User agent other",
            "Crawl-delay: 2",
            "Host: a",
            "a: b",
        ]
    ),
)


@given(st.lists(_LINES, max_size=8), st.lists(_joined(*_PIECES), min_size=5, max_size=20))
def test_the_answers_are_those_of_protego(lines, paths):
    text = "\n".join(["User-agent: *", *lines])
    ours, theirs = RobotsRules(text, "ours"), Protego.parse(text)
    assert ours.crawl_delay == (theirs.crawl_delay("ours") or 0)
    for url in (f"http://a.test/{path}" for path in paths):
        assert ours.allows(url) == theirs.can_fetch(url, "ours")
