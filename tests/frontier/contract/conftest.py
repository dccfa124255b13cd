import time

import pytest

from tests.frontier.stack_frontier import StackFrontier
from tests.support.frontier_driver import Driver, host_frontier, make_job
from tests.support.redis import RedisServer


@pytest.fixture(scope="package")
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
    if store in ("redis", "cluster"):
        server = request.getfixturevalue(store)
        server.flush()
        # One shard on each primary costs the tests less than the usual eight.
        frontier |= {"redis": server.url, "shards": 3 if store == "cluster" else 0}

    def drive(toml="", worker="main", replay=b""):
        job = make_job(tmp_path, toml, frontier=frontier)
        made = StackFrontier() if store == "outside" else host_frontier(job, worker)
        return Driving(made, job, replay)

    return drive
