"""A crawl on a Redis Cluster."""

import threading

from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.status import read_status
from tests.e2e.test_workers import DELAY, HOSTS, grow_endless_web, shortest_gap, stored
from tests.support.crawling import wait_until


def test_a_crawl_ends_whole_through_a_failover(runner, web, cluster):
    seeds, urls = grow_endless_web(web, enough := threading.Event())
    urls.add(fed := web.url("/fed", "fed.test"))
    toml = f"""frontier.redis = "{cluster.url}"
    politeness.min_delay = {DELAY}
    scope.max_hops = 1000
    dedup.enabled = true"""
    crawl = runner.start(*seeds, "--workers", 2, toml=toml)
    wait_until(lambda: read_status(JobFolder(runner.job)).workers == 2)
    cluster.primary_of("job:start_urls").client.rpush("job:start_urls", fed)
    wait_until(lambda: all(len(web.paths(host)) > 5 for host in HOSTS))

    # This one has the run's workers and amendments, besides a third of the shards.
    cluster.primary_of("job:run").kill()

    wait_until(lambda: "Waiting for Redis" in runner.archive.alerts())
    wait_until(lambda: len(cluster.primaries()) == 3, 60)
    counts = {host: len(web.paths(host)) for host in HOSTS}
    wait_until(lambda: all(len(web.paths(host)) > counts[host] + 2 for host in HOSTS))
    enough.set()
    result = runner.finish(crawl)

    assert "Finished" in result.output
    result.assert_whole()
    counts = stored(result)
    assert urls <= set(counts)
    assert set(counts.values()) == {1}
    assert shortest_gap(web) >= DELAY
