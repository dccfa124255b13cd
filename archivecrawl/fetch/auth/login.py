"""Form login, as a chain of prerequisites.

Its progress is not saved: a resumed crawl logs in again, as its session may have lapsed.
"""

import asyncio
import time
from dataclasses import dataclass, field

from scrapy import Request
from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from archivecrawl import signals
from archivecrawl.common.recent import RecentSet
from archivecrawl.common.status import TO_LOGIN
from archivecrawl.common.urls import origin
from archivecrawl.fetch.auth.http_auth import is_within
from archivecrawl.fetch.auth.login_attempt import LoginAttempt
from archivecrawl.fetch.auth.logout import Logout
from archivecrawl.fetch.http.request import LOGIN_BODY
from archivecrawl.items import LOGIN, AttemptAborted, Capture, Status, capture_of
from archivecrawl.job.config.fetch import Login
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.context import CrawlContext, job_of
from archivecrawl.runtime.secrets.sites import fetch_tables

_SENT_AFTER = "_archive_login_attempt"
#: Some pages are closed to any session. They may cost this many logins, and then one a minute.
_MAX_USELESS_LOGINS, _USELESS_LOGIN_SECONDS = 10, 60


@dataclass
class _Session:
    attempt: LoginAttempt
    logout: Logout
    #: The URLs that were put back for a new login. None is put back twice.
    repeating: set[str] = field(default_factory=set)
    #: Rate limit on logins that did not unlock their page. Each moves this time a minute later.
    limited_until: float = 0

    def may_log_in(self) -> bool:
        # A site locks the account after too many refused logins.
        backlog = self.limited_until - time.monotonic()
        return (
            not self.attempt.is_refused
            and backlog <= (_MAX_USELESS_LOGINS - 1) * _USELESS_LOGIN_SECONDS
        )


class LoginMiddleware(Component):
    """Logs in before a site's first URL, and again when the site sends a URL to its form."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not any(table.logins for table in fetch_tables(job_of(crawler).config)):
            raise NotConfigured
        context = CrawlContext.of(crawler)
        self._store, self._alert = context.store, context.control.alert
        self._sessions: dict[str, _Session] = {}
        self._reported = RecentSet(1000)

    def process_request(self, request: Request) -> None:
        if (capture := capture_of(request)) is None:
            return
        if not capture.entry.is_prerequisite:
            request.meta[_SENT_AFTER] = self._require_login(capture)
        elif (attempt := self._attempt_of(capture)) and attempt.body is not None:
            request.method, request.meta[LOGIN_BODY] = "POST", attempt.body
            request.headers[b"Content-Type"] = b"application/x-www-form-urlencoded"
            request.headers[b"Origin"] = origin(attempt.page)
            request.headers[b"Referer"] = attempt.page

    def process_response(self, request: Request, response: Response) -> Response:
        attempt: LoginAttempt | None = request.meta.pop(_SENT_AFTER, None)
        if attempt and (capture := capture_of(request)) and self._has_lapsed(attempt, capture):
            session = self._sessions[attempt.login.prefix]
            if session.attempt is attempt:
                session.attempt = attempt.renewal()
                session.logout.forget()
            session.repeating.add(capture.url)
            capture.put_back()
            self._require_login(capture)
            raise capture.defer()
        return response

    def _require_login(self, capture: Capture) -> LoginAttempt | None:
        """Returns the finished login that the URL needs, if any. Defers the URL until then."""
        logins = [e for e in capture.config.fetch.logins if is_within(capture.url, e.prefix)]
        if not logins:
            return None
        login = max(logins, key=lambda each: len(each.prefix))
        if not self._sessions:
            self._crawler.signals.connect(self._finished, signals.url_finished)
            self._crawler.signals.connect(self._log_out, scrapy_signals.spider_closed)
        if login.prefix not in self._sessions:
            first = LoginAttempt(login, has_had_form=bool(self._store.get_state(_state_key(login))))
            self._sessions[login.prefix] = _Session(first, Logout(self._crawler, login))
        attempt = self._sessions[login.prefix].attempt
        if attempt.failure:
            raise AttemptAborted(Status.OTHER_PREREQUISITE_FAILED, f"login:{attempt.failure}")
        if attempt.url:
            raise capture.defer(capture.entry.prerequisite(attempt.url, LOGIN))
        return attempt

    def _has_lapsed(self, attempt: LoginAttempt, capture: Capture) -> bool:
        """Whether a new login may get what this response withholds."""
        session = self._sessions[attempt.login.prefix]
        is_repeat = capture.url in session.repeating
        session.repeating.discard(capture.url)
        if not attempt.is_demanded_by(capture):
            return False
        if is_repeat:
            cost = _USELESS_LOGIN_SECONDS if attempt.has_posted else 0
            session.limited_until = max(session.limited_until, time.monotonic()) + cost
            return False
        if session.may_log_in():
            return True
        capture.annotations.append(TO_LOGIN)
        if self._reported.add(attempt.login.url):
            self._alert(
                f"{capture.url} leads to the login form, and new logins have been in vain. "
                "The report lists such URLs, and `archivecrawl patch` tries them again."
            )
        return False

    def _attempt_of(self, capture: Capture) -> LoginAttempt | None:
        if (entry := capture.entry).is_login_step:
            for site, session in self._sessions.items():
                if session.attempt.url == entry.url and is_within(entry.via, site):
                    return session.attempt
        return None

    def _finished(self, capture: Capture) -> None:
        for site, session in self._sessions.items():
            is_open = not session.attempt.url or session.attempt.has_posted
            if is_open and (is_within(capture.entry.url, site) or self._attempt_of(capture)):
                session.logout.look_at(capture)
        if (attempt := self._attempt_of(capture)) is None:
            return
        if trouble := attempt.advance(capture):
            alert = f"The login at {attempt.login.url} {trouble}."
            if self._reported.add(alert):
                self._alert(alert)
        if attempt.has_had_form:
            self._store.put_state(_state_key(attempt.login), b"1")

    async def _log_out(self) -> None:
        """A session that came from the operator's cookie file is theirs, and is left open."""
        sessions = self._sessions.values()
        own = (each for each in sessions if each.attempt.has_had_form or each.attempt.has_posted)
        await asyncio.gather(*(each.logout.run() for each in own if not each.attempt.failure))


def _state_key(login: Login) -> str:
    return f"login-form {login.url}"
