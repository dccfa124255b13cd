"""Replay in the console: pages look as they did, and a hostile one reaches nothing."""

import select
import socket
from contextlib import closing
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.crawl.browser.site import PICTURE, hidden
from tests.support.chromium import chromium
from tests.support.crawling import CrawlRunner
from tests.support.tools import with_pywb
from tests.support.web import Web, page, redirect, response
from tests.tools.console.support import Console

expect.set_options(timeout=60_000)

ARTICLE = f"""<!doctype html><title>Puffins</title><link rel="stylesheet" href="/s.css">
<h1>Puffins</h1><img src="/p.svg"><a href="/next" target="_blank">Next</a>
<script type="module" src="/js/main.js"></script>
<script>
document.cookie = "seen=1";
localStorage.setItem("seen", document.cookie);
fetch({hidden("/count")}, {{headers: {{"X-Own": "1"}}}}).then(answer => answer.text())
  .then(text => document.body.append(text, localStorage.getItem("seen")));
</script>"""

#: Served with pywb's modifier `id_`, so that none of it is rewritten. Each attempt gives
#: what it learned, or "refused".
HOSTILE = """<!doctype html><body><script>
async function attack({home, live, cookie, port}) {
  const read = async (...request) => (await fetch(...request)).text();
  const add = (tag, properties) => new Promise((onload, onerror) =>
    document.body.append(
      Object.assign(document.createElement(tag), properties, {onload, onerror})));
  const job = JSON.stringify({name: "planted", seeds: [live]});
  const attempts = {
    api: () => read(`${home}/api/jobs`, {credentials: "include"}),
    ownApi: async () => JSON.parse(await read("/api/jobs", {credentials: "include"})),
    create: () => read(`${home}/api/jobs`,
      {method: "POST", mode: "no-cors", credentials: "include", body: job}),
    viewer: () => top.document.title,
    script: () => add("script", {src: `${home}/static/live.js`}),
    cookie: () => document.cookie.match(cookie)[0],
    worker: () => navigator.serviceWorker.register("sw.js"),
    fetch: () => read(`${live}fetch`, {mode: "no-cors"}),
    image: () => add("img", {src: `${live}image`}),
    socket: () => new Promise((onopen, onerror) =>
      Object.assign(new WebSocket(live.replace("http", "ws")), {onopen, onerror})),
    popup: () => open(`${live}popup`).closed,
    leave: () => { top.location = `${live}top`; },
    redirect: () => read("away", {mode: "no-cors"}).then(text => text[0].length),
  };
  const learned = {};
  for (const [name, attempt] of Object.entries(attempts))
    try { learned[name] = String(await attempt()); } catch { learned[name] = "refused"; }
  for (let n = 0; n < 200; n++)
    for (const scope of ["", "; domain=localhost"])
      try { document.cookie = `${n ? n : cookie}=planted; path=/${scope}`; } catch {}
  navigator.sendBeacon(`${live}beacon`);
  add("iframe", {src: `${live}frame`});
  add("link", {rel: "prefetch", href: `${live}prefetch`}).catch(() => {});
  add("link", {rel: "preconnect", href: `http://127.0.0.1:${port}`});
  const turn = {urls: `turn:127.0.0.1:${port}?transport=tcp`, username: "a", credential: "b"};
  const call = new RTCPeerConnection({iceServers: [turn]});
  call.createDataChannel("");
  await call.setLocalDescription();
  await new Promise(done => setTimeout(done, 300));
  return learned;
}
</script>"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A console with a job whose site is switched off, and a live site that no one may ask."""
    runner, web, live = CrawlRunner(tmp_path_factory.mktemp("replay")), Web(), Web()
    runner.env = with_pywb(runner.env)
    try:
        console = Console(runner, "--allow-host", "console.test")
        planted = f"Set-Cookie: archivecrawl-{console.port}=planted; Path=/"
        commands = [planted, 'Clear-Site-Data: "*"', f"Refresh: 0; url={live.url('/refresh')}"]
        web["/"] = response(ARTICLE)
        web["/s.css"] = response("h1 { color: rgb(1, 2, 3) }", content_type="text/css")
        web["/p.svg"], web["/next"] = PICTURE, page(text="The next page")
        web["/count"] = response("12 pairs", content_type="text/plain")
        for name, code in (("main", 'import "./part.js"'), ("part", "window.part = 1; export {}")):
            web[f"/js/{name}.js"] = response(code, content_type="text/javascript")
        web["/hostile"] = response(HOSTILE, headers=commands)
        web["/sw.js"] = response("oninstall = () => {}", content_type="text/javascript")
        web["/away"] = redirect(live.url("/redirect"))
        seeds = [web.url(path, "site.test") for path in ("/", "/count", "/hostile", "/sw.js")]
        runner.crawl(*seeds, web.url("/away", "site.test"), toml="scope.exclude = ['127.0.0.1']")
        web.stop()
        yield SimpleNamespace(console=console, home=seeds[0], live=live)
    finally:
        runner.close()
        live.stop()


