"""What the operator is told of a host that refuses a URL, or asks for a long wait."""

from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.status import read_status
from tests.support.crawling import wait_until
from tests.support.redis import RedisServer
from tests.support.web import page, response
from tests.tools.console.support import Console


def status_of(runner):
    return read_status(JobFolder(runner.job))


def test_an_answer_that_is_given_up_on_is_a_failure_and_an_alert(runner, web):
    web["well.test", "/"] = page("/missing")
    web["limited.test", "/"] = web["limited.test", "/2"] = response("", "429 Too Many Requests")
    web["busy.test", "/"] = response("", "503 Busy")
    seeds = [web.url(host=f"{name}.test") for name in ("well", "limited", "busy")]

    result = runner.crawl(*seeds, web.url("/2", "limited.test"))

    assert status_of(runner).tallies.failed == 3
    busy, limited = sorted(line.split(" ", 1)[1] for line in result.alerts().splitlines())
    assert busy.startswith(f"busy.test:{web.port} answered 503")
    assert limited.startswith(f"limited.test:{web.port} answered 429")
    assert "politeness.min_delay" in limited
    assert "archivecrawl patch" in busy


def test_a_long_wait_is_an_alert_and_shows_in_the_status_after_a_resume_too(runner, web):
    web["page.test", "/"] = response("", "429 Too Many Requests", headers=["Retry-After: 3600"])
    web["robots.test", "/robots.txt"] = response("", "503 Busy", headers=["Retry-After: 3600"])
    web["slow.test", "/robots.txt"] = response("User-agent: *\nCrawl-delay: 86400")
    causes = {"page": "Retry-After", "robots": "Retry-After", "slow": "Crawl-delay"}
    waits = [f"{name}.test:{web.port} ({cause}" for name, cause in causes.items()]

    for _ in range(2):
        crawl = runner.start(*(web.url(host=f"{name}.test") for name in causes))
        wait_until(lambda: all(wait in status_of(runner).reason for wait in waits), 30)
        crawl.terminate()
        alerts = runner.finish(crawl, code=None).alerts()

        assert sorted(web.paths()) == ["/", *["/robots.txt"] * 3]
        for name, cause in causes.items():
            assert f"{name}.test:{web.port} asks by {cause}" in alerts


def test_the_status_command_and_the_console_name_the_waits_of_all_workers_in_redis(runner, web):
    web["/"] = response("", "429 Too Many Requests", headers=["Retry-After: 3600"])
    hosts = ["a.test", "b.test", "c.test"]
    waits = [f"{host}:{web.port} (Retry-After, " for host in hosts]
    console = Console(runner)

    with RedisServer(runner.path / "redis") as redis:
        seeds = [web.url(host=host) for host in hosts]
        crawl = runner.start(*seeds, "--workers", "2", toml=f"frontier.redis = '{redis.url}'")
        wait_until(lambda: all(wait in status_of(runner).reason for wait in waits))
        said = runner.run("status", "job").output, console.get("/jobs/job").text
        crawl.terminate()
        runner.finish(crawl, code=None)

    for text in said:
        assert all(wait in text for wait in waits), text
