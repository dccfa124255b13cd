"""The console's access control: token, sessions, Host and Origin checks, and response headers."""

import asyncio
import hmac
import math
import secrets
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from urllib.parse import quote

from aiohttp import web
from aiohttp.typedefs import Handler

from archivecrawl.tools.console.engine.digest import Digest
from archivecrawl.tools.replay.grants import Grant

METRICS, ENGINE = "/metrics", "/engine"

#: Wrong tokens that are answered at once. After those there is one answer a second.
_FREE_GUESSES = 10
_MAX_WAIT_SECONDS = 30
_MAX_ADDRESSES = 1000
#: Room for a long list of seeds.
MAX_REQUEST = 20_000_000
#: The largest request from a client that has not signed in.
_MAX_SIGN_IN = 4096
_SESSION_SECONDS = 7 * 86400
_MAX_SESSIONS = 1000
#: A token of this length, which the console's own has, cannot be guessed at any speed.
_LONG_TOKEN = 32
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    # With `no-referrer`, browsers would send our own forms with `Origin: null`.
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Throttle:
    """Slows down guesses at the token.

    Addresses that have never given the right token share one delay, so using many gains nothing.
    Every other address has its own delay, which no stranger can lengthen.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        #: By address, a time that each wrong token moves a second later. "" is all strangers.
        self._due = {"": 0.0}

    async def attempt(self, address: str, is_right: bool) -> bool:
        """Returns `is_right` after the delay, or raises 429 if the delay is too long.

        The right token waits too. If not, a guesser would take any delay for a no, and hang up.
        """
        key, now = address if address in self._due else "", self._clock()
        due = max(self._due[key], now) + 1
        wait = due - _FREE_GUESSES - now
        if wait > _MAX_WAIT_SECONDS:
            raise web.HTTPTooManyRequests(
                text="Too many wrong tokens have been tried. Try again in half a minute.",
                headers={"Retry-After": str(_MAX_WAIT_SECONDS)},
            )
        if not is_right:
            self._due[key] = due
        if wait > 0:
            await asyncio.sleep(wait)
        if is_right and len(self._due) <= _MAX_ADDRESSES:
            self._due.setdefault(address, 0.0)
        return is_right


@dataclass
class Session:
    """A signed-in browser."""

    expires: float = 0
    #: For the next page to show: each is a kind, "good" or "bad", and a text.
    notices: list[tuple[str, str]] = field(default_factory=list)
    #: By the address of their viewer, the replays that it has opened. They end with the session.
    replays: dict[str, Grant] = field(default_factory=dict)

    def is_valid(self) -> bool:
        return self.expires > time.time()


class Authenticator:
    """Checks the token and the Host header, and keeps the sessions."""

    def __init__(self, token: str, hosts: Iterable[str]) -> None:
        self._token = token
        self._hosts = {"localhost", "127.0.0.1", "::1", *map(_host_name, hosts)}
        self._sessions: dict[str, Session] = {}
        self._throttle = Throttle()
        self._digest = Digest(token)
        #: Stands for every client that sends the token with each request.
        self.bearer = Session(math.inf)

    async def is_token(self, text: str, request: web.Request) -> bool:
        given, wanted = (t.encode(errors="backslashreplace") for t in (text.strip(), self._token))
        return await self._throttled(request, is_right=hmac.compare_digest(given, wanted))

    async def require_digest(self, request: web.Request) -> None:
        """Raises a challenge, unless the request has the token as its Digest password."""
        scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
        is_stale = False
        if scheme.lower() == "digest":
            is_right = self._digest.check(credentials, request.method, request.raw_path)
            if is_right is not None and await self._throttled(request, is_right=is_right):
                return
            is_stale = is_right is None
        raise web.HTTPUnauthorized(
            text="Use Digest authentication, with any user name and the console's token.",
            headers={"WWW-Authenticate": self._digest.challenge(stale=is_stale)},
        )

    def is_our_host(self, request: web.Request) -> bool:
        """Another name that leads here may be a web page's own, rebound to reach the console."""
        own_address = request.get_extra_info("sockname", ("",))[0]
        return _host_name(request.headers.get("Host", "")) in {*self._hosts, own_address}

    def session(self, request: web.Request) -> Session | None:
        session = self._sessions.get(request.cookies.get(_cookie_name(request), ""))
        return session if session and session.is_valid() else None

    def sign_in(self, request: web.Request, response: web.StreamResponse) -> None:
        if len(self._sessions) >= _MAX_SESSIONS:
            self._sessions.pop(next(iter(self._sessions))).expires = 0
        key = secrets.token_urlsafe(32)
        self._sessions[key] = Session(time.time() + _SESSION_SECONDS)
        response.set_cookie(
            _cookie_name(request),
            key,
            max_age=_SESSION_SECONDS,
            httponly=True,
            samesite="Strict",
            secure=request.headers.get("Origin", "").startswith("https:"),
        )

    def sign_out(self, request: web.Request, response: web.StreamResponse) -> None:
        if session := self._sessions.pop(request.cookies.get(_cookie_name(request), ""), None):
            session.expires = 0
        response.del_cookie(_cookie_name(request))

    async def _throttled(self, request: web.Request, *, is_right: bool) -> bool:
        """Answers slowly after many wrong tokens. A long token that is right never waits."""
        if is_right and len(self._token) >= _LONG_TOKEN:
            return True
        return await self._throttle.attempt(request.remote or "", is_right)


