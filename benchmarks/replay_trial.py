"""Takes a real MediaWiki through the console in Chromium: QA, the patch button, and replay.

Replay comes last, with the wiki switched off. It is tried by the console's loopback address, and
by a host name, which puts the archived page in a sandbox. The exit code is 1 if anything fails.
"""

import argparse
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import expect

from benchmarks.dynamic_sites import installed
from benchmarks.measure import archivecrawl
from tests.support.chromium import chromium
from tests.support.crawling import CrawlRunner
from tests.support.tools import with_pywb
from tests.tools.console.support import Console

_NAME = "console.test"
_WAIT = 180_000


def job_page(browser, console, host):
    page = browser.new_page()
    page.set_default_timeout(_WAIT)
    page.goto(f"http://{host}:{console.port}/sign-in#{console.token}")
    page.get_by_role("link", name="Jobs", exact=True).click()
    page.get_by_role("link", name="job", exact=True).click()
    return page


def check_and_patch(page):
    def press(label):
        page.get_by_role("button", name=label).click()
        page.locator("#checking, .card p.notice").wait_for()
        page.get_by_role("button", name="Check again").wait_for()
        print(f"{label}: {' '.join(page.locator('.findings li > :last-child').all_inner_texts())}")

    page.get_by_role("link", name="QA", exact=True).click()
    for label in ("Check the pages", "Patch what is missing", "Check again"):
        press(label)
    assert page.locator(".gallery .badge.paused").count() == 0


def replay_an_article(page):
    failures = []
    page.get_by_role("link", name="Pages", exact=True).click()
    page.get_by_label("Title or URL").fill("puffin")
    page.get_by_role("button", name="Search").click()
    page.on("pageerror", failures.append)
    page.on("response", lambda answer: answer.status >= 400 and failures.append(answer.url))
    page.get_by_role("link", name="Puffin - Birds", exact=True).click()
    article = page.frame_locator("iframe")
    expect(article.locator("#firstHeading")).to_have_css("border-bottom-style", "solid")
    expect(article.locator("img.thumbimage").first).not_to_have_js_property("naturalWidth", 0)
    frame = page.main_frame.child_frames[0]
    frame.wait_for_function("window.mw?.loader.getState('mediawiki.page.ready') == 'ready'")
    print(f"{page.url}\n  has its styles, pictures and scripts. Failures: {failures or 'none'}")
    assert not failures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the job and pictures here")
    options = parser.parse_args()
    expect.set_options(timeout=60_000)
    with TemporaryDirectory() as scratch, chromium(_NAME) as browser:
        folder = (options.keep or Path(scratch)).resolve()
        with closing(CrawlRunner(folder)) as runner:
            runner.env = with_pywb(runner.env)
            console = Console(runner, "--allow-host", _NAME)
            with installed("mediawiki") as site:
                runner.finish(
                    runner.spawn(*archivecrawl([site.url], "limits.urls=400")), seconds=600
                )
                check_and_patch(job_page(browser, console, "127.0.0.1"))
            for host in ("127.0.0.1", _NAME):
                replay_an_article(page := job_page(browser, console, host))
                page.screenshot(path=folder / f"replay-{host}.png")


if __name__ == "__main__":
    main()
