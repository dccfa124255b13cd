import json
import os
import shlex
import signal
import socket
import sys
from collections import Counter
from itertools import pairwise

import pytest

from archivecrawl.job.folder import JobFolder
from archivecrawl.tools.client import JobClient
from tests.crawl.browser import site
from tests.crawl.browser.site import hidden, scripted
from tests.support.crawling import wait_until
from tests.support.needs import free_port, lacking, program
from tests.support.nginx import POSTGRESQL_DOCS, nginx, static_server
from tests.support.web import in_turn, page, redirect, response, stall


@pytest.fixture(autouse=True)
def _chromium():
    program("chromium")


def renders(result):
    return {line.via: line for line in result.log() if line.url.startswith("render:")}


def test_a_scripted_site_is_archived_and_replays(runner, web):
    site.serve(web)
    seed, app = web.url("/", "site.test"), web.url("/app/", "site.test")

    result = runner.crawl(
        seed, toml="browser = {pages = ['/app/'], scrolls = 8, screenshots = true}"
    )

    assert set(Counter((hit.path, hit.body) for hit in web.hits).values()) == {1}
    assert list(renders(result)) == [app]
    assert {hit.raw for hit in web.hits} == {record.block for record in result.records("request")}
    assert all("archivecrawl" in hit.headers["user-agent"] for hit in web.hits)
    assert result.capture(web.url("/api/bird", "site.test")).block == web.routes["/api/bird"]
    found = result.line(web.url("/birds/7", "site.test"))
    assert (found.hops, found.via) == ("LL", app)
    [picture] = result.records("resource")
    assert picture.url == f"urn:view:{app}"
    assert picture.block.startswith(b"\x89PNG")
    runner.run("verify", "job")
    site.assert_replays(runner.job, web)


def test_the_rules_of_the_crawl_bind_the_browser(runner, web, make_web):
    other, inner, sockets = make_web(), make_web(), make_web()
    udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    udp.bind(("127.0.0.1", 0))
    udp.setblocking(False)
    slow = [other.url(f"/slow/{n}", "slow.test") for n in range(3)]
    asked = ["/excluded", "/detour", "/private/x", "/filtered", "/flaky", "/twice", *slow]
    asked.append(inner.url("/", "inner.test"))
    web["/robots.txt"] = response("User-agent: *\nDisallow: /private/", content_type="text/plain")
    web["/"] = scripted(f"""
        for (const url of [{",".join(map(hidden, asked))}]) fetch(url).catch(() => {{}});
        fetch({hidden("/thing")}, {{method: "DELETE"}}).catch(() => {{}});
        navigator.sendBeacon({hidden("/beacon")});
        new EventSource({hidden("/events")});
        window.open({hidden("/window")});
        document.body.append(
          Object.assign(document.createElement("iframe"), {{src: {hidden("/excluded?frame")}}}));
        new WebSocket({hidden(f"ws://127.0.0.1:{sockets.port}/")});
        new Worker(URL.createObjectURL(new Blob([
          `fetch(${{JSON.stringify({hidden(web.url("/from-worker", "site.test"))})}})`])));
        document.body.onclick = () => location = {hidden("/next")};
        const call = new RTCPeerConnection(
          {{iceServers: [{{urls: "stun:127.0.0.1:{udp.getsockname()[1]}"}}]}});
        call.createDataChannel("");
        call.setLocalDescription();
    """)
    web["/detour"] = redirect("/excluded?by=redirect")
    web["/flaky"] = in_turn(response("busy", "502 Bad Gateway"), response("fine"))
    web["/next"] = page(embeds=["/twice"])
    other["/robots.txt"] = response("User-agent: *\nCrawl-delay: 0.4", content_type="text/plain")
    runner.write("jobs/job/click.js", "\ufeffawait null;\r\ndocument.body.click() // and go")
    toml = """
        scope.exclude = ['/excluded']
        filters.fetch = [{reject = 'url', pattern = '/filtered'}]
        browser = {pages = ['\\d/$'], script = 'click.js'}
        overrides = [{match = ['inner.test'], fetch.private_addresses = 'deny'}]
    """

    result = runner.crawl(web.url("/", "site.test"), toml=toml)

    def status(path):
        return result.line(web.url(path, "site.test")).status

    assert sorted(web.paths()) == [
        *("/", "/detour", "/favicon.ico", "/flaky", "/flaky", "/from-worker"),
        *("/next", "/robots.txt", "/twice", "/window"),
    ]
    assert status("/excluded") == status("/excluded?by=redirect") == -5000
    assert (status("/private/x"), status("/filtered")) == (-9998, -5002)
    assert (status("/flaky"), status("/twice")) == (200, 404)
    assert result.line(inner.url("/", "inner.test")).status < 0
    assert result.line(web.url("/window", "site.test")).hops == "L"
    assert inner.hits == sockets.hits == []
    with udp, pytest.raises(BlockingIOError):
        udp.recv(1)
    assert sorted(other.paths()) == ["/robots.txt", "/slow/0", "/slow/1", "/slow/2"]
    assert all(b.started - a.ended >= 0.4 for a, b in pairwise(other.hits))


