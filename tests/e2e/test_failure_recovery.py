"""Hosts, networks and disks that go wrong."""

import gzip
import random
import resource
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress

import pytest

from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.status import read_status
from tests.support.crawling import wait_until
from tests.support.web import in_turn, page, response, slowly, stall

FORBIDDEN = response("no", "403 Forbidden")


def test_a_stalled_server_and_endless_headers_are_logged_as_failures(runner, web):
    def endless_headers(hit):
        hit.send(b"HTTP/1.1 200 OK\r\n")
        while True:
            hit.send(b"X-More: headers\r\n" * 1000)

    web["/"] = page("/stalls", "/headers", "/after")
    web["/stalls"], web["/headers"] = stall, endless_headers

    result = runner.crawl(web.url(), "-s", "fetch.timeout=1.5", "-s", "retry.attempts=1")

    assert [result.line(web.url(p)).status for p in ("/stalls", "/headers", "/after")] == [
        -4,
        -3,
        404,
    ]


def test_a_host_that_begins_refusing_keeps_its_queue_and_the_crawl_is_no_success(runner, web):
    paths = [f"/{n}" for n in range(60)]
    blocking = True
    web.default = lambda hit: (
        FORBIDDEN
        if blocking and hit.host == "angry.test" and len(web.paths(hit.host)) > 20
        else page(*paths * (hit.path == "/"), text=hit.path)
    )
    seeds = (web.url(host="angry.test"), web.url(host="calm.test"))

    result = runner.crawl(*seeds, code=1)

    assert f"Refused by angry.test:{web.port}" in result.output
    assert "has begun refusing us (403)" in result.alerts()
    assert "Raise politeness.min_delay or ask its owner" in result.alerts()
    assert len(web.paths("angry.test")) < 40
    assert set(paths) <= set(web.paths("calm.test"))

    blocking = False
    result = runner.crawl(*seeds)
    captured = {record.url for record in result.captures() if record.status == 200}
    assert {web.url(path, "angry.test") for path in paths} <= captured
    assert len(result.runs) == 1


def test_a_host_that_refuses_for_good_does_not_keep_the_job_in_one_run(runner, web):
    web["/"] = page(embeds=[web.url(f"/{n}", "cdn.test") for n in range(30)])
    web.default = lambda hit: FORBIDDEN if web.paths("cdn.test").count("/1") else page()
    web["/robots.txt"] = response("")
    toml = "politeness.robots_validity = 2"
    assert "The queue is kept" in runner.crawl(web.url(), toml=toml, code=1).output
    time.sleep(2)  # a robots.txt that is fetched again is no progress
    assert "Refused again" in runner.crawl(code=1).output
    assert len(runner.crawl().runs) == 2


def test_a_refusing_hosts_retry_after_outlasts_a_resume(runner, web):
    def refuse(hit):
        is_probe = hit.path == "/"
        return response("", "429 Later", headers=["Retry-After: 4"] * is_probe)

    web["/"] = in_turn(page(*(f"/{n}" for n in range(10))), refuse)
    web.default = refuse
    web["/robots.txt"] = response("")
    runner.crawl(web.url(), toml="retry.attempts = 1", code=1)
    refused, web.default = len(web.hits), page()

    runner.crawl()

    assert web.hits[refused].started - web.hits[refused - 1].ended >= 4


def test_a_host_that_has_relented_is_waited_for_however_long_it_rests(runner, web):
    web["/"] = in_turn(page(*(f"/{n}" for n in range(30))), FORBIDDEN)
    web["/robots.txt"], web.default = response(""), FORBIDDEN
    runner.crawl(web.url(), toml="politeness.robots_validity = 2", code=1)
    time.sleep(2)
    refused, web.default = len(web.hits), page()

    crawl = runner.start("-s", "politeness.min_delay=6")

    wait_until(lambda: len(web.hits) > refused + 1 or crawl.poll() is not None)
    assert len(web.hits) > refused + 1


def test_a_bad_page_on_each_of_many_hosts_is_no_lost_network(runner, web):
    hosts = [f"h{n}.test" for n in range(6)]
    web["/"], web["/drops"] = page("/drops"), lambda hit: hit.close()

    result = runner.crawl(*(web.url(host=host) for host in hosts))

    assert {result.line(web.url("/drops", host)).status for host in hosts} == {-3}
    assert "network" not in result.alerts()


def test_forbidden_pages_are_just_archived_however_many(runner, web):
    web["/"] = page(*(f"/private/{n}" for n in range(30)), "/last")
    web.default = lambda hit: FORBIDDEN if "private" in hit.path else page()
    result = runner.crawl(web.url())
    assert Counter(record.status for record in result.captures())[403] == 30
    assert result.line(web.url("/last")).status == 200


def test_a_host_that_dies_fails_its_queue_without_a_time_out_for_each_url(runner, web):
    web["/"] = page(*(f"/{n}" for n in range(200)))
    web.default = lambda hit: stall if len(web.hits) > 6 else page(text=hit.path)

    result = runner.crawl(web.url(), "-s", "fetch.timeout=0.5", "-s", "retry.attempts=2")

    assert len(web.hits) < 25
    assert {web.url(f"/{n}") for n in range(200)} <= {line.url for line in result.log()}
    assert result.line(web.url("/199"))[1::10] == (-2, "deadHost")
    assert "has stopped answering" in result.alerts()


