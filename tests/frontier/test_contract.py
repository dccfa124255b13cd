"""What every frontier must do; and then what ours must, with every policy on every store."""

import random
import time
from collections import Counter
from itertools import product

import pytest

from archivecrawl.crawl.browser.policy import render_of
from archivecrawl.frontier import Order
from archivecrawl.frontier.host_frontier import HostQueueFrontier
from archivecrawl.frontier.stores import leases
from archivecrawl.frontier.stores.sqlite import SqliteStore
from archivecrawl.frontier.traps.learner import DEMOTED
from archivecrawl.items import Capture, Hop, Link, Status
from tests.frontier.stack_frontier import StackFrontier
from tests.support.frontier_driver import Driver, host_frontier, make_job
from tests.support.redis import RedisServer


class ShortestFirst(Order):
    def priority(self, entry):
        return -len(entry.url)


ORDERS = ["breadth", "priority", "importance", "revisit", f"{__name__}.ShortestFirst"]
STORES = ["sqlite", "redis"]
OURS = [(store, order) for store in STORES for order in ORDERS]


def kinds(*pairs):
    return pytest.mark.parametrize("kind", pairs, ids=lambda k: f"{k[0]}-{k[1].split('.')[-1]}")


every_frontier = kinds(*OURS, ("outside", "stack"))
ours = kinds(*OURS)
every_store = kinds(*((store, "priority") for store in STORES))
by_importance = kinds(*((store, "importance") for store in STORES))
revisiting = kinds(*((store, "revisit") for store in STORES))


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    with RedisServer(tmp_path_factory.mktemp("redis")) as server:
        yield server


class Driving(Driver):
    def take(self, seconds=20):
        """A revisiting crawl is never over, so here it is once nothing is due for a while."""
        if self.job.config.frontier.order != "revisit":
            return super().take(seconds)
        quiet_until = time.monotonic() + 0.25
        while (entry := self.frontier.next()) is None and time.monotonic() < quiet_until:
            self.sync()
        if entry is None:
            self.sync()
            self.sync()
        return entry or self.frontier.next()


@pytest.fixture
def drive(kind, tmp_path, request):
    store, order = kind
    frontier = {"order": order}
    if store == "redis":
        server = request.getfixturevalue("redis")
        server.client.flushall()
        frontier["redis"] = server.url

    def drive(toml="", worker="main", replay=b""):
        job = make_job(tmp_path, toml, frontier=frontier)
        made = StackFrontier() if store == "outside" else host_frontier(job, worker)
        return Driving(made, job, replay)

    return drive


def random_web(chance, hosts=4, pages=25):
    """Each URL's links. Every page can be reached from the first."""
    urls = [f"http://h{n % hosts}.test/{n}" for n in range(hosts * pages)]
    return {
        url: [*urls[2 * n + 1 : 2 * n + 3], *chance.sample(urls, 4)] for n, url in enumerate(urls)
    }


@every_frontier
def test_each_url_is_handed_out_once(drive):
    web = random_web(random.Random(1))
    driver = drive()
    driver.seed("http://h0.test/0", "http://h0.test/0#top")
    assert driver.frontier.status().queued == 1
    assert sorted(driver.drain(lambda entry: {"links": web[entry.url]})) == sorted(web)


@every_frontier
def test_a_deferred_url_comes_again_after_its_prerequisite(drive):
    driver = drive()
    driver.seed("http://a.test/")
    entry = driver.take()
    prerequisite = entry.prerequisite("http://a.test/robots.txt", "robots")
    assert driver.finish(entry, Status.DEFERRED, prerequisite=prerequisite, fetched=False).requeued
    assert driver.drain() == ["http://a.test/robots.txt", "http://a.test/"]


@every_frontier
def test_the_crawl_is_not_over_while_a_url_is_out(drive):
    driver = drive()
    driver.seed("http://a.test/")
    driver.take()
    driver.sync()
    assert driver.frontier.next() is None
    assert driver.frontier.status()[:2] == (1, True)


