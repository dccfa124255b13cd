"""robots.txt as a prerequisite, by RFC 9309.

What is known of an origin's robots.txt is one note on its host: the `text` to obey, or the
`failure` that closes the origin, with when either `expires`; and while a redirect is being
followed, the URL to fetch `next`.
"""

import time
from typing import Any

from msgspec.structs import replace
from scrapy import Request
from scrapy.http import Response

from archivecrawl.items import Capture, Refusal, Status, Truncation, capture_of
from archivecrawl.items.status import REDIRECTS
from archivecrawl.prefetch.robots_rules import MAX_SIZE, RobotsRules, robots_text, rules_for
from archivecrawl.urls import origin, resolve_header

_PURPOSE = "robots"
_MAX_REDIRECTS = 10
_FAILURE_VALIDITY = 600
#: Room for all that is obeyed, and its chunk framing.
_LEAST_MAX_SIZE = 2 * MAX_SIZE

_Note = dict[str, Any]


class RobotsMiddleware:
    def process_request(self, request: Request) -> None:
        capture = capture_of(request)
        if capture is None or capture.url.startswith("dns:"):
            return
        note = capture.notes.get(_note_name(capture.url), {})
        if not capture.entry.is_prerequisite:
            _require_current(note, capture)
            _obey(note, capture)
        elif capture.entry.context == _PURPOSE:
            _make_room(capture)
        capture.crawl_delay = _crawl_delay(note, capture)

    def process_response(self, request: Request, response: Response) -> Response:
        if capture := _robots_capture(request):
            _learn(capture, _unless_cut_short(capture, response.status))
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        if capture := _robots_capture(request):
            status = exception.status if isinstance(exception, Refusal) else capture.status
            _learn(capture, status)


def _note_name(url: str) -> str:
    return f"robots:{origin(url)}"


def _robots_capture(request: Request) -> Capture | None:
    capture = capture_of(request)
    is_robots = capture and capture.entry.is_prerequisite and capture.entry.context == _PURPOSE
    return capture if is_robots else None


def _require_current(note: _Note, capture: Capture) -> None:
    if "next" in note:
        raise capture.defer(capture.entry.prerequisite(note["next"], _PURPOSE))
    # However long the wait since it was fetched, a robots.txt is good for one URL.
    if not note.pop("unused", False) and note.get("expires", 0) < time.time():
        url = f"{origin(capture.url)}/robots.txt"
        raise capture.defer(capture.entry.prerequisite(url, _PURPOSE, key=url))


def _obey(note: _Note, capture: Capture) -> None:
    obeys = capture.config.politeness.robots == "obey"
    is_dead = note.get("failure") == Status.CONNECT_FAILED and not note.get("redirected")
    if "failure" in note and (obeys or is_dead):
        raise Refusal(Status.ROBOTS_PREREQUISITE_FAILED, f"robots.txt:{note['failure']}")
    if obeys and not (rules := _rules(note, capture)).allows(capture.url):
        raise Refusal(
            Status.FORBIDDEN_BY_ROBOTS, f"disallow:{rules.forbidding_pattern(capture.url)}"
        )


def _rules(note: _Note, capture: Capture) -> RobotsRules:
    return rules_for(note.get("text", ""), capture.config.operator.robots_name)


def _crawl_delay(note: _Note, capture: Capture) -> float:
    politeness = capture.config.politeness
    if politeness.robots == "ignore":
        return 0
    return min(_rules(note, capture).crawl_delay, politeness.max_crawl_delay)


def _make_room(capture: Capture) -> None:
    """A small `fetch.max_size` must not hide rules."""
    config = capture.config
    if 0 < config.fetch.max_size < _LEAST_MAX_SIZE:
        capture.config = replace(config, fetch=replace(config.fetch, max_size=_LEAST_MAX_SIZE))


def _unless_cut_short(capture: Capture, status: int) -> int:
    """The part that did not come may forbid anything, so half a robots.txt counts as no answer."""
    exchange = capture.exchange
    if not (exchange and exchange.truncated and 200 <= status < 300):
        return status
    if len(exchange.content(MAX_SIZE + 1)) > MAX_SIZE:
        return status
    timed_out = exchange.truncated is Truncation.TIME
    capture.status = Status.TIMEOUT if timed_out else Status.CONNECTION_LOST
    return capture.status


def _learn(capture: Capture, status: int) -> None:
    name = _note_name(capture.via)
    capture.learned[name] = note = _next_note(capture.notes.get(name, {}), capture, status)
    capture.crawl_delay = _crawl_delay(note, capture)


def _next_note(old: _Note, capture: Capture, status: int) -> _Note:
    exchange = capture.exchange
    kept = {"text": old["text"]} if "text" in old else {}
    if status < 200 or status == 429 or status >= 500:
        failure = {"failure": int(status), "redirected": "next" in old}
        # Unreachable: everything is disallowed, unless there is an earlier copy to go by.
        return _valid(kept or failure, _FAILURE_VALIDITY)
    if exchange and status in REDIRECTS and old.get("redirects", 0) < _MAX_REDIRECTS:
        location = exchange.header(b"location")
        url = resolve_header(location, capture.url) if location else None
        if url and url.startswith(("http:", "https:")):
            return kept | {"next": url, "redirects": old.get("redirects", 0) + 1}
    # Any other status says that there is no robots.txt, and so everything is allowed.
    text = robots_text(exchange.content(MAX_SIZE + 1)) if exchange and status < 300 else ""
    return _valid({"text": text}, capture.config.politeness.robots_validity)


def _valid(note: _Note, seconds: float) -> _Note:
    return note | {"expires": time.time() + seconds, "unused": True}
