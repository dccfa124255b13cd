"""One crawl shared among processes: through the job's folder, and through Redis."""

import json
import os
import signal
import threading
import time
from collections import Counter
from itertools import pairwise, product

import pytest

from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.amendments import Amendments, Exclude, Pause, Resume, Stop
from archivecrawl.job.state.layout import worker_directories
from archivecrawl.job.state.runs import latest_run
from archivecrawl.job.state.status import read_status, worker_status
from tests.support.archive import Archive
from tests.support.crawling import wait_until
from tests.support.needs import free_port
from tests.support.redis import RedisServer
from tests.support.web import NOT_FOUND, page, slowly

HOSTS = [f"h{n}.test" for n in range(6)]
DELAY = 0.1


def grow_web(web, pages):
    """Hosts whose pages are reached only from one another. Returns the seeds, and every URL."""
    for index, host in enumerate(HOSTS):
        for n in range(pages):
            children = range(4 * n + 1, min(4 * n + 5, pages))
            links = [web.url(f"/{child}", HOSTS[index - 1]) for child in children]
            web[host, f"/{n}"] = page(*links, text=host)
    urls = {web.url(f"/{n}", host) for host in HOSTS for n in range(pages)}
    return [web.url("/0", host) for host in HOSTS], urls


def grow_endless_web(web, enough, pages=61):
    """Each host has at least so many pages. Each that ends a path leads to one more until `enough`
    is set, so that no machine is so slow or so fast that the crawl ends before the test is done."""
    seeds, urls = grow_web(web, 61)

    def answer(hit):
        before = HOSTS[HOSTS.index(hit.host) - 1]
        following = int(hit.path[1:]) + 46
        links = [] if enough.is_set() and following >= pages else [web.url(f"/{following}", before)]
        urls.update(links)
        return web.routes.setdefault((hit.host, hit.path), page(*links, text=hit.host))

    for route in product(HOSTS, (f"/{n}" for n in range(15, 61))):
        del web.routes[route]
    web.default = lambda hit: answer if hit.path[1:].isdigit() else NOT_FOUND
    return seeds, urls


def shortest_gap(web):
    by_host = ([hit for hit in web.hits if hit.host == host] for host in HOSTS)
    return min(b.started - a.ended for hits in by_host for a, b in pairwise(hits))


def wait_for_more(web, count):
    asked = len(web.hits)
    wait_until(lambda: len(web.hits) >= asked + count)


def stored(*archives):
    return Counter(record.url for archive in archives for record in archive.captures())


@pytest.mark.long
def test_local_workers_outlive_every_kind_of_death_and_store_each_url_once(runner, web):
    seeds, urls = grow_endless_web(web, enough := threading.Event(), 130)
    folder, toml = JobFolder(runner.job), f"politeness.min_delay = {DELAY}"

    def start(workers):
        crawl = runner.start(*seeds, "--workers", workers, toml=toml)
        wait_until(lambda: read_status(folder).workers == workers)
        wait_for_more(web, 50)
        return crawl

    crawl = start(3)
    os.kill(worker_status(folder, "w2").pid, signal.SIGKILL)
    wait_for_more(web, 100)
    assert "is already running" in runner.crawl(code=2).output
    crawl.send_signal(signal.SIGINT)
    output = runner.finish(crawl).output
    assert (output.count("Restarting it"), output.count("Stopped after")) == (1, 1)

    crawl = start(3)
    pids = [worker_status(folder, name).pid for name in ("main", "w2", "w3")]
    for pid in (crawl.pid, *pids):
        os.kill(pid, signal.SIGKILL)
    runner.finish(crawl, -signal.SIGKILL)
    enough.set()
    result = runner.crawl(*seeds, "--workers", 2)

    result.assert_whole()
    counts = stored(result)
    assert urls <= set(counts)
    assert set(counts.values()) == {1}
    assert len({record.filename.rpartition("-")[2] for record in result.captures()}) >= 3
    assert read_status(folder).tallies.done == len(result.log())
    assert f"Captured    {len(result.log())} URLs" in result.output
    assert shortest_gap(web) >= DELAY


