"""Plays the rest of the crawler to a frontier, with no network."""

import asyncio
import time

from scrapy.settings import Settings

from archivecrawl.common.http.spool import Spool
from archivecrawl.frontier.factory import order_class
from archivecrawl.frontier.host_frontier import HostQueueFrontier
from archivecrawl.frontier.stores.redis.store import RedisStore
from archivecrawl.frontier.stores.sqlite import SqliteStore
from archivecrawl.items import Capture, Disposition, Entry, Exchange, Hop, Link
from archivecrawl.job.config.layers import layer_from_toml, merge
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import Job
from archivecrawl.job.state.redis_run import RedisRun

QUICK = {"politeness": {"min_delay": 0, "delay_factor": 0}, "retry": {"delay": 0.001}}


def make_job(path, toml="", **layer):
    return Job(JobFolder(path), own=merge(QUICK, layer, layer_from_toml(toml, "test")))


def make_store(job, worker):
    if not job.config.frontier.redis:
        return SqliteStore(job.folder.path / "frontier.db", worker)
    shared = RedisRun(job, Settings())
    shared.keep_waiting = lambda trouble: True
    shared.state([worker])
    shared.join_or_create(worker, "", "20300101000000", [])
    store = RedisStore(shared, worker, job.config.frontier.lease)
    # So that on a loaded machine a `sync` still hears from every shard.
    store.shards.patience = 60
    return store


def host_frontier(job, worker="main", **options):
    order = order_class(job)(job.config)
    return HostQueueFrontier(job, make_store(job, worker), order, **options)


class Driver:
    def __init__(self, frontier, job, replay=b"", clock=time.time):
        self.frontier = frontier
        self.job = job
        self.clock = clock
        self._runner = asyncio.Runner()
        self._runner.run(frontier.open())
        self.acknowledge(replay)

    def seed(self, *urls):
        self.frontier.add(map(Entry.for_seed, urls))
        self.sync()

    def acknowledge(self, changes):
        self._runner.run(self.frontier.acknowledge(changes))

    def sync(self):
        self.acknowledge(self.frontier.checkpoint())

    def take(self, seconds=20):
        """The next entry, however many checkpoints it takes; None once the crawl is over."""
        deadline = time.monotonic() + seconds
        while (entry := self.frontier.next()) is None:
            self.sync()
            if not self.frontier.status().pending:
                return None
            assert time.monotonic() < deadline, "the frontier is stuck"
        return entry

    def finish(self, entry, status=200, links=(), prerequisite=None, fetched=True, **headers):
        """Hands back a fetch that ended just now. A link is a URL, or a URL and its hop."""
        capture = Capture(entry, self.job.config_for(entry.url))
        capture.status, capture.prerequisite = status, prerequisite
        if fetched:
            capture.started = capture.ended = self.clock()
        if status > 0:
            named = {k.replace("_", "-").encode(): [v.encode()] for k, v in headers.items()}
            capture.receive(Exchange(status, Spool(), Spool(), headers=named))
        capture.accepted = [Link(k, Hop.LINK) if isinstance(k, str) else Link(*k) for k in links]
        if not self.frontier.finished(capture):
            capture.disposition = Disposition.REQUEUED
        return capture

    def drain(self, answer=lambda entry: {}):
        """Every URL handed out until the end, in order. `answer` gives `finish` its arguments."""
        urls = []
        while entry := self.take():
            urls.append(entry.url)
            self.finish(entry, **answer(entry))
        return urls

    def close(self):
        self._runner.run(self.frontier.close())
        self._runner.close()