def test_when_many_hosts_fall_silent_at_once_the_crawl_waits_for_the_network(runner, web):
    hosts, paths = [f"h{n}.test" for n in range(8)], [f"/{n}" for n in range(15)]
    web["/"] = page(*paths)
    web.default = slowly(page(), 0.1)
    crawl = runner.start(*(web.url(host=host) for host in hosts), "-s", "retry.delay=0.2")
    wait_until(lambda: all("/1" in web.paths(host) for host in hosts))

    web.stop()
    wait_until(lambda: "Waiting for the network" in runner.archive.alerts())
    with pytest.raises(subprocess.TimeoutExpired):
        crawl.wait(5)  # by now every attempt would have been used up
    web.restart()

    statuses = {line.url: line.status for line in runner.finish(crawl).log()}
    assert {statuses[web.url(path, host)] for host in hosts for path in paths} == {200}


def incompressible_site(web, count=40):
    web["/"] = page(*(f"/{n}" for n in range(count)))
    for n in range(count):
        size = 1_500_000 if n % 10 == 5 else 200_000
        web[f"/{n}"] = response(random.Random(n).randbytes(size), content_type="image/png")
    return {web.url(f"/{n}") for n in range(count)}


def assert_stored_once(result, urls):
    result.assert_whole()
    assert Counter(r.url for r in result.captures() if r.url in urls) == Counter(urls)
    assert Counter(line.url for line in result.log() if line.url in urls) == Counter(urls)


@pytest.mark.parametrize("min_free_space", ["0", "2500kB"], ids=["full", "low"])
def test_a_disk_without_room_pauses_the_crawl_until_there_is(
    runner, web, resize_disk, min_free_space
):
    urls = incompressible_site(web)
    web.default = slowly(page(), 0.2)
    crawl = runner.start(web.url(), "-s", f"limits.min_free_space={min_free_space}")

    wait_until(lambda: read_status(JobFolder(runner.job)).state == "paused")
    assert len(web.hits) < len(urls)
    resize_disk("100m")

    result = runner.finish(crawl)
    assert "Low on disk space" in result.output
    assert_stored_once(result, urls)


def test_a_disk_that_is_full_from_the_start_gets_a_message(runner, web, resize_disk):
    web["/"] = page()
    runner.write("jobs/job/job.toml", "")
    with suppress(OSError):
        runner.write("jobs/job/ballast", bytes(6_000_000))

    assert "No space left" in runner.crawl(web.url(), code=2).output

    resize_disk("2g")
    assert_stored_once(runner.crawl(web.url()), {web.url()})


def test_a_crawl_that_waits_for_room_can_be_stopped_and_resumed(runner, web, resize_disk):
    urls = incompressible_site(web)
    crawl = runner.start(web.url(), "-s", "limits.min_free_space=0")
    # A large body that is still in flight would give its room back at the stop.
    job = JobFolder(runner.job)
    wait_until(lambda: (s := read_status(job)).state == "paused" and not s.connections)
    # The write that failed was undone, which may have left room enough to close the crawl.
    with pytest.raises(OSError, match="No space"):
        (runner.job / "filler").write_bytes(bytes(5_000_000))

    crawl.send_signal(signal.SIGINT)
    assert "the disk is full" in runner.finish(crawl, code=1).output

    resize_disk("2g")
    assert_stored_once(runner.crawl(), urls)


def test_a_write_error_fails_the_crawl_and_loses_nothing(runner, web):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3_000_000, 3_000_000))

    urls = incompressible_site(web)
    command = (sys.executable, "-m", "archivecrawl", "crawl", "--job", "job", web.url())

    failed = runner.finish(runner.spawn(*command, preexec_fn=limit_file_size), code=1)

    assert "Cannot write to jobs/job" in failed.output
    failed.assert_whole()
    assert_stored_once(runner.crawl(), urls)


@pytest.mark.parametrize("name", ["ledger.db", "frontier.db", "run.json"])
def test_damaged_state_gets_a_clear_message_and_harms_no_warc(runner, web, name):
    web["/"] = page("/stalls")
    web["/stalls"] = stall
    crawl = runner.start(web.url())
    wait_until(lambda: "/stalls" in web.paths())
    crawl.kill()
    runner.finish(crawl, -signal.SIGKILL)
    (warc,) = runner.job.glob("warcs/*")
    before = warc.read_bytes()
    for path in runner.job.glob(f"state/**/{name}*"):
        path.write_bytes(b"garbage " * 1000)

    output = runner.crawl(code=2).output

    assert f"{name} is damaged" in output
    (warc,) = runner.job.glob("warcs/*")
    assert web.url().encode() in gzip.decompress(warc.read_bytes())
    assert before.startswith(warc.read_bytes())


def test_state_of_a_later_format_is_refused(runner, web):
    runner.write("jobs/job/state/format", "99\n")
    assert "Upgrade archivecrawl" in runner.crawl(web.url(), code=2).output
