"""The steps of one form login: the form, its submission, and their redirects."""

from urllib.parse import urlencode

from archivecrawl.fetch.forms import Submission, fill_in
from archivecrawl.items import Capture
from archivecrawl.items.status import REDIRECTS
from archivecrawl.job.config.fetch import Login
from archivecrawl.job.secrets import expand
from archivecrawl.urls import origin, resolve_header

_MAX_STEPS = 12
_MAX_PAGE = 2_000_000


class LoginAttempt:
    def __init__(self, login: Login, *, has_worked: bool, is_vital: bool = True) -> None:
        """It is not vital if the session may be good without it."""
        self.login = login
        #: Its form has let this run in, now or before.
        self.has_worked = has_worked
        #: What to fetch next, and to post there; no URL once it is over.
        self.url = login.url
        self.body: bytes | None = None
        #: Where the form was, which sites check against forgery.
        self.page = login.url
        #: A word for the log, if the site's URLs are to fail.
        self.failure = ""
        #: The form was filled in, and did not plainly let us in.
        self.is_refused = False
        self._is_vital = is_vital
        self._has_form = self._has_posted = False
        self._steps = 0

    def advance(self, capture: Capture) -> str:
        """Takes the outcome of a step. Returns anything that the operator should be told."""
        trouble = self._take(capture)
        self.is_refused = bool(trouble) and self._has_form
        self.has_worked |= self._has_form and not (self.url or self.failure)
        return trouble

    def renewal(self) -> "LoginAttempt":
        return LoginAttempt(self.login, has_worked=self.has_worked, is_vital=False)

    def is_demanded_by(self, capture: Capture) -> bool:
        """Whether a response redirects to the form."""
        url = _location(capture) + "?"
        return any(url.startswith((f"{to}?", f"{to}&")) for to in (self.login.url, self.page))

    def _take(self, capture: Capture) -> str:
        exchange, posted = capture.exchange, self.body
        self.url, self.body, self._steps = "", None, self._steps + 1
        self._has_posted |= posted is not None
        if self._has_posted and posted is None and not 0 < capture.status < 400:
            # The session may be good, whatever is wrong with the page that it leads to.
            return f"may have failed: it leads to {capture.url}, which gave {capture.status:d}"
        if exchange is None or (self._has_posted and capture.status >= 400):
            return self._fail(str(int(capture.status)), f"{capture.url} gave {capture.status:d}")
        if url := _location(capture):
            if self._steps >= _MAX_STEPS or not url.startswith(("http:", "https:")):
                return self._fail("redirects", "its redirects lead nowhere")
            return self._go(url, posted if capture.status in (307, 308) else None)
        fields = {name: expand(value) for name, value in self.login.fields.items()}
        form = fill_in(exchange.content(_MAX_PAGE), capture.url, fields, exchange.charset)
        if self._has_posted:
            return "may have failed: the answer has the same form in it" if form else ""
        if form:
            self.page, self._has_form = capture.url, True
        elif self.has_worked and capture.status < 300:
            # Many sites keep the form from those who are logged in, and refuse a post without it.
            return ""
        return self._go(*(form or Submission(self.login.url, urlencode(fields).encode())))

    def _go(self, url: str, body: bytes | None) -> str:
        own = origin(self.login.url), origin(site_of(self.login))
        secured = [place.replace("http:", "https:", 1) for place in own]
        if body is not None and origin(url) not in (*own, *secured):
            return self._fail("otherSite", f"the password would go to {origin(url)}")
        self.url, self.body = url, body
        return ""

    def _fail(self, word: str, cause: str) -> str:
        if not self._is_vital:
            return f"could not be repeated: {cause}"
        self.failure = word
        return f"failed: {cause}"


def site_of(login: Login) -> str:
    return login.site or f"{origin(login.url)}/"


def _location(capture: Capture) -> str:
    if capture.exchange is None or capture.status not in REDIRECTS:
        return ""
    location = capture.exchange.header(b"location")
    return (resolve_header(location, capture.url) or "") if location else ""
