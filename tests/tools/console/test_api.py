import json
import os
import re
import signal
import sys
from typing import get_args

import pytest

from archivecrawl.common.errors import ErrorCode
from archivecrawl.job.job import load_job
from archivecrawl.job.state.status import ReasonCode
from archivecrawl.tools.console.errors import HTTP_CODES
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
    refused = console.post("/api/jobs/site/pause")
    assert (refused.status, refused.json["code"]) == (409, "not_running")

    started = console.post("/api/jobs/site/start").json
    assert started["state"] == "running"
    assert console.post("/api/jobs/site/start").status == 409
    assert console.post("/api/jobs/site/pause").json["reason_code"] == "paused_by_operator"
    assert console.submit("/jobs/site/delete", {"name": "site"}).status == 409

    console.process.terminate()
    runner.finish(console.process)
    console = Console(runner)
    assert [(j["name"], j["state"]) for j in console.get("/api/jobs").json] == [("site", "paused")]
    assert console.post("/api/jobs/site/resume").json["state"] == "running"

    wait_until(lambda: "/page/2" in endless_web.paths())
    os.kill(started["pid"], signal.SIGKILL)
    died = console.wait_for("site", "failed")
    assert died["reason_code"] == "died" and "without a word" in died["reason"]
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
    assert (job["state"], job["reason_code"]) == ("failed", "start_failed")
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
        ({"name": "a", "seeds": SEEDS, "config": {"limit": {"urls": 1}}}, '"limits"'),
        ({"name": "a", "seeds": SEEDS, "config": "profile = 'absent'"}, "no profile"),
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


def test_the_whole_configuration_is_set_read_and_changed(console):
    def send(method, body, path="config", **headers):
        body = json.dumps(body) if isinstance(body, dict) else body
        bearer = f"Bearer {console.token}"
        return console.send(method, f"/api/jobs/set/{path}", body, Authorization=bearer, **headers)

    config = {
        "scope": {"exclude": ["\\.pdf$", "'\"\n]"]},
        "overrides": [{"match": ["slow.test"], "politeness": {"min_delay": 9}}],
        "fetch": {"headers": {"X-Team.Name": "a"}},
        "seeds": SEEDS,
    }
    assert console.post("/api/jobs", {"name": "set", "config": config}).status == 201
    assert send("GET", None).json == config
    assert load_job(console.jobs / "set").config_for("http://slow.test/").politeness.min_delay == 9

    text = "# Ours.\n[limits]\nurls = 5\nseconds = 9\n"
    assert send("PUT", text, Content_Type="application/toml").status == 200
    changed = send("PATCH", {"limits": {"urls": None, "bytes": "5GB"}, "retry": {"delay": 1}}).json
    assert changed == {"limits": {"seconds": 9, "bytes": "5GB"}, "retry": {"delay": 1}}
    saved = send("GET", None, Accept="application/toml").body
    assert saved.startswith(b"# Ours.")

    absent = {"fetch": {"cookie_file": "absent.txt"}}
    for body, code, words in (
        ({"scope": {"mode": "all"}}, "bad_settings", "scope.mode: expected"),
        ({"scope": {"exclude": [None]}}, "bad_settings", "null"),
        ({"profile": "absent"}, "no_such_profile", "absent"),
        ("[]", "bad_json", "tables"),
        (absent, "cannot_start", "absent.txt"),
    ):
        refusal = send("PUT", body).json
        assert refusal["code"] == code and words in refusal["error"]
    assert (console.jobs / "set/job.toml").read_bytes() == saved
    assert send("PUT", absent, "config?force=true").json == absent

    assert send("PUT", {"seeds": "a.test\nhttp://b.test/"}, "seeds").json["count"] == 2
    assert send("PUT", {"seeds": ["c.test", "file:///x"]}, "seeds").json["code"] == "bad_seeds"
    assert send("GET", None, "seeds").json == {"seeds": ["a.test/", "http://b.test/"]}


def test_the_manual_lists_every_code():
    text = (ROOT / "docs/api.md").read_text().partition("## Reason codes")[2]
    listed = re.findall(
        r"`(\w+)`", " ".join(re.findall(r"^\| (?:`\w+`|\d).*?\|(.*?)\|", text, re.M))
    )
    assert {*get_args(ReasonCode), *get_args(ErrorCode), *HTTP_CODES.values()} == {"", *listed}


def test_a_name_that_is_taken_is_refused(console):
    seeds = console.create("taken") / "seeds.txt"
    answer = console.post("/api/jobs", {"name": "taken", "seeds": "http://other.test/"})
    assert (answer.status, answer.json["code"]) == (400, "name_taken")
    assert "other.test" not in seeds.read_text()


def test_what_does_not_exist_is_refused_in_json(console):
    console.create("there")
    assert console.get("/api/jobs/absent").status == 404
    assert "absent" in console.post("/api/jobs/absent/start").json["error"]
    assert console.post("/api/jobs/there/launch").status == 404
    assert console.get("/api/jobs/there/start").status == 405
