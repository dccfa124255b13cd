"""A queue lasts until the operator begins another crawl of the job."""

import time

import pytest
from scrapy import Spider
from scrapy.crawler import Crawler

from archivecrawl.common.errors import JobError
from archivecrawl.frontier import Scheduler
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import load_job
from archivecrawl.job.state import worker_slot
from archivecrawl.job.state.amendments import Amendments, Change, Exclude
from archivecrawl.job.state.launch import create_job
from archivecrawl.job.state.redis_run import RedisRun
from archivecrawl.job.state.runs import Run, begin_run, latest_run, open_run
from archivecrawl.job.state.status import JobStatus, read_status, status_file, write_status
from archivecrawl.runtime.mode import crawl_mode
from archivecrawl.tools.patch import begin_patch, settings_as_run
from tests.support.plugin_project import Project
from tests.support.web import page, response

CHAIN = """
from archivecrawl.frontier import Scheduler

class Mine(Scheduler):
    pass

class Later:
    def update_settings(self, settings):
        settings.set("SCHEDULER", Mine, "addon")

class Chain(scrapy.Spider):
    name = "job"

    async def start(self):
        yield scrapy.Request(self.site + "0")

    def parse(self, response):
        yield from response.follow_all(css="a")
        if response.url.endswith("/2"):
            raise scrapy.exceptions.CloseSpider("enough")
"""


class Mine(Scheduler):
    pass


@pytest.mark.parametrize(
    ("scheduler", "is_ours"),
    [
        (Mine, True),
        (f"{__name__}.Mine", True),
        (Scheduler, True),
        ("scrapy.core.scheduler.Scheduler", False),
        ("not_archivecrawl.Scheduler", False),
    ],
)
def test_the_scheduler_is_known_by_its_class(scheduler, is_ours):
    assert crawl_mode(Crawler(Spider, {"SCHEDULER": scheduler})).uses_frontier is is_ours


def test_a_subclass_resumes_even_after_a_crawl_with_another_scheduler(runner, web):
    web.routes |= {f"/{n}": page(f"/{n + 1}") for n in range(5)} | {"/5": page()}
    project = Project(runner, CHAIN, ADDONS={"archivecrawl.Addon": 100, "theirs.Later": 200})
    project.crawl("job", "-a", f"site={web.url()}", "-sARCHIVE_POLITENESS_MIN_DELAY=0.2")
    project.run(
        "fetch", "-sARCHIVE_JOB=job", "-sSCHEDULER=scrapy.core.scheduler.Scheduler", web.url()
    )

    project.crawl("job", "-a", f"site={web.url()}", "-sSCHEDULER=theirs.Mine")

    assert [path for path in web.paths() if path != "/"] == [f"/{n}" for n in range(6)]
    assert read_status(JobFolder(runner.job)).run == runner.archive.runs[0].name


@pytest.mark.parametrize("store", ["sqlite", "redis"])
def test_a_run_that_ended_at_a_limit_is_patched_and_then_resumed(runner, web, request, store):
    pages = [f"/{n}" for n in range(4)]
    web["/"] = page(*pages, embeds=["/a.png", "/b.png", "/c.png"])
    web.default = response("picture", content_type="image/png")
    url = request.getfixturevalue("redis").url if store == "redis" else ""
    runner.crawl(web.url(), toml=f'frontier.redis = "{url}"\nlimits.urls = 1')

    assert "1 of 1 (100%) after" in runner.run("patch", "job", "--no-browser").output
    assert {"/a.png", "/b.png", "/c.png"} <= set(web.paths())
    assert not set(pages) & set(web.paths())

    result = runner.crawl("--resume", "-s", "limits.urls=0")

    assert len(result.runs) == 2
    assert [web.paths().count(path) for path in ["/", *pages]] == [1] * 5
    assert {web.url(path) for path in pages} <= {line.url for line in result.log(0)}
    assert read_status(JobFolder(runner.job)).run == result.runs[0].name


def test_a_run_shares_no_second_with_an_earlier_run_or_its_captures(tmp_path):
    folder = JobFolder(tmp_path)
    folder.warcs.mkdir()
    captured = time.time()
    (folder.warcs / "earlier.warc.gz").touch()

    first = open_run(folder, "new", ())
    assert captured < first.began <= time.time()
    second = open_run(folder, "new", ())
    assert first.began < second.began <= time.time()


def test_two_workers_may_create_their_job_at_once(tmp_path, monkeypatch):
    job = load_job(tmp_path / "job", command_line={"ARCHIVE_SEEDS": ["http://site.test/"]})

    def let_the_other_overtake(descriptor):
        monkeypatch.undo()
        create_job(job)

    monkeypatch.setattr("os.fsync", let_the_other_overtake)
    create_job(job)

    assert list(job.folder.path.iterdir()) == [job.folder.config_file]
    assert "http://site.test/" in job.folder.config_file.read_text()


def test_patches_keep_the_crawls_amendments_but_not_its_limits(tmp_path):
    folder = JobFolder(tmp_path)
    crawl = open_run(folder, "", ["http://site.test/"])
    (crawl.path / "command-line.json").write_text('{"ARCHIVE_LIMITS_SECONDS": "2"}')
    Amendments(crawl).append(Change({"limits": {"seconds": 1, "urls_per_host": 9}}))
    status_file(folder).parent.mkdir(parents=True)
    write_status(status_file(folder), JobStatus("finished", run=crawl.id, queued=5))
    crawl.finish()
    first = begin_patch(folder, with_browser=False)
    Amendments(first).append(Exclude("slow"))
    write_status(status_file(folder), JobStatus("finished", run=first.id))
    first.finish()

    settings = settings_as_run(latest_run(folder))
    change, exclusion = Amendments(begin_patch(folder, with_browser=False)).read_new()

    assert load_job(tmp_path, command_line=settings).config.limits.seconds == 0
    assert (change.settings, exclusion.pattern) == ({"limits": {"urls_per_host": 9}}, "slow")
    assert crawl.state.exists()
    open_run(folder, "new", ())
    assert not crawl.state.exists()


def test_a_stopped_run_in_redis_is_not_deleted_by_a_folder_that_never_had_it(tmp_path, redis):
    job = load_job(tmp_path / "job", command_line={"ARCHIVE_FRONTIER_REDIS": redis.url})
    begin_run(own := Run(job.folder, "20200102000000"), ["http://site.test/"])
    own.finish()
    redis.client.hset("job:run", mapping={"id": "20200101000000", "finished": 0})
    redis.client.sadd("job:20200101000000:seeds", "http://other.test/")
    shared = RedisRun(job, Crawler(Spider).settings)

    with pytest.raises(JobError, match="--new"):
        worker_slot.open_distributed(job, "", ["http://site.test/"], shared)
    assert list(shared.seeds()) == ["http://other.test/"]

    worker_slot.open_distributed(job, "new", ["http://site.test/"], shared).locks.close()
    assert not redis.client.keys("job:20200101000000:*")
