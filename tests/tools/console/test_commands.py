import json
import os
import shutil
import signal
import sys

import pytest

from archivecrawl.common.errors import JobError
from archivecrawl.job.folder import JobFolder
from archivecrawl.tools.client import JobClient
from tests.support.crawling import wait_until
from tests.support.web import page


def test_a_crawl_is_steered_from_another_terminal(runner, endless_web):
    web, job = endless_web, JobClient(JobFolder(runner.job))
    crawl = runner.start(web.url(), "-s", "operator.contact=kept@example.org")
    wait_until(lambda: "/page/1" in web.paths())

    assert "job: paused" in runner.run("pause", "job").output
    assert "Added 1 seed" in runner.run("add", "job", web.url(host="added.test")).output
    assert json.loads(runner.run("status", "job", "--json").output)["state"] == "paused"
    assert not web.paths("added.test")
    assert "job: running" in runner.run("resume", "job").output
    wait_until(lambda: "/" in web.paths("added.test"))
    assert "job: stopped" in runner.run("stop", "job").output
    runner.finish(crawl)
    assert "is not running" in runner.run("pause", "job", code=2).output

    run, fetched = job.status().run, len(web.hits)
    assert "in the background" in runner.run("resume", "job").output
    wait_until(lambda: len(web.hits) > fetched + 2)
    assert job.status().run == run
    assert "kept@example.org" in web.hits[-1].headers["user-agent"]

    with (runner.job / "runs" / run / "errors.log").open("a") as log:
        log.write("2030-01-01T00:00:00Z An earlier one\n2030-01-01T00:00:01Z Its last words\n")
    os.kill(job.status().pid, signal.SIGKILL)
    wait_until(lambda: job.status().state == "failed")
    said = runner.run("status", "job").output
    assert "Its last words" in said
    assert "An earlier one" not in said


def test_a_crawl_is_resumed_with_as_many_workers(runner, endless_web):
    job = JobClient(JobFolder(runner.job))
    crawl = runner.start(endless_web.url(), "--workers", "2")
    wait_until(lambda: job.status().workers == 2)
    assert job.stop().state == "stopped"
    runner.finish(crawl)
    job.resume()
    wait_until(lambda: job.status().workers == 2)
    assert job.stop().state == "stopped"


def test_a_finished_run_is_reopened_only_if_it_has_more_to_fetch(runner, web):
    web["/"] = web["/late"] = page()
    runner.crawl(web.url())
    job = JobClient(JobFolder(runner.job))
    with pytest.raises(JobError, match="nothing left to fetch"):
        job.resume()

    job.add([web.url("/late")])
    job.resume()

    wait_until(lambda: job.status().state == "finished")
    assert (web.paths().count("/"), web.paths().count("/late")) == (1, 1)
    assert "job  finished" in runner.run("status").output


def test_a_job_without_its_state_is_not_said_to_be_uncrawled(runner, web):
    run = runner.crawl(web.url()).runs[0]
    shutil.rmtree(runner.job / "state")
    assert run.name in runner.run("status", "job").output


def test_a_run_is_reopened_without_the_limit_of_its_command_line(runner, web):
    web["/"] = page(*(f"/{n}" for n in range(10)))
    assert "Reached" in runner.crawl(web.url(), "-s", "limits.urls=3").output
    job = JobClient(JobFolder(runner.job))

    job.resume()

    wait_until(lambda: job.status().state == "finished")
    assert (web.paths().count("/"), web.paths().count("/9")) == (1, 1)


def test_workers_that_are_all_told_to_end_while_they_start_have_not_failed(runner, endless_web):
    command = ("-m", "archivecrawl", "crawl", "--job", "job", "--workers", 2, endless_web.url())
    crawl = runner.spawn(sys.executable, *command, start_new_session=True)
    wait_until(lambda: "Ctrl-C" in (runner.path / "output-0.txt").read_text())
    os.killpg(crawl.pid, signal.SIGTERM)
    assert "Stopped" in runner.finish(crawl).output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["status", "nothing"], "There is no job at jobs/nothing"),
        (["add", "job", "http://site.test/", "mailto:a@b"], "mailto:a@b"),
        (["add", "job", "http://site.test/"], "has not been crawled yet"),
        (["resume", "job"], "job.toml, line 2: scope.max_hop"),
    ],
)
def test_a_mistake_gets_a_message(runner, arguments, message):
    runner.write("jobs/job/job.toml", "[scope]\nmax_hop = 1")
    assert message in runner.run(*arguments, code=2).output


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda job: job.exclude("("), "not a regular expression"),
        (lambda job: job.exclude(" "), "every URL"),
        (lambda job: job.change({"limits": {"urls": "many"}}), "limits.urls: expected"),
        (lambda job: job.change({"warc": {"max_size": 1}}), "cannot change"),
    ],
)
def test_a_bad_change_never_reaches_the_crawl(runner, change, message):
    with pytest.raises(JobError, match=message):
        change(JobClient(JobFolder(runner.job)))


def test_a_file_in_the_current_folder_does_not_stand_in_for_a_module(runner, web, monkeypatch):
    runner.write("jobs/job/seeds.txt", web.url())
    runner.write("click.py", "raise ImportError('not the real one')")
    monkeypatch.chdir(runner.path)
    monkeypatch.setenv("PYTHONPATH", runner.env["PYTHONPATH"])
    job = JobClient(JobFolder(runner.job))
    assert job.start().state != "failed"
    wait_until(lambda: not job.launcher.is_alive())
    assert "/" in web.paths()


def test_seeds_cannot_be_added_to_a_run_whose_folder_is_gone(runner, web):
    web["/"] = page()
    shutil.rmtree(runner.crawl(web.url()).path / "runs")
    assert "is gone" in runner.run("add", "job", web.url("/more"), code=2).output
