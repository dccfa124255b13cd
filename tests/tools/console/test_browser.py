"""The console in a real Chromium, worked by the keyboard alone."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.archive import Archive
from tests.support.chromium import chromium
from tests.support.crawling import wait_until
from tests.support.web import response
from tests.tools.console.support import Console

expect.set_options(timeout=60_000)

_UNLABELLED = """() => [...document.querySelectorAll("input:not([type=hidden]), select, textarea")]
    .filter(control => !control.labels.length && !control.ariaLabel).map(control => control.name)"""


class Operator:
    def __init__(self, page):
        self.page = page
        self.complaints = []
        page.set_default_timeout(60_000)
        page.on("pageerror", self.complaints.append)
        page.on("console", self._logged)

    def _logged(self, message):
        if "Content Security Policy" in message.text:
            self.complaints.append(message.text)

    def tab_to(self, control):
        element = control.element_handle()
        for _ in range(60):
            if element.evaluate("control => control === document.activeElement"):
                return
            self.page.keyboard.press("Tab")
        raise AssertionError(f"Tab does not reach {control}")

    def type(self, label, text):
        self.tab_to(self.page.get_by_label(label, exact=True))
        self.page.keyboard.insert_text(text)

    def press(self, name, role="button"):
        self.tab_to(self.page.get_by_role(role, name=name, exact=True))
        with self.page.expect_navigation():
            self.page.keyboard.press("Enter")
        assert self.page.evaluate(_UNLABELLED) == []

    def sees_state(self, state):
        expect(self.page.locator("h1 .badge")).to_have_text(state)


@pytest.mark.long
def test_an_archivist_runs_a_crawl_from_sign_in_to_report(console, endless_web):
    web = endless_web
    with chromium() as browser:
        page = browser.new_page()
        operator = Operator(page)
        page.goto(console.url)
        operator.type("Token", console.token)
        operator.press("Sign in")
        operator.press("Create a job", "link")
        operator.type("Seeds", web.url(host="museum.test"))
        operator.press("Create job")
        operator.sees_state("New")

        operator.press("Start")
        operator.sees_state("Running")
        pause = page.get_by_role("button", name="Pause")
        operator.tab_to(pause)
        done = page.locator("[data-figure=done]")
        for _ in range(2):
            expect(done).not_to_have_text(done.inner_text())
        expect(page.locator("polyline").first).to_have_attribute("points", re.compile(" "))
        expect(pause).to_be_focused()
        operator.press("Pause")
        operator.sees_state("Paused")

        operator.press("Frontier", "link")
        operator.type("Pattern", "/calendar/")
        operator.press("Preview")
        doomed = page.locator("pre").inner_text().removesuffix("…").split()
        assert doomed
        assert all("/calendar/" in url for url in doomed)
        operator.press("Exclude")
        expect(page.locator("#changes")).to_contain_text("/calendar/")
        fetched = len(web.hits)
        operator.press("Resume")
        operator.sees_state("Running")
        wait_until(lambda: len(web.hits) > fetched + 12)
        operator.press("Stop")
        operator.sees_state("Stopped")
        assert not [path for path in web.paths()[fetched:] if "/calendar/" in path]

        operator.press("Reports", "link")
        answered = sum(line.status > 0 for line in Archive(console.jobs / "museum.test").log())
        expect(page.locator(".figures b").first).to_have_text(str(answered))
        expect(page.locator(".chart svg").first).to_be_visible()
        operator.press("Kept out", "link")
        expect(page.locator("tbody")).to_contain_text("/calendar/")

        backgrounds = set()
        for scheme in ("light", "dark"):
            page.emulate_media(color_scheme=scheme)
            backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert len(backgrounds) == 2

        operator.press("Settings", "link")
        operator.press("job.toml", "link")
        page.get_by_label("job.toml").fill("[scope]\nmax_hop = 1\n")
        operator.press("Save")
        expect(page.locator(".gutter .wrong")).to_have_text("2")

        operator.press("Sign out")
        page.goto("about:blank")
        page.goto(re.search(r"\S+/sign-in#\S+", console.said)[0], wait_until="commit")
        expect(page.get_by_role("heading", name="Console")).to_be_visible()
        assert operator.complaints == []


def test_open_pages_outlast_a_new_run_and_a_restart_of_the_console(runner, web):
    web["/"] = web["/second"] = response("<a href=/more>")
    console = Console(runner)
    job = console.create("kept", web.url())
    console.post("/api/jobs/kept/start")
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 360, "height": 700})
        page.goto(f"{console.url}/sign-in")
        page.goto(f"{console.url}/sign-in#{console.token}", wait_until="commit")
        expect(page.get_by_role("heading", name="Console")).to_be_visible()

        console.wait_for("kept", "finished")
        page.goto(f"{console.url}/jobs/kept/logs")
        (job / "seeds.txt").write_text(web.url("/second"))
        (job / "job.toml").write_text("limits.urls = 1")
        console.post("/api/jobs/kept/start")
        expect(page.locator("#log")).to_contain_text("/second")

        console.wait_for("kept", "finished")
        for path, name in (("/jobs/kept/frontier", "Hold"), ("/profiles", "Use for a new job")):
            page.goto(console.url + path)
            box = page.get_by_text(name, exact=True).first.bounding_box()
            assert box["x"] + box["width"] <= 360

        page.goto(f"{console.url}/jobs/kept/seeds")
        page.get_by_label("Seeds").fill("typed.test")
        page.locator("#file").set_input_files(runner.write("list.txt", "chosen.test"))
        console.process.terminate()
        console.process.wait()
        page.get_by_role("button", name="Save").click()
        page.get_by_role("button", name="Close").click()
        console = Console(runner, "--port", str(console.port))
        page.get_by_role("button", name="Save").click()
        for token in ("wrong", console.token):
            page.get_by_label("Token").fill(token)
            page.get_by_role("button", name="Sign in").click()
        expect(page.get_by_role("status")).to_contain_text("Saved")
    assert (job / "seeds.txt").read_text() == "typed.test\nchosen.test/\n"