AUTHENTICATOR = web.AppKey("authenticator", Authenticator)


@web.middleware
async def authorize(request: web.Request, handler: Handler) -> web.StreamResponse:
    authenticator = request.app[AUTHENTICATOR]
    if not authenticator.is_our_host(request):
        raise web.HTTPForbidden(text="The console does not go by that name. See --allow-host.")
    changes = request.method not in ("GET", "HEAD")
    origin = request.headers.get("Origin")
    # SameSite is not enough: archived pages replayed on another port are the same site.
    is_foreign = origin is not None and origin.partition("://")[2] != request.host
    # A browser sends the Digest password that it has been given with any site's requests.
    if (changes and is_foreign) or (is_engine(request) and (is_foreign or _is_cross_site(request))):
        raise web.HTTPForbidden(text="The request came from another site.")
    if is_public(request):
        if changes and not 0 < (request.content_length or 0) <= _MAX_SIGN_IN:
            raise web.HTTPRequestEntityTooLarge(_MAX_SIGN_IN, request.content_length or 0)
        return await handler(request)
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if not (scheme.lower() == "bearer" and await authenticator.is_token(token, request)):
        if authenticator.session(request):
            if changes and origin is None:
                raise web.HTTPForbidden(text="The request did not come from the console's pages.")
        elif is_engine(request):
            await authenticator.require_digest(request)
        else:
            raise _sign_in_first(request)
    if (request.content_length or 0) > MAX_REQUEST:
        raise web.HTTPRequestEntityTooLarge(MAX_REQUEST, request.content_length or 0)
    return await handler(request)


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    response.headers["Server"] = "archivecrawl"


def is_public(request: web.Request) -> bool:
    """The sign-in page, and the styles and scripts that it needs."""
    return request.match_info.route.name in ("signin", "asset")


def is_api(request: web.Request) -> bool:
    """Whether a program asks, which is answered in JSON and never sent to the sign-in page."""
    return request.path.startswith("/api/") or request.path == METRICS


def is_engine(request: web.Request) -> bool:
    # As the router has it, in which an escaped slash separates nothing.
    return f"{request.rel_url.path_safe}/".startswith(f"{ENGINE}/")


def _is_cross_site(request: web.Request) -> bool:
    """Whether a browser says that a page of another origin made the request."""
    if site := request.headers.get("Sec-Fetch-Site"):
        return site not in ("same-origin", "none")
    referrer = request.headers.get("Referer", "").partition("://")[2]
    return referrer.partition("/")[0] not in ("", request.host)


def _sign_in_first(request: web.Request) -> web.HTTPException:
    if is_api(request):
        return web.HTTPUnauthorized(
            text="Send the console's token, as `Authorization: Bearer TOKEN`.",
            headers={"WWW-Authenticate": "Bearer"},
        )
    # A form's own address has no page, so the way back is to the page that it was on.
    referrer = request.headers.get("Referer", "").partition(f"://{request.host}")[2]
    back = request.raw_path if request.method == "GET" else referrer
    then = f"?then={quote(back, errors='replace')}" if back not in ("", "/") else ""
    return web.HTTPSeeOther(f"/sign-in{then}")


def _host_name(host: str) -> str:
    """Without the port, which a tunnel may change."""
    name, colon, port = host.lower().rpartition(":")
    has_port = colon and port.isdigit() and (name.endswith("]") or ":" not in name)
    return (name if has_port else host.lower()).strip("[]")


def _cookie_name(request: web.Request) -> str:
    # A browser keeps one set of cookies for all ports, and there may be a console on each.
    return f"archivecrawl-{request.get_extra_info('sockname', ('', 0))[1]}"
