"""Deployed as an egg to a real scrapyd."""

import json
import sys
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest

from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.status import read_status
from tests.support.archive import Archive
from tests.support.crawling import wait_until
from tests.support.needs import free_port, is_listening
from tests.support.web import in_turn, page, stall


@pytest.mark.long
def test_a_deployed_job_is_scheduled_cancelled_and_resumed(runner, web, checkout):
    del runner.env["PYTHONPATH"]
    port = free_port()
    settings = f"[scrapyd]\nbind_address = 127.0.0.1\nhttp_port = {port}\npoll_interval = 0.1\n"
    home = runner.write("scrapyd/scrapyd.conf", settings).parent
    scrapyd = runner.spawn(sys.executable, "-m", "scrapyd", cwd=home)
    wait_until(lambda: is_listening(port) or scrapyd.poll() is not None)

    def call(name, query="", **form):
        url = f"http://127.0.0.1:{port}/{name}.json?{query}"
        data = urlencode({"project": "archivecrawl"} | form, doseq=True).encode() if form else None
        with build_opener(ProxyHandler({})).open(url, data) as reply:
            answer = json.load(reply)
        assert answer["status"] == "ok", answer
        return answer

    def wait_for_end(job):
        wait_until(lambda: call("status", f"job={job}")["currstate"] == "finished")
        log = (home / f"logs/archivecrawl/archive/{job}.log").read_text()
        assert "Traceback" not in log, log

    target = checkout / "scrapy.cfg"
    assert "url = http://localhost:6800/" in target.read_text()
    target.write_text(target.read_text().replace("localhost:6800", f"127.0.0.1:{port}"))
    runner.finish(runner.spawn(sys.executable, "-m", "scrapyd_client.deploy", cwd=checkout))
    assert call("listspiders", "project=archivecrawl")["spiders"] == ["archive"]

    web["/"] = page("/slow", "/left-out")
    web["/slow"] = in_turn(stall, page("/last"))
    setting = ["ARCHIVE_SCOPE_EXCLUDE=left-out|favicon|sitemap", "ARCHIVE_POLITENESS_MIN_DELAY=0"]
    form = {"spider": "archive", "job": "news", "profile": "packaged", "setting": setting}
    first = call("schedule", seeds=web.url(), **form)["jobid"]
    wait_until(lambda: "/slow" in web.paths())
    call("cancel", job=first)
    wait_for_end(first)
    archive = Archive(home / "jobs/news")
    archive.assert_whole()
    assert read_status(JobFolder(archive.path)).state == "stopped"

    wait_for_end(call("schedule", **form)["jobid"])
    paths = ["/robots.txt", "/", "/slow", "/last"]
    assert [record.url for record in archive.captures()] == [web.url(path) for path in paths]
    assert (len(archive.runs), web.paths().count("/")) == (1, 1)
    assert list(archive.runs[0].glob("reports/*.html"))
    archive.assert_whole()
