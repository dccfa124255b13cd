"""A copy of a job has what the operator wrote, and nothing that a crawl wrote."""

from archivecrawl.job.folder import JobFolder
from archivecrawl.tools.console.jobs import Jobs
from tests.support.web import page

CONFIG = """
[[processors]]
stage = "write"
use = "archivecrawl.write.mirror.MirrorWriter"
options = { directory = "out/site" }

[scrapy]
FEEDS = { "jobs/job/items-%(time)s.jsonl" = { format = "jsonlines" } }
"""
OWN = {"job.toml", "notes.txt", "mine/__init__.py", "mine/words.txt", "out/README"}


def files(path):
    return {str(file.relative_to(path)) for file in path.rglob("*") if file.is_file()}


def test_a_job_that_has_crawled_is_copied_clean(runner, web):
    web["/"] = page()
    others = ["job.wacz", "manifest-sha256.far-away.txt", "torn/a.1", "mine/__pycache__/a.pyc"]
    for name in (*OWN, *others):
        runner.write(f"jobs/job/{name}", "")
    runner.crawl(web.url(), toml=CONFIG)
    assert len(list(runner.job.glob("items-*")) + list(runner.job.glob("out/site/*"))) == 2

    Jobs(runner.job.parent).copy(JobFolder(runner.job), "by-console", [], CONFIG)
    assert files(runner.job.parent / "by-console") - {"seeds.txt"} == OWN
    runner.run("crawl", web.url(), "--job", "by-console")
    assert "All is well" in runner.run("verify", "by-console").output
