import os
import sqlite3
import stat
from contextlib import closing
from itertools import pairwise

import pytest

from archivecrawl.common.http.spool import Spool
from archivecrawl.frontier.politeness.machine import MachineTurns, has_delay
from archivecrawl.frontier.politeness.turns_file import FOLDER_VARIABLE, default_folder
from archivecrawl.items import Capture, Entry, Exchange
from tests.support.crawling import wait_until
from tests.support.frontier_driver import make_job
from tests.support.web import page, redirect, response


class Machine:
    """Jobs that share a folder of turns and a clock."""

    def __init__(self, path):
        self.path, self.folder, self.now, self.jobs = path, path / "turns", 1000.0, []

    def job(self, name, **politeness):
        self.jobs.append(Job(self, name, {"min_delay": 1} | politeness))
        return self.jobs[-1]


class Job:
    def __init__(self, machine, name, politeness):
        self.machine = machine
        self.config = make_job(machine.path / name, politeness=politeness).config
        self.turns = MachineTurns(machine.path / name, machine.folder, lambda: machine.now)

    def ask(self, entry=None):
        self.capture = Capture(entry or Entry.for_seed("http://a.test/"), self.config)
        return self.turns.take(self.capture)

    def end(self, status=200, crawl_delay=0, headers=None):
        self.capture.started = self.capture.ended = self.machine.now
        self.capture.crawl_delay = crawl_delay
        self.capture.receive(Exchange(status, Spool(), Spool(), headers=headers or {}))
        self.turns.end(self.capture)

    def wait(self, entry=None):
        """How long it takes to get the turn."""
        start = self.machine.now
        while seconds := self.ask(entry):
            self.machine.now += seconds
            assert self.machine.now < start + 1000
        return self.machine.now - start


@pytest.fixture
def machine(tmp_path):
    yield (machine := Machine(tmp_path))
    for job in machine.jobs:
        job.turns.close()


def test_the_longer_delay_holds_both_ways_and_the_status_names_the_other_job(machine):
    quick, slow = machine.job("quick"), machine.job("slow", min_delay=7)
    waits = []
    for job in (quick, slow, quick):
        waits.append(job.wait())
        job.end()

    assert waits == [0, 7, 7]
    assert quick.turns.describe() == "Taking turns with another job at a.test (job slow)."
    assert slow.ask(Entry.for_seed("http://b.test/")) == 0
    machine.now += 60
    assert quick.turns.describe() == ""
    assert stat.S_IMODE((machine.folder / "turns.db").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("answer", "rules", "expected"),
    [
        ({"crawl_delay": 20}, {}, 20),
        ({"status": 503, "headers": {b"retry-after": [b"90"]}}, {}, 90),
        ({"status": 503, "headers": {b"retry-after": [b"90"]}}, {"max_retry_after": 30}, 30),
        ({"crawl_delay": 20}, {"across_jobs": False}, 0),
        ({}, {}, 1),
    ],
)
def test_what_the_host_asked_outlasts_a_job_and_its_own_delay_does_not(
    machine, answer, rules, expected
):
    first = machine.job("first", min_delay=500)
    first.wait()
    first.end(**answer)
    first.turns.close()
    assert machine.job("second", **rules).wait() == expected


def test_the_job_that_has_waited_goes_first_unless_it_never_comes_back(machine):
    busy, patient = machine.job("busy"), machine.job("patient")
    assert not busy.ask()
    assert patient.ask()
    busy.end()
    machine.now += 1

    assert busy.wait() == 2


@pytest.mark.parametrize("fate", ["killed", "suspended"])
def test_a_job_that_stops_during_its_turn_costs_one_delay(machine, fate):
    first, second = machine.job("first"), machine.job("second")
    first.wait()
    (lock,) = machine.folder.glob("*.lock")
    machine.now += 100
    assert second.ask()
    if fate == "killed":
        first.turns.close()
        lock.touch()
    else:
        os.utime(lock, (0, 0))
    assert second.wait() == 1


