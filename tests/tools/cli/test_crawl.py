import os
import pty
import signal
import sys
from contextlib import suppress

import pytest

from tests.support.archive import Archive
from tests.support.needs import free_port
from tests.support.web import page, redirect, response, slowly


def test_the_demo_archives_its_own_site(runner):
    result = runner.run("demo")
    archive = Archive(runner.path / "jobs/demo")
    archive.assert_whole()
    statuses = {line.url.rpartition("/")[2]: line.status for line in archive.log()}
    assert {"waves.svg": 200, "birds": 301, "staff.html": -9998}.items() <= statuses.items()
    assert "jobs/demo/warcs" in result.output
    assert "archivecrawl replay demo" in result.output.splitlines()[-1]


def test_a_job_is_named_after_its_first_seed_and_remembers_it(runner, web):
    runner.run("crawl", web.url(host="site.test"))
    runner.run("crawl", "--job", "site.test")
    assert web.paths().count("/") == 2


def test_seeds_come_from_the_job_its_seeds_file_and_the_command_line(runner, web):
    runner.write("jobs/job/seeds.txt", f"# ours\n{web.url('/listed')}\n\nhttp://\n")
    runner.write("more.txt", web.url("/more"))

    result = runner.crawl("--seeds", "more.txt", toml=f'seeds = ["{web.url("/own")}"]')

    assert {"/own", "/listed", "/more"} <= set(web.paths())
    assert "seeds.txt, line 4" in result.output


def test_a_terminal_shows_progress(runner, web):
    web["/"] = slowly(page(), 1.5)
    screen, terminal = pty.openpty()
    runner.env["TERM"] = "xterm"
    command = (sys.executable, "-m", "archivecrawl", "crawl", web.url())
    runner.spawn(*command, stdout=terminal, stderr=terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError):
        while data := os.read(screen, 4096):
            shown += data
    os.close(screen)
    assert all(
        word in shown for word in (b"1 done", b"1 queued", b"URLs/s", b"errors", b"Finished")
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "give a seed URL"),
        (["--job", "nothing"], "There is no job at jobs/nothing"),
        (["file:///etc/passwd"], "file:///etc/passwd"),
        (["--seeds", "missing.txt"], "missing.txt: No such file"),
        (["a.test", "-s", "scope.max_hop=1"], 'Did you mean "scope.max_hops"?'),
        (["a.test", "-s", "POLITENESS_MIN_DELAY=9"], 'mean "ARCHIVE_POLITENESS_MIN_DELAY"?'),
        (["a.test", "-s", "nonsense"], "expected KEY=VALUE"),
        (["a.test", "-s", "DOWNLOAD_DELAY=2s"], "DOWNLOAD_DELAY: expected a number"),
        (["a.test", "-s", "ITEM_PIPELINES=my.Writer"], "expected a table in JSON"),
        (["a.test", "--profile", "nope"], 'no profile "nope"'),
        (["a.test", "--job", "jobs/profiles/default.toml/job"], "Not a directory"),
    ],
)
def test_a_mistake_gets_a_message_and_leaves_no_job_behind(runner, arguments, message):
    assert message in runner.run("crawl", *arguments, code=2).output
    assert [path.name for path in (runner.path / "jobs").iterdir()] == ["profiles"]


def test_it_fails_only_if_no_seed_could_be_captured(runner, web):
    closed = f"http://127.0.0.1:{free_port()}/"
    assert "No seed could be captured" in runner.crawl(closed, code=1).output
    assert closed in runner.crawl(closed, web.url()).output


def test_a_seed_that_is_refused_is_not_captured_but_a_missing_one_is(runner, web):
    web["/"] = response("No robots here", "403 Forbidden")
    assert "No seed could be captured" in runner.crawl(web.url(), code=1).output
    runner.crawl(web.url(), web.url("/gone"))


def test_a_seed_is_judged_by_the_end_of_its_redirects(runner, web):
    web["/"], web["/moved"] = redirect("/moved"), redirect("/home")
    web["/home"] = response("No robots here", "403 Forbidden")
    assert f"{web.url('/home')}: status 403" in runner.crawl(web.url(), code=1).output

    web["/home"] = page()
    assert "went wrong" not in runner.crawl(web.url()).output


def test_scrapy_crawl_has_the_same_exit_codes(runner):
    closed = f"seeds=http://127.0.0.1:{free_port()}/"
    assert "No seed could" in runner.scrapy("crawl", "archive", "-a", closed, code=1).output
    mistake = runner.scrapy("crawl", "archive", "-a", closed, "-s", "ARCHIVE_WARC_X=1", code=2)
    assert "ARCHIVE_WARC_X: unknown" in mistake.output
    mistake = runner.scrapy("crawl", "archive", "-a", closed, "-a", "jobs=news", code=2)
    assert '-a jobs: unknown argument. Did you mean "job"?' in mistake.output


def test_scrapy_crawl_takes_keys_as_the_job_spells_them(runner, web):
    web["/"] = page("/in", "/out")
    runner.scrapy("crawl", "archive", "-a", f"seeds={web.url()}", "-s", "scope.exclude=/out")
    assert {"/in", "/out"} & set(web.paths()) == {"/in"}


def test_the_summary_names_a_seed_that_answered_with_an_error(runner, web):
    web["/"] = page("/other")
    output = runner.crawl(web.url(), web.url("/gone")).output
    assert f"{web.url('/gone')}: status 404" in output
    assert "/other" not in output


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('processors=[{stage="write", use="no.Such"}]', "processors[1].use: cannot load"),
        ("scope.use=no.Such", "scope.use: cannot load"),
        ("frontier.order=no.Such", "frontier.order: cannot load"),
        ('ITEM_PIPELINES={"no.Such": 1}', "ITEM_PIPELINES: cannot load"),
        ("fetch.proxy=http://a:${UNSET_FOR_TESTS}@proxy.test", "UNSET_FOR_TESTS is not set"),
    ],
)
def test_workers_open_no_run_for_a_job_that_cannot_start(runner, web, setting, message):
    result = runner.crawl(web.url(), "--workers", "2", "-s", setting, code=2)
    assert result.output.count(message) == 1
    assert not runner.job.exists()


#: Sends Ctrl-C at the import of a module; from a finalizer, where an exception would be ignored.
INTERRUPTED = """
import signal, sys

def interrupt(*_):
    signal.raise_signal(signal.SIGINT)

class Finder:
    def find_spec(name, *_):
        if name == "click":
            {click}
        if name == "scrapy":
            type("Doomed", (), dict(__del__=interrupt))()

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.meta_path.insert(0, Finder)
import archivecrawl.__main__
"""


@pytest.mark.parametrize(("click", "code"), [("interrupt()", 130), ("pass", -signal.SIGINT)])
def test_ctrl_c_during_the_imports_ends_it_quietly(runner, web, click, code):
    process = runner.spawn(
        sys.executable, "-c", INTERRUPTED.format(click=click), "crawl", web.url()
    )
    assert runner.finish(process, code).output == ""
    assert web.paths() == []
