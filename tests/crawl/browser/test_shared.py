"""The browser in a crawl that several workers share."""

import sys

import pytest

from tests.crawl.browser import site
from tests.crawl.browser.site import hidden, scripted
from tests.support.archive import Archive
from tests.support.crawling import TEST_PROFILE, wait_until
from tests.support.needs import program
from tests.support.redis import RedisServer
from tests.support.web import in_turn, page, response, stall


@pytest.fixture
def redis(tmp_path):
    program("chromium")
    with RedisServer(tmp_path / "redis") as server:
        yield server


def rendered(archive):
    return [(line.via, line.status) for line in archive.log() if line.url.startswith("render:")]


def test_workers_share_the_renders_through_redis(runner, web, redis):
    site.serve(web)
    web["other.test", "/app/"] = scripted(f"fetch({hidden('/data')})")
    web["/data"] = site.as_json(name="Skua")
    apps = [web.url("/app/", host) for host in ("other.test", "site.test")]
    toml = f"frontier.redis = '{redis.url}'\nbrowser = {{pages = ['/app/'], scrolls = 8}}"

    result = runner.crawl(apps[0], web.url("/", "site.test"), "--workers", 2, toml=toml)

    assert sorted(rendered(result)) == [(app, 200) for app in apps]
    assert web.paths().count("/app/") == 2
    assert result.capture(web.url("/data", "other.test")).status == 200
    runner.run("verify", "job")
    site.assert_replays(runner.job, web)


def test_another_machine_takes_over_a_dead_workers_render(runner, web, redis):
    web["/"] = scripted(f"""
        fetch({hidden("/data")}).then(() => document.body.append(
          Object.assign(document.createElement("a"), {{href: {hidden("/found")}}})))""")
    web["/data"] = in_turn(stall, response("at last"))
    web["/found"] = page()

    def start(machine):
        runner.write(f"{machine}/profiles/default.toml", TEST_PROFILE)
        toml = f"frontier = {{redis = '{redis.url}', lease = 4}}\nbrowser.pages = ['/$']"
        runner.write(f"{machine}/job/job.toml", toml)
        command = (sys.executable, "-m", "archivecrawl", "crawl", "--job", f"{machine}/job")
        return runner.spawn(*command, web.url())

    first = start("a")
    wait_until(lambda: "/data" in web.paths())
    first.kill()
    runner.finish(start("b"))

    heir = Archive(runner.path / "b/job")
    assert rendered(heir) == [(web.url(), 200)]
    # The page is in the first machine's folder, so this one had to fetch it again.
    assert [heir.capture(web.url(path)).status for path in ("/", "/data", "/found")] == [200] * 3
    assert heir.line(web.url("/found")).hops == "L"
    assert heir.line(f"render:{web.url()}").annotations.endswith("finds:2")


def test_a_shared_crawl_is_patched_without_its_redis(runner, web, redis):
    web["/"] = scripted(f"fetch({hidden('/data')})")
    web["/data"] = site.as_json(name="Skua")
    runner.crawl(web.url(), toml=f"frontier = {{shared = true, redis = '{redis.url}'}}")
    redis.kill()

    result = runner.run("patch", "job")

    assert "0 of 1 (0%) before, 1 of 1 (100%) after" in result.output
