"""Politeness, as the server sees it."""

import re
from email.utils import formatdate
from itertools import pairwise

import pytest

from tests.support.crawling import wait_until
from tests.support.needs import free_port
from tests.support.web import in_turn, page, response, slowly, stall


def gaps(hits):
    """From the end of each answer to the start of the next request."""
    return [after.started - before.ended for before, after in pairwise(hits)]


def most_at_once(hits):
    return max(sum(h.started <= hit.started < h.ended for h in hits) for hit in hits)


def test_by_default_one_request_at_a_time_with_half_a_second_between(runner, web):
    (runner.path / "jobs/profiles/default.toml").unlink()
    web["/"] = page("/a", "/b", "/slow", "/c")
    web["/slow"] = slowly(page(), 0.3)

    runner.crawl(web.url())

    assert min(gaps(web.hits)) >= 0.5
    assert gaps(web.hits)[web.paths().index("/slow")] >= 5 * 0.3


def test_connections_are_used_and_not_exceeded(runner, web):
    web["/"] = page(*(f"/{n}" for n in range(24)))
    web.default = slowly(page(), 0.4)
    runner.crawl(web.url(), "-s", "politeness.connections=3")
    assert most_at_once(web.hits) == 3


def test_crawl_delay_holds_whatever_the_connections_and_up_to_its_cap(runner, web):
    web["a.test", "/robots.txt"] = response("User-agent: *\nCrawl-delay: 0.7")
    web["b.test", "/robots.txt"] = response("User-agent: *\nCrawl-delay: 86400")
    web["/"] = page("/1", "/2", "/3")

    toml = "[politeness]\nconnections = 4\nmax_crawl_delay = 1"
    runner.crawl(web.url(host="a.test"), web.url(host="b.test"), toml=toml)

    for host, delay in (("a.test", 0.7), ("b.test", 1)):
        assert "/3" in web.paths(host)
        assert min(gaps([hit for hit in web.hits if hit.host == host])) >= delay


def test_retry_after_holds_the_whole_host_up_to_its_cap(runner, web):
    def by_date(hit):
        now, then = (formatdate(10**9 + seconds, usegmt=True) for seconds in (0, 2))
        return response("", "503 Later", headers=[f"Date: {now}", f"Retry-After: {then}"])

    waits = {"seconds.test": 1, "date.test": 2, "capped.test": 2.5}
    web["seconds.test", "/a"] = in_turn(
        response("", "429 Slow", headers=["Retry-After: 1"]), page()
    )
    web["date.test", "/a"] = in_turn(by_date, page())
    web["capped.test", "/a"] = in_turn(response("", "503 X", headers=["Retry-After: 9999"]), page())
    web["/"] = page("/a", "/b")

    result = runner.crawl(*(web.url(host=h) for h in waits), "-s", "politeness.max_retry_after=2.5")

    for host, wait in waits.items():
        hits = [hit for hit in web.hits if hit.host == host]
        assert gaps(hits)[web.paths(host).index("/a")] >= wait
        assert result.line(web.url("/a", host)).status == 200


@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_new_run_keeps_to_the_waits_that_hosts_asked_of_the_last(runner, web, workers):
    text = response("No links, and no favicon", content_type="text/plain")
    web["slow.test", "/robots.txt"] = in_turn(
        response("User-agent: *\nCrawl-delay: 4"), response("")
    )
    web["busy.test", "/"] = in_turn(response("", "503 Later", headers=["Retry-After: 8"]), text)
    web["/"] = text
    waits = {"slow.test": 4, "busy.test": 8}
    runner.crawl(*(web.url(host=h) for h in waits), "--workers", workers, toml="retry.attempts = 1")

    runner.crawl()

    for host, wait in waits.items():
        assert web.paths(host) == ["/robots.txt", "/"] * 2
        assert gaps([hit for hit in web.hits if hit.host == host])[1] >= wait


