"""A subclass of the archive spider, in another project."""

import gzip
import json
from itertools import pairwise

import pytest

from tests.support.plugin_project import Project
from tests.support.web import page, redirect, response

SPIDER = """
from archivecrawl.spiders.archive import ArchiveSpider

class Titles(ArchiveSpider):
    name = "titles"
    start_urls = [SITE]

    def parse(self, response):
        yield {"title": response.css("title::text").get(), "page": response.url}
        if response.url.endswith("/raises"):
            raise ZeroDivisionError
        if response.url == SITE:
            yield response.follow("/moved", self.detail, cb_kwargs={"n": 1}, meta={"m": (2,)})
            yield response.follow("/form", self.detail, method="POST", body="q", cb_kwargs={"n": 3})
            for path in ("/login", "/loop"):
                yield response.follow(path, self.detail, cb_kwargs={"n": 5}, dont_filter=True)
            yield response.follow("/busy", self.detail, errback=self.lost)
            yield response.follow("/private", self.detail, errback=self.lost)

    async def detail(self, response, n):
        record(response.url, n, response.meta.get("m"))
        return []

    def lost(self, failure):
        record(failure.request.url, failure.type.__name__)
"""


def test_its_own_callbacks_items_and_requests_go_along_with_the_archiving(runner, web):
    feeds = {"items.jsonl": {"format": "jsonlines", "item_classes": ["builtins.dict"]}}
    project = Project(
        runner,
        f"SITE = {web.url()!r}\n{SPIDER}",
        DOWNLOAD_DELAY=0.1,
        FEEDS=feeds,
        ARCHIVE_JOB="job",
        ARCHIVE_RETRY_ATTEMPTS=2,
    )
    home = gzip.compress(b'<title>Home</title><a href="/raises"></a><a href="/moved"></a>')
    web["/"] = response(home, headers=["Content-Encoding: gzip"])
    web["/robots.txt"] = response("User-agent: *\nDisallow: /private", content_type="text/plain")
    web["/raises"] = page("/behind")
    web["/moved"] = redirect("/landing")
    web["/login"], web["/loop"] = redirect("/robots.txt"), redirect("/loop")
    web["/landing"] = web["/form"] = page()
    web["/busy"] = response(status="503 Busy")
    result = project.crawl("titles", traceback=True)

    items = [json.loads(line) for line in (runner.path / "items.jsonl").read_text().splitlines()]
    assert items == [
        {"title": "Home", "page": web.url()},
        {"title": None, "page": web.url("/raises")},
    ]
    assert sorted(project.recorded()) == [
        [web.url("/busy"), "HttpError"],
        [web.url("/form"), 3, None],
        [web.url("/landing"), 1, [2]],
        [web.url("/private"), "AttemptAborted"],
        [web.url("/robots.txt"), 5, None],
    ]
    assert 20 < web.paths().count("/loop") < 30
    assert result.capture(web.url()).block == web.routes["/"]
    assert result.line(web.url("/raises")).annotations == "err=spider:ZeroDivisionError"
    assert result.line(web.url("/behind")).status == 404
    landing = result.line(web.url("/landing"))
    assert (landing.hops, landing.via) == ("LR", web.url("/moved"))
    assert result.companion(result.capture(web.url("/form")), "request").block.endswith(b"\r\nq")
    assert [web.paths().count(path) for path in ("/moved", "/landing", "/busy")] == [1, 1, 2]
    assert min(after.started - before.ended for before, after in pairwise(web.hits)) >= 0.1
    result.assert_whole()


@pytest.mark.parametrize(
    ("command", "addons"),
    [
        (["parse"], {}),
        (["fetch"], {}),
        (["shell", "-c", "response.text"], {}),
        (["shell", "-c", "response.text"], {"archivecrawl.Addon": 100}),
    ],
)
def test_the_commands_that_try_a_spider_out_fetch_only_their_page(runner, web, command, addons):
    project = Project(runner, f"SITE = {web.url()!r}\n{SPIDER}", ADDONS=addons)
    web["/one"] = response('<title>Just this</title><a href="/other"></a>')

    result = project.run(*command, "--spider", "titles", web.url("/one"))

    assert "Just this" in result.output
    assert web.paths() == ["/one"]
