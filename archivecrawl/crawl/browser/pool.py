"""A few Chromiums, each with one page at a time and no way to the network.

A page has a whole browser to itself. So every request of that browser is the page's, whichever
frame or worker made it, and a page that brings its browser down takes no other with it.
"""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from playwright.async_api import Browser, Error, Playwright, async_playwright

from archivecrawl.common.errors import JobError

#: Requests are intercepted. These stop whatever is not a request, such as a WebSocket.
_ISOLATION_FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--proxy-server=http://nowhere.invalid:9",
    "--proxy-bypass-list=<-loopback>",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
]
#: Each page gets a window of its own. These features more than double its processor time, as
#: they draw the window's address bar as a web page, and start a process that is never used.
_COSTLY_FEATURES = (
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "WebUIOmniboxFullPopup", "WebUIReloadButton"),
    *("InitialWebUI", "PreloadTopChromeWebUI", "SpareRendererForSitePerProcess"),
)
_DISABLE = "--disable-features="
#: By program, since finding the flag takes a launch.
_disabling_flags: dict[str, str] = {}
#: Memory that pages leave behind is given back this often.
_PAGES_PER_BROWSER = 200


def disabling_flag(arguments: list[str]) -> str:
    """Disables the features that these arguments do, and `_COSTLY_FEATURES` too.

    Chromium heeds only the last such flag.
    """
    flags = [each for each in arguments if each.startswith(_DISABLE)]
    return ",".join([flags[-1] if flags else _DISABLE, *_COSTLY_FEATURES])


class Pool:
    """Starts Chromiums when they are needed, and lends each to one page at a time."""

    def __init__(self, program: str, size: int) -> None:
        self._program = program
        self._places = asyncio.Semaphore(size)
        self._launching = asyncio.Lock()
        self._playwright: Playwright | None = None
        #: The idle browsers, each with the number of pages that it has opened.
        self._idle: list[tuple[Browser, int]] = []

    @asynccontextmanager
    async def browser(self) -> AsyncIterator[Browser]:
        """Waits for a free browser. A browser that is left by an exception is not used again."""
        async with self._places:
            self._idle = [idle for idle in self._idle if idle[0].is_connected()]
            browser, pages = self._idle.pop() if self._idle else (await self._launch(), 0)
            is_fit = False
            try:
                yield browser
                is_fit = pages < _PAGES_PER_BROWSER
            finally:
                if is_fit:
                    self._idle.append((browser, pages + 1))
                else:
                    with suppress(Exception):
                        await browser.close()

    async def close(self) -> None:
        """Playwright takes its browsers with it."""
        self._idle.clear()
        if playwright := self._playwright:
            self._playwright = None
            await playwright.stop()

    async def _launch(self) -> Browser:
        async with self._launching:
            try:
                if self._program not in _disabling_flags:
                    _disabling_flags[self._program] = disabling_flag(await self._usual_arguments())
                return await self._start(_disabling_flags[self._program])
            except Error as error:
                raise JobError(f"{self._program} does not start: {error.message[:2000]}") from None

    async def _usual_arguments(self) -> list[str]:
        """What Playwright gives Chromium, which is known only from a launch."""
        async with await self._start("--enable-automation") as browser:
            session = await browser.new_browser_cdp_session()
            return list((await session.send("Browser.getBrowserCommandLine"))["arguments"])

    async def _start(self, flag: str) -> Browser:
        self._playwright = self._playwright or await async_playwright().start()
        return await self._playwright.chromium.launch(
            executable_path=self._program,
            args=[*_ISOLATION_FLAGS, flag],
            ignore_default_args=["--disable-popup-blocking"],
            # As root, Chromium refuses to start with a sandbox.
            chromium_sandbox=os.geteuid() != 0,
            handle_sigint=False,
            handle_sigterm=False,
        )