@pytest.mark.slow
@ours
@pytest.mark.parametrize("seed", range(2))
def test_through_failures_and_crashes_every_url_is_committed_exactly_once(drive, seed):
    chance = random.Random(seed)
    web, toml = random_web(chance), "politeness.connections = 2\nretry.attempts = 99"
    driver, in_ledger = drive(toml), b""
    driver.seed("http://h0.test/0")
    committed, uncommitted, out = Counter(), [], []

    for _ in range(100_000):
        action = chance.choices(["take", "finish", "commit", "crash"], [10, 10, 3, 0.3])[0]
        if action == "take" and (entry := driver.frontier.next()):
            out.append(entry)
            assert sum(other.host == entry.host for other in out) <= 2
        elif action == "finish" and out:
            entry = out.pop(chance.randrange(len(out)))
            status = chance.choices([200, 502], [9, 1])[0]
            if not driver.finish(entry, status, web[entry.url] * (status == 200)).requeued:
                uncommitted.append(entry.url)
        elif action == "commit":
            changes = driver.frontier.checkpoint()
            committed.update(uncommitted)
            uncommitted, in_ledger = [], changes or in_ledger
            if chance.random() < 0.9:
                driver.acknowledge(changes)
            else:
                action = "crash"
        if action == "crash":
            driver, uncommitted, out = drive(toml, replay=in_ledger), [], []
        if len(committed) == len(web):
            break

    assert committed == Counter(list(web))
    assert driver.drain() == []


@ours
def test_a_host_rests_between_fetches_and_holds_up_no_other(drive):
    driver = drive("politeness.min_delay = 1000")
    driver.seed("http://a.test/1", "http://a.test/2", "http://b.test/1")
    before = time.time()
    first = driver.finish(driver.take())
    assert driver.take().host != first.entry.host
    driver.sync()
    assert driver.frontier.next() is None
    assert driver.frontier.next_due() >= before + 1000


@ours
def test_hosts_take_turns(drive):
    driver = drive()
    driver.seed(*(f"http://big.test/{n}" for n in range(10, 99)))
    driver.seed(*(f"http://s{host}.test/{n}" for host in range(10, 15) for n in range(10, 13)))
    assert all("big" in url for url in driver.drain()[30:])


@ours
def test_notes_and_waits_outlast_the_process(drive):
    driver = drive()
    driver.seed("http://a.test/1", "http://a.test/2", "http://b.test/1", "http://b.test/2")
    first, second = driver.take(), driver.take()
    driver.finish(first)
    driver.frontier.update_host_data(first.host, {"robots": {"text": "þ"}})
    driver.finish(second, 429, retry_after="1000")
    driver.sync()
    driver.close()

    driver = drive()
    assert driver.take().host == first.host
    assert driver.frontier.host_data(first.host) == {"robots": {"text": "þ"}}
    assert driver.frontier.next() is None


@every_store
def test_priority_by_pattern_hop_and_sitemap_within_a_host_and_across_hosts(drive):
    driver = drive("""
frontier.priorities = [{ pattern = "/news/", priority = 100 }, { hop = "X", priority = -50 }]
""")
    driver.seed("http://a.test/")
    links = [
        ("http://a.test/guess", Hop.SPECULATIVE),
        ("http://a.test/minor", Hop.MANIFEST, "", 0.1),
        "http://a.test/plain",
        ("http://a.test/image", Hop.EMBED),
        ("http://a.test/major", Hop.MANIFEST, "", 1.0),
        "http://b.test/news/1",
    ]
    driver.finish(driver.take(), links=links)
    names = [url.rpartition("/")[2] for url in driver.drain()]
    assert names == ["1", "major", "image", "plain", "minor", "guess"]


def names(urls):
    return " ".join(url.rpartition("/")[2] for url in urls)


@by_importance
@pytest.mark.parametrize("host", ["a.test", "{}.test"])
def test_a_url_that_gains_links_moves_up_within_its_host_and_across_hosts(drive, host):
    early = [f"http://{host.format(name)}/{name}" for name in "pqrs"]
    driver = drive()
    driver.seed(*(f"http://seed{n}.test/" for n in range(3)))
    first, second, third = (driver.take() for _ in range(3))
    for entry, links in (first, early), (second, early[2:]), (third, early[3:]):
        driver.finish(entry, links=links)
        driver.sync()
        driver.frontier._ready_queues._wake(time.time())  # as while all connections are busy
    driver.sync()
    assert names(driver.drain())[:3] == "s r"


