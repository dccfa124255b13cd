"""The real ReplayWeb.page in a real Chromium, with a WACZ that is served from loopback.

with replaywebpage(Path("site.wacz")) as viewer:
    viewer.go("http://site.test/")
    viewer.click("a[href$='/news/']")
    assert "News" in viewer.text()
    viewer.screenshot("news.png")
"""

import re
from contextlib import closing, contextmanager
from urllib.parse import urlencode

from tests.support.chromium import chromium
from tests.support.tools import npm_package
from tests.support.web import Web, response

VERSION = "2.4.6"
#: What the viewer shows for a URL that it cannot find.
NOT_FOUND = "Archived Page Not Found"

_FILES = {
    "/": ("index.html", "text/html"),
    "/ui.js": ("ui.js", "text/javascript"),
    "/sw.js": ("sw.js", "text/javascript"),
}
_SOURCE = "/archive.wacz"
_FRAME = "wr-coll-replay iframe"
_ERROR = "wr-loader .has-text-danger"


class Viewer:
    def __init__(self, page, home):
        #: Playwright's `Page`, which has the viewer's own controls.
        self.page = page
        self._home = home

    @property
    def frame(self):
        """Playwright's `Frame` of the archived page."""
        return self.page.locator(_FRAME).element_handle().content_frame()

    def go(self, url, timestamp=""):
        """Shows the capture for a time, or by default the latest, and gives its text."""
        self._open({"view": "pages", "url": url, "ts": timestamp}, _FRAME)
        self.frame.wait_for_url(re.compile("mp_/"))
        return self.text()

    def pages(self):
        """Shows the list of pages, and gives the titles of those at its top."""
        self._open({"view": "pages"}, "wr-page-entry")
        return self._titles()

    def search(self, words):
        """Types into the search of the list of pages, and gives the titles that it finds."""
        self.pages()
        self.page.locator("wr-page-view input[type=text]").fill(words)
        self.page.locator("wr-page-entry mark").first.wait_for()
        return self._titles()

    def _titles(self):
        titles = self.page.locator("wr-page-entry .is-size-6 keyword-mark")
        return [title.strip() for title in titles.all_text_contents()]

    def click(self, selector):
        """Follows a link of the archived page, and gives the text of where it leads."""
        with self.frame.expect_navigation():
            self.frame.click(selector)
        return self.text()

    def text(self):
        return self.frame.inner_text("body")

    def fetch(self, url, **options):
        """The status and text that a script of the archived page gets from `fetch`."""
        script = """async ([url, options]) => {
            const response = await fetch(url, options);
            return [response.status, await response.text()];
        }"""
        return tuple(self.frame.evaluate(script, [url, options]))

    def screenshot(self, path):
        self.page.screenshot(path=path)

    def _open(self, place, selector):
        # A change of the fragment alone would leave the earlier page in the frame for a while.
        self.page.goto("about:blank")
        self.page.goto(f"{self._home}?source={_SOURCE}#{urlencode(place)}")
        self.page.locator(f"{selector}, {_ERROR}").first.wait_for()
        assert not self.page.locator(_ERROR).count(), self.page.locator(_ERROR).all_inner_texts()


@contextmanager
def replaywebpage(wacz, browser=None):
    """Gives a `Viewer` of this file. It starts a Chromium unless it is given one."""
    if browser is None:
        with chromium() as own, replaywebpage(wacz, own) as viewer:
            yield viewer
        return
    files, web = npm_package("replaywebpage", VERSION), Web()
    for path, (name, media_type) in _FILES.items():
        web[path] = response((files / name).read_bytes(), content_type=media_type)
    web[_SOURCE] = lambda hit: _send_range(hit, wacz)
    # The page and its service worker are asked for with their settings as a query.
    web.default = lambda hit: web.routes.get(
        hit.path.partition("?")[0], response(status="404 Not Found")
    )
    try:
        with closing(browser.new_context()) as context:
            context.set_default_timeout(60_000)
            yield Viewer(context.new_page(), web.url())
    finally:
        web.stop()


def _send_range(hit, path):
    size = path.stat().st_size
    first, last = hit.headers.get("range", "bytes=0-").removeprefix("bytes=").split("-")
    start = int(first) if first else max(size - int(last), 0)
    end = min(int(last) + 1, size) if first and last else size
    head = ["HTTP/1.1 200 OK"]
    if "range" in hit.headers:
        head = ["HTTP/1.1 206 Partial Content", f"Content-Range: bytes {start}-{end - 1}/{size}"]
    head += ["Accept-Ranges: bytes", f"Content-Length: {end - start}", "", ""]
    hit.send("\r\n".join(head).encode())
    if hit.method != "HEAD" and end > start:
        with path.open("rb") as file:
            hit.socket.sendfile(file, start, end - start)