def test_a_local_worker_that_is_restarted_keeps_to_a_pause(runner, web):
    seeds, _ = grow_web(web, 2000)
    folder = JobFolder(runner.job)
    runner.start(*seeds, "--workers", 2, toml=f"politeness.min_delay = {DELAY}")
    wait_until(lambda: read_status(folder).workers == 2)
    Amendments(latest_run(folder)).append(Pause())
    wait_until(lambda: (s := read_status(folder)).state == "paused" and not s.connections)
    asked, killed = len(web.hits), worker_status(folder, "w2").pid

    os.kill(killed, signal.SIGKILL)

    wait_until(lambda: (s := worker_status(folder, "w2")).pid != killed and s.state == "paused")
    assert len(web.hits) == asked


def test_local_workers_share_a_limit_and_stop_when_their_supervisor_is_killed(runner, web):
    seeds, _ = grow_web(web, 400)
    assert "Reached" in runner.crawl(*seeds, "--workers", 2, "-s", "limits.urls=200").output
    assert 200 <= sum(path != "/robots.txt" for path in web.paths()) <= 240

    crawl = runner.start("--resume", "--workers", 2, "-s", "politeness.min_delay=1")
    wait_until(lambda: read_status(JobFolder(runner.job)).workers)
    crawl.kill()
    wait_until(lambda: read_status(JobFolder(runner.job)).state == "stopped")


@pytest.mark.long
def test_redis_workers_lose_nothing_to_a_kill_a_freeze_and_a_restart(
    runner, web, redis, start_worker
):
    seeds, urls = grow_endless_web(web, enough := threading.Event())
    settings = (f"politeness.min_delay={DELAY}", "frontier.lease=4", "scope.max_hops=1000")
    arguments = (*seeds, *(f"-s{setting}" for setting in settings))
    machines = {name: JobFolder(runner.path / name / "job") for name in "abc"}
    killed, frozen, steady = (start_worker(name, *arguments) for name in machines)
    wait_until(lambda: all(read_status(job).tallies.done > 10 for job in machines.values()))

    def every_host_moves():
        counts = {host: len(web.paths(host)) for host in HOSTS}
        wait_until(lambda: all(len(web.paths(host)) > counts[host] + 2 for host in HOSTS))

    killed.kill()
    every_host_moves()
    # While paused it has no request half-way to the wire, which no lease could call back.
    Amendments(latest_run(machines["b"])).append(Pause())
    wait_until(lambda: (s := read_status(machines["b"])).state == "paused" and not s.connections)
    wait_until(lambda: read_status(machines["c"]).state == "paused")
    # A worker that has just given back its last host would have no lease to lose.
    (directory,) = worker_directories(machines["b"])
    wait_until(lambda: redis.client.keys(f"*:leased:{directory.name}"))
    frozen.send_signal(signal.SIGSTOP)
    Amendments(latest_run(machines["c"])).append(Resume())
    every_host_moves()
    frozen.send_signal(signal.SIGCONT)
    wait_until(lambda: "lease ran out" in Archive(machines["b"].path).alerts())
    redis.kill()
    wait_until(lambda: "Waiting for Redis" in Archive(machines["c"].path).alerts())
    redis.start()
    returned = start_worker("a", *arguments)
    wait_until(lambda: (s := read_status(machines["a"])).pid == returned.pid and s.queued)
    enough.set()

    for worker in (frozen, steady, returned):
        assert "Finished" in runner.finish(worker).output
    archives = [Archive(job.path) for job in machines.values()]
    for archive in archives:
        archive.assert_whole()
    counts = stored(*archives)
    assert urls <= set(counts)
    assert counts.total() - len(counts) < 40
    assert sum(path == "/robots.txt" for path in web.paths()) == len(HOSTS)
    assert shortest_gap(web) >= DELAY


