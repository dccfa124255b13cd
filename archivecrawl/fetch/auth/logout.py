"""Ends the session of a form login when the crawl ends, so that nobody can go on using it."""

import asyncio
import inspect
import logging
import re
from collections import deque
from typing import Any, NamedTuple

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from archivecrawl.common.http.parser import UnreadableResponse
from archivecrawl.common.urls import authority, origin, target
from archivecrawl.common.urls.actions import is_logout
from archivecrawl.fetch.auth.forms import Submission, logouts
from archivecrawl.fetch.auth.http_auth import AuthMiddleware
from archivecrawl.fetch.auth.login_attempt import location_of
from archivecrawl.fetch.cookies.middleware import CookiesMiddleware
from archivecrawl.fetch.headers import HeadersMiddleware
from archivecrawl.fetch.http.client import HttpClient
from archivecrawl.fetch.http.connection import Limits
from archivecrawl.fetch.http.connector import Connector
from archivecrawl.fetch.http.failures import ConnectFailed
from archivecrawl.fetch.http.request import route_for, serialize
from archivecrawl.fetch.secrets import SecretsMiddleware
from archivecrawl.items import CAPTURE, Capture, Entry, Hop, Link
from archivecrawl.job.config.fetch import Login
from archivecrawl.runtime.context import job_of

logger = logging.getLogger(__name__)

_MENTION = re.compile(rb"(?:log|sign)[-_]?(?:out|off)", re.IGNORECASE)
_OF_ANOTHER_USER = re.compile(r"/\d+/")
_MAX_PAGE = 2_000_000
_PAGES_KEPT = 2
#: A link, a confirmation form, and their redirects.
_MAX_STEPS = 4
_LIMITS = Limits(10, 10, _MAX_PAGE)
_MAX_DELAY_SECONDS = 5
_MIDDLEWARES: tuple[type[Any], ...] = (
    HeadersMiddleware,
    AuthMiddleware,
    CookiesMiddleware,
    SecretsMiddleware,
)


class _LogoutPage(NamedTuple):
    entry: Entry
    content: bytes
    charset: str


class Logout:
    """Sends its own requests, as Scrapy's downloader is closed by then. None is archived."""

    def __init__(self, crawler: Crawler, login: Login) -> None:
        self._crawler = crawler
        self._job = job_of(crawler)
        self._login = login
        #: Pages that mention logging out: the first after the login, and the latest.
        self._first: list[_LogoutPage] = []
        self._latest: deque[_LogoutPage] = deque(maxlen=_PAGES_KEPT)
        self._addresses: dict[str, list[str]] = {}
        self._http2_origins: set[str] = set()

    def look_at(self, capture: Capture) -> None:
        """Keeps a logged-in capture's address and protocol, and a page that mentions logout."""
        if capture.addresses:
            self._addresses[authority(capture.entry.url)] = capture.addresses
        exchange = capture.exchange
        if exchange and exchange.protocol:
            self._http2_origins.add(origin(capture.entry.url))
        if exchange and "html" in exchange.mime and _MENTION.search(exchange.content(_MAX_PAGE)):
            page = _LogoutPage(capture.entry, exchange.content(_MAX_PAGE), exchange.charset)
            (self._first if len(self._first) < _PAGES_KEPT else self._latest).append(page)

    def forget(self) -> None:
        """Drops the pages, as a new session has other tokens."""
        self._first.clear()
        self._latest.clear()

    async def run(self) -> None:
        client = HttpClient(Connector())
        try:
            trouble = await self._log_out(client)
        except (ConnectFailed, UnreadableResponse) as error:
            trouble = f"it could not be reached ({error})"
        finally:
            client.close()
        if trouble:
            logger.warning("Could not log out of %s: %s.", self._login.prefix, trouble)
        else:
            logger.info("Logged out of %s", self._login.prefix)

    async def _log_out(self, client: HttpClient) -> str:
        """Returns what went wrong, if anything."""
        page, step = await asyncio.to_thread(self._first_step)
        if step is None:
            return "no page had a link or a form for it. Give its URL as the login's `logout`"
        for _ in range(_MAX_STEPS):
            capture = await self._send(client, page, step)
            if capture.exchange is None or capture.status >= 400:
                return f"it answered {capture.status or 'nothing'}"
            page, step = capture.entry, _next_step(capture, step)
            if step is None:
                break
        return ""

    def _first_step(self) -> tuple[Entry, Submission | None]:
        start = Entry.for_seed(self._login.prefix)
        if self._login.logout:
            return start, Submission(self._login.logout, None)
        for entry, content, charset in (*reversed(self._latest), *self._first):
            for step in logouts(content, entry.url, charset):
                is_own = authority(step.url) in (authority(entry.url), *self._addresses)
                if is_own and not _OF_ANOTHER_USER.search(target(step.url).partition("?")[0]):
                    return entry, step
        return start, None

    async def _send(self, client: HttpClient, page: Entry, step: Submission) -> Capture:
        url = step.url
        capture = Capture(page.follow(Link(url, Hop.SUBMISSION)), self._job.config_for(url))
        await asyncio.sleep(min(capture.config.politeness.min_delay, _MAX_DELAY_SECONDS))
        request = Request(url, meta={CAPTURE: capture, "verbatim_url": True})
        if step.body is not None:
            form = {"Content-Type": "application/x-www-form-urlencoded", "Origin": origin(url)}
            request = request.replace(method="POST", body=step.body, headers=form)
        for middleware in filter(None, map(self._crawler.get_downloader_middleware, _MIDDLEWARES)):
            if inspect.isawaitable(result := middleware.process_request(request)):
                await result
        route = route_for(request, capture, self._job.folder.path)
        route = route._replace(http2=origin(url) in self._http2_origins)
        message = serialize(request, url, route.forwarder)
        addresses = self._addresses.get(authority(url), [])
        reply = await client.send(request.method, message, route, addresses, _LIMITS)
        if reply.exchange:
            capture.receive(reply.exchange)
            if cookies := self._crawler.get_downloader_middleware(CookiesMiddleware):
                cookies.process_response(request, Response(url, headers=reply.exchange.headers))
        return capture


def _next_step(answer: Capture, last: Submission) -> Submission | None:
    """A redirect to the real logout, or a confirmation form."""
    assert answer.exchange
    if location := location_of(answer):
        steps = [Submission(location, None)] if is_logout(location) else []
    elif last.body is None:
        found = logouts(answer.exchange.content(_MAX_PAGE), answer.url, answer.exchange.charset)
        steps = [step for step in found if step.body is not None]
    else:
        steps = []
    return next((step for step in steps if origin(step.url) == origin(answer.url)), None)
