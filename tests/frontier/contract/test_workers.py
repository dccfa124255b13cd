"""Several workers on one store."""

import random

import pytest

from archivecrawl.frontier import Order
from archivecrawl.frontier.host_frontier import HostQueueFrontier
from archivecrawl.frontier.stores.redis import shard
from archivecrawl.frontier.stores.sqlite import SqliteStore
from tests.frontier.contract.kinds import (
    every_store,
    kinds,
    random_web,
)
from tests.support.frontier_driver import Driver, make_job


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


@kinds(("redis", "breadth"), ("cluster", "breadth"))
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
@pytest.mark.parametrize("kept_bytes", [0, 1_000_000])
def test_nothing_is_lost_when_redis_loses_its_latest_changes(drive, redis, monkeypatch, kept_bytes):
    monkeypatch.setattr(shard, "_KEPT_BYTES", kept_bytes)
    web = random_web(random.Random(2))
    driver = drive()
    driver.seed("http://h0.test/0")
    saved, early = redis.save(), set()
    for _ in range(30):
        entry = driver.take()
        early.add(driver.finish(entry, links=web[entry.url]).url)
    driver.sync()

    redis.go_back_to(saved)
    driver.sync()

    late = set(driver.drain(lambda entry: {"links": web[entry.url]}))
    assert late | (early if kept_bytes else set()) == set(web)
    assert ("http://h0.test/0" in late) == (not kept_bytes)