DIES_WHEN_PAUSED = """
import os
from archivecrawl import signals
from archivecrawl.job.state.amendments import Pause

class Extension:
    @classmethod
    def from_crawler(cls, crawler):
        crawler.signals.connect(cls.amended, signals.amended)
        return cls()

    @staticmethod
    def amended(amendment):
        if isinstance(amendment, Pause):
            os._exit(9)
"""


def test_a_worker_tells_the_others_of_a_pause_before_it_obeys(runner, redis, start_worker):
    runner.write("dying.py", DIES_WHEN_PAUSED)
    dying = start_worker("a", "-s", 'EXTENSIONS={"dying.Extension": 0}')
    start_worker("b")
    folders = [JobFolder(runner.path / name / "job") for name in "ab"]
    wait_until(lambda: all(read_status(folder).tallies.seconds for folder in folders))

    # The pause comes while the worker is waiting for an answer, having had nothing to tell.
    redis.client.client_pause(2000)
    time.sleep(1)
    Amendments(latest_run(folders[0])).append(Pause())

    runner.finish(dying, code=9)
    wait_until(lambda: read_status(folders[1]).state == "paused")


def test_the_feed_adds_seeds_and_changes_reach_every_worker(runner, web, redis, start_worker):
    seeds, _ = grow_web(web, 2000)
    arguments = ("-s", f"politeness.min_delay={DELAY}")
    workers = [start_worker(name, *arguments) for name in "ab"]
    folders = [JobFolder(runner.path / name / "job") for name in "ab"]
    wait_until(lambda: all(read_status(folder).state == "running" for folder in folders))

    redis.client.rpush("job:start_urls", "http://", *seeds[1:], json.dumps({"url": seeds[0]}))
    wait_until(lambda: all("/5" in web.paths(host) for host in HOSTS))
    Amendments(latest_run(folders[0])).append(Exclude("/[0-9]*7$"))
    refused = lambda folder: any(line.status == -5000 for line in Archive(folder.path).log())  # noqa: E731
    wait_until(lambda: all(map(refused, folders)))
    Amendments(latest_run(folders[1])).append(Stop())

    assert all("Stopped" in runner.finish(worker).output for worker in workers)
    assert redis.client.llen("job:start_urls") == 0


def test_workers_in_one_folder_by_scrapy_redis_settings_and_a_lease_outlasted(runner, web, redis):
    web["/"] = slowly(page("/after"), 5)
    settings = ("frontier.shared=true", f"REDIS_URL={redis.url}", "frontier.lease=3")

    result = runner.crawl(web.url(), "--workers", 2, *(f"-s{setting}" for setting in settings))

    assert (web.paths().count("/"), web.paths().count("/after")) == (1, 1)
    assert len(result.runs) == 1
    assert len(runner.crawl(*(f"-s{setting}" for setting in settings), "-slimits.urls=1").runs) == 2
    assert not redis.client.keys(f"job:{result.runs[0].name}:*")


def test_lost_data_is_no_success(runner, web, redis, start_worker):
    seeds, _ = grow_web(web, 2000)
    worker = start_worker("a", *seeds, "-s", f"politeness.min_delay={DELAY}")
    wait_for_more(web, 20)

    redis.client.flushall()

    assert "it has lost its data" in runner.finish(worker, code=1).output
    Archive(runner.path / "a/job").assert_whole()
    assert "--new" in runner.finish(start_worker("a"), code=2).output


def test_a_wrong_url_or_password_gets_a_clear_message_without_the_password(runner, tmp_path):
    with RedisServer(tmp_path / "redis", "--requirepass", "right") as server:
        wrong = server.url.replace("//", "//:hunter2@")
        output = runner.crawl("a.test", "-s", f"frontier.redis={wrong}", code=2).output
    assert "wants a password" in output
    assert "hunter2" not in output
    closed = f"127.0.0.1:{free_port()}"
    output = runner.crawl("a.test", "-s", f"frontier.redis=redis://{closed}", code=2).output
    assert f"Cannot use Redis at {closed}" in output