def test_a_corrected_delay_holds_for_other_jobs_at_once(machine):
    slow, other = machine.job("slow", min_delay=900), machine.job("other")
    slow.wait()
    slow.end()
    slow.turns.shorten_delays(lambda host: other.config.politeness)
    slow.turns.keep_up()
    assert other.wait() == 1


@pytest.mark.parametrize("fault", ["damaged", "removed", "no folder", "locked"])
def test_a_bad_file_holds_up_nothing_and_sharing_returns(machine, fault, caplog):
    first, file = machine.job("first"), machine.folder / "turns.db"
    if fault == "no folder":
        machine.folder.touch()
    elif fault == "damaged":
        machine.folder.mkdir()
        file.write_bytes(b"not a database" * 100)
    else:
        first.wait()
        first.end()
    with closing(sqlite3.connect(file if fault == "locked" else ":memory:")) as suspended:
        suspended.execute("BEGIN IMMEDIATE")
        for path in machine.folder.iterdir() if fault == "removed" else ():
            path.unlink()
        first.turns.keep_up()
        if first.ask():
            machine.now += 2
            assert not first.ask()
        first.end()
    assert caplog.text.count("Delays are not shared") == (fault != "removed")

    if fault == "no folder":
        machine.folder.unlink()
    machine.now += 10
    assert not first.ask()
    first.end()
    assert machine.job("second").wait() == 1


@pytest.mark.parametrize("across_jobs", [True, False])
def test_a_redirected_robots_txt_keeps_the_crawl_delay_of_its_target(machine, across_jobs):
    job = machine.job("job", across_jobs=across_jobs)
    redirected = Entry.for_seed("http://b.test/").prerequisite("http://a.test/b.txt", "robots")
    job.wait()
    job.end(crawl_delay=20)

    assert job.wait(redirected) == 20
    assert job.ask()
    assert job.turns.describe() == ""
    assert machine.folder.exists() == across_jobs


def test_a_job_with_no_delay_touches_no_file(machine):
    job = machine.job("job", min_delay=0)
    capture = Capture(Entry.for_seed("http://a.test/"), job.config)
    capture.started = capture.ended = 1
    job.turns.record(capture)
    job.turns.keep_up()
    assert not has_delay(capture)
    assert not machine.folder.exists()


def test_cron_and_a_shell_find_the_same_folder(monkeypatch):
    monkeypatch.delenv(FOLDER_VARIABLE)
    from_shell = default_folder()
    for name in ("HOME", "XDG_RUNTIME_DIR", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, "/elsewhere")
    assert default_folder() == from_shell


def test_two_crawls_keep_the_delay_together_and_one_goes_on_when_the_other_is_killed(runner, web):
    web.default = lambda hit: page(f"{hit.path}x")
    web["a.test", "/robots.txt"] = response(
        "User-agent: *\nCrawl-delay: 0.2", "200 OK", "text/plain"
    )
    web["b.test", "/robots.txt"] = redirect(web.url("/rules-of-b", "a.test"))
    web["/"] = page()

    def start(name, *seeds):
        runner.write(
            f"jobs/{name}/job.toml", "politeness.min_delay = 0.1\nscope.learn_traps = false"
        )
        return runner.start("--job", name, web.url(f"/{name}", "a.test"), *seeds)

    def pages(name):
        return [path for path in web.paths() if path.startswith(f"/{name}")]

    one, two = start("one"), start("two", web.url("/", "b.test"))
    wait_until(lambda: min(len(pages("one")), len(pages("two"))) >= 4 and pages("rules"))
    wait_until(lambda: "(job two)" in runner.run("status", "one").output)
    two.kill()
    before = len(pages("one"))
    wait_until(lambda: len(pages("one")) >= before + 3)
    one.terminate()
    runner.finish(one, code=None)

    hits = [hit for hit in web.hits if hit.host == "a.test"]
    assert min(after.started - hit.ended for hit, after in pairwise(hits)) >= 0.2
