"""A seed's temporary redirect is followed, but never moves the scope to above the seed."""

import json

from scrapy import Request
from scrapy.utils.test import get_crawler

from archivecrawl.scope.requests import RequestScope, scope_of
from tests.support.web import page, redirect, response

MOVED = "301 Moved"


def test_seeds_that_redirect_temporarily(runner, web):
    def url(host, path="/"):
        return web.url(path, f"{host}.test")

    front = page("/shop", "/en/shop", embeds=["/logo"])
    web["/"] = web["/en/"] = web["/closed/"] = front
    web["/shop"] = web["/en/shop"] = web["/logo"] = web["/dir/more"] = page()
    web["/dir/"] = page("/dir/more")
    diverted = {
        "found": redirect("/"),
        "other": redirect("/", "303 See Other"),
        "again": redirect("/", "307 Temporary Redirect"),
        "header": response(headers=["Refresh: 0; url=/"]),
        "meta": response('<meta http-equiv="refresh" content="0; url=/">'),
        "chain": redirect("/news/a"),
        "sibling": redirect(url("login.sibling")),
        "away": redirect(url("parking")),
        "upward": redirect(url("www.upward")),
    }
    for host, answer in diverted.items():
        web[f"{host}.test", "/news/"] = answer
    web["chain.test", "/news/a"] = redirect("/", MOVED)
    web["bare.test", "/"] = redirect(url("www.bare", "/en/"))
    web["language.test", "/"] = redirect("/en/")
    web["slash.test", "/dir"] = redirect(url("www.slash", "/dir/"))
    web["unslash.test", "/dir/"] = redirect("/dir", MOVED)
    web["unslash.test", "/dir"] = page("/dir/more", "/shop")
    web["gone.test", "/news/"] = redirect("/", MOVED)
    web["twice.test", "/"] = redirect(url("www.twice"))
    web["www.twice.test", "/"] = redirect(url("new"), MOVED)
    ordinary = [url("bare"), url("language"), url("slash", "/dir"), url("unslash", "/dir/")]
    web["aside.test", "/news/"] = redirect("/en/")
    moved = [url("gone", "/news/"), url("twice"), url("aside", "/news/")]
    seeds = [url(host, "/news/") for host in diverted]

    result = runner.crawl(*seeds, *ordinary, *moved)

    def hosts(path):
        return {hit.host.removesuffix(".test") for hit in web.hits if hit.path == path}

    assert hosts("/shop") == {"www.bare", "language", "gone", "new"}
    assert "aside" in hosts("/en/shop")
    assert hosts("/dir/more") == {"www.slash", "unslash"}
    assert len(hosts("/logo") - hosts("/en/shop")) == len(diverted)
    told = [seed for seed in (*seeds, *ordinary, *moved) if f"seed {seed} " in result.alerts()]
    assert told == seeds + moved
    report = json.loads((result.runs[0] / "reports/report.json").read_text())
    assert [row["seed"] for row in report["seeds"] if row["outcome"] == "diverted"] == seeds
    assert "9 of 16 seeds redirected temporarily" in result.output


def test_the_start_request_of_another_spider_is_treated_alike(tmp_path, caplog):
    crawler = get_crawler(settings_dict={"ARCHIVE_JOB": str(tmp_path)})
    crawler.spider = crawler.spidercls("theirs")
    middleware = RequestScope(crawler)
    for host, reason in (("a.test", 302), ("b.test", "meta refresh"), ("c.test", 301)):
        meta = {"redirect_urls": [f"http://{host}/news/"], "redirect_reasons": [reason]}
        request = Request(f"http://{host}/", meta=meta | {"is_start_request": True})
        middleware.request_scheduled(request)
        assert bool(scope_of(crawler).prefixes.accepting_prefix(f"http://{host}/x")) == (
            reason == 301
        )
        assert f"http://{host}/news/" in caplog.text
