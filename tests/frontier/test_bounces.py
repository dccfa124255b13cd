"""Many pages that all redirect to one URL, which sets a cookie."""

import time
from collections import Counter

import pytest

from archivecrawl.items import Hop
from tests.support.frontier_driver import Driver, host_frontier, make_job
from tests.support.redis import RedisServer
from tests.support.web import page, redirect


class Site:
    """`cookie` says what /consent lets through: every page, or just the one that led to it."""

    def __init__(self, cookie, consent="http://a.test/consent", back="referrer", closed=()):
        self.cookie, self.consent, self.back, self.closed = cookie, consent, back, closed
        self.passes, self.served = set(), Counter()

    def __call__(self, entry):
        if entry.url == self.consent:
            if self.cookie == "the latest":
                self.passes.clear()
            self.passes.add("all" if self.cookie == "all" else entry.via)
            to = {"referrer": entry.via, "home": "http://a.test/"}.get(self.back)
            return (self.redirect(to) if to else {}) | {"set_cookie": "consent=1"}
        if entry.url == "http://a.test/":
            return {}
        if entry.url in self.closed or not self.passes & {"all", entry.url}:
            return self.redirect(self.consent)
        self.served[entry.url] += 1
        return {}

    @staticmethod
    def redirect(url):
        return {"status": 302, "links": [(url, Hop.REDIRECT)]}


def pages(count):
    return [f"http://a.test/{n}" for n in range(count)]


def crawl(path, site, urls, **settings):
    job = make_job(path, **settings)
    driver = Driver(host_frontier(job), job)
    driver.seed(*urls)
    fetched = driver.drain(site)
    driver.close()
    return fetched


@pytest.mark.parametrize(
    "wall",
    [
        {"cookie": "all"},
        {"cookie": "all", "back": "home"},
        {"cookie": "all", "back": "nowhere"},
        {"cookie": "each"},
        {"cookie": "the latest"},
        {"cookie": "each", "consent": "http://login.test/consent"},
        {"cookie": "all", "closed": pages(2)},
        {"cookie": "each", "closed": pages(20)[::3]},
    ],
    ids=str,
)
def test_every_page_gets_through(tmp_path, wall):
    site = Site(**wall)
    fetched = crawl(tmp_path, site, pages(20))
    assert site.served == Counter(set(pages(20)) - set(site.closed))
    assert len(fetched) < 20 * 8


def test_hundreds_get_through_in_redis_at_a_few_requests_each(tmp_path):
    site = Site("the latest")
    with RedisServer(tmp_path / "redis") as redis:
        fetched = crawl(tmp_path, site, pages(200), frontier={"redis": redis.url})
    assert site.served == Counter(pages(200))
    assert len(fetched) <= 200 * 4


def visit(driver, site):
    """Fetches all that is due. A revisiting crawl has no end to wait for."""
    fetched = idle = 0
    while idle < 4:
        entry = driver.frontier.next()
        fetched, idle = (fetched + 1, 0) if entry else (fetched, idle + 1)
        assert fetched < 20 * 8
        if entry:
            driver.finish(entry, **site(entry))
        else:
            time.sleep(0.003 * (idle - 1))  # a host may be due in a moment
            driver.sync()


@pytest.mark.parametrize(
    "wall",
    [{"cookie": "all"}, {"cookie": "the latest"}, {"cookie": "each", "closed": pages(20)[::3]}],
    ids=["all", "the latest", "some loop"],
)
def test_every_page_gets_through_at_each_visit_when_revisiting(tmp_path, wall):
    site, skipped = Site(**wall), 0
    job = make_job(tmp_path, frontier={"order": "revisit"})

    def clock():
        return time.time() + skipped

    driver = Driver(host_frontier(job, clock=clock), job, clock=clock)
    driver.seed(*pages(20))
    for visits in (1, 2, 3):
        visit(driver, site)
        assert site.served == dict.fromkeys(set(pages(20)) - set(site.closed), visits)
        site.passes.clear()
        skipped += 30 * 86400
    driver.close()


def test_every_page_gets_through_when_revisiting_in_redis(tmp_path):
    site = Site("the latest")
    with RedisServer(tmp_path / "redis") as redis:
        job = make_job(tmp_path, frontier={"order": "revisit", "redis": redis.url})
        driver = Driver(host_frontier(job), job)
        driver.seed(*pages(20))
        visit(driver, site)
        driver.close()
    assert site.served == Counter(pages(20))


@pytest.mark.parametrize("back", ["referrer", "home", "nowhere"])
def test_a_wall_that_lets_nothing_through_costs_few_requests(tmp_path, back):
    fetched = crawl(tmp_path, Site("all", back=back, closed=pages(200)), pages(200))
    assert len(fetched) < 200 + 60


def test_a_crawl_passes_a_consent_wall_with_several_connections_and_ends_a_loop(runner, web):
    def article(hit):
        has_pass = f"seen{hit.path[1:]}=1" in hit.headers.get("cookie", "")
        return page(text="article") if has_pass else redirect("/consent")

    def consent(hit):
        number = hit.headers["referer"].rpartition("/")[2]
        return redirect(f"/{number}", headers=[f"Set-Cookie: seen{number}=1"])

    paths = [f"/{n}" for n in range(20)]
    web.routes |= dict.fromkeys(paths, article) | {"/": page("/ping", *paths), "/consent": consent}
    web["/ping"] = redirect("/pong", headers=["Set-Cookie: ping=1"])
    web["/pong"] = redirect("/ping", headers=["Set-Cookie: pong=1"])

    result = runner.crawl(web.url(), "-s", "politeness.connections=4")

    last = {line.url: line.status for line in result.log()}
    assert [last[web.url(path)] for path in paths] == [200] * 20
    assert web.paths().count("/ping") < 10
