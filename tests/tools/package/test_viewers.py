"""A crawl's output in the viewers that people use: ReplayWeb.page in Chromium, and pywb."""

import json
import subprocess
from types import SimpleNamespace
from urllib.parse import urljoin

import pytest

from archivecrawl.common.urls import resolve, target
from archivecrawl.tools.package.wacz import index
from tests.support.chromium import chromium
from tests.support.commands import run, start_guest
from tests.support.crawling import CrawlRunner
from tests.support.pywb import pywb, unpacked
from tests.support.replaywebpage import replaywebpage
from tests.support.sites import DEDUP
from tests.support.tools import tool
from tests.support.web import NOT_FOUND, Web, in_turn, page, redirect, response

STORIES = [f"/news/{day}-story/" for day in range(20)] + [f"/news/story-{n}/" for n in range(10)]
IMAGES = [f"/image?url=%2Fi%2F{n}.jpg" for n in range(40)]
SPELLINGS = [
    *("/news/?page=2", "/UPPER/Case?B=1&a=2", "/order?z=1&a-b=2&a=3", "/empty?", "/two//slashes"),
    *("/%7euser", "/%c3%a9", "/é?þ=ð", "/a b?c d", "/100%", "/marks^[]?|^[]{}`", "/it's?it's"),
    *("/twice%252F", "/semi;colon?a=1;b", "/amps?&a&&b=", "//www.site.test:{port}/www/"),
    *("//www2.site.test:{port}/www2/", "//þórður.test:{port}/idn/", "//127.0.0.1:{port}/ip/"),
]
#: Other spellings of some of those.
SAME_PAGES = {"/empty": "/empty?", "/%C3%A9": "/%c3%a9", "/amps?a&b=": "/amps?&a&&b="}
#: The first page links to each with a session id, and a later page with another and with none.
SESSIONS = {
    "/grants;jsessionid={}": "/grants",
    "/php?PHPSESSID={:.26}": "/php",
    "/cart?PHPSESSID={}": "/cart",
    "/forum?t=1&sid={}": "/forum?t=1",
    "/(S({:.24}))/page.aspx": "/page.aspx",
}
FIRST, LATER = ([form.format(digit * 32) for form in SESSIONS] for digit in "12")


def says(text):
    return response(f"<p>[{text}]</p>", content_type="text/html; charset=utf-8")


def bouncing(name, answer):
    """A page that sends a visitor away for a cookie first."""
    away = redirect(f"/setcookie/{name}")
    return lambda hit: answer if f"{name}=1" in hit.headers.get("cookie", "") else away


