"""Two machines that reach one job folder."""

import sys

import pytest

from archivecrawl.common.errors import JobError
from archivecrawl.job.archive.captures import captures_of
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state import lock, machine
from tests.support.commands import run
from tests.support.crawling import wait_until
from tests.support.web import page, stall

RENAMED = """
import socket
socket.gethostname = lambda: "elsewhere"
from archivecrawl.tools.cli import main
"""
ELSEWHERE = """
from archivecrawl.job.state import machine
machine._BOOT_ID = machine.Path("boot_id")
machine._WATCH_FOR = 0
"""


def test_a_folder_is_one_machines_at_a_time(runner, web, redis, monkeypatch):
    web["/"] = page("/stalls")
    web["/stalls"] = stall
    folder = JobFolder(runner.job)
    crawl = runner.start(web.url(), toml=f'frontier.redis = "{redis.url}"\nfetch.timeout = 600')
    wait_until(lambda: captures_of(folder, web.url()))
    in_use = f"in use on another machine, {machine.machine_name()}"
    (boot_id := runner.path / "boot_id").write_text("another")

    second = runner.spawn(sys.executable, "-c", f"{RENAMED}{ELSEWHERE}main()", "crawl", "--job=job")

    assert in_use in runner.finish(second, code=2, seconds=30).output
    assert len(list(runner.job.glob("state/workers/*"))) == 1
    monkeypatch.setattr(machine, "_BOOT_ID", boot_id)
    assert "running" in run("status", runner.job)[1].lower()
    # As on a file system whose locks do not reach other machines.
    with monkeypatch.context() as unlocked:
        unlocked.setattr(lock.fcntl, "flock", lambda *arguments: None)
        assert in_use in run("recover", runner.job)[1]
    monkeypatch.setattr(machine, "_WATCH_FOR", 0)
    with pytest.raises(JobError, match=in_use):
        captures_of(folder, web.url())
    assert crawl.poll() is None

    crawl.kill()
    crawl.wait()
    assert run("recover", runner.job)[0] == 0
    runner.archive.assert_whole()


def test_containers_on_one_machine_share_a_folder(runner, web, redis):
    web["/"] = stall
    runner.start(web.url(), toml=f'frontier.redis = "{redis.url}"\nfetch.timeout = 600')
    wait_until(lambda: "/" in web.paths())

    runner.spawn(sys.executable, "-c", f"{RENAMED}main()", "crawl", "--job=job")

    wait_until(lambda: list(runner.job.glob("state/workers/elsewhere-*/status.json")))
