"""Basic (RFC 7617) and Digest (RFC 7616) authentication."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from secrets import token_hex
from urllib.parse import unquote_to_bytes, urlsplit

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from archivecrawl.common.recent import RecentSet
from archivecrawl.common.urls import origin, target
from archivecrawl.fetch.http.request import request_target
from archivecrawl.fetch.http.route import basic
from archivecrawl.items import capture_of
from archivecrawl.job.config.fetch import FetchConfig
from archivecrawl.job.secrets import expand
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.context import CrawlContext

_MAX_HEADER = 8192
#: A scheme, or one of its parameters.
_PART = re.compile(rb'([^\s,="]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?')
_ESCAPED = re.compile(rb"\\(.)")
_SPECIAL = re.compile(rb'["\\]')
#: The weakest first.
_HASHES = {b"md5": "md5", b"sha-256": "sha256", b"sha-512-256": "sha512_256"}
_ANSWERED = "_archive_challenge"
#: How often a URL is asked for again, when the server says only that the nonce was too old.
_MAX_REPEATS = 3


@dataclass
class Challenge:
    """One challenge from a WWW-Authenticate header."""

    scheme: bytes
    parameters: dict[bytes, bytes] = field(default_factory=dict)
    uses: int = field(default=0, compare=False)

    @property
    def strength(self) -> int:
        """Zero if we cannot answer it."""
        if self.scheme != b"digest":
            return int(self.scheme == b"basic")
        offered = self.parameters.get(b"qop", b"auth").lower().replace(b",", b" ").split()
        if self._hash not in _HASHES or b"nonce" not in self.parameters or b"auth" not in offered:
            return 0
        return 2 + list(_HASHES).index(self._hash)

    @property
    def is_stale(self) -> bool:
        return self.parameters.get(b"stale", b"").lower() == b"true"

    def answer(self, user: bytes, password: bytes, method: bytes, target: bytes) -> bytes:
        """The value of an Authorization header."""
        if self.scheme == b"basic":
            return basic(user, password)
        self.uses += 1
        given = self.parameters
        realm, nonce = given.get(b"realm", b""), given[b"nonce"]
        count, own_nonce = b"%08x" % self.uses, token_hex(16).encode()
        key = self._digest(user, realm, password)
        if given.get(b"algorithm", b"").lower().endswith(b"-sess"):
            key = self._digest(key, nonce, own_nonce)
        quoted = {b"username": user, b"realm": realm, b"nonce": nonce, b"uri": target}
        bare = {b"algorithm": given[b"algorithm"]} if b"algorithm" in given else {}
        protection: tuple[bytes, ...] = ()
        if b"qop" in given:
            protection = count, own_nonce, b"auth"
            quoted[b"cnonce"] = own_nonce
            bare |= {b"qop": b"auth", b"nc": count}
        quoted[b"response"] = self._digest(key, nonce, *protection, self._digest(method, target))
        if b"opaque" in given:
            quoted[b"opaque"] = given[b"opaque"]
        parts = [b'%s="%s"' % (name, _SPECIAL.sub(rb"\\\g<0>", v)) for name, v in quoted.items()]
        return b"Digest " + b", ".join(parts + [b"%s=%s" % pair for pair in bare.items()])

    @property
    def _hash(self) -> bytes:
        return self.parameters.get(b"algorithm", b"md5").lower().removesuffix(b"-sess")

    def _digest(self, *parts: bytes) -> bytes:
        hashed = hashlib.new(_HASHES[self._hash], b":".join(parts), usedforsecurity=False)
        return hashed.hexdigest().encode()


def best_challenge(headers: Iterable[bytes]) -> Challenge | None:
    """The strongest challenge that we can answer in a response's WWW-Authenticate headers."""
    challenges: list[Challenge] = []
    for part in _PART.finditer(b",".join(headers)[:_MAX_HEADER]):
        name, quoted, bare = part.groups()
        if quoted is None and bare is None:
            challenges.append(Challenge(name.lower()))
        elif challenges:
            value = bare if quoted is None else _ESCAPED.sub(rb"\1", quoted)
            challenges[-1].parameters[name.lower()] = value
    return max((c for c in challenges if c.strength), key=lambda c: c.strength, default=None)


def is_within(url: str, site: str) -> bool:
    """Scheme, host and port must all be the site's: a resolved URL has a slash after them."""
    whole = origin(url) + target(url)
    ends_a_segment = site.endswith("/") or whole[len(site) : len(site) + 1] in "/?;&"
    return whole.startswith(site) and ends_a_segment


def credential_for(url: str, config: FetchConfig) -> tuple[bytes, bytes] | None:
    """The user and password of the most specific site; or else those in the URL itself."""
    if matches := [each for each in config.credentials if is_within(url, each.site)]:
        best = max(matches, key=lambda each: len(each.site))
        return expand(best.user).encode(), expand(best.password).encode()
    if "@" in url and (parts := urlsplit(url)).username:
        return unquote_to_bytes(parts.username), unquote_to_bytes(parts.password or "")
    return None


class AuthMiddleware(Component):
    """Answers a 401. A password goes only to its own site, and only when asked for."""

    def __init__(self, crawler: Crawler) -> None:
        self._alert = CrawlContext.of(crawler).control.alert
        #: Each origin's last challenge that we met, which spares its other URLs a 401 each.
        self._challenges: dict[str, Challenge] = {}
        #: The URLs that were put back, each with its challenge and its count of repeats.
        self._repeating: dict[str, tuple[Challenge, int]] = {}
        self._reported = RecentSet(1000)

    def process_request(self, request: Request) -> None:
        if not (self._challenges or self._repeating) or not (capture := capture_of(request)):
            return
        own, _ = self._repeating.get(request.url, (None, 0))
        challenge = own or self._challenges.get(origin(capture.url))
        if challenge and (credential := credential_for(capture.url, capture.config.fetch)):
            request.meta[_ANSWERED] = challenge
            request.headers[b"Authorization"] = challenge.answer(
                *credential, request.method.encode(), request_target(capture.url)
            )

    def process_response(self, request: Request, response: Response) -> Response:
        answered = request.meta.pop(_ANSWERED, None)
        _, repeats = self._repeating.pop(request.url, (None, 0))
        if repeats and answered and response.status != 401:
            self._challenges[origin(request.url)] = answered
        if response.status != 401 or not (capture := capture_of(request)):
            return response
        if credential_for(capture.url, capture.config.fetch) is None:
            return response
        site = origin(capture.url)
        challenge = best_challenge(response.headers.getlist(b"WWW-Authenticate"))
        most = _MAX_REPEATS if challenge and challenge.is_stale else 1
        if challenge and challenge != answered and repeats < most:
            self._repeating[request.url] = challenge, repeats + 1
            capture.put_back()
            raise capture.defer()
        if self._reported.add(site):
            cause = "refused the password" if challenge else "asks for neither Basic nor Digest"
            self._alert(f"{site} {cause}, at {capture.url}")
        return response
