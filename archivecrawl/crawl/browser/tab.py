"""One page in a browser: load it, scroll it, let it settle, and look at it."""

import asyncio
import math
from contextlib import suppress
from dataclasses import dataclass, field

from playwright.async_api import Browser, Error, Page

from archivecrawl.crawl.browser.requests import Answerer
from archivecrawl.crawl.browser.traffic import Traffic
from archivecrawl.job.config.model import JobConfig

#: Ahead of the page's own scripts. It removes what would reach the network without making a
#: request, and makes a link of what would be another window.
ISOLATION = """
for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection", "WebTransport"])
  delete globalThis[name];
globalThis.open = (href = "") => {
  document.head?.append(Object.assign(document.createElement("a"), {href}));
  return null;
};
"""

#: Resolves once the page has been drawn, which is when lazy content is asked for.
DRAWN = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"

#: One screen down, in the page or else in its tallest panel that can. Says whether it moved.
SCROLL = """() => {
  const moves = box => {
    const before = box.scrollTop;
    box.scrollBy({top: box.clientHeight * 0.9, behavior: "instant"});
    return box.scrollTop > before;
  };
  if (document.scrollingElement && moves(document.scrollingElement)) return true;
  return [...document.querySelectorAll("*")]
    .filter(box => box.clientHeight > innerHeight / 3 && box.scrollHeight > box.clientHeight)
    .filter(box => /auto|scroll/.test(getComputedStyle(box).overflowY))
    .sort((a, b) => b.clientHeight - a.clientHeight)
    .some(moves);
}"""

#: Undoes the scrolling, and gives the title and the text that a reader sees.
FIRST_SCREEN = """limit => {
  for (const box of document.querySelectorAll("*"))
    if (box.scrollTop) box.scrollTo({top: 0, behavior: "instant"});
  const text = document.documentElement?.innerText ?? "";
  return [String(document.title).slice(0, 300), String(text).slice(0, limit)];
}"""

#: The document as it now is, followed by its shadow trees.
MARKUP = """limit => {
  const roots = [document];
  for (const root of roots)
    for (const element of root.querySelectorAll("*"))
      if (element.shadowRoot) roots.push(element.shadowRoot);
  const parts = roots.map(root => root.innerHTML ?? root.documentElement?.outerHTML ?? "");
  return parts.join("").slice(0, limit);
}"""


def as_function(script: str) -> str:
    """The operator's script, made able to `await`."""
    return f"async () => {{\n{script}\n}}"


#: Once its time is up, a page has at most this long to show what it has.
_GRACE_SECONDS = 10
#: Between two screens: the pause to wait for, and how long a request may hold the scrolling up.
_SCROLL_PAUSE_SECONDS = 0.05
_SCROLL_WAIT_SECONDS = 5
_MAX_FRAMES = 20
_MAX_ERRORS = 20


class Hung(Exception):
    """The page stopped answering."""


class Crashed(Exception):
    """The page or its browser crashed."""


@dataclass
class RenderResult:
    """What a page held once it had settled."""

    #: The URL and the markup of each frame.
    frames: list[tuple[str, str]] = field(default_factory=list)
    #: The URLs that the page tried to navigate to.
    departures: list[str] = field(default_factory=list)
    #: Only if a screenshot was asked for: the first screen as a PNG, the title and visible text.
    screenshot: bytes = b""
    title: str = ""
    text: str = ""
    #: The first errors that the page's own scripts left uncaught.
    page_errors: list[str] = field(default_factory=list)
    requests: int = 0
    is_settled: bool = False
    #: The error of the operator's script.
    script_error: str = ""


