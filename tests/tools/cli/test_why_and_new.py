import gzip
import json
import re
import shutil

import pytest
from click.testing import CliRunner

from archivecrawl.job.config.reference import reference
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import load_job
from archivecrawl.job.state.runs import latest_run
from archivecrawl.tools.cli import main
from archivecrawl.tools.console.pages.frontier import preview
from tests.support.crawling import ROOT
from tests.support.redis import RedisServer
from tests.support.web import page, redirect, response


@pytest.fixture
def run(runner, monkeypatch):
    """A command that needs no process of its own."""
    monkeypatch.chdir(runner.path)

    def run(*arguments, code=0):
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    return run


def test_why_before_a_crawl(runner, run):
    runner.write(
        "jobs/job/job.toml",
        """seeds = ["example.is/news/"]
        scope.exclude = ['/calendar/']
        filters.fetch = [{ reject = "url", pattern = "logout" }]""",
    )
    for url, decision in {
        "example.is/news/": "accepted: seed",
        "https://example.is/news/a": "accepted: prefix:http://(is,example,)/news/",
        "example.is/news/calendar/1": "rejected: scope.exclude:/calendar/",
        "example.is/news/logout": "rejected: filters.fetch[1]:url:logout",
        "example.is/news/a/a/a/a/": "rejected: trap:repeating-path",
        "example.is/": "rejected: outside",
        "file:///etc/hosts": "rejected: scheme",
    }.items():
        assert decision in run("why", "job", url)
    assert not (runner.job / "state").exists()
    assert "is not a URL" in run("why", "job", "no such thing", code=2)
    assert "There is no job" in run("why", "gone", "example.is", code=2)


def test_why_after_a_crawl(runner, web, run):
    web["/robots.txt"] = response("User-agent: *\nDisallow: /vault")
    web["/"] = page(
        "/a", "/vault", "/skipped", *(web.url("/", f"{name}.test") for name in ("poor", "farm"))
    )
    web["/a"], web["/b"] = redirect("/b"), page(embeds=["/pic"])
    web["/pic"] = response("a picture", content_type="image/png")
    web["poor.test", "/"] = web["farm.test", "/"] = page("/queued")
    toml = """scope.include = ["poor.test", "farm.test"]
    overrides = [
        { match = "poor.test", limits = { urls_per_host = 1 } },
        { match = "farm.test", limits = { urls_per_domain = 1 } },
    ]"""
    runner.crawl(web.url(), "-s", "scope.exclude=skipped", toml=toml)

    why = run("why", "job", web.url("/pic#top"))
    path = re.findall(r"(seed|[LRE]) +http://[^/]+(\S+)", why)
    assert path == [("seed", "/"), ("L", "/a"), ("R", "/b"), ("E", "/pic")]
    assert "200 image/png, 9 bytes" in why
    warc, offset = re.search(r"(\S+\.warc\.gz), offset (\d+)", why).groups()
    with (runner.path / warc).open("rb") as file:
        file.seek(int(offset))
        assert f"WARC-Target-URI: {web.url('/pic')}".encode() in gzip.open(file).read(500)  # noqa: SIM115

    assert "forbidden by robots.txt (disallow:/vault)" in run("why", "job", web.url("/vault"))
    held_back = run("why", "job", web.url("/queued", "poor.test"))
    assert "queued, and held back by limits.urls_per_host = 1\n" in held_back
    assert "domain's budget, limits.urls_per_domain" in run(
        "why", "job", web.url("/queued", "farm.test")
    )
    assert "no captured page leads to it" in run("why", "job", web.url("/orphan"))
    assert "rejected: scope.exclude:skipped" in run("why", "job", web.url("/skipped/too"))
    skipped = json.loads(run("why", "job", web.url("/skipped"), "--json"))
    assert skipped["verdict"] == {"accepted": False, "rule": "scope.exclude:skipped"}
    assert skipped["verdict_now"]["accepted"]
    assert [line["url"] for line in skipped["chain"]] == [web.url()]


def test_why_does_not_deny_a_url_that_may_be_queued_in_redis(runner, web, run):
    web["/"] = page(*(f"/{n}x" for n in range(2100)))
    with RedisServer(runner.path / "redis") as redis:
        runner.crawl(web.url(), "-s", f"frontier.redis={redis.url}", "-s", "limits.urls=3")

    assert "queued, not fetched yet" in run("why", "job", web.url("/100x"))
    assert "may be queued" in run("why", "job", web.url("/2099x"))
    assert not preview(latest_run(JobFolder(runner.job)), "x").is_whole


def test_why_needs_no_state(runner, web, run):
    web["/"] = web["/a"] = page("/a")
    runner.crawl(web.url())
    shutil.rmtree(runner.job / "state")
    assert "200 text/html" in run("why", "job", web.url("/a"))


@pytest.mark.parametrize("profile", ["default", "iceland"])
def test_a_new_job_shows_the_values_that_hold(runner, run, profile):
    output = run("new", "https://a.is/x", "nonsense", "b.is host", "--profile", profile)
    assert "'nonsense' is not" in output
    job = load_job("a.is")
    assert list(job.seeds(pytest.fail)) == ["https://a.is/x", "http://b.is/ host"]

    keys, examples = job.folder.config_file.read_text().split("# Examples")
    keys, count = re.subn(r"(?m)^# (?=\w+ = )", "", keys)
    job.folder.config_file.write_text(keys)
    assert count > 10
    assert load_job("a.is").config == job.config
    job.folder.config_file.write_text(keys + re.sub("(?m)^# ?", "", examples.partition("\n")[2]))
    assert load_job("a.is").config.overrides

    assert "already a job" in run("new", "a.is", code=2)
    assert 'Did you mean "iceland"?' in run("new", "other", "--profile", "island", code=2)
    assert not (runner.path / "jobs/other").exists()


def test_the_reference_page_is_current():
    """Renew it with `python -m archivecrawl.job.config.reference > docs/job-reference.md`."""
    assert (ROOT / "docs/job-reference.md").read_text(encoding="utf-8") == reference()


def test_the_help_gives_each_command_one_whole_line(run):
    commands = run("--help").partition("\nCrawl:\n")[2]
    rows = [line.split(maxsplit=1) for line in commands.splitlines() if line.startswith(" ")]

    assert [name for name, _ in rows] == list(main.commands)
    assert [text for _, text in rows if not re.fullmatch(r"[A-Z].*[^.]\.", text)] == []
