"""A job folder from each released format must resume, whole, in every later release.

`python -m tests.project.test_stored_formats` adds the folder for a new format. One that is there
already is never made again.
"""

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


@pytest.mark.parametrize("stored", sorted(FOLDERS.glob("format-*")), ids=lambda path: path.name)
def test_a_job_that_was_killed_resumes(runner, web, stored):
    shutil.copytree(stored, runner.job)
    assert "failed" in runner.run("status", "job", code=None).output.lower()
    settings = serve(web)
    # A folder over a day old asks for robots.txt again. With no answer, the stored copy must do.
    web[ROBOTS] = response("", status=500)

    result = runner.crawl(*settings, "-s", "retry.delay=0.1")

    assert [url for url in web.paths() if url != ROBOTS] == [SITE + path for path in PATHS[6:]]
    assert len(result.runs) == 1
    assert result.line(f"{SITE}/closed").status == -9998
    types = Counter(result.capture(SITE + path).type for path in PATHS)
    assert types == {"response": 3, "revisit": 9}
    result.assert_whole()
    runner.run("verify", "job")


def store_current_format():
    with TemporaryDirectory() as directory:
        runner, web = CrawlRunner(Path(directory)), Web()
        settings = serve(web)
        web[SITE + PATHS[6]] = stall
        crawl = runner.start(f"{SITE}/", *settings, "-s", "warc.max_size=8kB")
        wait_until(lambda: SITE + PATHS[6] in web.paths())
        wait_until(lambda: any(line.url == SITE + PATHS[5] for line in runner.archive.log()))
        wait_until(lambda: read_status(JobFolder(runner.job)).queued == 7)
        crawl.kill()
        runner.finish(crawl, -signal.SIGKILL)
        for path in runner.job.glob("state/**/*.db"):
            with closing(sqlite3.connect(path)) as database:
                database.execute("VACUUM")
        shutil.copytree(runner.job, FOLDERS / f"format-{FORMAT}")


if __name__ == "__main__":
    store_current_format()