def fill(web):
    web.default = lambda hit: says(hit.path)
    odd = [link.replace("{port}", str(web.port)) for link in [*SPELLINGS, *SAME_PAGES]]
    first = [*FIRST, "/later", "/article", "/moved", "/busy", "/copy"]
    anchors = "".join(f'<a href="{link}">link</a>' for link in [*first, *odd, *STORIES, *IMAGES])
    web["/"] = response(f"<p>Birds</p>{anchors}", content_type="text/html; charset=utf-8")
    web["/robots.txt"] = NOT_FOUND
    web["/later"] = page(*LATER, *SESSIONS.values(), "/copy-too")
    for link in IMAGES:
        web[link] = response(f"[{link}]", content_type="text/plain")
    for first, later, plain in zip(FIRST, LATER, SESSIONS.values(), strict=True):
        web[first] = web[later] = web[plain] = says(plain)
    for link, same in SAME_PAGES.items():
        web[link] = says(same)
    web["/article"] = bouncing("article", says("article"))
    web["/moved"] = bouncing("moved", redirect("/z-new"))
    for name in ("article", "moved"):
        web[f"/setcookie/{name}"] = redirect(f"/{name}", headers=[f"Set-Cookie: {name}=1; Path=/"])
    web["/busy"] = in_turn(response("busy", "503 Busy"), says("ready"))
    web["/copy"] = web["/copy-too"] = says("first edition")
    return odd


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A site that was crawled twice, and packaged with index blocks of two lines."""
    runner, web = CrawlRunner(tmp_path_factory.mktemp("viewers")), Web()
    home, odd = web.url(host="site.test"), fill(web)
    seeds = [home, *(resolve(link, home) for link in odd if link.startswith("//"))]
    try:
        # Small WARCs, so that a URL's captures are in several.
        began = runner.crawl(*seeds, toml=f"{DEDUP}\nwarc.max_size = 20000").runs[0].name
        web["/copy"], web["/article"] = says("second edition"), redirect("/paywall")
        runner.crawl()
    finally:
        runner.close()
        web.stop()
    wacz = runner.path / "site.wacz"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(index, "_LINES_IN_BLOCK", 2)
        assert run("package", runner.job, "-o", wacz)[0] == 0
    links = [*odd, *IMAGES[::13]]
    asked = {link: SAME_PAGES.get(link) or target(resolve(link, home)) for link in links}
    return SimpleNamespace(
        job=runner.job,
        wacz=wacz,
        home=home,
        began=began,
        expected={
            "spellings": {link: f"[{path}]" for link, path in asked.items()},
            "sessions": {
                link: f"[{plain}]"
                for links in (FIRST, LATER, SESSIONS.values())
                for link, plain in zip(links, SESSIONS.values(), strict=True)
            },
            "attempts": {"/article": "[article]", "/moved": "[/z-new]", "/busy": "[ready]"},
            "revisits": {"/copy": "[first edition]", "/copy-too": "[first edition]"},
        },
    )


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module", params=["folder", "wacz"])
def wayback(request, site):
    with pywb(site.job if request.param == "folder" else unpacked(site.wacz)) as replay:
        yield replay


KINDS = ["spellings", "sessions", "attempts", "revisits"]


@pytest.mark.parametrize("kind", KINDS)
def test_links_replay_in_pywb(site, wayback, kind):
    for link, text in site.expected[kind].items():
        assert text in wayback.follow(resolve(link, site.home), site.began), link


@pytest.mark.parametrize("kind", KINDS)
def test_links_replay_in_replaywebpage(site, browser, kind):
    with replaywebpage(site.wacz, browser) as viewer:
        assert "Birds" in viewer.go(site.home, site.began)
        # The last first, so that no look-up profits from the blocks that an earlier one loaded.
        expected = dict(reversed(site.expected[kind].items()))
        found = {link: viewer.fetch(resolve(link, site.home))[1] for link in expected}
    assert {link: found[link] for link in expected if expected[link] not in found[link]} == {}


def test_a_package_opens_in_replaywebpage_and_its_links_can_be_clicked(site, browser):
    with replaywebpage(site.wacz, browser) as viewer:
        assert viewer.pages()
        for link, text in [("/news/?page=2", "[/news/?page=2]"), ("/article", "[article]")]:
            viewer.go(site.home, site.began)
            assert text in viewer.click(f"a[href$='{link}']")
        assert "[/paywall]" in viewer.go(urljoin(site.home, "/article"))


def test_a_redirect_of_a_later_run_still_replays_in_pywb(site, wayback):
    assert "[/paywall]" in wayback.follow(urljoin(site.home, "/article"), "2999")


def test_the_job_verifies_and_the_package_is_valid(site):
    code, output = run("verify", site.job)
    assert code == 0, output
    validate = [tool("wacz") / "wacz", "validate", "-f", site.wacz]
    assert b"succeeded" in subprocess.check_output(validate)


def test_recover_writes_the_same_indexes_again(site):
    indexes = {path: path.read_bytes() for path in site.job.glob("indexes/*")}
    for path in indexes:
        path.unlink()
    CrawlRunner(site.job.parents[1]).run("recover", "job")
    assert {path: path.read_bytes() for path in site.job.glob("indexes/*")} == indexes


def test_replaywebpage_answers_each_post_with_its_own_response(runner, web, browser, monkeypatch):
    form = "application/x-www-form-urlencoded"
    bodies = [
        *((form, f"q={word}&page={n}") for word in ("a+b", "c%2Fd", "%C3%BE") for n in "12"),
        *(("application/json", json.dumps({"q": "þ & #", "page": n, "x": ""})) for n in (1, 2)),
    ]
    url = web.url("/api/?v=1")
    web["/"], web["/api/?v=1"] = page(text="Search"), lambda hit: says(hit.body.decode())
    posts = [{"method": "POST", "headers": {"Content-Type": k}, "body": b} for k, b in bodies]
    runner.finish(
        start_guest(runner, [{"url": web.url()}, *({"url": url} | post for post in posts)])
    )
    monkeypatch.setattr(index, "_LINES_IN_BLOCK", 1)
    run("package", runner.job, "-o", runner.path / "job.wacz")

    with replaywebpage(runner.path / "job.wacz", browser) as viewer:
        viewer.go(web.url())
        answers = [viewer.fetch(url, **post)[1] for post in posts]
    assert answers == [f"<p>[{body}]</p>" for _, body in bodies]


def test_an_ipv6_address_replays_in_replaywebpage(runner, make_web, browser, monkeypatch):
    web = make_web("::1")
    web["/"], web.default = page("/a", "/b", "/c", text="Birds"), lambda hit: says(hit.path)
    runner.crawl(web.url())
    monkeypatch.setattr(index, "_LINES_IN_BLOCK", 1)
    run("package", runner.job, "-o", runner.path / "job.wacz")

    with replaywebpage(runner.path / "job.wacz", browser) as viewer:
        assert "Birds" in viewer.go(web.url())
