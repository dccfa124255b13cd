import os
import signal
import sys

import pytest

from tests.support.archive import Archive
from tests.support.crawling import ROOT, wait_until
from tests.support.web import page
from tests.tools.console.support import Console


def test_a_job_is_created_and_controlled_and_outlives_the_console(runner, endless_web):
    runner.env["ARCHIVECRAWL_TOKEN"] = "given in the environment"
    console = Console(runner)
    assert console.token not in console.said
    created = console.post("/api/jobs", {"name": "site", "seeds": [endless_web.url()]})
    assert (created.status, created.json["state"]) == (201, "new")
    assert console.post("/api/jobs/site/pause").status == 409

    started = console.post("/api/jobs/site/start").json
    assert started["state"] == "running"
    assert console.post("/api/jobs/site/start").status == 409
    assert console.post("/api/jobs/site/pause").json["state"] == "paused"
    assert console.submit("/jobs/site/delete", {"name": "site"}).status == 409

    console.process.terminate()
    runner.finish(console.process)
    console = Console(runner)
    assert [(j["name"], j["state"]) for j in console.get("/api/jobs").json] == [("site", "paused")]
    assert console.post("/api/jobs/site/resume").json["state"] == "running"

    wait_until(lambda: "/page/2" in endless_web.paths())
    os.kill(started["pid"], signal.SIGKILL)
    assert "without a word" in console.wait_for("site", "failed")["reason"]
    assert console.get("/jobs/site").css("form[action='/jobs/site/resume']")
    resumed = console.post("/api/jobs/site/resume").json
    assert (resumed["state"], resumed["run"]) == ("running", started["run"])
    assert console.post("/api/jobs/site/stop").json["state"] == "stopped"
    Archive(console.jobs / "site").assert_whole()


def test_the_queue_and_schedules_keep_to_the_limit_and_survive_a_restart(runner, endless_web):
    endless_web["small.test", "/"] = page()
    console = Console(runner)
    console.submit("/queue", {"jobs_at_once": 1})
    console.create("long", endless_web.url())
    for name in ("queued", "scheduled", "withdrawn"):
        console.create(name, endless_web.url(host="small.test"))
    console.post("/api/jobs/long/start")
    assert console.post("/api/jobs/queued/queue").json["state"] == "pending"
    console.post("/api/jobs/withdrawn/queue")
    assert console.post("/api/jobs/withdrawn/stop").json["state"] == "new"
    plan = {"every": 1, "unit": "weeks", "first": "2001-01-01T03:00"}
    assert console.submit("/jobs/scheduled/schedule", plan).status == 303

    console.process.terminate()
    runner.finish(console.process)
    console = Console(runner)
    console.wait_for("scheduled", "pending")
    assert not (console.jobs / "queued/state/launched").exists()
    console.post("/api/jobs/long/stop")

    first, second = (console.wait_for(name, "finished") for name in ("queued", "scheduled"))
    assert first["updated"] < second["started"]
    assert endless_web.paths("small.test").count("/") == 2
    assert "03:00 UTC" in console.get("/").css("#scheduled-scheduled").get()
    assert console.job("withdrawn")["state"] == "new"


def test_a_crawl_that_scrapy_started_is_found_and_stopped(console, endless_web):
    console.runner.write("scrapy.cfg", (ROOT / "scrapy.cfg").read_text())
    arguments = ("-a", "job=theirs", "-a", f"seeds={endless_web.url()}")
    crawl = console.runner.spawn(sys.executable, "-m", "scrapy", "crawl", "archive", *arguments)
    wait_until(lambda: "/page/1" in endless_web.paths())
    assert "theirs" in console.get("/").css("#running").get()
    assert console.post("/api/jobs/theirs/stop").json["state"] == "stopped"
    console.runner.finish(crawl)


def test_a_job_that_cannot_start_says_why(console):
    (console.create("faulty") / "job.toml").write_text("[scope]\nmode = 'everything'")
    job = console.post("/api/jobs/faulty/start").json
    assert job["state"] == "failed"
    assert "job.toml, line 2: scope.mode" in job["reason"]
    assert "job.toml, line 2: scope.mode" in console.get("/jobs/faulty").text


SEEDS = ["http://site.test/"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"", "Expected JSON"),
        (b'{"name": "\xff", "seeds": []}', "Expected JSON"),
        (b"[" * 100_000, "Expected JSON"),
        ({"name": "a"}, "`seeds`"),
        ({"name": "a", "seeds": [1]}, "seeds[0]"),
        ({"name": "a", "seeds": SEEDS, "profil": "x"}, "profil"),
        ({"name": "a", "seeds": []}, "at least one seed"),
        ({"name": "a", "seeds": [*SEEDS, "file:///notes.txt"]}, "line 2"),
        ({"name": "a", "seeds": SEEDS, "profile": "../x"}, "no profile"),
        *(
            ({"name": name, "seeds": SEEDS}, "will not do as a name")
            for name in ("", "..", "../a", "a/b", ".a", "-a", "a\n", "a\0", "a" * 101)
        ),
        ({"name": "profiles", "seeds": SEEDS}, "where profiles are kept"),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_bad_input_is_refused_and_leaves_nothing_behind(console, body, message):
    before = {*console.jobs.iterdir(), *console.runner.path.iterdir()}
    answer = console.post("/api/jobs", body)
    assert answer.status == 400
    assert message in answer.json["error"]
    assert {*console.jobs.iterdir(), *console.runner.path.iterdir()} == before


def test_a_name_that_is_taken_is_refused(console):
    seeds = console.create("taken") / "seeds.txt"
    answer = console.post("/api/jobs", {"name": "taken", "seeds": "http://other.test/"})
    assert answer.status == 400
    assert "other.test" not in seeds.read_text()


def test_what_does_not_exist_is_refused_in_json(console):
    console.create("there")
    assert console.get("/api/jobs/absent").status == 404
    assert "absent" in console.post("/api/jobs/absent/start").json["error"]
    assert console.post("/api/jobs/there/launch").status == 404
    assert console.get("/api/jobs/there/start").status == 405
