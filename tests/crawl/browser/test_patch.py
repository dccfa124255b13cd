import json
import signal
import sys

import pytest

from tests.crawl.browser import site
from tests.support.crawling import wait_until
from tests.support.needs import program
from tests.support.web import NOT_FOUND, in_turn, page, redirect, response, stall

BROKEN = response("broken", "500 Internal Server Error")


def report(run):
    return json.loads((run / "reports/report.json").read_text())


@pytest.mark.long
def test_a_plain_crawl_and_a_patch_replay_a_scripted_site(runner, web):
    program("chromium")
    site.serve(web)
    runner.crawl(web.url("/", "site.test"), "-s", "browser.scrolls=8")
    crawled = web.paths()
    assert "/api/today" not in crawled

    measured = runner.run("patch", "job", "--dry-run")

    assert "replay whole: 2 of 3 (66.6%)" in measured.output
    assert "/api/today" in measured.output
    assert (web.paths(), len(measured.runs)) == (crawled, 1)

    result = runner.run("patch", "job")

    assert "2 of 3 (66.6%) before, 4 of 4 (100%) after" in result.output
    assert set(web.paths()[len(crawled) :]) & set(crawled) <= {"/robots.txt"}
    assert report(result.runs[-1])["verdict"] == "good"
    assert "66.6%" in (result.runs[-1] / "reports/report.html").read_text()
    site.assert_replays(runner.job, web)


def test_a_page_that_asks_for_more_than_is_looked_at_is_not_called_whole(runner, web):
    program("chromium")
    web["/"] = page(text="<script>for (const n of [1, 2]) fetch('/api/' + n)</script>")
    runner.crawl(web.url("/", "site.test"))

    output = runner.run("patch", "job", "--dry-run", "-s", "browser.max_requests=1").output

    assert "replay whole: 0 of 1" in output
    assert "asks for more than browser.max_requests" in output


def test_without_a_browser_failures_and_embeds_are_fetched(runner, web):
    web["/"] = page("/down", "/dead", "/styled", embeds=["/late.png"])
    web["/down"] = in_turn(BROKEN, stall, page("/", "/beyond"))
    web["/beyond"] = page(text="beyond")
    web["/late.png"] = in_turn(NOT_FOUND, site.PICTURE)
    web["/styled"] = response(
        '<link rel="stylesheet" href="/s.css"><script type="importmap">'
        '{"imports": {"lib/": "/v/"}}</script><script type="module" src="/app.js"></script>'
    )
    web["/app.js"] = response('import "lib/a.js"', content_type="text/javascript")
    web["/v/a.js"] = in_turn(BROKEN, response('import "lib/b.js"', content_type="text/javascript"))
    web["/v/b.js"] = response("", content_type="text/javascript")
    web["/s.css"] = response("p { background: url(/deep.png) }", content_type="text/css")
    web["/deep.png"] = in_turn(BROKEN, site.PICTURE)
    runner.crawl(web.url())
    crawled = len(web.hits)
    runner.env["PATH"] = str(runner.path)

    process = runner.spawn(sys.executable, "-m", "archivecrawl", "patch", "job")
    wait_until(lambda: web.paths().count("/down") == 2)
    process.send_signal(signal.SIGINT)
    assert "apt install chromium" in runner.finish(process).output
    result = runner.crawl()

    again = {"/down", "/beyond", "/late.png", "/deep.png", "/v/a.js", "/v/b.js"}
    assert set(web.paths()[crawled:]) == again | {"/robots.txt"}
    assert all(result.line(web.url(path)).status == 200 for path in again)
    account = report(result.runs[1])["patch"]
    assert account["before"] == {"pages": 2, "whole": 1, "missing": 2}
    assert account["after"] == {"pages": 4, "whole": 4, "missing": 0}

    assert "not found" not in runner.run("why", "job", web.url("/styled")).output

    patched = len(web.hits)
    assert "4 of 4 (100%) before" in runner.run("patch", "job").output
    assert len(web.hits) == patched

    recrawl = runner.crawl()
    assert recrawl.line(web.url()).status == 200
    assert report(recrawl.runs[-1])["previous_run"] == recrawl.runs[0].name


