"""Skips URLs that earlier fetches from their host show to be hopeless."""

import re
import time

from scrapy import Request
from scrapy.http import Response

from archivecrawl.items import DEAD_UNTIL, AttemptAborted, Capture, Hop, Status, capture_of

_KEY = "failed-guesses"
_FORGIVEN_PER_SUCCESS = 4
_NOT_A_PAGE = re.compile(r"\.(?:m?js|css|json|png|jpe?g|gif|svg|webp|woff2?|mp[34])(?:\?|$)")


class DeadHostMiddleware:
    """Fails the URLs of a host that has stopped answering, without a time-out for each."""

    def process_request(self, request: Request) -> None:
        capture = capture_of(request)
        if capture and capture.host_data.get(DEAD_UNTIL, 0) > time.time():
            raise AttemptAborted(Status.CONNECT_FAILED, "deadHost")


class FailingGuessesMiddleware:
    """Stops fetching speculative links from a host where they keep failing.

    One script can queue thousands of them, so they are stopped on their way out of the queue.
    """

    def process_request(self, request: Request) -> None:
        capture = _guess(request)
        if capture and capture.host_data.get(_KEY, 0) >= capture.config.extract.max_failed_guesses:
            raise AttemptAborted(Status.BLOCKED_BY_SETTING, "guessingStopped")

    def process_response(self, request: Request, response: Response) -> Response:
        if capture := _guess(request):
            failures = capture.host_data.get(_KEY, 0)
            # Some sites answer every path with a page.
            is_page = capture.mime == "text/html" and response.status < 300
            if response.status >= 400 or (is_page and _NOT_A_PAGE.search(capture.url)):
                capture.host_data_updates[_KEY] = failures + 1
            elif failures and response.status < 300:
                capture.host_data_updates[_KEY] = max(failures - _FORGIVEN_PER_SUCCESS, 0)
        return response


def _guess(request: Request) -> Capture | None:
    """The capture, if it is speculative. A revisit was counted at its first visit."""
    capture = capture_of(request)
    is_guess = capture and capture.hops.endswith(Hop.SPECULATIVE) and not capture.entry.history
    return capture if is_guess else None
