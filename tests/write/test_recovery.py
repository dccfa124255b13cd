import shutil
import signal
import sys
from collections import Counter

import pytest

from archivecrawl.job.archive.captures import captures_of
from archivecrawl.job.folder import JobFolder
from tests.support.archive import Archive, read_warc
from tests.support.commands import run, start_guest
from tests.support.crawling import CrawlRunner, wait_until
from tests.support.sites import DEDUP, assert_revisits_resolve, text
from tests.support.warcs import late_capture
from tests.support.web import Web, in_turn, page, stall

PAGES = [f"/{n}" for n in range(5)]


def kill_when_stalled(runner, web, crawl):
    wait_until(lambda: "/stalls" in web.paths())
    wait_until(lambda: all(captures_of(JobFolder(runner.job), web.url(path)) for path in PAGES))
    assert run("recover", runner.job)[1].count("is already running") == 1
    crawl.kill()
    runner.finish(crawl, -signal.SIGKILL)
    (path,) = runner.job.glob("warcs/*.open")
    # What the next checkpoint would have committed, and what was still being written.
    with path.open("ab") as file:
        file.write(late_capture("http://example.is/late") + late_capture("http://torn.is/")[:60])


def serve(web):
    web.routes.update({path: text(f"payload {int(path[1:]) // 2}") for path in PAGES})
    web["/"] = page(*PAGES, "/stalls")
    web["/stalls"] = in_turn(stall, page())


@pytest.fixture(scope="module")
def crashed(tmp_path_factory):
    runner, web = CrawlRunner(tmp_path_factory.mktemp("crashed")), Web()
    serve(web)
    try:
        kill_when_stalled(
            runner, web, runner.start(web.url(), toml=f"{DEDUP}\nfetch.timeout = 600")
        )
        yield runner, web
    finally:
        runner.close()
        web.stop()


@pytest.fixture
def job(crashed, runner):
    return Archive(shutil.copytree(crashed[0].job, runner.job))


def urls(job):
    return {record.url for record in job.captures()}


def test_recover_closes_without_crawling_and_a_resume_stores_nothing_twice(crashed, job, runner):
    web, asked = crashed[1], len(crashed[1].hits)
    assert "a crash left it open" in run("verify", job.path)[1]

    code, output = run("recover", job.path)

    assert (code, "whose URLs are still queued" in output, len(web.hits)) == (0, True, asked)
    job.assert_whole()
    assert "http://example.is/late" not in urls(job)
    assert run("verify", job.path)[0] == 0
    assert run("recover", job.path) == (0, "There was nothing to close.\n")
    stored = Counter(record.url for record in runner.crawl().captures())
    assert set(stored.values()) == {1}
    assert {web.url(path) for path in [*PAGES, "/stalls"]} <= stored.keys()


@pytest.mark.parametrize("harm", ["removed", "overwritten"])
def test_without_a_sound_ledger_every_whole_record_is_kept(job, harm):
    (path,) = job.path.glob("warcs/*")
    before, ledger = path.read_bytes(), job.path / "state/workers/main/ledger.db"
    if harm == "removed":
        shutil.rmtree(job.path / "state")
    else:
        ledger.with_name("ledger.db-wal").unlink()
        ledger.write_bytes(b"x" * 5000)

    code, output = run("recover", job.path)

    assert (code, "ledger.db is damaged" in output) == (
        (0, False) if harm == "removed" else (1, True)
    )
    job.assert_whole()
    (tail,) = job.path.glob("torn/*")
    assert job.warcs[0].read_bytes() + tail.read_bytes() == before
    assert len(tail.read_bytes()) == 60
    assert run("verify", job.path)[0] == 0


def test_a_warc_shorter_than_its_ledger_says_gives_no_originals_that_it_lacks(crashed, job, runner):
    (path,) = job.path.glob("warcs/*")
    (lost,) = captures_of(JobFolder(job.path), crashed[1].url("/2"))
    path.write_bytes(path.read_bytes()[: int(lost.offset) + 10])

    code, output = run("recover", job.path)

    assert (code, "ledger.db is damaged" in output) == (1, True)
    assert_revisits_resolve(runner.crawl("--new", "-s", "scope.exclude=stalls"))