def test_the_crawl_outlasts_pages_that_hang_or_crash_the_browser(runner, web):
    pids = runner.path / "pids"
    wrapper = f'#!/bin/sh\necho $$ >> {shlex.quote(str(pids))}\nexec {program("chromium")} "$@"\n'
    runner.write("chromium", wrapper).chmod(0o755)
    web["/"] = page("/app/hangs", "/app/crashes", "/app/fine")
    web["/app/hangs"] = scripted("for (;;);")
    web["/app/crashes"] = scripted(f"fetch({hidden('/crash')})")
    web["/app/fine"] = scripted(f"fetch({hidden('/data')})")

    def crash(hit):
        os.kill(int(pids.read_text().split()[-1]), signal.SIGKILL)
        return response()

    web["/crash"] = crash

    toml = "browser = {pages = ['/app/'], chromium = './chromium', timeout = 5}"
    result = runner.crawl(web.url(), toml=toml)

    names = ("hangs", "crashes", "fine")
    assert [renders(result)[web.url(f"/app/{name}")].status for name in names] == [-4, -5, 200]
    assert all(result.capture(web.url(f"/app/{name}")).status == 200 for name in names)
    assert "/data" in web.paths()
    report = json.loads((result.runs[-1] / "reports/report.json").read_text())
    assert (report["rendered"], report["failed_renders"]) == (3, 2)


def test_a_render_survives_a_stop_and_a_kill(runner, web):
    web["/"] = scripted(f"fetch({hidden('/first')}).then(() => fetch({hidden('/second')}))")
    web["/second"] = in_turn(stall, stall, response("at last"))

    for times, how in enumerate([signal.SIGINT, signal.SIGKILL], start=1):
        process = runner.start(web.url(), toml="browser.pages = ['/$']")
        wait_until(lambda: web.paths().count("/second") == times)  # noqa: B023
        process.send_signal(how)
        assert not renders(runner.finish(process, code=None))
    result = runner.crawl()

    assert renders(result)[web.url()].status == result.line(web.url("/second")).status == 200
    assert web.paths().count("/") == web.paths().count("/first") == 1
    result.assert_whole()


def test_auto_keeps_rendering_only_where_it_finds_more(runner, web):
    names = "abcd"
    web["/"] = page(*(f"/{section}/{name}" for section in ("app", "news") for name in names))
    for name in names:
        web[f"/news/{name}"] = scripted(f"document.title = '{name}'")
        web[f"/app/{name}"] = scripted(f"fetch({hidden(f'/data/{name}')})")
        web[f"/data/{name}"] = site.as_json(name=name)

    result = runner.crawl(web.url(), toml="browser = {auto = true, trials = 2, settle = 0.2}")

    # Which two are the trials depends on which come round first.
    trials = [f"/news/{name}" for name in names if web.url(f"/news/{name}") in renders(result)]
    assert len(trials) == 2
    expected = ["/", *trials, *(f"/app/{name}" for name in names)]
    assert set(renders(result)) == set(map(web.url, expected))
    assert all(result.line(web.url(f"/data/{name}")).status == 200 for name in names)


def test_auto_renders_few_of_the_postgresql_docs(runner):
    if not POSTGRESQL_DOCS.is_dir():
        lacking("Debian's package postgresql-doc-15")
    port = free_port()
    url = f"http://127.0.0.1:{port}/"

    with nginx(runner.path / "nginx", static_server(POSTGRESQL_DOCS, port), port):
        result = runner.crawl(url, toml=f"scope.exclude = ['^(?!{url})']\nbrowser.auto = true")

    pages = [line for line in result.log() if (line.status, line.mime) == (200, "text/html")]
    assert len(pages) > 1000
    assert 0 < len(renders(result)) < len(pages) * 0.05


