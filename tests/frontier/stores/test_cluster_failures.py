"""A frontier on a Redis Cluster whose servers and workers fail."""

import random
from collections import Counter
from itertools import count

import pytest

from archivecrawl.common.errors import JobError
from archivecrawl.frontier.stores.redis import store as redis_store
from archivecrawl.frontier.stores.redis.shard import Shard
from tests.frontier.contract.kinds import random_web
from tests.support.crawling import wait_until
from tests.support.frontier_driver import Driver, host_frontier, make_job

WEB = random_web(random.Random(3), hosts=12, pages=8)


class Worker(Driver):
    def __init__(self, path, cluster, name, **frontier):
        job = make_job(path, frontier={"redis": cluster.url, "shards": 6, **frontier})
        super().__init__(host_frontier(job, name), job)
        self.shards, self.fetched, self._cluster = self.frontier._store.shards, Counter(), cluster
        self.shards.patience = 0.2

    def server_of(self, host):
        return self._cluster.primary_of(self.shards.of(host).place.marker)

    def hosts_on_two_servers(self):
        hosts = (f"h{n}.test" for n in count())
        first = next(hosts)
        return first, next(h for h in hosts if self.server_of(h) is not self.server_of(first))

    def fetch(self, most=None):
        while self.fetched.total() != most and (entry := self.take(60)):
            self.fetched[self.finish(entry, links=WEB.get(entry.url, ())).url] += 1


@pytest.fixture
def start(tmp_path, cluster):
    workers = []

    def start(name="main", **frontier):
        workers.append(Worker(tmp_path, cluster, name, **frontier))
        return workers[-1]

    yield start
    for worker in workers:
        worker._runner.close()  # ends the calls that are still being retried


@pytest.fixture
def worker(start):
    return start()


def test_a_run_is_spread_evenly_and_keeps_its_number_of_shards(start, cluster):
    start(shards=0)
    shards = start("other", shards=2).shards.all
    assert [*Counter(cluster.primary_of(s.place.marker) for s in shards).values()] == [8] * 3


def test_a_slow_shard_holds_up_no_other_and_gets_its_links_later(worker):
    well, ill = worker.hosts_on_two_servers()
    worker.seed(f"http://{well}/a")
    with worker.server_of(ill).paused():
        for name in "abcde":
            entry = worker.take()
            assert entry.url == f"http://{well}/{name}"
            links = [f"http://{ill}/{name}", f"http://{well}/{chr(ord(name) + 1)}"]
            worker.finish(entry, links=links[: 1 if name == "e" else 2])
        for _ in range(2):
            worker.sync()
            assert (worker.frontier.next(), worker.frontier.status().pending) == (None, True)

    assert worker.drain() == [f"http://{ill}/{name}" for name in "abcde"]


def test_a_worker_waits_once_a_shard_is_too_far_behind(worker, cluster, monkeypatch):
    monkeypatch.setattr(redis_store, "_MAX_UNCONFIRMED", 1000)
    worker.shards.run.keep_waiting = lambda trouble: False
    with cluster.moving_slot(worker.shards.of("a.test").place.marker):
        worker.seed("http://a.test/")
        with pytest.raises(JobError, match="Cannot use Redis at"):
            worker.seed(*(f"http://a.test/{n}" for n in range(100)))


@pytest.mark.parametrize("successor", ["main", "other"])
def test_a_worker_that_dies_between_two_shards_loses_no_link(start, successor):
    dying = start(lease=2)
    source, target = dying.hosts_on_two_servers()
    dying.seed(f"http://{source}/")
    dying.finish(dying.take(), links=[f"http://{target}/"])
    dying.shards.of(target).submit = lambda part: None
    dying.shards.patience = 60
    dying.sync()

    assert start(successor).drain() == [f"http://{target}/"]


def test_the_crawl_is_not_over_while_a_link_passes_between_answers(start, monkeypatch):
    busy = start("busy")
    source, target = busy.hosts_on_two_servers()
    busy.seed(f"http://{source}/")
    entry, idle, call = busy.take(), start(), Shard.call
    busy.shards.patience = idle.shards.patience = 60
    stale = {}

    async def with_an_early_answer(shard, script, *rest):
        if script != "renew" or shard is not idle.shards.of(target):
            return await call(shard, script, *rest)
        if not stale:
            stale["answer"] = await call(shard, script, *rest)
        return stale["answer"]

    monkeypatch.setattr(Shard, "call", with_an_early_answer)
    idle.sync()
    busy.finish(entry, links=[f"http://{target}/"])
    busy.sync()
    idle.sync()

    assert idle.frontier.status()[:2] == (0, True)


def test_a_slot_moves_in_the_middle_of_a_crawl(worker, cluster):
    worker.seed("http://h0.test/0")
    worker.fetch(20)
    shard = worker.shards.of("h1.test")
    before = worker.server_of("h1.test")
    with cluster.moving_slot(shard.place.marker):
        wait_until(lambda: worker.sync() or shard.trouble)
        worker.fetch(30)
        worker.sync()
    worker.fetch()

    assert worker.server_of("h1.test") is not before
    assert worker.fetched == Counter(list(WEB))


def test_a_slot_that_has_moved_is_found_without_an_alert(worker, cluster):
    troubles = []
    worker.shards.run.keep_waiting = lambda trouble: not troubles.append(trouble)
    with cluster.moving_slot(worker.shards.of("a.test").place.marker):
        pass
    worker.seed("http://a.test/")

    assert (worker.drain(), troubles) == (["http://a.test/"], [])


def test_a_worker_can_stop_while_a_shard_is_away(start, cluster):
    worker = start()
    worker.shards.run.keep_waiting = lambda trouble: False
    with cluster.moving_slot(worker.shards.of("a.test").place.marker):
        worker.seed("http://a.test/")
        worker.close()

    assert start("other").drain() == ["http://a.test/"]


def test_a_server_that_restarts_without_its_last_writes_gets_them_again(worker):
    worker.seed("http://h0.test/0")
    server = worker.server_of("h1.test")
    saved = server.save()
    worker.fetch(40)
    worker.sync()
    server.go_back_to(saved)
    worker.fetch()

    assert set(worker.fetched) == set(WEB)


def test_a_shard_that_has_lost_its_data_fails_the_crawl(worker):
    worker.seed("http://h0.test/0")
    worker.server_of("h0.test").flush()
    with pytest.raises(JobError, match="it has lost its data"):
        worker.fetch()
