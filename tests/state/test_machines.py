"""Two machines that reach one job folder."""

import sys

import pytest

from archivecrawl.common.errors import JobError
from archivecrawl.job.archive.captures import captures_of
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state import lock, machine
from tests.support.crawling import wait_until
from tests.support.web import page, stall
from tests.write.commands import run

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


def test_a_folder_is_one_machines_at_a_time(work, web, redis, monkeypatch):
    web["/"] = page("/stalls")
    web["/stalls"] = stall
    folder = JobFolder(work.job)
    crawl = work.start(web.url(), toml=f'frontier.redis = "{redis.url}"\nfetch.timeout = 600')
    wait_until(lambda: captures_of(folder, web.url()))
    in_use = f"in use on another machine, {machine.machine_name()}"
    (boot_id := work.path / "boot_id").write_text("another")

    second = work.spawn(sys.executable, "-c", f"{RENAMED}{ELSEWHERE}main()", "crawl", "--job=job")

    assert in_use in work.finish(second, code=2, seconds=30).output
    assert len(list(work.job.glob("state/workers/*"))) == 1
    monkeypatch.setattr(machine, "_BOOT_ID", boot_id)
    assert "running" in run("status", work.job)[1].lower()
    # As on a file system whose locks do not reach other machines.
    with monkeypatch.context() as unlocked:
        unlocked.setattr(lock.fcntl, "flock", lambda *arguments: None)
        assert in_use in run("recover", work.job)[1]
    monkeypatch.setattr(machine, "_WATCH_FOR", 0)
    with pytest.raises(JobError, match=in_use):
        captures_of(folder, web.url())
    assert crawl.poll() is None

    crawl.kill()
    crawl.wait()
    assert run("recover", work.job)[0] == 0
    work.archive.assert_whole()


def test_containers_on_one_machine_share_a_folder(work, web, redis):
    web["/"] = stall
    work.start(web.url(), toml=f'frontier.redis = "{redis.url}"\nfetch.timeout = 600')
    wait_until(lambda: "/" in web.paths())

    work.spawn(sys.executable, "-c", f"{RENAMED}main()", "crawl", "--job=job")

    wait_until(lambda: list(work.job.glob("state/workers/elsewhere-*/status.json")))
