"""The steps of one form login: the form, its submission, and their redirects."""

import re
from urllib.parse import parse_qsl, urlencode, urlsplit

from archivecrawl.common.status import REDIRECTS
from archivecrawl.common.urls import origin, resolve_header
from archivecrawl.common.urls.actions import is_dashboard
from archivecrawl.fetch.auth.forms import fill_in
from archivecrawl.items import Capture
from archivecrawl.job.config.fetch import Login
from archivecrawl.job.secrets import expand

_MAX_STEPS = 12
_MAX_PAGE = 2_000_000
#: A larger page is not taken for one that only asks for a login.
_MAX_FORM_BYTES = 200_000
_PASSWORD_BOX = re.compile(rb"""type\s*+=\s*+["']?password""", re.I)
_LOGIN_WORD = re.compile(r"log[-_]?[io]n|sign[-_]?[io]n|authorize|saml|\b(?:auth|sso)\b", re.I)


class LoginAttempt:
    """How far one login has come, and what to fetch next."""

    def __init__(self, login: Login, *, has_had_form: bool, is_vital: bool = True) -> None:
        """`is_vital` is false if an earlier session may still be good."""
        self.login = login
        #: The site has shown this run its form, now or before.
        self.has_had_form = has_had_form
        #: What to fetch next, and to post there; no URL once the login is over.
        self.url = login.url
        self.body: bytes | None = None
        #: Where the form was, which sites check against forgery.
        self.page = login.url
        #: The annotation for crawl.log, if the site's URLs are to fail.
        self.failure = ""
        #: The form was filled in, and the site said no.
        self.is_refused = False
        self.has_posted = False
        #: A login was answered without the form, so the site shows it only when logged out.
        self._hides_form = False
        self._is_vital = is_vital
        self._has_form = False
        self._steps = 0

    def renewal(self) -> "LoginAttempt":
        attempt = LoginAttempt(self.login, has_had_form=self.has_had_form, is_vital=False)
        attempt.page, attempt._hides_form = self.page, self._hides_form
        return attempt

    def is_way_in(self, url: str) -> bool:
        if any(_is_same_page(url, each) for each in (self.login.url, self.page)):
            return True
        # A host that is only for signing on has several login URLs.
        is_sign_on_host = origin(url) == origin(self.login.url) != origin(self.login.prefix)
        return is_sign_on_host and bool(_LOGIN_WORD.search(urlsplit(url).path))

    def is_demanded_by(self, capture: Capture) -> bool:
        """Whether a response redirects to the form, or shows it in place of a page."""
        if self.is_way_in(capture.entry.url):
            return False
        if url := location_of(capture):
            return url.startswith("http") and self.is_way_in(url)
        if not (self._hides_form and capture.exchange and "html" in capture.mime):
            return False
        page = capture.exchange.content(_MAX_FORM_BYTES + 1)
        may_ask = len(page) <= _MAX_FORM_BYTES and _PASSWORD_BOX.search(page)
        return bool(may_ask and fill_in(page, capture.url, dict.fromkeys(self.login.fields, "")))

    def advance(self, capture: Capture) -> str:
        """Takes the outcome of a step. Returns anything that the operator should be told."""
        exchange, posted = capture.exchange, self.body
        self.url, self.body, self._steps = "", None, self._steps + 1
        self.has_posted |= posted is not None
        if self.has_posted and posted is None and not 0 < capture.status < 400:
            # The session may be good, whatever is wrong with the page that it leads to.
            return (
                f"may have failed: it leads to {capture.entry.url}, which gave {capture.status:d}"
            )
        if exchange is None or (self.has_posted and capture.status >= 400):
            return self._fail(
                str(int(capture.status)), f"{capture.entry.url} gave {capture.status:d}"
            )
        if url := location_of(capture):
            if self.has_posted and is_dashboard(url):
                self._hides_form = True
                return ""
            if self._steps >= _MAX_STEPS or not url.startswith(("http:", "https:")):
                return self._fail("redirects", "its redirects lead nowhere")
            return self._go(url, posted if capture.status in (307, 308) else None)
        fields = {name: expand(value) for name, value in self.login.fields.items()}
        form = fill_in(exchange.content(_MAX_PAGE), capture.entry.url, fields, exchange.charset)
        if self.has_posted:
            self.is_refused = bool(form)
            self._hides_form |= not form and "html" in capture.mime
            return "may have failed: the answer has the same form in it" if form else ""
        if form:
            self.page, self._has_form, self.has_had_form = capture.entry.url, True, True
            return self._go(*form)
        # Many sites keep the form from those who are logged in, and refuse a post without it.
        was_redirected = self._steps > 1
        if self.has_had_form and (was_redirected or capture.status < 300):
            return ""
        self._is_vital &= not was_redirected
        return self._go(self.login.url, urlencode(fields).encode())

    def _go(self, url: str, body: bytes | None) -> str:
        own = origin(self.login.url), origin(self.login.prefix)
        secured = [place.replace("http:", "https:", 1) for place in own]
        if body is not None and origin(url) not in (*own, *secured):
            return self._fail("otherSite", f"the password would go to {origin(url)}")
        self.url, self.body = url, body
        return ""

    def _fail(self, word: str, cause: str) -> str:
        self.is_refused = self._has_form and word.startswith("4")
        if not self._is_vital:
            return f"failed, but an earlier session may still hold: {cause}"
        self.failure = word
        return f"failed: {cause}"


def _is_same_page(url: str, login: str) -> bool:
    """A login URL's query says where to go afterwards, but on some sites also names the page."""
    ours, theirs = urlsplit(login), urlsplit(url)
    naming = {(k, v) for k, v in parse_qsl(ours.query) if "/" not in v and _LOGIN_WORD.search(v)}
    is_same_path = ours.path.rstrip("/") == theirs.path.rstrip("/")
    return ours.netloc == theirs.netloc and is_same_path and naming <= set(parse_qsl(theirs.query))


def location_of(capture: Capture) -> str:
    """Where a redirect leads; empty for any other response."""
    if capture.exchange is None or capture.status not in REDIRECTS:
        return ""
    location = capture.exchange.header(b"location")
    return (resolve_header(location, capture.entry.url) or "") if location else ""
