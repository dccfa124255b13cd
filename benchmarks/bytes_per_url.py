"""What a URL and a host take in Redis and in SQLite: `python -m benchmarks.bytes_per_url`.

The frontier is driven with no network, and Redis has its default settings. Each URL has 52
characters on average, and was found on another page of its host.
"""

import asyncio
import time
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from archivecrawl.items import Entry, Hop, Link
from archivecrawl.job.state.logs import log_time
from archivecrawl.write.dedup.original import Original
from archivecrawl.write.dedup.redis import RedisOriginals
from archivecrawl.write.warc.records import new_record_id
from benchmarks.speed import Figure, report
from tests.support.frontier_driver import Driver, host_frontier, make_job
from tests.support.redis import RedisServer

_URLS = 50_000
_HANDFUL = 10
_ROBOTS = "User-agent: *\n" + "".join(f"Disallow: /private/section-{n}/\n" for n in range(10))


def _fill(path, hosts, each, **frontier):
    """Hosts gain their URLs in interleaved handfuls, as they do in a crawl."""
    job = make_job(path, frontier=frontier)
    driver = Driver(host_frontier(job), job)
    driver.frontier.traps.judge = lambda entry, queue: ""  # pages with no text look like a trap
    for first in range(0, each, _HANDFUL):
        for host in range(hosts):
            seed = Entry.for_seed(f"https://www.site-{host * 7919 % hosts}.test/")
            page = seed.follow(Link(f"{seed.url}news/2026/index-{first}.html", Hop.LINK))
            numbers = range(first, min(first + _HANDFUL, each))
            urls = (f"{seed.url}news/2026/article-{n}.html" for n in numbers)
            driver.frontier.add(page.follow(Link(url, Hop.LINK, "a/@href")) for url in urls)
        if first % (10 * _HANDFUL) == 0 or hosts > 100:
            driver.sync()
    driver.sync()
    assert driver.frontier.status().queued == hosts * each
    return driver


def _finish_all(driver, host_data=None):
    urls = []
    while entry := driver.take():
        if host_data:
            driver.frontier.update_host_data(entry.host, host_data(entry.host))
        urls.append(driver.finish(entry).url)
    return urls


def _original(url):
    digest, file = sha256(url.encode()).hexdigest(), "job-20300101000000000-00000-a-1b2c3d.warc.gz"
    record = log_time(time.time()), new_record_id(), file, 10**9
    return Original(f"sha1:{digest[:32]}", 200, False, "gzip", url, *record, digest)


def _host_data(host):
    address = {"addresses": ["192.0.2.1"], "expires": time.time()}
    return {f"dns:{host}": address, f"robots:https://{host}": {"text": _ROBOTS, "expires": 1.9e9}}


class _Memory:
    """What Redis has gained, without its scripts and the buffers of its connections."""

    def __init__(self, server):
        self._server = server
        server.flush()
        self._before = self._used()

    def gained(self):
        return self._used() - self._before

    def _used(self):
        info = self._server.client.info("memory")
        return info["used_memory"] - info["mem_clients_normal"] - info["used_memory_scripts"]


def _in_redis(path, server, hosts):
    memory, shape = _Memory(server), f"{hosts:,} hosts"
    driver = _fill(path, hosts, _URLS // hosts, redis=server.url)
    yield Figure("Redis: a queued URL", memory.gained() / _URLS, at_most=250, detail=shape)
    urls = _finish_all(driver)
    assert len(urls) == _URLS
    yield Figure("Redis: a finished URL, without dedup", memory.gained() / _URLS, detail=shape)
    originals = RedisOriginals(driver.frontier._store.shards.run)
    for start in range(0, _URLS, 500):
        asyncio.run(originals.add([*map(_original, urls[start : start + 500])]))
    yield Figure("Redis: a finished URL", memory.gained() / _URLS, at_most=150, detail=shape)


def figures(path):
    with RedisServer(path / "redis") as server:
        # Redis makes a histogram for each command when it is first used.
        _finish_all(_fill(path, 1, 500, redis=server.url))
        yield from _in_redis(path, server, 10)
        # Here each URL also bears a fiftieth of its host's state.
        yield from _in_redis(path, server, 1000)
        memory = _Memory(server)
        _finish_all(_fill(path, 5000, 1, redis=server.url), _host_data)
        yield Figure("Redis: a host, with a robots.txt of 300 bytes", memory.gained() / 5000)
    for order in ("breadth", "importance"):
        (path / order).mkdir()
        _fill(path / order, 1000, _URLS // 1000, order=order).close()
        size = (path / order / "frontier.db").stat().st_size
        yield Figure("SQLite: a queued URL", size / _URLS, at_most=250, detail=f"{order} order")


if __name__ == "__main__":
    with TemporaryDirectory() as directory:
        report(figures(Path(directory)))
