"""A real Chromium, which can reach nothing but this machine."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.needs import program

#: The first rule for a name holds.
_ONLY_LOOPBACK = "MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"


@contextmanager
def chromium(*names):
    """Gives Playwright's `Browser`. It takes any `names` for this machine too."""
    path = program("chromium")
    with sync_playwright() as playwright:
        rules = ", ".join([*(f"MAP {name} 127.0.0.1" for name in names), _ONLY_LOOPBACK])
        arguments = ["--disable-quic", f"--host-resolver-rules={rules}"]
        browser = playwright.chromium.launch(executable_path=path, args=arguments)
        try:
            yield browser
        finally:
            browser.close()
