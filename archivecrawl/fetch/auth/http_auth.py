"""Basic and Digest authentication. A password goes only to its own site, and only when asked."""

from typing import Self
from urllib.parse import unquote_to_bytes, urlsplit

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from archivecrawl.common.recent import RecentSet
from archivecrawl.common.urls import origin, target
from archivecrawl.fetch.auth.challenges import Challenge, best_challenge
from archivecrawl.fetch.http.request import request_target
from archivecrawl.items import capture_of
from archivecrawl.job.config.fetch import FetchConfig
from archivecrawl.job.secrets import expand
from archivecrawl.runtime.worker import Worker

_ANSWERED = "_archive_challenge"
#: How often a URL is asked for again, when the server says only that the nonce was too old.
_MAX_REPEATS = 3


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


class AuthMiddleware:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        #: The latest that each origin took an answer to, which spares its other URLs a 401 each.
        self._challenges: dict[str, Challenge] = {}
        #: The URLs that were put back: what each was asked, and how often it has been.
        self._repeating: dict[str, tuple[Challenge, int]] = {}
        self._reported = RecentSet(1000)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(Worker.of(crawler))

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
            self._worker.alert(f"{site} {cause}, at {capture.url}")
        return response
