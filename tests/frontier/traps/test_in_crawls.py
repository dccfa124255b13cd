"""Traps in real crawls: the report, `why`, and the operator's commands."""

import json

import pytest

from tests.support import dynamic_sites as sites
from tests.support.redis import RedisServer
from tests.support.web import NOT_FOUND, response

WIKI = """<script>RLCONF={"wgCanonicalNamespace":""}</script><p>%s
    <a href="/?title=Tern">Tern</a> <a href="/?title=Tern&action=edit">Edit</a>
    <a href="/?title=Tern&action=history">History</a>"""
OTHER_HOSTS = r"scope.exclude = ['stats\.test']"


def serve(web, **by_host):
    def answer(hit):
        body = by_host[hit.host.removesuffix(".test")].answer(hit.path)
        return response(body, content_type="text/html; charset=utf-8") if body else NOT_FOUND

    web.default = answer
    web["/robots.txt"] = web["/favicon.ico"] = web["/sitemap.xml"] = NOT_FOUND
    return [web.url(host=f"{name}.test") for name in by_host]


def report_of(runner):
    return json.loads(max(runner.job.glob("runs/*/reports/report.json")).read_text())


def test_traps_end_and_are_explained(runner, web):
    calendar, shop, forum = sites.calendar(), sites.facets(), sites.forum()
    seeds = serve(web, calendar=calendar, shop=shop, forum=forum)

    result = runner.crawl(*seeds, "--workers", "2", toml=OTHER_HOSTS)

    for name, site in (("calendar.test", calendar), ("shop.test", shop)):
        assert set(site.content) <= set(web.paths(name))
        assert len(web.paths(name)) < 500
    assert len(web.paths("forum.test")) < 100
    assert "Queued" not in result.output
    assert not result.alerts()
    report = report_of(runner)
    days = next(row for row in report["shapes"] if row["host"].startswith("calendar"))
    assert (days["shape"], days["reason"]) == ("/cal/{n}/{n}/{n}", "nothing new")
    assert days["fetched"] == sum(path.count("/") == 4 for path in web.paths("calendar.test"))
    assert days["new"] < 10 < 1000 < days["left"] <= report["totals"]["left"]
    why = runner.run("why", "job", days["left_example"]).output
    assert "left:barren:/cal/{n}/{n}/{n}" in why
    assert "found, and left" in why


@pytest.fixture
def redis(tmp_path):
    with RedisServer(tmp_path) as server:
        yield server


@pytest.mark.parametrize("store", ["sqlite", "redis"])
def test_a_wikis_tools_and_history_are_left_until_they_are_asked_for(runner, web, store, request):
    seeds = serve(web, wiki=sites.Site(lambda path: WIKI % sites.prose(path), []))
    toml = f'frontier.redis = "{request.getfixturevalue("redis").url}"' if store == "redis" else ""

    runner.crawl(*seeds, toml=toml)

    assert not [path for path in web.paths() if "action" in path]
    report = report_of(runner)
    assert (report["verdict"], report["totals"]["left"]) == ("good", 2)
    assert {row["shape"]: (row["fetched"], row["reason"]) for row in report["shapes"]} == {
        "/": (1, ""),
        "/?title=Tern": (1, ""),
        "/?action=edit&title=*": (0, "a tool of MediaWiki"),
        "/?action=history&title=*": (0, "old versions in MediaWiki"),
    }

    runner.run("bring-back", "job", web.url("/?title=Tern&action=edit", "wiki.test"))
    runner.crawl("--resume", "-s", "scope.histories=true")

    assert len([path for path in web.paths() if "action" in path]) == 2
    assert report_of(runner)["totals"]["left"] == 0
    runner.archive.assert_whole()
