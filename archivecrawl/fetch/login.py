"""Form login as a chain of prerequisites: the form, its submission, and their redirects.

How far a login has come is kept in memory only. A resumed crawl logs in again, as its session may
have lapsed meanwhile.
"""

from dataclasses import dataclass
from typing import Self
from urllib.parse import urlencode

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from archivecrawl import signals
from archivecrawl.fetch.auth import is_within
from archivecrawl.fetch.forms import Submission, fill_in
from archivecrawl.fetch.request import LOGIN_BODY
from archivecrawl.items import Capture, Refusal, Status, capture_of
from archivecrawl.items.status import REDIRECTS
from archivecrawl.job.config.fetch import Login
from archivecrawl.job.crawler import job_of
from archivecrawl.job.secrets import expand
from archivecrawl.state.worker import Worker
from archivecrawl.urls import origin, resolve_header

_PURPOSE = "login"
_MAX_STEPS = 12
_MAX_PAGE = 2_000_000


@dataclass
class _Progress:
    login: Login
    #: What to fetch next, and to post there; no URL once it is over.
    url: str
    body: bytes | None = None
    #: Where the form was, which sites check against forgery.
    page: str = ""
    submitted: bool = False
    steps: int = 0
    #: A word for the log.
    failure: str = ""

    @property
    def site(self) -> str:
        return _site(self.login)

    def advance(self, capture: Capture) -> str:
        """Takes the outcome of a step. Returns anything that the operator should be told."""
        exchange, posted = capture.exchange, self.body
        self.url, self.body, self.steps = "", None, self.steps + 1
        self.submitted |= posted is not None
        if self.submitted and posted is None and not 0 < capture.status < 400:
            # The session may be good, whatever is wrong with the page that it leads to.
            return f"may have failed: it leads to {capture.url}, which gave {capture.status:d}"
        if exchange is None or (self.submitted and capture.status >= 400):
            return self._fail(str(int(capture.status)), f"{capture.url} gave {capture.status:d}")
        location = exchange.header(b"location") if capture.status in REDIRECTS else b""
        if location and (url := resolve_header(location, capture.url)):
            if self.steps >= _MAX_STEPS or not url.startswith(("http:", "https:")):
                return self._fail("redirects", "its redirects lead nowhere")
            return self._go(url, posted if capture.status in (307, 308) else None)
        fields = {name: expand(value) for name, value in self.login.fields.items()}
        form = fill_in(exchange.content(_MAX_PAGE), capture.url, fields, exchange.charset)
        if not self.submitted:
            self.page = capture.url if form else self.login.url
            return self._go(*(form or Submission(self.login.url, urlencode(fields).encode())))
        return "may have failed: the answer has the same form in it" if form else ""

    def _go(self, url: str, body: bytes | None) -> str:
        own = origin(self.login.url), origin(self.site)
        secured = [place.replace("http:", "https:", 1) for place in own]
        if body is not None and origin(url) not in (*own, *secured):
            return self._fail("otherSite", f"the password would go to {origin(url)}")
        self.url, self.body = url, body
        return ""

    def _fail(self, word: str, cause: str) -> str:
        self.failure = word
        return f"failed: {cause}"


class LoginMiddleware:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._logins: dict[str, _Progress] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        config = job_of(crawler).config
        if not (config.fetch.logins or any(each.fetch.logins for each in config.overrides)):
            raise NotConfigured
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        capture = capture_of(request)
        if capture is None or not (self._logins or capture.config.fetch.logins):
            return
        if not capture.entry.is_prerequisite:
            self._require_login(capture)
        elif (progress := self._step_of(capture)) and progress.body is not None:
            request.method, request.meta[LOGIN_BODY] = "POST", progress.body
            request.headers[b"Content-Type"] = b"application/x-www-form-urlencoded"
            request.headers[b"Origin"] = origin(progress.page)
            request.headers[b"Referer"] = progress.page

    def _require_login(self, capture: Capture) -> None:
        logins = [
            each for each in capture.config.fetch.logins if is_within(capture.url, _site(each))
        ]
        if not logins:
            return
        login = max(logins, key=lambda each: len(_site(each)))
        if not self._logins:
            self._crawler.signals.connect(self._finished, signals.url_finished)
        progress = self._logins.setdefault(_site(login), _Progress(login, login.url))
        if progress.failure:
            raise Refusal(Status.OTHER_PREREQUISITE_FAILED, f"login:{progress.failure}")
        if progress.url:
            raise capture.defer(capture.entry.prerequisite(progress.url, _PURPOSE))

    def _step_of(self, capture: Capture) -> _Progress | None:
        if capture.entry.is_prerequisite and capture.entry.context == _PURPOSE:
            for progress in self._logins.values():
                if progress.url == capture.url and is_within(capture.via, progress.site):
                    return progress
        return None

    def _finished(self, capture: Capture) -> None:
        if (progress := self._step_of(capture)) and (news := progress.advance(capture)):
            Worker.of(self._crawler).alert(f"The login at {progress.login.url} {news}.")


def _site(login: Login) -> str:
    return login.site or f"{origin(login.url)}/"
