"""Intercepts a browser's requests, and knows when they have died down.

This speaks the DevTools protocol to the whole browser. Playwright's own routes would miss each
hop of a redirect, and would answer CORS preflights themselves.
"""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Any

from playwright.async_api import Browser, CDPSession, Error

from archivecrawl.crawl.browser.requests import Answerer, BrowserRequest, fulfill_params

logger = logging.getLogger(__name__)

_POLL_SECONDS = 0.02


class Traffic:
    """Passes each of a page's requests to an `Answerer`, and tracks those that are pending."""

    _session: CDPSession

    def __init__(self, answer: Answerer, max_requests: int) -> None:
        self.count = 0
        #: Where the page tried to go. It is kept from leaving.
        self.departures: list[str] = []
        self._answer = answer
        self._max_requests = max_requests
        self._main_frame = ""
        #: The pending requests, each with the time that it was made.
        self._pending: dict[asyncio.Task[None], float] = {}
        self._last_active = time.monotonic()

    async def intercept(self, browser: Browser) -> None:
        self._session = await browser.new_browser_cdp_session()
        self._session.on("Fetch.requestPaused", self._paused)
        await self._session.send("Fetch.enable")

    async def release(self) -> None:
        await self._session.detach()

    def abandon(self) -> None:
        self._max_requests = 0
        for task in self._pending:
            task.cancel()

    async def quiet(self, seconds: float, max_wait: float) -> None:
        """Waits for a pause of `seconds`. A request older than `max_wait` does not hold it up."""
        self._last_active = time.monotonic()
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            now = time.monotonic()
            is_waiting = any(now - made < max_wait for made in self._pending.values())
            if not is_waiting and now - self._last_active >= seconds:
                return

    def _paused(self, event: dict[str, Any]) -> None:
        task = asyncio.create_task(self._serve(event))
        self._pending[task] = time.monotonic()
        task.add_done_callback(self._served)

    def _served(self, task: asyncio.Task[None]) -> None:
        del self._pending[task]
        self._last_active = time.monotonic()

    async def _serve(self, event: dict[str, Any]) -> None:
        request_id = {"requestId": event["requestId"]}
        try:
            if reply := await self._reply(BrowserRequest.from_event(event), event["frameId"]):
                # Chromium may refuse what a server sent, and the page may be gone.
                with suppress(Error):
                    await self._session.send("Fetch.fulfillRequest", request_id | reply)
                    return
        except Exception:
            logger.exception("Answering the browser failed on %s", event["request"]["url"])
        with suppress(Error):
            await self._session.send("Fetch.failRequest", request_id | {"errorReason": "Failed"})

    async def _reply(self, request: BrowserRequest, frame: str) -> dict[str, Any] | None:
        self.count += 1
        if self.count > self._max_requests:
            return None
        if request.kind == "Document" and frame == self._main_frame:
            self.departures += [request.url] if request.method == "GET" else []
            return {"responseCode": 204}
        if request.kind == "Document":
            self._main_frame = self._main_frame or frame
        # No page asked for this one: the browser made it up.
        is_own = request.kind == "Other" and request.url.endswith("/favicon.ico")
        exchange = await self._answer(request) if request.is_answerable and not is_own else None
        return await asyncio.to_thread(fulfill_params, exchange) if exchange else None