@by_importance
def test_cash_is_counted_once_through_crashes_and_is_passed_on(drive):
    driver = drive()
    driver.seed(*(f"http://seed{n}.test/" for n in range(2)))
    first, second = driver.take(), driver.take()
    driver.finish(first, links=[f"http://a.test/{name}" for name in "wxyzz"])
    driver.sync()
    driver.finish(second, links=["http://a.test/z", "http://a.test/new"])
    changes = driver.frontier.checkpoint()
    drive(replay=changes)
    driver, cash = drive(replay=changes), {}

    def answer(entry):
        cash[names([entry.url])] = entry.cash
        return {"links": [("http://a.test/moved", Hop.REDIRECT)] * entry.url.endswith("z")}

    driver.drain(answer)
    assert cash == {"z": 0.75, "moved": 0.75, "new": 0.5, "w": 0.25, "x": 0.25, "y": 0.25}


@by_importance
def test_embeds_rules_and_demotion_outweigh_cash(drive):
    driver = drive('frontier.priorities = [{ pattern = "news", priority = 5 }]')
    driver.frontier.traps.judge = lambda entry, queue: (
        DEMOTED if "trap" in entry.url and not entry.is_demoted else ""
    )
    driver.seed(*(f"http://seed{n}.test/" for n in range(2)))
    first, second = driver.take(), driver.take()
    links = [f"http://a.test/{name}" for name in ("poor", "trap", "rich", "news")]
    driver.finish(first, links=[*links, ("http://a.test/image", Hop.EMBED)])
    driver.finish(second, links=links[1:3])
    driver.sync()
    assert names(driver.drain()) == "image news rich poor trap"


@by_importance
def test_a_render_keeps_its_place_before_or_after_the_links(drive):
    driver = drive()
    driver.seed("http://a.test/")
    page = driver.finish(driver.take(), links=[f"http://a.test/{n}" for n in range(4)]).entry
    soon, last = (render_of(page, "scripts", visit) for visit in range(2))
    last.priority = -1000
    driver.frontier.add([last, soon])
    assert [url.startswith("render:") for url in driver.drain()] == [True, *[False] * 4, True]


@by_importance
def test_a_host_that_gains_links_displaces_leased_ones(drive, monkeypatch):
    monkeypatch.setattr(leases, "_USUAL_HOSTS", 60)
    driver = drive()
    driver.seed(*(f"http://seed{n}.test/" for n in range(2)))
    first, second = driver.take(), driver.take()
    driver.finish(first, links=[f"http://h{n}.test/" for n in range(200)])
    driver.sync()
    driver.sync()
    driver.finish(second, links=["http://h199.test/", "http://h198.test/"])
    driver.sync()
    assert {driver.frontier.next().host for _ in range(2)} == {"h198.test", "h199.test"}


@kinds(*product(STORES, ["priority", "importance", "revisit"]))
def test_a_redirect_back_to_a_url_that_redirected_is_followed_three_times(drive):
    def loop(entry):
        other = "http://a.test/" + {"a": "b", "b": "a"}[entry.url[-1]]
        return {"status": 302, "links": [(other, Hop.REDIRECT)]}

    driver = drive()
    driver.seed("http://a.test/a")
    assert driver.drain(loop) == ["http://a.test/a", "http://a.test/b"] * 4


@pytest.mark.slow
@revisiting
def test_a_url_that_has_redirected_and_now_fails_waits_for_its_next_visit(drive):
    def answer(entry):
        if entry.url != login:
            return {"status": 302, "links": [(login, Hop.REDIRECT)]}
        return {"status": 500 if entry.history else 302}

    driver, login = drive(), "http://a.test/login"
    fetched = []
    for number in range(5):
        driver.seed(f"http://a.test/{number}")
        fetched += driver.drain(answer)
    assert fetched.count(login) == 2


