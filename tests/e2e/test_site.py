"""What a plain crawl fetches, in what order, and what it writes of it."""

import json
import re

from tests.support.archive import digest
from tests.support.web import page, redirect, response


def test_scope_is_the_seeds_prefix_with_embeds_from_anywhere(runner, web):
    secret = runner.write("secret.txt", "not for the archive")
    web["/docs/a.html"] = page(
        "b.html",
        "/outside",
        "calendar/1",
        "leaves",
        web.url("/page", "other.test"),
        secret.as_uri(),
        embeds=[web.url("/frame", "cdn.test"), web.url("/calendar/ad", "cdn.test")],
    )
    web["/docs/leaves"] = redirect(web.url("/landing", "other.test"))
    web["/docs/b.html"] = redirect(secret.as_uri())
    web["/frame"] = page("/not-an-embed", embeds=["/inner"])
    web["/inner"] = page(embeds=["/too-deep"])

    result = runner.crawl(web.url("/docs/a.html", "site.test"), "-s", "scope.exclude=calendar/")

    hops = {line.url: line.hops for line in result.log() if line.hops[-1] not in "PI"}
    assert hops == {
        web.url("/docs/a.html", "site.test"): "-",
        web.url("/docs/b.html", "site.test"): "L",
        web.url("/docs/leaves", "site.test"): "L",
        web.url("/landing", "other.test"): "LR",
        web.url("/frame", "cdn.test"): "E",
        web.url("/inner", "cdn.test"): "EE",
    }


def test_the_hop_limit_spares_the_last_pages_embeds(runner, web):
    for n in range(5):
        web[f"/{n}"] = page(f"/{n + 1}", embeds=[f"/{n}.png"])
    runner.crawl(web.url("/0"), "-s", "scope.max_hops=2")
    assert {"/2", "/2.png"} <= set(web.paths())
    assert "/3" not in web.paths()


def test_breadth_first_with_embeds_and_redirects_ahead(runner, web):
    # Slow enough for each page's links to be committed before the next is chosen.
    web["/"] = page("/a", "/b", "/c", "/d", "/e", "/f", embeds=["/logo"])
    web["/a"] = page("/a/deep", embeds=["/a/image"])
    web["/b"] = redirect("/b/moved")

    runner.crawl(web.url(), "-s", "politeness.min_delay=0.4")

    order = web.paths().index
    assert order("/logo") < order("/a") < order("/b") < order("/f") < order("/a/deep")
    assert max(order("/a/image"), order("/b/moved")) < order("/f")


def test_urls_are_requested_as_a_browser_would_and_each_once(runner, web):
    session = "0123456789abcdef0123456789abcdef"
    web["/"] = page(
        *("/Page", "/page", "/page#top", "./x/../page", " /pa\nge "),
        *(f"/cart?PHPSESSID={session}", f"/cart?PHPSESSID={session[::-1]}"),
        *("/a b", "\\back", "/q?b=1&amp;a=[2]|", "/%7euser", "/long/" + "x" * 2000),
    )
    runner.crawl(web.url())
    assert sorted(set(web.paths()) - {"/", "/robots.txt", "/favicon.ico"}) == sorted(
        [
            *("/Page", "/page", f"/cart?PHPSESSID={session}", "/a%20b", "/back"),
            *("/q?b=1&a=[2]|", "/%7euser", "/long/" + "x" * 2000),
        ]
    )
    assert len(web.paths()) == len(set(web.paths()))


def test_stylesheets_are_followed(runner, web):
    web["/"] = response('<link rel=StyleSheet href=/css/a.css><p style="background:url(p.png)">')
    web["/css/a.css"] = response(
        '@import "b.css"; /* url(no.png) */ p { background: url( "../i.png" ) }',
        content_type="text/css",
    )
    runner.crawl(web.url())
    assert {"/css/b.css", "/i.png", "/p.png"} <= set(web.paths())
    assert "/css/no.png" not in web.paths()


def test_the_log_has_heritrixs_columns(runner, web):
    web["/"] = page(embeds=["/a.txt"])
    web["/a.txt"] = response("hello", content_type="Text/Plain; charset=utf-8")

    result = runner.crawl(web.url())

    seed = re.escape(web.url())
    expected = (
        rf"^\d{{4}}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{{3}}Z   200          5 {seed}a\.txt E {seed} "
        rf"text/plain #\d{{3}} \d{{17}}\+\d+ {digest(b'hello')} {seed} -$"
    )
    assert re.search(expected, (result.runs[0] / "crawl.log").read_text(), re.MULTILINE)


def test_text_from_the_web_stays_in_its_column(runner, web):
    web["/"] = response("x", content_type="text/red\x1b[31m words")
    assert runner.crawl(web.url()).line(web.url()).mime == "text/red%1B[31m"


def test_scrapy_crawl_gives_the_same_archive_with_stats_and_a_feed(runner, web):
    web["/"] = page("/a")
    seeds = f"seeds={web.url()} {web.url('/b')}"

    result = runner.scrapy("crawl", "archive", "-a", seeds, "-a", "job=job", "-o", "items.jsonl")

    result.assert_whole()
    assert {web.url(path) for path in ("/", "/a", "/b")} <= {r.url for r in result.captures()}
    assert "'archive/status_count/200': 1" in result.output
    items = [json.loads(line) for line in (runner.path / "items.jsonl").read_text().splitlines()]
    assert {"url": web.url(), "status": 200}.items() <= next(
        item for item in items if item["status"] == 200
    ).items()


def test_a_plug_in_that_swallows_or_breaks_a_url_loses_nothing(runner, web):
    runner.write(
        "meddlers.py",
        """
from scrapy.exceptions import DropItem

class Downloader:
    def process_request(self, request):
        if request.url.endswith("/raises"):
            raise ZeroDivisionError

class Spider:
    async def process_spider_output(self, response, result):
        async for item in result:
            if not response.url.endswith("/swallowed"):
                yield item

class Pipeline:
    def process_item(self, item):
        if item.url.endswith("/dropped"):
            raise DropItem("unwanted")
        return item
""",
    )
    web["/"] = page("/raises", "/swallowed", "/dropped")
    web["/dropped"] = page("/behind")
    toml = """
[scrapy]
DOWNLOADER_MIDDLEWARES = { "meddlers.Downloader" = 500 }
SPIDER_MIDDLEWARES = { "meddlers.Spider" = 500 }
ITEM_PIPELINES = { "meddlers.Pipeline" = 500 }
"""
    result = runner.crawl(web.url(), toml=toml)

    assert "err=" in result.line(web.url("/raises")).annotations
    assert result.capture(web.url("/swallowed")).status == 404
    assert "unwritten:dropped" in result.line(web.url("/dropped")).annotations
    assert result.capture(web.url("/behind")).status == 404