def test_a_job_that_lacks_its_browser_stops_at_once(runner, web):
    def crawl(toml):
        return runner.crawl(web.url(), toml=f"[browser]\nauto = true\n{toml}", code=2).output

    assert "browser.chromium: there is no program" in crawl("chromium = '/nowhere/chromium'")
    assert "browser.script: jobs/job/gone.js" in crawl("script = 'gone.js'")
    runner.env["PATH"] = str(runner.path)
    assert "apt install chromium" in crawl("")
    runner.write("sitecustomize.py", "import sys\nsys.modules['playwright'] = None")
    runner.env["PYTHONPATH"] += os.pathsep + str(runner.path)
    assert "archivecrawl[browser]" in crawl("")
    assert web.hits == []


def test_a_plain_crawl_imports_nothing_of_the_browser(runner, web):
    web["/"] = page()
    command = [sys.executable, "-X", "importtime", "-m", "archivecrawl", "crawl", web.url()]

    output = runner.finish(runner.spawn(*command)).output

    assert "archivecrawl.crawl.install.archive_spider" in output
    assert "playwright" not in output
    assert "archivecrawl.crawl.browser" not in output


def test_posts_that_an_index_cannot_tell_apart_are_each_sent_once(runner, web):
    bodies = ['{"id":"aB"}', '{"id":"Ab"}', "[1,2]", "[3,4]"]
    web["/"] = scripted(f"""(async () => {{
        const headers = {{"Content-Type": "application/json"}};
        for (const body of {json.dumps(bodies * 2)})
            await fetch({hidden("/api")}, {{method: "POST", headers, body}});
    }})()""")
    web["/api"] = lambda hit: response(hit.body)

    runner.crawl(web.url(), toml="browser.pages = ['/$']")

    assert [hit.body.decode() for hit in web.hits if hit.path == "/api"] == bodies


def test_the_crawl_and_the_browser_keep_a_hosts_rests_together(runner, web):
    parts = [web.url(f"/part/{n}", "slow.test") for n in range(4)]
    asked = ",".join(map(hidden, [*parts, web.url("/busy", "busy.test")]))
    web["app.test", "/"] = scripted(f"for (const url of [{asked}]) fetch(url).catch(() => {{}})")
    web["slow.test", "/robots.txt"] = response("User-agent: *\nCrawl-delay: 0.4")
    web["slow.test", "/"] = page(*(f"/page/{n}" for n in range(15)))
    web["/busy"] = in_turn(response("", "429 Later", headers=["Retry-After: 5"]), page())

    runner.crawl(
        web.url(host="app.test"), web.url(host="slow.test"), toml="browser.pages = ['app']"
    )

    slow = [hit for hit in web.hits if hit.host == "slow.test" and hit.path != "/robots.txt"]
    assert sum(hit.path.startswith("/part/") for hit in slow) == len(parts)
    assert min(after.started - before.ended for before, after in pairwise(slow)) >= 0.4
    refused, again = (hit for hit in web.hits if hit.path == "/busy")
    assert again.started - refused.ended >= 5


def test_a_wait_that_the_browser_was_asked_for_outlasts_the_run(runner, web):
    busy = hidden(web.url("/busy", "busy.test"))
    web["/"] = scripted(f"fetch({busy}, {{method: 'POST', mode: 'no-cors'}})")
    web["/busy"] = in_turn(response("", "429 Later", headers=["Retry-After: 9"]), page())
    runner.crawl(web.url(host="app.test"), toml="browser.pages = ['app']")

    runner.crawl()

    refused, again = (hit for hit in web.hits if hit.path == "/busy")
    assert again.started - refused.ended >= 9


def test_a_held_host_and_requests_past_the_limit(runner, web):
    def hold_first(hit):
        job.hold(f"held.test:{web.port}")
        return scripted(f"""(async () => {{
            for (const url of [{asked}]) await fetch(url).catch(() => {{}});
        }})()""")

    asked = ",".join(map(hidden, [web.url("/x", "held.test"), "/a", "/b", "/c"]))
    web["/"], job = hold_first, JobClient(JobFolder(runner.job))
    crawl = runner.start(web.url(), toml="browser = {pages = ['/$'], max_requests = 3}")
    wait_until(lambda: "/" in web.paths() and renders(runner.archive))
    assert not web.paths("held.test")
    job.release(f"held.test:{web.port}")

    result = runner.finish(crawl)

    assert "/x" in web.paths("held.test")
    assert ",dropped:" in renders(result)[web.url()].annotations
    assert "could not be rendered in full" in runner.run("report", "job").output