@revisiting
@pytest.mark.parametrize("status", [200, 302])
def test_revisits_that_are_always_due_keep_no_url_from_its_first_visit(drive, status):
    embeds = [(f"http://a.test/{n}.png", Hop.EMBED) for n in range(30)]
    links = [(f"http://a.test/{n}", Hop.LINK, "", n / 30) for n in range(30)]
    driver, fetched = drive("revisit = { initial = 0.001, min = 0.001, max = 0.001 }"), set()
    driver.seed("http://a.test/")
    for _ in range(200):
        entry = driver.take()
        driver.finish(entry, status, links=[*embeds, *links] if entry.is_seed else ())
        fetched.add(entry.url)
        driver.sync()
    assert len(fetched) == 61


@revisiting
def test_a_continuous_crawl_is_not_over_while_its_host_refuses(drive):
    driver = drive("retry.attempts = 1")
    driver.seed("http://a.test/")
    driver.finish(driver.take(), links=[f"http://a.test/{n}" for n in range(20)])

    driver.drain(lambda entry: {"status": 503})

    status = driver.frontier.status()
    assert (status.refusing, status.pending) == (("a.test",), True)


@every_store
def test_a_guess_that_is_not_fetched_hides_no_real_link(drive):
    def guess(name):
        return f"http://a.test/{name}", Hop.SPECULATIVE

    driver = drive("politeness.connections = 4")
    driver.seed("http://a.test/", "http://a.test/page")
    home, page = driver.take(), driver.take()
    driver.finish(home, links=map(guess, ("fetched", "dismissed", "out", "queued")))
    fetched, dismissed, out = driver.take(), driver.take(), driver.take()
    driver.finish(fetched)
    driver.finish(dismissed, Status.BLOCKED_BY_SETTING, fetched=False)
    driver.finish(
        page, links=[f"http://a.test/{n}" for n in ("fetched", "dismissed", "out", "queued")]
    )
    driver.sync()
    driver.finish(out, Status.BLOCKED_BY_SETTING, fetched=False)
    driver.sync()

    expected = [f"http://a.test/{name}" for name in ("dismissed", "out", "queued")]
    assert sorted(driver.drain()) == expected


@every_store
@pytest.mark.parametrize("is_resumed", [False, True])
def test_a_corrected_delay_ends_no_wait_but_its_own(drive, is_resumed):
    others = """retry.delay = 900
    overrides = [{ match = "gentle.test", politeness = { min_delay = 600 } }]"""
    answers = {"a.test": {}, "gentle.test": {}, "busy.test": {"status": 429}}
    driver = drive(f"politeness.min_delay = 3000\n{others}")
    driver.seed(*(f"http://{host}/{n}" for host in answers for n in range(3)))
    for entry in [driver.take() for _ in answers]:
        driver.finish(entry, **answers[entry.host])
    driver.sync()
    if is_resumed:
        driver.close()
        driver = drive(others)
    driver.job.amend({"politeness": {"min_delay": 0}})

    driver.frontier.reconsider_delays()

    for _ in range(2):
        driver.finish(entry := driver.take())
        assert entry.host == "a.test"
    driver.sync()
    assert driver.frontier.next() is None


@every_store
def test_a_url_that_fell_out_of_scope_is_not_marked_seen(drive):
    driver = drive()
    driver.seed("http://a.test/")
    driver.finish(driver.take(), links=["http://a.test/far"])
    driver.finish(driver.take(), Status.OUT_OF_SCOPE, fetched=False)
    assert driver.drain() == []
    driver.seed("http://a.test/far")
    assert driver.drain() == ["http://a.test/far"]


@every_store
def test_what_a_budget_leaves_out_stays_queued_until_it_is_raised(drive):
    driver = drive("limits.urls_per_host = 3\npoliteness.connections = 8")
    driver.seed(*(f"http://a.test/{n}" for n in range(40)))
    assert len(driver.drain()) == 3
    assert driver.frontier.status()[:2] == (37, False)
    driver.close()
    assert len(drive("limits.urls_per_host = 10").drain()) == 7


