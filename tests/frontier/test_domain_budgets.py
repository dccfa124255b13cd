"""Budgets for registered domains, on both stores."""

import pytest

from archivecrawl.frontier.domain_budgets import growth
from archivecrawl.frontier.queue_view import host_queues
from archivecrawl.items import Hop
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.runs import latest_run
from tests.support.frontier_driver import Driver, host_frontier, make_job
from tests.support.redis import RedisServer
from tests.support.web import page


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def alerts():
    return []


@pytest.fixture(params=["sqlite", "redis", "cluster"])
def drive(request, tmp_path, alerts):
    frontier = {}
    if request.param != "sqlite":
        server = request.getfixturevalue(request.param)
        server.flush()
        frontier = {"redis": server.url, "shards": 6 if request.param == "cluster" else 0}

    def drive(toml, worker="main", replay=b""):
        job = make_job(tmp_path, toml, frontier=frontier)
        return Driver(host_frontier(job, worker, alert=alerts.append), job, replay)

    return drive


def homes(domain, count):
    return [f"http://h{n}.{domain}/" for n in range(count)]


def under(domain, urls):
    return sum(f"{domain}/" in url for url in urls)


def test_a_budget_doubles_with_the_linking_domains():
    assert [growth(n) for n in (0, 9, 10, 19, 20, 39, 40, 1280)] == [1, 1, 2, 2, 4, 4, 8, 256]


def test_a_farm_starves_and_a_platform_comes_back_as_it_gains_links(drive, alerts):
    farms = [f"farm{n}.test" for n in range(4)]
    links = [url for domain in (*farms, "blogs.test") for url in homes(domain, 12)]
    driver = drive("limits.hosts_per_domain = 2")
    driver.seed("http://portal.test/")
    fetched = driver.drain(lambda entry: {"links": links})
    assert [under(domain, fetched) for domain in (*farms, "blogs.test")] == [2] * 5

    # The portal and the farms are five linking domains, so these make 19, and then 20.
    for fans, more in (range(14), 2), ([14], 4):
        driver.seed(*(f"http://{www}fan{n}.test/" for n in fans for www in ("", "www.")))
        fetched = driver.drain(lambda entry: {"links": ["http://h0.blogs.test/"]})
        assert (under("blogs.test", fetched), len(fetched)) == (more, more + 2 * len(fans))
    assert sorted(alert.split()[0] for alert in alerts) == ["blogs.test", *farms]
    assert all("limits.hosts_per_domain" in alert for alert in alerts)


def test_a_domain_that_makes_up_hosts_gets_fewer_urls(drive):
    def answer(entry):
        stem = entry.url.split("//")[1].replace("/", "-").replace(".", "-")[-30:]
        links = [f"{entry.url.rstrip('/')}/{letter}" for letter in "ab"]
        hosts = homes(f"{stem}x.farm.test", 5) if "farm" in entry.host else homes("real.test", 4)
        return {"links": links + hosts}

    driver = drive("limits = { hosts_per_domain = 2, urls_per_domain = 200 }")
    driver.seed("http://farm.test/", "http://real.test/")
    fetched = driver.drain(answer)
    assert under("real.test", fetched) == 200
    assert under("farm.test", fetched) < 30


def test_counts_and_alerts_outlast_a_crash_and_a_raised_budget_holds(drive, alerts):
    toml = "limits.urls_per_domain = 5"
    driver = drive(toml)
    driver.seed(*homes("a.test", 30), *(f"http://fan{n}.test/" for n in range(9)))
    fetched = driver.drain(lambda entry: {"links": ["http://h0.a.test/"]})
    assert under("a.test", fetched) == 5

    # A second link from the same domain must not be taken for the tenth.
    driver = drive(toml)
    driver.seed("http://fan0.test/more")
    driver.finish(driver.take(), links=["http://a.test/"])
    driver.acknowledge(changes := driver.frontier.checkpoint())
    assert drive(toml, replay=changes).drain() == []

    raised = 'overrides = [{ match = "a.test", limits = { urls_per_domain = 8 } }]'
    assert len(drive(raised).drain()) == 3
    assert len(alerts) == 1


def test_seeds_hosts_and_embeds_are_not_refused(drive):
    def answer(entry):
        if entry.is_seed:
            images = [(f"{url}{entry.host}", Hop.EMBED) for url in homes("cdn.test", 3)]
            return {"links": [f"{entry.url}page", "http://cdn.test/", *images]}
        return {"links": [(f"{entry.url}/frame", Hop.EMBED)] * ("cdn.test/h" in entry.url)}

    driver = drive("""limits.hosts_per_domain = 1
    overrides = [{ match = "cdn.test", limits = { urls_per_domain = 1 } }]""")
    driver.seed(*homes("a.test", 4))
    fetched = driver.drain(answer)
    assert sum(url.endswith("page") for url in fetched) == 4
    assert under("cdn.test", set(fetched) - {"http://cdn.test/"}) == 4 * 3 * 3


@pytest.mark.parametrize("key", ["hosts_per_domain", "urls_per_domain"])
def test_workers_share_a_budget(drive, alerts, key):
    drivers = [drive(f"limits.{key} = 10", worker) for worker in ("main", "other")]
    drivers[0].seed("http://portal.test/")
    fetched = []
    for _ in range(8):
        for driver in drivers:
            driver.sync()
        for driver in drivers:
            for entry in iter(driver.frontier.next, None):
                fetched.append(driver.finish(entry, links=homes("a.test", 40)).url)
            driver.sync()
    assert (under("a.test", fetched), len(alerts)) == (10, 1)


def test_a_crawl_names_the_spent_budgets_and_asks_nothing_of_further_hosts(runner, web):
    wild = [web.url("/", f"h{n}.wild.test") for n in range(6)]
    web["/start"] = page(*wild, web.url("/0", "heavy.test"))
    web["/"] = page()
    web["/0"] = page("/1", text="x" * 9000)
    toml = """scope.domains = ["test"]
    limits = { hosts_per_domain = 2, bytes_per_domain = "8kB" }"""

    result = runner.crawl(web.url("/start", "portal.test"), toml=toml)

    assert len({hit.host for hit in web.hits if "wild" in hit.host}) == 2
    assert sum(line.url.startswith("dns:h") for line in result.log()) == 2 + 1
    assert "/1" not in web.paths()
    assert "wild.test has spent its budget of 2" in result.output
    run = latest_run(JobFolder(runner.job))
    assert {queue.reason for queue in host_queues(run)} == {
        f"over budget (limits.{kind}_per_domain)" for kind in ("hosts", "bytes")
    }
    reports = "".join(path.read_text() for path in runner.job.rglob("report*.html"))
    assert "limits.hosts_per_domain" in reports
    assert "limits.bytes_per_domain" in reports
