import random
import signal
import time
from collections import Counter

import pytest

from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.status import read_status
from tests.support.crawling import wait_until
from tests.support.web import in_turn, page, response, stall

HOSTS = ("a.test", "b.test", "c.test")


def grow_site(web, pages):
    """A tree of pages on each host. Returns every URL."""
    for n in range(pages):
        children = [f"/{child}" for child in range(5 * n + 1, min(5 * n + 6, pages))]
        for host in HOSTS:
            web[host, f"/{n}"] = page(*children, "/0", text=f"{host} {n} " * 200)
    return {web.url(f"/{n}", host) for n in range(pages) for host in HOSTS}


@pytest.mark.long
def test_after_kills_at_random_moments_every_url_is_stored_exactly_once(runner, web):
    urls = grow_site(web, 1200)
    seeds = [web.url("/0", host) for host in HOSTS]
    toml = "warc.max_size = '150kB'\npoliteness.connections = 3"
    chance = random.Random(9)

    for _ in range(14):
        asked = len(web.hits) + chance.choice([0, 1, *range(20, 330, 30)])
        crawl = runner.start(*seeds, toml=toml)
        wait_until(lambda: len(web.hits) >= asked)  # noqa: B023
        # With no request to wait for, this lands in start-up and in recovery.
        time.sleep(chance.uniform(0, 0.03 if len(web.hits) > asked else 0.4))
        crawl.kill()
        runner.finish(crawl, -signal.SIGKILL)
    assert read_status(JobFolder(runner.job)).state == "failed"
    result = runner.crawl(*seeds)

    result.assert_whole()
    assert len(result.runs) == 1
    stored = Counter(record.url for record in result.records("response", "revisit"))
    assert urls <= set(stored)
    assert set(stored.values()) == {1}
    assert Counter(line.url for line in result.log()) == stored
    assert read_status(JobFolder(runner.job)).tallies.done == len(stored)
    assert len(web.hits) < 2 * len(urls)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_abandons_transfers_and_the_same_command_carries_on(runner, web, stop):
    def half_then_stall(hit):
        hit.send(response("x" * 100)[:-50])
        return stall

    web["/"] = page("/stalls", "/later")
    web["/stalls"] = in_turn(half_then_stall, page(text="whole"))
    arguments = (web.url(), "-s", "fetch.timeout=600", "-s", "retry.attempts=1")

    crawl = runner.start(*arguments)
    wait_until(lambda: "/stalls" in web.paths())
    crawl.send_signal(stop)
    stopped = runner.finish(crawl, seconds=30)

    stopped.assert_whole()
    assert "Stopped" in stopped.output
    assert not stopped.captures(web.url("/stalls"))
    result = runner.crawl(*arguments)
    assert b"whole" in result.capture(web.url("/stalls")).block
    assert result.line(web.url("/later")).status == 404
    assert (web.paths().count("/"), web.paths().count("/robots.txt")) == (1, 1)


def test_a_second_ctrl_c_costs_no_url(runner, web):
    paths = [f"/{n}" for n in range(4)]
    web["/"] = page(*paths)
    web.routes |= {path: in_turn(stall, page()) for path in paths}
    crawl = runner.start(web.url(), toml="fetch.timeout = 600\npoliteness.connections = 4")
    wait_until(lambda: set(paths) <= set(web.paths()))
    # Two of a kind that are pending together would count as one.
    crawl.send_signal(signal.SIGINT)
    crawl.send_signal(signal.SIGTERM)

    assert "Stopped" in runner.finish(crawl, seconds=30).output
    result = runner.crawl()
    assert [result.line(web.url(path)).status for path in paths] == [200] * 4


def test_a_resumed_run_keeps_the_settings_that_it_began_with(runner, web):
    web["/"] = page("/stalls")
    web["/stalls"] = in_turn(stall, page("/excluded"))
    crawl = runner.start(web.url(), "-s", "scope.exclude=excluded")
    wait_until(lambda: "/stalls" in web.paths())
    crawl.terminate()
    runner.finish(crawl)

    runner.crawl()
    assert "/excluded" not in web.paths()
    runner.crawl()
    assert "/excluded" in web.paths()


def test_a_crawl_delay_is_waited_out_across_a_kill(runner, web):
    web["/robots.txt"] = response("User-agent: *\nCrawl-delay: 3")
    web["/"] = page()
    crawl = runner.start(web.url())
    wait_until(lambda: "/" in web.paths())
    crawl.kill()
    runner.finish(crawl, -signal.SIGKILL)

    crawl = runner.start(web.url(), web.url("/more"))
    wait_until(lambda: len(web.hits) > 2)
    assert web.hits[2].started - web.hits[1].started >= 3


def test_a_second_process_is_refused(runner, web):
    web["/"] = stall
    first = runner.start(web.url(), "-s", "fetch.timeout=600")
    wait_until(lambda: "/" in web.paths())

    second = runner.crawl(web.url(), code=2)

    assert f"jobs/job is already running, as process {first.pid}" in second.output
    assert first.poll() is None


def test_a_finished_job_begins_a_new_run_and_overwrites_nothing(runner, web):
    web["/"] = in_turn(page(text="first"), page(text="second"))
    runner.crawl(web.url(), "-s", "warc.prefix=fixed")
    before = {path: path.read_bytes() for path in runner.archive.warcs}

    result = runner.crawl("-s", "warc.prefix=fixed")

    assert len(result.runs) == 2
    assert {path: path.read_bytes() for path in before} == before
    assert [record.block for record in result.captures(web.url())] == [
        page(text="first"),
        page(text="second"),
    ]


def test_new_abandons_an_unfinished_run(runner, web):
    web["/"] = page("/stalls")
    web["/stalls"] = in_turn(stall, page())
    crawl = runner.start(web.url())
    wait_until(lambda: "/stalls" in web.paths())
    crawl.kill()
    runner.finish(crawl, -signal.SIGKILL)

    result = runner.crawl("--new")

    result.assert_whole()
    assert (len(result.runs), len(result.captures(web.url()))) == (2, 2)


def test_a_file_that_the_ledger_does_not_know_is_left_alone(runner, web):
    stranger = runner.write("jobs/job/warcs/other.warc.gz.open", b"half a record")
    runner.crawl(web.url())
    assert stranger.read_bytes() == b"half a record"


def test_a_corrected_address_holds_from_the_resume_on(runner, web):
    web["/"] = page("/a")
    runner.crawl(web.url(host="moved.test"), "-slimits.urls=1")
    toml = "retry.attempts = 1\nfetch.resolve = { 'moved.test' = '127.0.0.77' }"

    result = runner.crawl("--resume", toml=toml, code=None)

    assert "/a" not in web.paths()
    assert result.line(web.url("/a", "moved.test")).status == -2
