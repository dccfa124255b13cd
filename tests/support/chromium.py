"""A real Chromium, which can reach nothing but this machine."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from archivecrawl.crawl.browser.pool import disabling_flag
from tests.support.needs import program

#: The first rule for a name holds.
_ONLY_LOOPBACK = "MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
#: Filled by the first launch.
_usual_arguments = []


@contextmanager
def chromium(*names):
    """Gives Playwright's `Browser`. It takes any `names` for this machine too."""
    path = program("chromium")
    with sync_playwright() as playwright:
        rules = ", ".join([*(f"MAP {name} 127.0.0.1" for name in names), _ONLY_LOOPBACK])
        arguments = ["--disable-quic", f"--host-resolver-rules={rules}"]

        def launch(flag):
            return playwright.chromium.launch(executable_path=path, args=[*arguments, flag])

        if not _usual_arguments:
            with launch("--enable-automation") as browser:
                answer = browser.new_browser_cdp_session().send("Browser.getBrowserCommandLine")
            _usual_arguments.extend(answer["arguments"])
        with launch(disabling_flag(_usual_arguments)) as browser:
            yield browser
