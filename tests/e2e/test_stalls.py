"""A crawl whose event loop is stuck says so, and resumes after a kill."""

import json
import os
import signal

from archivecrawl.job.folder import JobFolder
from archivecrawl.tools.client import JobClient
from tests.support.crawling import wait_until
from tests.support.web import page

# `sum` holds the interpreter's lock and looks for no signal, so no Python code can run meanwhile.
PLUGIN = """
import os
from pathlib import Path


class Blocks:
    def process_item(self, item):
        if item.url.endswith("/stuck") and not Path("blocked").exists():
            Path("blocked").write_text(str(os.getpid()))
            sum(range(10**15))
        return item
"""
JOB = """
[[processors]]
stage = "write"
use = "blocking.Blocks"
"""


def test_a_stuck_crawl_shows_as_stalled_beside_a_worker_that_is_not(runner, web):
    runner.write("blocking.py", PLUGIN)
    web["/"], web["/stuck"] = page("/stuck"), page()
    crawl = runner.start(web.url(), "--workers", "2", toml=JOB)
    wait_until((runner.path / "blocked").exists)
    client = JobClient(JobFolder(runner.job))
    try:
        wait_until(lambda: client.status().state == "stalled")
        said = json.loads(runner.run("status", "job", "--json").output)
        assert (said["state"], said["workers"]) == ("stalled", 2)
        assert said["stalled_seconds"] >= 5
        assert f"kill -9 {said['pid']}" in runner.run("status", "job").output
    finally:
        os.kill(int((runner.path / "blocked").read_text()), signal.SIGKILL)
    assert said["pid"] == int((runner.path / "blocked").read_text())
    runner.finish(crawl)
    assert [line.status for line in runner.archive.log() if line.url.endswith("/stuck")] == [200]


def test_an_extractor_that_blocks_its_thread_does_not_keep_a_crawl_from_stopping(runner, web):
    plugin = """
import pathlib, time

class Blocks:
    def extract(self, document):
        if document.url.endswith("/stuck"):
            pathlib.Path("blocked").touch()
            time.sleep(3600)
"""
    runner.write("blocking.py", plugin)
    web["/stuck"] = page(text="a" * 1_100_000)
    crawl = runner.start(web.url("/stuck"), toml=JOB.replace("write", "extract"))
    wait_until((runner.path / "blocked").exists)
    crawl.terminate()
    runner.finish(crawl, seconds=30)
    assert JobClient(JobFolder(runner.job)).status().state == "stopped"
    assert web.url("/stuck") not in [line.url for line in runner.archive.log()]