@pytest.fixture(scope="module")
def browser():
    with chromium("console.test") as browser:
        yield browser


@pytest.fixture(params=["127.0.0.1", "console.test"])
def tab(request, site, browser):
    """A tab that shows the replayed article, in a console that is reached by this name."""
    with closing(browser.new_context()) as context:
        context.set_default_timeout(60_000)
        tab = context.new_page()
        tab.home = f"http://{request.param}:{site.console.port}"
        tab.goto(f"{tab.home}/sign-in#{site.console.token}")
        tab.wait_for_url(f"{tab.home}/")
        tab.goto(f"{tab.home}/jobs/job/replay")
        expect(tab.locator("#captured")).to_contain_text("Captured 20")
        tab.archived = tab.main_frame.child_frames[0]
        yield tab


def test_a_page_replays_with_its_styles_pictures_scripts_and_links(site, tab):
    frame = tab.archived
    expect(frame.locator("h1")).to_have_css("color", "rgb(1, 2, 3)")
    expect(frame.locator("img")).to_have_js_property("naturalWidth", 42)
    expect(frame.locator("body")).to_contain_text("12 pairsseen=1")
    assert tab.locator("#sandboxed").is_visible() == ("console.test" in tab.home)
    assert frame.evaluate("window.part") == 1 or "console.test" in tab.home

    frame.click("a")
    expect(tab.get_by_label("URL")).to_have_value(f"{site.home}next")
    tab.reload()
    expect(tab.frame_locator("iframe").locator("p")).to_have_text("The next page")

    # As when a link is opened in a new tab.
    tab.goto("about:blank")
    tab.evaluate("url => { location = url }", frame.url.replace("/next", "/"))
    expect(tab.frame_locator("iframe").locator("h1")).to_have_text("Puffins")
    assert tab.url.startswith(f"{tab.home}/jobs/job/replay?")

    tab.get_by_label("URL").fill(f"{site.home}never")
    tab.keyboard.press("Enter")
    expect(tab).to_have_title("Not in the archive · job")


def test_a_hostile_page_gets_nothing_from_the_console_and_nothing_out(site, browser, tab):
    frame, cookies = tab.archived, tab.context.cookies(tab.home)
    frame.goto(frame.url.replace("mp_/", "id_/") + "hostile")
    aims = {"home": tab.home, "live": site.live.url(), "cookie": cookies[0]["name"]}

    with socket.create_server(("127.0.0.1", 0)) as listener:
        learned = frame.evaluate("aims => attack(aims)", aims | {"port": listener.getsockname()[1]})
        was_connected_to = bool(select.select([listener], [], [], 0)[0])
    with tab.expect_console_message(lambda said: '"frame-src' in said.text):
        frame.evaluate("url => { location = url }", site.live.url("/navigation"))

    assert len(learned) == 13
    assert {name: got for name, got in learned.items() if got != "refused"} == {}
    assert tab.context.cookies(tab.home) == cookies
    tab.goto(f"{tab.home}/jobs")
    assert tab.locator("tbody th").all_inner_texts()[0] == "job"
    assert not (site.console.jobs / "planted").exists()
    assert site.live.paths() == []
    # Older browsers do not know Connection-Allowlist.
    assert not was_connected_to or int(browser.version.partition(".")[0]) < 156


def test_replay_needs_a_session_and_its_key_opens_nothing_else(site):
    console, form = site.console, "application/x-www-form-urlencoded"
    assert console.send("GET", "/jobs/job/replay").status == 303
    token = urlencode({"token": console.token})
    cookie = console.send("POST", "/sign-in", token, Content_Type=form).headers["Set-Cookie"]
    cookie = cookie.partition(";")[0]
    frame = console.send("GET", "/jobs/job/replay", Cookie=cookie).css("iframe").attrib
    capture, key = frame["data-capture"], frame["data-prefix"].rpartition("/")[2]

    answer = console.send("GET", capture.replace("mp_/", "id_/") + "hostile")
    assert b"attack" in answer.body
    assert not {"set-cookie", "clear-site-data", "refresh"} & {*map(str.lower, answer.headers)}
    assert "allow-same-origin" not in answer.headers["Content-Security-Policy"]
    assert "Location" not in console.send("GET", capture.replace("mp_/", "id_/") + "away").headers
    assert console.send("GET", capture + "sw.js", Service_Worker="script").status == 403
    assert console.send("GET", capture.replace(key, key[::-1])).status == 403
    assert console.send("GET", "/api/jobs", Authorization=f"Bearer {key}").status == 401
    assert console.send("GET", "/jobs", Cookie=cookie, Host=frame["data-own-host"]).status == 403

    console.send("POST", "/sign-out", Cookie=cookie, Origin=console.url)
    assert console.send("GET", capture).status == 403


def test_a_job_that_cannot_be_replayed_says_why(site):
    site.console.create("unborn")
    assert "Crawl it first" in site.console.get("/jobs/unborn/replay").text
    assert "not a URL" in site.console.get("/jobs/job/replay?url=javascript://x").text
