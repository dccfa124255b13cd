"""Heritrix's API, as its public client and curl use it, over HTTPS."""

import gzip
import re
import subprocess
from urllib.parse import quote

import pytest
import requests
from heritrix3 import HeritrixAPI, HeritrixAPIError
from requests.auth import HTTPDigestAuth

from tests.project.test_docs import blocks
from tests.support.archive import Archive
from tests.support.crawling import ROOT, CrawlRunner, wait_until
from tests.support.needs import program
from tests.support.tls import good_context
from tests.support.web import page, stall
from tests.tools.console.conftest import close
from tests.tools.console.support import Console
from tests.tools.console.test_engine_parts import STARTER, edited

pytestmark = pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning")

NO_DELAY = ("disposition.minDelayMs=0", "disposition.delayFactor=0")


class Engine:
    """A console with HTTPS, and Heritrix's client for it."""

    def __init__(self, runner):
        good_context(runner.path, "localhost")
        self.runner, pem = runner, runner.path / "good.pem"
        self.console = Console(runner, "--cert", pem, "--key", pem)
        self.jobs, self.token = self.console.jobs, self.console.token
        self.url = f"https://localhost:{self.console.port}/engine"
        self.api = HeritrixAPI(self.url, "anyone", self.token)

    def send(self, method, path, data=None, password=None, **headers):
        """The path is sent as it is written."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        auth = HTTPDigestAuth("admin", password or self.token)
        headers.setdefault("Accept", "application/json")
        request = requests.Request(method, self.url, headers, data=data, auth=auth).prepare()
        request.url += path
        with requests.Session() as session:
            return session.send(request, verify=self.runner.path / "ca.pem")

    def act(self, job, action, **fields):
        return self.send("POST", f"/job/{job}", {"action": action, **fields}).json()

    def listed(self, path):
        answer = self.send("GET", path, Accept="text/uri-list")
        return [url.removeprefix(self.url + path) for url in answer.text.split()]

    def wait_for(self, job, state):
        assert self.api.wait_for_jobstate(job, state, timeout=60, poll_delay=0.1)


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    runner = CrawlRunner(tmp_path_factory.mktemp("engine"))
    yield Engine(runner)
    close(runner)


def test_the_public_client_takes_a_job_from_create_to_teardown(engine, web, tmp_path):
    api, name = engine.api, "museum"
    web["/"], web["/a"], web["/scheduled"] = page("/a", "/absent"), page(), page()
    api.create(name)
    assert name in api.list_jobs(unbuilt=True)
    assert api.get_job_actions(name) == ["build", "launch"]
    cxml = tmp_path / "edited.cxml"
    cxml.write_text(edited(api.get_config(name), web.url(host="127.0.0.1"), *NO_DELAY))
    assert api.send_config(name, cxml)
    assert api.get_config(name) == cxml.read_text()

    assert api.build(name)["job"]["statusDescription"] == "Ready"
    assert api.launch(name)["job"]["statusDescription"] == "Active: PAUSED"
    assert api.list_jobs(status="PAUSED") == [name]
    scheduled = f"F+ {web.url('/scheduled', '127.0.0.1')} LL {web.url()}\nFs http://done.test/\n<\n"
    scheduled += f"F+ {web.url('/prerequisite', '127.0.0.1')} LP -\n"
    assert api.send_content(name, gzip.compress(scheduled.encode()), "action/more.schedule.gz")
    # By the second checkpoint, a crawl that was not paused would have asked for something.
    api.checkpoint(name)
    assert api.checkpoint(name)["job"]["uriTotalsReport"]["queuedUriCount"] != "0"
    assert web.hits == []

    api.unpause(name)
    engine.wait_for(name, "FINISHED")
    assert api.get_crawl_exit_state(name) == "FINISHED"
    assert {"/", "/a", "/absent", "/scheduled"} <= set(web.paths())
    assert "/prerequisite" not in web.paths()
    archive = Archive(engine.jobs / name)
    archive.assert_whole()
    log = api.crawl_log(name)
    assert log == next(engine.jobs.glob(f"{name}/runs/*/crawl.log")).read_text()
    assert "crawl status: Finished\n" in api.crawl_report(name)
    assert f"200 CRAWLED {web.url(host='127.0.0.1')}" in api.seeds_report(name)
    assert "127.0.0.1" in api.hosts_report(name)
    assert "text/html" in api.mimetypes_report(name)
    assert "\n3 200" in api.responsecodes_report(name)

    as_json, as_xml = engine.send("GET", f"/job/{name}").json(), api.info(name)["job"]
    assert list(as_json) == list(as_xml)
    assert (as_json["isRunning"], as_xml["isRunning"]) == (False, "false")
    assert as_json["crawlLogTail"][0] == log.splitlines()[-1]
    downloaded = as_json["uriTotalsReport"]["downloadedUriCount"]
    assert f"URI successes: {downloaded}\n" in api.crawl_report(name)
    (warc,) = engine.listed(f"/job/{name}/jobdir/latest/warcs/")
    assert api.retrieve_file(name, tmp_path / warc, f"latest/warcs/{warc}")
    assert (tmp_path / warc).read_bytes() == (engine.jobs / name / "warcs" / warc).read_bytes()
    part = engine.send("GET", f"/job/{name}/{as_json['crawlLogFileUrl']}", Range="bytes=5-")
    assert (part.status_code, part.text) == (206, log[5:])

    assert engine.act(name, "launch")["code"] == engine.act(name, "delete")["code"] == "wrong_state"
    assert api.terminate(name)["job"]["statusDescription"] == "Finished: FINISHED"
    assert api.teardown(name)["job"]["statusDescription"] == "Unbuilt"
    assert api.get_job_state(name) is None
    assert api.crawl_log(name) == log
    job_log = api.job_log(name)
    assert re.search(r"Job launched.*PAUSED \d+.*FINISHED \d+.*discarded\n$", job_log, re.DOTALL)
    assert "more.schedule.gz, line 3" in job_log
    with pytest.raises(HeritrixAPIError, match="403"):
        api.list_warcs(name)
    engine.runner.run("takedown", name, web.url("/a", "127.0.0.1"), "--reason", "An order")
    for path in (f"latest/warcs/{warc}", f"warcs/{warc}"):
        assert engine.send("GET", f"/job/{name}/jobdir/{path}").status_code == 404
    assert name not in [job["shortName"] for job in engine.act(name, "delete")["jobs"]]


def test_a_job_with_no_cxml_is_steered_across_a_restart_and_resumed(runner, web):
    web["/"], web["/slow"], web["added.test", "/"] = page("/slow"), stall, page()
    runner.write("jobs/plain/seeds.txt", web.url())
    engine = Engine(runner)
    assert engine.act("plain", "pause")["code"] == "not_running"
    engine.api.launch("plain")
    engine.console.process.terminate()
    runner.finish(engine.console.process)

    engine = Engine(runner)
    assert engine.api.unpause("plain")["job"]["crawlControllerState"] == "RUNNING"
    runner.write("jobs/plain/action/a.groovy", "job.terminate()")
    runner.write("jobs/plain/action/b.seeds", web.url(host="added.test"))
    wait_until(lambda: "/slow" in web.paths() and "/" in web.paths("added.test"))
    done = wait_until(
        lambda: (names := engine.listed("/jobsdir/plain/actions-done/"))[1:] and names
    )
    assert [name[18:] for name in done] == ["a.groovy.refused", "b.seeds"]
    assert engine.act("plain", "pause")["crawlControllerState"].startswith("PAUS")
    assert engine.act("plain", "terminate")["crawlExitStatus"] == "ABORTED"
    (checkpoint,) = engine.act("plain", "teardown")["checkpointFiles"]

    web["/slow"], asked = page(), len(web.hits)
    assert engine.act("plain", "launch", checkpoint="cp1")["code"] == "not_found"
    resumed = engine.act("plain", "launch", checkpoint=checkpoint)
    assert (resumed["crawlControllerState"], resumed["launchCount"]) == ("PAUSED", 1)
    assert len(web.hits) == asked
    engine.api.unpause("plain")
    engine.wait_for("plain", "FINISHED")
    assert web.paths().count("/") == 2
    assert Archive(engine.jobs / "plain").capture(web.url("/slow")).status == 200


def test_the_manuals_curl_commands_work(engine, web):
    program("curl")
    web["/"] = page()
    cxml = edited(STARTER, web.url(host="127.0.0.1"), *NO_DELAY)
    engine.runner.write("crawler-beans.cxml", cxml)
    script = blocks(ROOT / "docs/heritrix-api.md", "sh")[1].replace("museum", "curled")
    script = script.replace("8443", str(engine.console.port)).replace("curl -sk", "curl -fsk")
    env = engine.runner.env | {"ARCHIVECRAWL_TOKEN": engine.token}
    output = subprocess.check_output(["sh", "-ec", script], cwd=engine.runner.path, env=env)
    assert b"<statusDescription>Active: PAUSED</statusDescription>" in output
    assert b'"shortName": "curled"' in output
    engine.wait_for("curled", "FINISHED")
    assert "/" in web.paths()


def test_a_build_fails_until_the_operator_has_dealt_with_a_rule(engine):
    engine.api.create("scripted")
    rule = '<bean class="org.archive.modules.deciderules.ScriptedDecideRule"/>'
    cxml = edited(STARTER, "http://a.test/").replace('<ref bean="acceptSurts"/>', rf"{rule}")
    engine.api.send_content("scripted", cxml.encode(), "crawler-beans.cxml")
    refusal = engine.act("scripted", "launch")
    assert refusal["code"] == "cannot_start" and "ScriptedDecideRule" in refusal["error"]
    status = engine.send("GET", "/job/scripted").json()
    assert status["statusDescription"] == "Unbuilt" and " SEVERE " in status["jobLogTail"][0]

    config = engine.send("GET", "/job/scripted/jobdir/job.toml").text
    config = re.sub(r"(?ms)^untranslated = \[.*?^\]", "", config)
    assert engine.send("PUT", "/job/scripted/jobdir/job.toml", "[scop]").status_code == 400
    assert engine.api.send_content("scripted", config.encode(), "job.toml")
    assert engine.api.copy("scripted", "copied")["job"]["shortName"] == "copied"
    for name in ("scripted", "copied"):
        assert engine.act(name, "build")["statusDescription"] == "Ready"
        assert (engine.jobs / name / "job.toml").read_text() == config
    assert "SEVERE" not in engine.api.job_log("copied")


def test_a_launch_that_fails_says_why_and_leaves_the_job_unbuilt(engine):
    engine.api.create("seedless")
    refusal = engine.act("seedless", "launch")
    assert refusal["code"] == "cannot_start" and "Nothing to crawl" in refusal["error"]
    assert "seedless" in engine.api.list_jobs(unbuilt=True)


def test_jobs_are_added_found_and_copied_as_profiles(engine):
    cxml = edited(STARTER, "http://a.test/")
    outside = engine.runner.write("heritrix/added/crawler-beans.cxml", cxml).parent
    engine.runner.write("heritrix/added/key.pem", "private")
    engine.runner.write("jobs/found/crawler-beans.cxml", cxml)
    engine.api.add(str(outside))
    assert engine.listed("/job/added/jobdir/") == ["crawler-beans.cxml", "warcs/"]
    assert engine.api.add(str(outside.parent))["refusal"]["code"] == "invalid"
    assert engine.api.create("../out")["refusal"]["code"] == "bad_name"
    engine.api.rescan()
    engine.api.create("found")
    assert engine.api.get_config("found") == cxml

    profile = engine.send("POST", "/job/found", {"copyTo": "base", "asProfile": "on"}).json()
    assert (profile["isProfile"], profile["availableActions"]) == (True, ["build"])
    assert "is a profile" in engine.act("base", "launch")["error"]
    engine.send("POST", "", {"action": "create", "createpath": "derived", "profile": "base"})
    assert engine.act("derived", "build")["availableActions"] == ["launch", "teardown"]
    assert "a.test" in (engine.jobs / "derived/seeds.txt").read_text()


def test_the_workers_logs_are_joined(engine):
    for worker, lines in (("", "1 a\n4 d\n"), (".2", "2 b\n3 c\n5 half")):
        engine.runner.write(f"jobs/joined/runs/20260101000000/crawl{worker}.log", lines)
    engine.runner.write("jobs/joined/seeds.txt", "")
    assert engine.api.crawl_log("joined") == "1 a\n2 b\n3 c\n4 d\n"
    assert engine.send("GET", "/job/joined/jobdir/latest/logs/alerts.log").content == b""


def test_no_path_leads_out_of_a_job_or_to_its_secrets(engine):
    secret = engine.runner.write("outside/secret.txt", "private")
    engine.runner.write("jobs/shut/job.toml", "fetch.cookie_file = 'cookies.txt'")
    for name in ("cookies.txt", ".env", "state/secret.txt"):
        engine.runner.write(f"jobs/shut/{name}", "private")
    job = engine.jobs / "shut"
    for name, target in (("file", secret), ("folder", secret.parent), ("job.log", secret)):
        (job / name).symlink_to(target)
    (job / "inner").symlink_to(job / "state")
    up = "../../outside/secret.txt"
    for path in (
        *(quote(up, safe=""), quote(up).replace(".", "%2e"), str(secret), "file", "job.log"),
        *("folder/secret.txt", "state/secret.txt", "inner/secret.txt", ".env", "a%00b"),
    ):
        for method in ("GET", "PUT"):
            answer = engine.send(method, f"/job/shut/jobdir/{path}", "changed")
            assert answer.status_code in (400, 404), (method, path)
    for path in ("warcs/a.warc.gz", "latest/a", "takedowns.jsonl", "action/a.groovy", "job.toml/a"):
        assert engine.send("PUT", f"/job/shut/jobdir/{path}", "changed").status_code == 400, path
    assert engine.act("shut", "teardown")["jobLogTail"] == []
    assert engine.act("shut", "pause")["code"] == "not_running"
    assert secret.read_text() == (job / "state/secret.txt").read_text() == "private"

    assert engine.api.send_content("shut", b"<script>", "notes/a b.html")
    assert engine.listed("/job/shut/jobdir/") == ["job.toml", "notes/", "warcs/"]
    stored = engine.send("GET", "/job/shut/jobdir/notes/a%20b.html")
    assert (stored.text, stored.headers["Content-Type"]) == ("<script>", "application/octet-stream")
    for path in ("/job/shut/script", "/job/shut/beans/frontier", f"/anypath{secret}"):
        assert engine.send("POST", path, {"script": "1"}).json()["code"] == "unsupported"


def test_cookies_and_notify_urls_are_hidden_whatever_job_toml_says(engine):
    engine.runner.write("jobs/hushed/job.toml", "fetch.cookie_file = 'jar.txt'\n[mistake")
    for name in ("jar.txt", "named/by-the-cxml"):
        cookie = "# Netscape\n\n#HttpOnly_.a.is\tTRUE\t/\tFALSE\t0\tid\thush\n"
        engine.runner.write(f"jobs/hushed/{name}", cookie)
        assert engine.send("GET", f"/job/hushed/jobdir/{name}").status_code == 404
    engine.runner.write("jobs/hushed/job.toml.20260101000000.bak", "notify.urls = ['json://hush']")
    backup = engine.send("GET", "/job/hushed/jobdir/job.toml.20260101000000.bak").text
    assert "json://" in backup and "hush" not in backup


def test_a_browser_that_knows_the_password_acts_for_no_other_site(engine):
    def create(**headers):
        return engine.send("POST", "", {"action": "create", "createpath": "a"}, **headers)

    for foreign in (
        {"Origin": "https://other.test"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "same-site"},
        {"Referer": "https://localhost:1/"},
    ):
        assert create(**foreign).status_code == engine.send("GET", "", **foreign).status_code == 403
    assert not (engine.jobs / "a").exists()
    assert create(Origin=engine.url.removesuffix("/engine"), Sec_Fetch_Site="same-origin").ok
