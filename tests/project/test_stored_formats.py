"""A job folder and a run in Redis from each released format must resume in every later release.

`python -m tests.project.test_stored_formats` adds those of a new format. What is there already is
never made again.
"""

import json
import shutil
import signal
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.layout import FORMAT
from archivecrawl.job.state.status import read_status
from tests.support.crawling import CrawlRunner, wait_until
from tests.support.redis import RedisServer
from tests.support.web import Web, page, response, stall

FOLDERS = Path(__file__).with_name("stored")
SITE = "http://site.test"
ROBOTS = f"{SITE}/robots.txt"
PATHS = [f"/{n}" for n in range(12)]


def serve(web):
    """Plays a proxy, so that the URLs in the folder depend on no port. Returns the settings."""
    web[ROBOTS] = response("User-agent: *\nDisallow: /closed")
    web[f"{SITE}/"] = page(*PATHS, "/closed")
    for n, path in enumerate(PATHS):
        web[SITE + path] = page("/", text=f"one of three texts: {n % 3}")
    return "-s", f"fetch.proxy={web.url('')}", "-s", "dedup.enabled=true"


def test_the_current_format_has_its_folder():
    assert (FOLDERS / f"format-{FORMAT}").is_dir()
    assert (FOLDERS / f"redis-{FORMAT}").is_dir()


@pytest.mark.parametrize("stored", sorted(FOLDERS.glob("format-*")), ids=lambda path: path.name)
def test_a_job_that_was_killed_resumes(runner, web, stored):
    shutil.copytree(stored, runner.job)
    assert "failed" in runner.run("status", "job", code=None).output.lower()
    result = resume(runner, web)
    types = Counter(result.capture(SITE + path).type for path in PATHS)
    assert types == {"response": 3, "revisit": 9}
    result.assert_whole()
    runner.run("verify", "job")


@pytest.mark.parametrize("stored", sorted(FOLDERS.glob("redis-*")), ids=lambda path: path.name)
@pytest.mark.parametrize("has_folder", [True, False])
def test_a_run_in_redis_resumes_on_any_machine(runner, web, redis, stored, has_folder):
    load(redis, stored)
    if has_folder:
        shutil.copytree(stored / "job", runner.job)

    result = resume(runner, web, "-s", f"frontier.redis={redis.url}")

    assert {result.capture(SITE + path).type for path in PATHS[6:]} == {"revisit"}
    if has_folder:
        result.assert_whole()


def test_a_run_is_not_upgraded_under_the_workers_of_an_older_release(runner, redis):
    load(redis, FOLDERS / "redis-1")
    (workers,) = redis.client.keys("job:*:workers")
    redis.client.zadd(workers, {"older": redis.client.time()[0] + 600})
    before = redis.save()

    output = runner.crawl("-s", f"frontier.redis={redis.url}", code=2).output

    assert "An older archivecrawl is crawling job" in output
    assert redis.save() == before


@pytest.fixture
def redis(tmp_path):
    with RedisServer(tmp_path / "redis") as server:
        yield server


def load(redis, stored):
    for words in map(json.loads, (stored / "commands.jsonl").read_text().splitlines()):
        redis.client.execute_command(*(word.encode("latin-1") for word in words))
    for key in redis.client.scan_iter("*:workers", _type="zset"):
        redis.client.zunionstore(key, {key: 0})  # their leases have run out


def resume(runner, web, *arguments):
    settings = *serve(web), *arguments
    # A folder over a day old asks for robots.txt again. With no answer, the stored copy must do.
    web[ROBOTS] = response("", status=500)

    result = runner.crawl(*settings, "-s", "retry.delay=0.1")

    assert [url for url in web.paths() if url != ROBOTS] == [SITE + path for path in PATHS[6:]]
    assert len(result.runs) == 1
    assert result.line(f"{SITE}/closed").status == -9998
    return result


def store_killed_job(target, *arguments):
    with TemporaryDirectory() as directory:
        runner, web = CrawlRunner(Path(directory)), Web()
        settings = serve(web)
        web[SITE + PATHS[6]] = stall
        crawl = runner.start(f"{SITE}/", *settings, "-s", "warc.max_size=8kB", *arguments)
        wait_until(lambda: SITE + PATHS[6] in web.paths())
        wait_until(lambda: any(line.url == SITE + PATHS[5] for line in runner.archive.log()))
        wait_until(lambda: read_status(JobFolder(runner.job)).queued == 7)
        crawl.kill()
        runner.finish(crawl, -signal.SIGKILL)
        for path in runner.job.glob("state/**/*.db"):
            with closing(sqlite3.connect(path)) as database:
                database.execute("VACUUM")
        shutil.copytree(runner.job, target)


def store_current_format():
    if not (target := FOLDERS / f"format-{FORMAT}").exists():
        store_killed_job(target)
    if not (target := FOLDERS / f"redis-{FORMAT}").exists():
        with TemporaryDirectory() as directory, RedisServer(Path(directory)) as redis:
            store_killed_job(target / "job", "-s", f"frontier.redis={redis.url}")
            with (target / "commands.jsonl").open("w") as file:
                for words in redis.as_commands():
                    print(json.dumps([word.decode("latin-1") for word in words]), file=file)


if __name__ == "__main__":
    store_current_format()
