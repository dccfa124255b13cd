"""Crawls of sites that give something else in place of their pages."""

import json
from itertools import count
from secrets import token_hex

from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.status import read_status
from tests.support.stand_ins import CONSENT, PARKED, SOFT_404, check, html, notice
from tests.support.web import page, redirect, response

ARTICLES = [f"/article/{n}" for n in range(40)]


def article(hit):
    return response(notice(f"On {hit.path}", f"This is the text of number {hit.path[9:]}."))


def checked(hit):
    headers = ["Set-Cookie: pass=1; Path=/", 'ETag: "same"']
    return response(check(token_hex(8)), headers=headers)


def unknown(hit):
    return response(html("Fan", f"<p>Fan nóiméad le do thoil</p><p>{token_hex(8)}1</p>"))


def report_of(result):
    return json.loads((result.runs[-1] / "reports" / "report.json").read_text())


def last_lines(result):
    return {line.url: line for line in result.log() if not line.hops.endswith("P")}


def replayed(result, url):
    """The index lines that a replay tool would choose among."""
    lines = [x for path in result.path.glob("indexes/*") for x in path.read_text().splitlines()]
    entries = [json.loads(x.split(" ", 2)[2]) for x in lines if not x.startswith("superseded:")]
    return [entry for entry in entries if entry["url"] == url]


def test_a_host_that_turns_to_checks_is_held_and_its_urls_are_kept(runner, web):
    def tiring(stand_in):
        served = count()
        return lambda hit: article if next(served) < 10 else stand_in

    hosts = {"check.test": tiring(checked), "unknown.test": tiring(unknown)}
    for host, answer in hosts.items():
        web.routes |= {(host, path): answer for path in ARTICLES}
    web["/"] = page(*ARTICLES)

    seeds = [web.url(host=host) for host in hosts]
    result = runner.crawl(*seeds, toml="politeness.min_delay = 0.02", code=1)

    assert report_of(result)["verdict"] == "bad"
    for host, noun in (("check.test", "a browser check"), ("unknown.test", "one and the same")):
        assert f"{host}:{web.port} gave {noun}" in result.alerts()
        assert f"{host}:{web.port} gave {noun}" in result.output
        assert not set(ARTICLES) <= set(web.paths(host))
        for path in ARTICLES[:10]:  # a probe must not hide the article from replay
            assert ["standIn" in each for each in replayed(result, web.url(path, host))] == [False]
    assert not any("challenge" in hit.path or "cookie" in hit.headers for hit in web.hits)

    web.routes = {"/": web.routes["/"]} | dict.fromkeys(ARTICLES, article)
    result = runner.crawl()

    assert report_of(result)["verdict"] == "good"
    for host in hosts:
        sizes = {last_lines(result)[web.url(path, host)].size for path in ARTICLES[10:]}
        assert sizes == {
            result.captures(web.url("/article/39", host))[-1].block.split()[6].decode()
        }
    assert len(replayed(result, web.url(ARTICLES[10], "check.test"))) == 1


def test_stand_ins_are_stored_reported_and_patched(runner, web):
    posts, photos = [f"/post/{n}" for n in range(20)], [f"/photo/{n}" for n in range(12)]
    web.routes |= dict.fromkeys(ARTICLES[:10], article) | dict.fromkeys(ARTICLES[10:], checked)
    web.routes |= dict.fromkeys(photos, response(html("Photo", "<p>No caption as yet</p>")))
    web["/"], web["/gone"] = (
        page(*ARTICLES[:10], *photos, *ARTICLES[10:], "/gone"),
        response(SOFT_404),
    )
    web["blog.test", "/"] = page(*posts)
    for post in posts:
        web["blog.test", post] = redirect(web.url(f"/privacy/consent?back={post}", "wall.test"))
        web["wall.test", f"/privacy/consent?back={post}"] = response(CONSENT)
    web["old.test", "/"] = redirect(web.url("/", "sale.test"))
    web["sale.test", "/"] = response(PARKED)
    seeds = [web.url(host=f"{name}.test") for name in ("news", "blog", "old")]

    result = runner.crawl(*seeds, "-s", "dedup.enabled=true")

    lines, report = last_lines(result), report_of(result)
    for path in ARTICLES[10:]:
        assert lines[web.url(path, "news.test")].annotations == "notTheSite:check"
        assert b"Checking your browser" in result.captures(web.url(path, "news.test"))[0].block
    assert not any("notTheSite" in lines[web.url(p, "news.test")].annotations for p in photos)
    assert read_status(JobFolder(runner.job)).tallies.stand_ins == 30 + 1 + 20 + 1
    assert {(group["host"].partition(".")[0], group["kind"]) for group in report["problems"]} == {
        *(("news", "notTheSite:check"), ("news", "notTheSite:soft404"), ("blog", "diverted")),
        *(("wall", "notTheSite:consent"), ("sale", "notTheSite:parked")),
    }
    assert (report["seeds"][0]["seed"], report["seeds"][0]["outcome"]) == (seeds[2], "parked")
    assert "/offer" not in web.paths()

    web.routes = {"/": page()} | dict.fromkeys([*ARTICLES, *posts, "/gone"], article)
    web.hits.clear()
    result = runner.run("patch", "job", "--no-browser")

    assert set(web.paths()) >= {*ARTICLES[10:], *posts}
    assert not any("if-none-match" in hit.headers for hit in web.hits)
    assert (report_of(result)["problems"], report_of(result)["verdict"]) == ([], "good")


def test_a_crawl_whose_only_seed_is_parked_fails(runner, web):
    web["/"] = response(PARKED)
    output = runner.crawl(web.url(), code=1).output
    assert "No seed could be captured" in output
    assert "The seed led to a parked domain" in output


def test_a_consent_page_that_leads_back_is_passed_and_spoils_no_verdict(runner, web):
    def site(hit):
        path, _, back = hit.path.partition("?back=")
        if path == "/accept":
            return redirect(back, headers=["Set-Cookie: c=1"])
        if path == "/consent" and hit.host == "link.test":
            return response(f'{CONSENT}<a href="/accept?back={back}">Accept</a>')
        if path == "/consent":
            return response(CONSENT, headers=["Set-Cookie: c=1", f"Refresh: 0;url={back}"])
        return article if "cookie" in hit.headers else redirect(f"/consent?back={path}")

    web.default, web["/"] = site, page(*ARTICLES[:8])
    web["/robots.txt"] = web["/favicon.ico"] = response("", "404 Not Found")
    hosts = ("link.test", "refresh.test")

    result = runner.crawl(*(web.url(host=host) for host in hosts))

    lines = last_lines(result)
    assert {lines[web.url(path, host)].status for host in hosts for path in ARTICLES[:8]} == {200}
    assert report_of(result)["verdict"] == "good"
