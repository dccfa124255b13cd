"""`state/` goes back in time, or goes altogether, and the rest of the job does not."""

import shutil
import signal

import pytest

from archivecrawl.job.archive.captures import captures_of
from archivecrawl.job.folder import JobFolder
from tests.support.crawling import Workplace, wait_until
from tests.support.web import Web, in_turn, page, stall
from tests.write.commands import run


@pytest.fixture(scope="module")
def moments(tmp_path_factory):
    """A backup of `state/` from mid-crawl, and copies of the job from two later moments."""
    work, web = Workplace(tmp_path_factory.mktemp("backups")), Web()

    def committed(path):
        wait_until(lambda: captures_of(JobFolder(work.job), web.url(path)))

    def back_up(hit):
        committed("/")
        crawl.send_signal(signal.SIGSTOP)
        shutil.copytree(work.job / "state", work.path / "backup")
        crawl.send_signal(signal.SIGCONT)
        return page("/b")

    web["/"] = page("/a")
    web["/a"] = in_turn(back_up, page("/b"))
    web["/b"] = page("/c")
    web["/c"] = in_turn(stall, page())
    try:
        crawl = work.start(web.url())
        wait_until(lambda: "/c" in web.paths())
        committed("/b")
        crawl.kill()
        work.finish(crawl, -signal.SIGKILL)
        shutil.copytree(work.job, work.path / "killed")
        shutil.copytree(work.crawl().path, work.path / "finished")
        yield work.path, web
    finally:
        work.close()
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
def test_nothing_that_was_written_is_cut(moments, work, moment, state, command):
    source, web = moments
    hidden = shutil.ignore_patterns(".*") if "hidden" in state else None
    shutil.copytree(source / moment, work.job, ignore=hidden)
    shutil.rmtree(work.job / "state")
    if state != "deleted":
        shutil.copytree(source / "backup", work.job / "state")
    patterns = ("warcs/*", "indexes/*", "manifest*", "runs/*/*.log")
    written = {path: path.read_bytes() for each in patterns for path in work.job.glob(each)}

    output = work.crawl().output if command == "crawl" else run("recover", work.job)[1]

    for path, data in written.items():
        assert (path if path.exists() else path.with_suffix("")).read_bytes().startswith(data), path
    if state != "deleted":
        assert "restored from a backup" in output
    assert run("recover", work.job)[0] == 0
    work.archive.assert_whole()
    assert web.url("/b") in {line.url for line in work.archive.log(0)}
    code, output = run("verify", work.job)
    assert code == 0, output


def test_the_open_twin_of_a_finished_warc_is_removed(moments, work):
    shutil.copytree(moments[0] / "killed", work.job)
    (twin,) = work.job.glob("warcs/*.open")
    shutil.copytree(work.job / "state", work.path / "state")
    run("recover", work.job)
    (index,) = work.job.glob("indexes/*")
    lines = index.read_bytes()

    for command in ("recover", "crawl"):
        shutil.rmtree(work.job / "state")
        shutil.copytree(work.path / "state", work.job / "state")
        shutil.copy(twin.with_suffix(""), twin)
        assert (work.crawl().code if command == "crawl" else run("recover", work.job)[0]) == 0
        work.archive.assert_whole()
        assert index.read_bytes() == lines

    twin.write_bytes(b"something else")
    assert "Move one of them away" in run("recover", work.job)[1]
    assert twin.read_bytes() == b"something else"
