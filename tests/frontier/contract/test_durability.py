"""Each URL is handed out once, through failures and crashes."""

import random
from collections import Counter

import pytest

from archivecrawl.items import Status
from tests.frontier.contract.kinds import (
    every_frontier,
    every_store,
    ours,
    random_web,
)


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
def test_through_failures_and_crashes_every_url_is_committed_exactly_once(drive, kind, seed):
    chance = random.Random(seed)
    web = random_web(chance, pages=10 if "cluster" in kind else 25)
    toml = "politeness.connections = 2\nretry.attempts = 99"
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
def test_more_hosts_than_a_worker_keeps_in_memory_all_get_their_turn(drive):
    urls = [f"http://h{host}.test/{n}" for host in range(1600) for n in range(2)]
    driver = drive()
    driver.seed(*urls)
    assert sorted(driver.drain()) == sorted(urls)