class Tab:
    """Drives one visit to a page."""

    def __init__(self, config: JobConfig, answer: Answerer, script: str) -> None:
        self._config = config
        self._script = script
        self._traffic = Traffic(answer, config.browser.max_requests)
        self._result = RenderResult()

    async def visit(self, browser: Browser, url: str, *, screenshot: bool = False) -> RenderResult:
        """Raises Hung or Crashed, after which the browser is not to be used again."""
        try:
            await self._visit(browser, url, screenshot)
        except TimeoutError:
            raise Hung from None
        except Error as error:
            raise Crashed(error.message.partition("\n")[0]) from None
        finally:
            self._traffic.abandon()
        self._result.requests, self._result.departures = (
            self._traffic.count,
            self._traffic.departures,
        )
        return self._result

    async def _visit(self, browser: Browser, url: str, screenshot: bool) -> None:
        limit = self._config.browser.timeout
        async with asyncio.timeout(limit + _GRACE_SECONDS):
            page = await self._open(browser)
        with suppress(TimeoutError):
            async with asyncio.timeout(limit):
                await self._use(page, url)
                self._result.is_settled = True
        async with asyncio.timeout(min(limit, _GRACE_SECONDS)):
            await self._look(page, url, screenshot)
            await page.context.close()
            await self._traffic.release()

    async def _open(self, browser: Browser) -> Page:
        await self._traffic.intercept(browser)
        context = await browser.new_context(
            user_agent=self._config.operator.full_user_agent,
            viewport={"width": 1280, "height": 1024},
            service_workers="block",
            accept_downloads=False,
        )
        context.set_default_timeout(0)
        await context.add_init_script(ISOLATION)
        page = await context.new_page()
        page.on("pageerror", self._page_failed)
        return page

    def _page_failed(self, error: Error) -> None:
        errors, name = self._result.page_errors, f"{error.name}: " if error.name else ""
        text = _storable(name + error.message.partition("\n")[0])[:300]
        if text not in errors and len(errors) < _MAX_ERRORS:
            errors.append(text)

    async def _use(self, page: Page, url: str) -> None:
        pause = self._config.browser.settle
        await page.goto(url, wait_until="commit")
        await self._settle(page, _SCROLL_PAUSE_SECONDS, _SCROLL_WAIT_SECONDS)
        if self._script:
            await self._settle(page, pause, _SCROLL_WAIT_SECONDS)
            await self._run_script(page)
        is_settled = False
        for _ in range(self._config.browser.scrolls):
            if not await page.evaluate(SCROLL):
                await self._settle(page, pause)
                if is_settled := not await page.evaluate(SCROLL):
                    break
            await self._settle(page, _SCROLL_PAUSE_SECONDS, _SCROLL_WAIT_SECONDS)
        if not is_settled:
            await self._settle(page, pause)

    async def _settle(self, page: Page, pause: float, max_wait: float = math.inf) -> None:
        """Waits for a pause in the requests, and for a frame: a busy page is quiet too."""
        while True:
            count = self._traffic.count
            await page.evaluate(DRAWN)
            await self._traffic.quiet(pause, max_wait)
            if self._traffic.count == count or max_wait < math.inf:
                return

    async def _run_script(self, page: Page) -> None:
        try:
            await page.evaluate(as_function(self._script))
        except Error as error:
            self._result.script_error = error.message.partition("\n")[0].partition(": ")[2]

    async def _look(self, page: Page, url: str, screenshot: bool) -> None:
        limit = self._config.extract.max_text_size
        for frame in page.frames[:_MAX_FRAMES]:
            # Any other frame is Chromium's error page, or has no document and would not answer.
            if not frame.url.startswith(("http:", "https:", "about:")):
                continue
            try:
                markup = str(await frame.evaluate(MARKUP, limit))
            except Error:
                if frame is page.main_frame:
                    raise
                continue
            self._result.frames.append((frame.url if frame.url.startswith("http") else url, markup))
        if screenshot:
            seen = await page.evaluate(FIRST_SCREEN, limit)
            self._result.title, self._result.text = map(_storable, seen)
            self._result.screenshot = await page.screenshot(animations="disabled")


def _storable(text: object) -> str:
    """A script's value as text that can be encoded: JavaScript allows half a surrogate pair."""
    return str(text).encode(errors="replace").decode()