def test_a_long_wait_from_an_earlier_run_is_announced_and_keeps_to_the_cap(runner, web):
    web["/"] = in_turn(response("", "429 Later", headers=["Retry-After: 3000"]), page())
    runner.crawl(web.url(), toml="retry.attempts = 1", code=1)
    asked = len(web.hits)

    waited = runner.crawl("-s", "limits.seconds=1")

    assert len(web.hits) == asked
    assert re.search("asked an earlier crawl to wait, and (49|50) min", waited.alerts())
    assert runner.crawl("-s", "politeness.max_retry_after=0").line(web.url()).status == 200


def test_failures_are_retried_with_growing_waits_and_every_response_is_archived(runner, web):
    statuses = (429, 502, 503, 504)
    web["/"] = page("/gives-up", "/500", "/hangs-up", "/stalls")
    once = {status: web.url(f"/{status}", f"s{status}.test") for status in statuses}
    for status in statuses:
        web[f"/{status}"] = in_turn(response(f"{status}", f"{status} No"), page(text=status))
    web["/gives-up"] = response("never", "503 No")
    web["/500"] = response("", "500 Oops")
    web["/hangs-up"] = lambda hit: hit.close()
    web["/stalls"] = in_turn(stall, page())
    closed = f"http://127.0.0.1:{free_port()}/"

    result = runner.crawl(
        web.url(), closed, *once.values(), "-s", "retry.delay=0.3", "-s", "fetch.timeout=1"
    )

    for status, url in once.items():
        assert [record.status for record in result.captures(url)] == [status, 200]
        line = result.line(url)
        assert (line.status, line.annotations) == (200, "2t")
    waits = gaps([hit for hit in web.hits if hit.path == "/gives-up"])
    assert [wait >= least for wait, least in zip(waits, (0.3, 0.6, 1.2), strict=True)] == [True] * 3
    assert web.paths().count("/500") == 1
    assert result.line(web.url("/gives-up")).status == 503
    assert result.line(web.url("/hangs-up")).status == -3
    assert result.line(web.url("/stalls")).status == 200
    assert result.line(closed + "robots.txt").status == -2
    assert result.line(closed).status == -61
    (said,) = [line for line in result.output.splitlines() if line.startswith(f"  {closed}: ")]
    assert "robots.txt: could not connect" in said


def test_a_stalled_or_waiting_host_holds_up_no_other(runner, web):
    def until_the_other_is_done(hit):
        wait_until(lambda: "/49" in web.paths("quick.test"))
        return page()

    web["stalled.test", "/"] = until_the_other_is_done
    web["waiting.test", "/robots.txt"] = response("User-agent: *\nCrawl-delay: 300")
    web["quick.test", "/"] = page(*(f"/{n}" for n in range(50)))
    hosts = ("stalled.test", "waiting.test", "quick.test")

    crawl = runner.start(*(web.url(host=h) for h in hosts), "-s", "frontier.connections=2")

    wait_until(
        lambda: any(hit.ended for hit in web.hits if (hit.host, hit.path) == (hosts[0], "/"))
    )
    assert web.paths("waiting.test") == ["/robots.txt"]
    crawl.terminate()
    runner.finish(crawl)


def test_small_hosts_do_not_wait_for_a_large_one(runner, web):
    small = [f"s{n}.test" for n in range(50)]
    web["big.test", "/"] = page(*(f"/{n}" for n in range(5000)))
    web["/"] = page("/1", "/2", "/3", "/4")

    toml = "politeness.connections = 4\nfrontier.connections = 4"
    crawl = runner.start(*(web.url(host=host) for host in ("big.test", *small)), toml=toml)

    wait_until(lambda: all("/4" in web.paths(host) for host in small))
    crawl.terminate()
    runner.finish(crawl)
    last_small = max(n for n, hit in enumerate(web.hits) if hit.host != "big.test")
    assert last_small < 2500


def test_many_names_on_one_address_can_share_one_budget(runner, web):
    web.default = slowly(page(), 0.01)
    seeds = [web.url(host=f"name{n}.test") for n in range(20)]
    runner.crawl(*seeds, toml="[politeness]\nper_address = true\nmin_delay = 0.03")
    assert {web.url(host=hit.host) for hit in web.hits if hit.path == "/"} == set(seeds)
    assert min(gaps(web.hits)) >= 0.03
