"""A real Chromium, which can reach nothing but this machine."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.needs import program

_ONLY_LOOPBACK = "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"


@contextmanager
def chromium():
    """Gives Playwright's `Browser`."""
    path = program("chromium")
    with sync_playwright() as playwright:
        arguments = ["--disable-quic", f"--host-resolver-rules={_ONLY_LOOPBACK}"]
        browser = playwright.chromium.launch(executable_path=path, args=arguments)
        try:
            yield browser
        finally:
            browser.close()
