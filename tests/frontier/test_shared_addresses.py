"""The delay of hosts that share an address, when one process takes over from another."""

from contextlib import nullcontext

import pytest

from tests.support.frontier_driver import Driver, host_frontier, make_job
from tests.support.redis import RedisServer


@pytest.mark.parametrize("store", ["sqlite", "redis"])
@pytest.mark.parametrize("successor", ["main", "other"])
def test_an_address_keeps_its_delay_over_a_resume_or_a_change_of_worker(tmp_path, store, successor):
    with RedisServer(tmp_path / "redis") if store == "redis" else nullcontext() as redis:
        politeness = {"per_address": True, "min_delay": 0.5}
        job = make_job(
            tmp_path, politeness=politeness, frontier={"redis": redis.url if redis else ""}
        )
        first = Driver(host_frontier(job), job)
        first.seed("http://127.0.0.1:8000/", "http://127.0.0.1:8001/")
        earlier = first.finish(first.take())
        first.sync()
        first.close()

        second = Driver(host_frontier(job, successor), job)
        later = second.finish(second.take())
        second.close()

    assert later.started - earlier.ended >= 0.5