def test_only_a_finished_crawl_is_patched(runner, web):
    assert "There is no job" in runner.run("patch", "job", code=2).output
    web["/"] = stall
    process = runner.start(web.url())
    wait_until(lambda: "/" in web.paths())
    assert "job" in runner.run("patch", "job", "--no-browser", code=2).output
    process.terminate()
    runner.finish(process)

    result = runner.run("patch", "job", "--no-browser", code=2)

    assert "not finished" in result.output
    assert len(result.runs) == 1


def test_a_patch_of_warcs_that_have_gone_to_storage_does_not_hold_up_the_job(runner, web):
    web["/"] = page()
    (warc,) = runner.crawl(web.url()).warcs
    warc.unlink()

    output = runner.run("patch", "job", "--no-browser").output

    assert "0 of 1" in output
    assert "could not be examined: 1" in output
    assert warc.name in output
    runner.crawl()
    assert web.paths().count("/") == 2


def test_what_every_page_is_forbidden_costs_one_render_and_no_second_look(runner, web):
    program("chromium")
    ask = "<script>fetch('/count' + 'er'); {}</script>"
    web["/robots.txt"] = response("User-agent: *\nDisallow: /counter", content_type="text/plain")
    web["/"] = page("/a", "/b", "/more", text=ask.format(""))
    web["/b"] = page(text=ask.format(""))
    web["/more"] = page(text=ask.format("fetch('/da' + 'ta')"))
    web["/data"] = response("[1, 2]", content_type="application/json")
    # A script that draws a number asks for something new whenever its page is opened.
    web["/a"] = page(text=ask.format("fetch('/counter' + Math.random())"))
    runner.crawl(web.url("/", "site.test"))

    result = runner.run("patch", "job")

    rendered = [line.url.rpartition("/")[2] for line in result.log() if "render:" in line.url]
    assert web.paths().count("/data") == 1
    assert sorted(rendered) in (["a", "more"], ["", "a", "more"], ["a", "b", "more"])
    assert "Captured    3 URLs" in result.output  # with DNS and robots.txt
    assert f"Rendered    {len(rendered)} pages" in result.output
    assert "still lack 2 requests" in result.output
    assert "/counter" in (result.runs[-1] / "reports/report.html").read_text()


def test_a_patch_passes_a_cookie_check_to_reach_what_failed(runner, web):
    def checked(answer):
        return lambda hit: answer if hit.headers.get("cookie") else redirect(f"/check{hit.path}")

    web["/"], web["/a"] = checked(page("/a")), checked(in_turn(BROKEN, page()))
    web.default = lambda hit: redirect(
        hit.path[6:] or "/", "302 Found", ["Set-Cookie: ok=1; Path=/"]
    )
    web["/robots.txt"] = web["/favicon.ico"] = NOT_FOUND
    runner.crawl(web.url())

    result = runner.run("patch", "job", "--no-browser")

    assert [line.status for line in result.log() if line.url == web.url("/a")] == [302, 200]


def test_pages_that_were_all_sent_to_one_notice_are_reported_and_patched(runner, web):
    paths = [f"/{n}" for n in range(6)]
    closed = redirect("/maintenance", "302 Found")
    web["/"], web["/maintenance"] = page(*paths, "/latest"), page()
    web["/latest"] = redirect("/", "302 Found")
    web.routes |= {path: in_turn(closed, closed, page(text=path)) for path in paths}

    crawled = report(runner.crawl(web.url()).runs[-1])
    runner.run("patch", "job", "--no-browser")
    result = runner.run("patch", "job", "--no-browser")

    assert crawled["verdict"] == "doubtful"
    assert f"sent for the time being to {web.url('/maintenance')}" in str(crawled["problems"])
    assert {result.line(web.url(path)).status for path in paths} == {200}
    assert web.paths().count("/latest") == 1


def test_pages_that_the_first_few_repairs_mend_are_still_counted_as_lacking_before(runner, web):
    web["/"] = page(*(f"/{n}" for n in range(12)))
    web["/shared.png"], web["/own.png"] = (in_turn(BROKEN, site.PICTURE) for _ in range(2))
    web.routes |= {f"/{n}": page(embeds=["/shared.png"], text=n) for n in range(1, 11)}
    web["/0"], web["/11"] = page(embeds=["/own.png"]), page(text="whole")
    runner.crawl(web.url())

    account = report(runner.run("patch", "job", "--no-browser").runs[-1])["patch"]

    assert account["before"] == {"pages": 13, "whole": 2, "missing": 2}
    assert account["after"] == {"pages": 13, "whole": 13, "missing": 0}
    assert web.paths().count("/shared.png") == 2
