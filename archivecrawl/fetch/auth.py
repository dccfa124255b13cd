"""Basic and Digest authentication. A password goes only to its own site, and only when asked."""

from typing import Self
from urllib.parse import unquote_to_bytes, urlsplit

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from archivecrawl.fetch.challenges import Challenge, best_challenge
from archivecrawl.fetch.request import request_target
from archivecrawl.items import capture_of
from archivecrawl.job.config.fetch import FetchConfig
from archivecrawl.job.secrets import expand
from archivecrawl.recent import RecentSet
from archivecrawl.state.worker import Worker
from archivecrawl.urls import origin, target

_ANSWERED = "_archive_challenge"


def is_within(url: str, site: str) -> bool:
    """Scheme, host and port must all be the site's: a resolved URL has a slash after them."""
    return (origin(url) + target(url)).startswith(site)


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
        #: The latest from each origin, which spares its other URLs a 401 each.
        self._challenges: dict[str, Challenge] = {}
        #: The URLs that were put back to be asked for again, with an answer.
        self._repeating: set[str] = set()
        self._reported = RecentSet(1000)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(Worker.of(crawler))

    def process_request(self, request: Request) -> None:
        if not self._challenges or not (capture := capture_of(request)):
            return
        challenge = self._challenges.get(origin(capture.url))
        if challenge and (credential := credential_for(capture.url, capture.config.fetch)):
            request.meta[_ANSWERED] = challenge
            request.headers[b"Authorization"] = challenge.answer(
                *credential, request.method.encode(), request_target(capture.url)
            )

    def process_response(self, request: Request, response: Response) -> Response:
        answered = request.meta.pop(_ANSWERED, None)
        is_repeat = request.url in self._repeating
        if is_repeat:
            self._repeating.remove(request.url)
        if response.status != 401 or not (capture := capture_of(request)):
            return response
        if credential_for(capture.url, capture.config.fetch) is None:
            return response
        site = origin(capture.url)
        challenge = best_challenge(response.headers.getlist(b"WWW-Authenticate"))
        if challenge and challenge != self._challenges.get(site):
            self._challenges[site] = challenge
        if challenge and challenge != answered and not is_repeat:
            self._repeating.add(request.url)
            capture.put_back()
            raise capture.defer()
        if self._reported.add(site):
            cause = "refused the password" if challenge else "asks for neither Basic nor Digest"
            self._worker.alert(f"{site} {cause}, at {capture.url}")
        return response
