"""Orders, budgets and replacements, in real crawls."""

from pathlib import Path

import pytest

from tests.support.web import page, redirect, response, stall


def pages(web, host=None):
    return [path for path in web.paths(host) if path not in ("/robots.txt", "/favicon.ico")]


def test_priorities_order_a_crawl(runner, web):
    web["/"] = page("/about", "/old/1", "/news/1")
    toml = """
[frontier]
order = "priority"
priorities = [{ pattern = "/news/", priority = 10 }, { pattern = "/old/", priority = -1 }]
"""
    runner.crawl(web.url(), toml=toml)
    assert pages(web) == ["/", "/news/1", "/about", "/old/1"]


def test_a_users_order_is_used_and_its_faults_lose_nothing(runner, web):
    runner.write(
        "orders.py",
        """
from archivecrawl.frontier import Order

class ByNumber(Order):
    def priority(self, entry):
        return int(entry.url.rpartition("/")[2])
""",
    )
    web["/"] = page("/1", "/no-number", "/3", "/2")
    runner.crawl(web.url(), "-s", "frontier.order=orders.ByNumber")
    assert pages(web) == ["/", "/3", "/2", "/1", "/no-number"]


def test_the_whole_frontier_can_be_replaced(runner, web):
    runner.write("mine.py", Path(__file__).with_name("stack_frontier.py").read_text())
    web["/robots.txt"] = response("User-agent: *\nDisallow: /private")
    web["/"] = page("/private", "/a", "/b")
    web["/b"] = page("/b/deeper")

    result = runner.crawl(web.url(host="site.test"), toml='frontier.use = "mine.StackFrontier"')

    assert pages(web) == ["/", "/b", "/b/deeper", "/a"]
    result.assert_whole()


FAULTY_FRONTIER = """
class Faulty(StackFrontier):
    def finished(self, capture):
        if capture.url.endswith("/a"):
            raise KeyError("no such queue")
        return super().finished(capture)
"""


def test_a_fault_in_the_frontier_fails_the_crawl(runner, web):
    stack = Path(__file__).with_name("stack_frontier.py").read_text()
    runner.write("mine.py", stack + FAULTY_FRONTIER)
    web["/"] = page("/a")
    web["/a"] = page("/a/deeper")

    result = runner.crawl(web.url(), toml='frontier.use = "mine.Faulty"', code=1)

    assert f"The frontier failed on {web.url('/a')}: KeyError('no such queue')" in result.output
    assert "disk is full" not in result.output
    assert web.url("/a") not in [line.url for line in result.log()]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("frontier.order=bredth", 'Did you mean "breadth"?'),
        ("frontier.use=json.JSONDecoder", "must be a subclass of Frontier"),
        (
            "frontier.use=archivecrawl.frontier.Frontier",
            "lacks methods: add, finished, next, status",
        ),
    ],
)
def test_a_wrong_order_or_frontier_stops_the_job_before_it_starts(runner, setting, message):
    assert message in runner.crawl("a.test", "-s", setting, code=2).output
    assert not runner.job.exists()


def test_a_page_behind_a_cookie_bounce_is_kept(runner, web):
    def wants_cookie(hit):
        return page(text="the real page") if "cookie" in hit.headers else redirect("/sign-on")

    web["/"] = wants_cookie
    web["/sign-on"] = redirect("/", headers=["Set-Cookie: pass=1"])
    result = runner.crawl(web.url())
    assert [record.status for record in result.captures(web.url())] == [302, 200]


def test_a_limit_finishes_the_run_and_resume_carries_on_once_it_is_raised(runner, web):
    web["/"] = page(*(f"/{n}" for n in range(30)))
    arguments = (web.url(), "-s", "politeness.connections=8")

    def fetched():
        return [path for path in web.paths() if path != "/robots.txt"]

    result = runner.crawl(*arguments, toml="limits.urls = 5")
    assert len(fetched()) == 5
    assert "Finished" in result.output
    assert "--resume" in result.output

    result = runner.crawl(*arguments, "--resume", toml="limits.urls = 12")
    assert (len(fetched()), len(set(fetched())), len(result.runs)) == (12, 12, 1)

    assert len(runner.crawl(*arguments).runs) == 2
    assert len(fetched()) == 24