@every_store
def test_a_held_host_waits_for_its_release(drive):
    driver = drive()
    driver.seed("http://a.test/1", "http://a.test/2")
    entry = driver.take()
    driver.frontier.hold("a.test")
    driver.finish(entry)
    for _ in range(3):
        driver.sync()
        assert (driver.frontier.next(), driver.frontier.status().pending) == (None, True)
    driver.frontier.release("a.test")
    assert driver.drain() == ["http://a.test/2"]


@every_store
def test_more_hosts_than_a_worker_keeps_in_memory_all_get_their_turn(drive):
    urls = [f"http://h{host}.test/{n}" for host in range(1600) for n in range(2)]
    driver = drive()
    driver.seed(*urls)
    assert sorted(driver.drain()) == sorted(urls)


@every_store
def test_workers_share_the_hosts_evenly_and_never_one_host(drive):
    first = drive()
    first.seed(*(f"http://h{n}.test/" for n in range(10)))
    second = drive(worker="other")
    for driver in (first, second) * 2:
        driver.sync()
    hosts = [{e.host for e in iter(driver.frontier.next, None)} for driver in (first, second)]
    assert (len(hosts[0]), len(hosts[1]), len(hosts[0] | hosts[1])) == (5, 5, 10)


def test_a_share_of_the_hosts_is_kept_for_a_worker_that_is_still_starting(tmp_path):
    job, hosts = make_job(tmp_path), []
    for name, fellow in ("main", "w2"), ("w2", "main"):
        store = SqliteStore(tmp_path / "frontier.db", name, [fellow])
        driver = Driver(HostQueueFrontier(job, store, Order(job.config)), job)
        driver.seed(*(f"http://h{n}.test/" for n in range(10)))
        hosts.append({entry.host for entry in iter(driver.frontier.next, None)})
    assert (len(hosts[0]), len(hosts[1]), len(hosts[0] | hosts[1])) == (5, 5, 10)


@every_store
def test_workers_share_an_address_as_one(drive):
    toml = "politeness.per_address = true"
    drivers = [drive(toml), drive(toml, "other")]
    drivers[0].seed(*(f"http://127.0.0.1:{port}/" for port in range(8000, 8006)))
    done = []
    while len(done) < 6:
        out = [(driver, entry) for driver in drivers for entry in iter(driver.frontier.next, None)]
        assert len(out) <= 1
        done += [driver.finish(entry) and driver for driver, entry in out]
        for driver in drivers:
            driver.sync()
    assert set(done) == set(drivers)


@kinds(("redis", "breadth"))
def test_a_worker_that_lost_its_lease_can_neither_acknowledge_nor_fetch_on(drive):
    frozen = drive("frontier.lease = 1\npoliteness.connections = 2")
    frozen.seed("http://a.test/1", "http://a.test/2")
    entry = frozen.take()

    other = drive(worker="other")
    assert other.take().url == entry.url
    assert frozen.frontier.next() is None
    frozen.finish(entry)
    frozen.sync()

    assert frozen.frontier.next() is None
    assert frozen.frontier.status().queued == 2


@kinds(("redis", "breadth"))
def test_nothing_is_lost_when_redis_loses_its_latest_changes(drive, redis):
    web = random_web(random.Random(2))
    driver = drive()
    driver.seed("http://h0.test/0")
    raw = type(redis.client)("127.0.0.1", redis.port)
    saved = {key: raw.dump(key) for key in raw.scan_iter()}
    for _ in range(30):
        entry = driver.take()
        driver.finish(entry, links=web[entry.url])
    driver.sync()

    raw.flushall()
    for key, value in saved.items():
        raw.restore(key, 0, value)
    driver.sync()

    assert set(driver.drain(lambda entry: {"links": web[entry.url]})) == set(web)


@revisiting
def test_an_urgent_entry_goes_first_though_it_was_queued_last(drive):
    driver = drive()
    driver.seed("http://a.test/")
    driver.finish(driver.take(), links=[f"http://a.test/{n}" for n in range(40)])
    driver.sync()
    capture = Capture(driver.take(), driver.job.config)
    capture.urgent = [capture.follow(Link("http://a.test/39", Hop.LINK))]
    capture.urgent[0].priority = 5
    driver.frontier.finished(capture)
    driver.sync()

    urls = driver.drain()

    assert (urls[0], len(urls)) == ("http://a.test/39", 39)