def test_records_after_damage_are_kept_and_a_file_without_any_is_left_alone(job):
    shutil.rmtree(job.path / "state")
    (path,) = job.path.glob("warcs/*")
    path.write_bytes(path.read_bytes()[:-60])
    second, data = list(read_warc(path))[1], bytearray(path.read_bytes())
    data[second.offset + 40] ^= 0xFF
    path.write_bytes(data)
    (stranger := path.with_name("other.warc.gz.open")).write_bytes(b"half a record")

    code, output = run("recover", job.path)

    assert (code, f"offset {second.offset}: " in output) == (1, True)
    assert path.with_suffix("").read_bytes() == data
    assert captures_of(JobFolder(job.path), "http://example.is/late")
    assert stranger.read_bytes() == b"half a record"


def test_a_lost_index_and_manifest_are_written_again_as_they_were(job):
    run("recover", job.path)
    lost = {path: path.read_bytes() for path in job.path.glob("indexes/*")}
    lost |= {path: path.read_bytes() for path in job.path.glob("manifest*")}
    for path in lost:
        path.unlink()

    run("recover", job.path)

    assert {path: path.read_bytes() for path in lost} == lost
    assert len(lost) == 2


def test_another_project_s_warc_loses_only_its_torn_tail(runner, web, tmp_path):
    serve(web)
    requests = [{"url": web.url(path)} for path in [*PAGES, "/stalls"]]
    kill_when_stalled(runner, web, start_guest(runner, requests))
    copies = [Archive(shutil.copytree(runner.job, tmp_path / name)) for name in ("one", "two")]

    assert "Captures salvaged: 1. Cut a torn tail of 60 bytes." in run("recover", copies[0].path)[1]
    crawl = ("crawl", "--job", copies[1].path, "--new", web.url("/0"), "--profile", "own-site")
    runner.finish(runner.spawn(sys.executable, "-m", "archivecrawl", *crawl))
    runner.finish(start_guest(runner, []))

    for job in (runner.archive, *copies):
        job.assert_whole()
        assert {"http://example.is/late", *map(web.url, PAGES)} <= urls(job)
        assert captures_of(JobFolder(job.path), "http://example.is/late")
        assert run("verify", job.path)[0] == 0


@pytest.mark.parametrize("command", ["recover", "crawl"])
def test_an_open_warc_that_has_gone_is_reported_and_can_be_put_back(job, runner, command):
    (path,) = job.path.glob("warcs/*")
    away = path.rename(runner.path / path.name)

    for _ in range(2):
        result = (
            runner.run("recover", "job", code=1) if command == "recover" else runner.crawl(code=2)
        )
        assert f"{path.name} is missing" in result.output

    away.rename(path)
    assert run("recover", job.path)[0] == 0
    job.assert_whole()
    assert len(urls(job)) > len(PAGES)


def test_a_run_goes_on_without_a_lost_warc_only_when_told_to(job, runner):
    (path,) = job.path.glob("warcs/*")
    path.unlink()
    assert f"{path.name} is missing" in runner.crawl("--resume", "-s", "fetch.timeout=1").alerts()
    assert run("recover", job.path)[0] == 0


@pytest.mark.parametrize("record", [1, -1])
def test_damage_that_shows_while_a_warc_is_indexed_again_is_reported(job, record):
    run("recover", job.path)
    (warc,), (index,) = job.warcs, job.path.glob("indexes/*")
    offset, data = list(read_warc(warc))[record].offset, bytearray(warc.read_bytes())
    data[offset + 40] ^= 0xFF
    warc.write_bytes(data)
    index.unlink()

    code, output = run("recover", job.path)

    assert (code, f"offset {offset}: " in output, index.exists()) == (1, True, True)


def test_a_warc_that_is_deleted_while_open_is_put_back(runner, web):
    def delete_the_warcs(hit):
        wait_until(lambda: captures_of(JobFolder(runner.job), web.url()))
        shutil.rmtree(runner.job / "warcs")
        return page()

    web["/"] = page("/next")
    web["/next"] = delete_the_warcs

    result = runner.crawl(web.url())

    result.assert_whole()
    assert {web.url(), web.url("/next")} <= urls(result)
    assert "taken away while open" in result.alerts()
    assert run("verify", runner.job)[0] == 0
