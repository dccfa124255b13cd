"""`state/` goes back in time, or goes altogether, and the rest of the job does not."""

import shutil
import signal

import pytest

from archivecrawl.job.archive.captures import captures_of
from archivecrawl.job.folder import JobFolder
from tests.support.commands import run
from tests.support.crawling import CrawlRunner, wait_until
from tests.support.web import Web, in_turn, page, stall


@pytest.fixture(scope="module")
def moments(tmp_path_factory):
    """A backup of `state/` from mid-crawl, and copies of the job from two later moments."""
    runner, web = CrawlRunner(tmp_path_factory.mktemp("backups")), Web()

    def committed(path):
        wait_until(lambda: captures_of(JobFolder(runner.job), web.url(path)))

    def back_up(hit):
        committed("/")
        crawl.send_signal(signal.SIGSTOP)
        shutil.copytree(runner.job / "state", runner.path / "backup")
        crawl.send_signal(signal.SIGCONT)
        return page("/b")

    web["/"] = page("/a")
    web["/a"] = in_turn(back_up, page("/b"))
    web["/b"] = page("/c")
    web["/c"] = in_turn(stall, page())
    try:
        crawl = runner.start(web.url())
        wait_until(lambda: "/c" in web.paths())
        committed("/b")
        crawl.kill()
        runner.finish(crawl, -signal.SIGKILL)
        shutil.copytree(runner.job, runner.path / "killed")
        shutil.copytree(runner.crawl().path, runner.path / "finished")
        yield runner.path, web
    finally:
        runner.close()
        web.stop()


@pytest.mark.parametrize(
    ("moment", "state", "command"),
    [
        ("killed", "restored", "crawl"),
        ("killed", "restored", "recover"),
        ("killed", "deleted", "crawl"),
        ("finished", "restored", "crawl"),
        ("finished", "restored without hidden files", "recover"),
        ("finished", "deleted", "recover"),
    ],
)
def test_nothing_that_was_written_is_cut(moments, runner, moment, state, command):
    source, web = moments
    hidden = shutil.ignore_patterns(".*") if "hidden" in state else None
    shutil.copytree(source / moment, runner.job, ignore=hidden)
    shutil.rmtree(runner.job / "state")
    if state != "deleted":
        shutil.copytree(source / "backup", runner.job / "state")
    patterns = ("warcs/*", "indexes/*", "manifest*", "runs/*/*.log")
    written = {path: path.read_bytes() for each in patterns for path in runner.job.glob(each)}

    output = runner.crawl().output if command == "crawl" else run("recover", runner.job)[1]

    for path, data in written.items():
        assert (path if path.exists() else path.with_suffix("")).read_bytes().startswith(data), path
    if state != "deleted":
        assert "restored from a backup" in output
    assert run("recover", runner.job)[0] == 0
    runner.archive.assert_whole()
    assert web.url("/b") in {line.url for line in runner.archive.log(0)}
    code, output = run("verify", runner.job)
    assert code == 0, output


def test_the_open_twin_of_a_finished_warc_is_removed(moments, runner):
    shutil.copytree(moments[0] / "killed", runner.job)
    (twin,) = runner.job.glob("warcs/*.open")
    shutil.copytree(runner.job / "state", runner.path / "state")
    run("recover", runner.job)
    (index,) = runner.job.glob("indexes/*")
    lines = index.read_bytes()

    for command in ("recover", "crawl"):
        shutil.rmtree(runner.job / "state")
        shutil.copytree(runner.path / "state", runner.job / "state")
        shutil.copy(twin.with_suffix(""), twin)
        assert (runner.crawl().code if command == "crawl" else run("recover", runner.job)[0]) == 0
        runner.archive.assert_whole()
        assert index.read_bytes() == lines

    twin.write_bytes(b"something else")
    assert "Move one of them away" in run("recover", runner.job)[1]
    assert twin.read_bytes() == b"something else"