def test_limits_on_bytes_and_time(runner, web):
    web["/"] = page(*(f"/{n}" for n in range(30)), text="x" * 4000)
    web.default = page(text="x" * 4000)
    assert "Reached" in runner.crawl(web.url(), "-s", "limits.bytes=10kB").output
    assert len(web.hits) == 1 + 3

    web["/"] = stall
    result = runner.crawl(web.url(), "-s", "limits.seconds=1", "-s", "fetch.timeout=600")
    assert "Reached limits.seconds" in result.output


def test_a_run_whose_time_is_up_fetches_no_more_when_reopened(runner, web):
    web["/"] = stall
    runner.crawl(web.url(), toml="limits.seconds = 1\nfetch.timeout = 600")
    web["/"] = page()
    web.hits.clear()
    assert "Reached limits.seconds" in runner.crawl("--resume").output
    assert not web.hits


@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_resume_says_that_seeds_which_were_removed_still_hold(runner, web, workers):
    web["/"] = page()
    kept, removed = web.url(host="a.test"), web.url(host="b.test")
    runner.crawl(kept, removed)
    assert "no longer" not in runner.crawl("--resume", "--workers", workers).output

    output = runner.crawl(kept, "--resume", "--workers", workers).output

    assert output.count("no longer") == 1
    assert f"(--new): 1 {removed}" in " ".join(output.split())
    assert "no longer has" not in runner.crawl(kept).output


def test_budgets_by_host_seed_and_override(runner, web):
    web["/"] = page(*(f"/{folder}/{n}" for folder in ("calendar", "x") for n in range(10)))
    web["/s1/"] = web["/s2/"] = page(*map(str, range(10)))
    web.default = page(text="x" * 1000)
    toml = f"""
limits.urls_per_host = 4
[[overrides]]
match = ["big.test"]
limits.urls_per_host = 0
[[overrides]]
match = ["{web.url("/calendar/", "big.test")}"]
limits.urls_per_host = 2
[[overrides]]
match = ["seeded.test"]
limits = {{ urls_per_host = 0, urls_per_seed = 3 }}
[[overrides]]
match = ["heavy.test"]
limits.bytes_per_host = 1500
"""
    hosts = ("small.test", "big.test", "heavy.test")
    seeds = [web.url(host=host) for host in hosts]
    seeds += [web.url(path, "seeded.test") for path in ("/s1/", "/s2/")]

    result = runner.crawl(*seeds, "-s", "scope.exclude=favicon", toml=toml)

    assert "Used up its budgets" in result.output
    assert [len(pages(web, host)) for host in hosts] == [4, 1 + 2 + 10, 2]
    assert sorted(path[:3] for path in pages(web, "seeded.test")) == ["/s1"] * 3 + ["/s2"] * 3

    runner.crawl(*seeds, "--resume", toml="")
    assert [len(pages(web, host)) for host in hosts] == [21] * 3


def test_overrides_for_politeness_robots_retries_and_fetching(runner, web):
    web["/robots.txt"] = response("User-agent: *\nDisallow: /closed")
    web["/"] = page("/closed", "/busy", "/large")
    web["/busy"] = response("", "503 Busy")
    web["/large"] = response("x" * 1000)
    toml = """
[[overrides]]
match = ["special.test"]
politeness = { robots = "ignore", min_delay = 0.3 }
retry.attempts = 1
fetch.max_size = 500
"""
    result = runner.crawl(web.url(host="www.special.test"), web.url(host="plain.test"), toml=toml)

    def outcome(host):
        large = result.line(web.url("/large", host))
        return "/closed" in web.paths(host), web.paths(host).count("/busy"), large.size

    assert outcome("www.special.test") == (True, 1, "500")
    assert outcome("plain.test") == (False, 4, "1000")
    starts = [hit.started for hit in web.hits if hit.host == "www.special.test"]
    assert starts[-1] - starts[0] >= 0.3 * (len(starts) - 1)
