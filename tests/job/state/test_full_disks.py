"""A full disk pauses a crawl, whichever write meets it and whichever folder it holds."""

import os
import subprocess
import sys
from collections import Counter
from contextlib import suppress

import pytest

from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.status import read_status
from tests.support.commands import run
from tests.support.crawling import wait_until
from tests.support.needs import lacking
from tests.support.web import page


def assert_stored_once(result, urls):
    result.assert_whole()
    assert Counter(r.url for r in result.captures() if r.url in urls) == Counter(urls)
    assert Counter(line.url for line in result.log() if line.url in urls) == Counter(urls)
    code, output = run("verify", result.path)
    assert code == 0, output


def chain(web, length, **actions):
    """Pages that each link to the next. `at_3=f` calls `f` before the first answer for `/3`."""

    def answer(hit):
        number = int(hit.path[1:] or 0)
        actions.pop(f"at_{number}", lambda: None)()
        return page(f"/{min(number + 1, length)}", text=hit.path)

    paths = ["/", *(f"/{n}" for n in range(1, length + 1))]
    web.routes |= dict.fromkeys(paths, answer)
    return set(map(web.url, paths))


def test_the_disk_may_fill_at_any_step_of_a_commit(runner, web):
    full = runner.path / "full"
    urls = chain(web, 9, at_1=full.touch, at_7=full.unlink)
    command = (
        sys.executable,
        "-m",
        "tests.job.state.fill_disk",
        "crawl",
        "--job",
        "job",
        web.url(),
    )

    crawl = runner.spawn(*command, "-s", "warc.max_size=1", "-s", "dedup.enabled=true")

    result = runner.finish(crawl, seconds=60)
    assert_stored_once(result, urls)
    assert "Going on" in result.alerts()
    assert "taken away" not in result.alerts()
    failed = (runner.path / "failed.txt").read_text()
    assert all(
        step in failed for step in ("rename", "add_to_manifest", "forget_file", "renew_leases")
    )


@pytest.mark.parametrize("name", ["runs", "warcs"])
def test_a_folder_with_a_disk_of_its_own_fills_and_is_freed(runner, web, name):
    (disk := runner.job / name).mkdir(parents=True)
    if os.geteuid() or subprocess.call(["mount", "-t", "tmpfs", "-o", "size=1m", "none", disk]):
        lacking("root, to mount a small file system")

    def fill():
        with suppress(OSError):
            (disk / "ballast").write_bytes(bytes(2_000_000))

    try:
        urls = chain(web, 40 if name == "runs" else 8, at_2=fill)
        # With a minimum it pauses in good time, and without one at the write that fails.
        options = ["-slimits.min_free_space=0", "-sscope.max_hops=50"] * (name == "runs")
        crawl = runner.start(web.url(), *options)
        wait_until(lambda: read_status(JobFolder(runner.job)).state == "paused")
        (disk / "ballast").unlink()

        result = runner.finish(crawl, seconds=30)

        assert f"Low on disk space: 0 MB free for jobs/job/{name}." in result.output
        assert_stored_once(result, urls)
    finally:
        runner.close()
        subprocess.check_call(["umount", "--lazy", disk])
