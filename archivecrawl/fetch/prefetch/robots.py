"""robots.txt as a prerequisite, by RFC 9309.

Each origin has one state in `host_data`: the `text` to obey (`packed`, if it is long), or the
`failure` that closes the origin, with when either `expires`; and while a redirect is being
followed, the URL to fetch `next`.
"""

import asyncio
import time
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from msgspec.structs import replace
from scrapy import Request
from scrapy.http import Response

from archivecrawl.common.status import REDIRECTS
from archivecrawl.common.urls import origin, resolve_header
from archivecrawl.fetch.http.connection import failure_status
from archivecrawl.fetch.prefetch.robots_rules import (
    MAX_SIZE,
    RobotsRules,
    RulesCache,
    is_robots_txt,
    robots_text,
)
from archivecrawl.items import AttemptAborted, Capture, Status, capture_of

_PURPOSE = "robots"
_MAX_REDIRECTS = 10
_FAILURE_SECONDS = 600
#: Room for all that is obeyed, and its chunk framing.
_LEAST_MAX_SIZE = 2 * MAX_SIZE
#: Bytes of parsed rules. Any that do not fit are parsed again from their state, with no fetch.
_CACHE_BYTES = 64_000_000
#: A longer text is kept compressed, and is read in a thread so that the event loop goes on.
_LONG_TEXT = 10_000
#: Matching is done in that thread too if the wildcard rules, times the URL's length, exceed this.
_MAX_MATCH_COST = 200_000

_State = dict[str, Any]
_T = TypeVar("_T")


class RobotsMiddleware:
    """Defers a URL until its robots.txt is known, then applies the rules and the crawl delay."""

    def __init__(self) -> None:
        self._cache = RulesCache(_CACHE_BYTES)
        self._thread = ThreadPoolExecutor(1, "robots")

    async def process_request(self, request: Request) -> None:
        capture = capture_of(request)
        if capture is None or capture.url.startswith("dns:"):
            return
        state = capture.host_data.get(_state_key(capture.url), {})
        if not capture.entry.is_prerequisite:
            _require_current(state, capture)
            _require_reachable(state, capture)
        elif capture.entry.context == _PURPOSE:
            _raise_max_size(capture)
        if capture.config.politeness.robots == "ignore":
            return
        rules = await self._rules(state, capture)
        if capture.config.politeness.robots == "obey" and not capture.entry.is_prerequisite:
            is_slow = rules.wildcard_count * len(capture.url) > _MAX_MATCH_COST
            if pattern := await self._run(rules.forbidding_pattern, capture.url, is_slow=is_slow):
                raise AttemptAborted(Status.FORBIDDEN_BY_ROBOTS, f"disallow:{pattern}")
        _set_crawl_delay(capture, rules)

    async def process_response(self, request: Request, response: Response) -> Response:
        if capture := _robots_capture(request):
            await self._save(capture, _unless_cut_short(capture, response.status))
        return response

    async def process_exception(self, request: Request, exception: Exception) -> None:
        if capture := _robots_capture(request):
            status = exception.status if isinstance(exception, AttemptAborted) else capture.status
            await self._save(capture, status)

    async def _save(self, capture: Capture, status: int) -> None:
        name, exchange = _state_key(capture.via), capture.exchange
        old = capture.host_data.get(name, {})
        is_long = bool(exchange and len(exchange.content(_LONG_TEXT + 1)) > _LONG_TEXT)
        state = await self._run(_next_state, old, capture, status, is_slow=is_long)
        capture.host_data_updates[name] = state
        if capture.config.politeness.robots != "ignore":
            _set_crawl_delay(capture, await self._rules(state, capture))

    async def _rules(self, state: _State, capture: Capture) -> RobotsRules:
        stored = state.get("packed") or state.get("text", "")
        agent = capture.config.operator.robots_name
        # The text itself, as a key, would stay in memory after its host has gone.
        key = (hash(stored), len(stored), agent)
        if not (rules := self._cache.get(key)):
            is_long = "packed" in state or len(stored) > _LONG_TEXT
            rules = await self._run(_parse, state, agent, is_slow=is_long)
            self._cache.put(key, rules)
        return rules

    async def _run(self, work: Callable[..., _T], *arguments: Any, is_slow: bool) -> _T:
        if is_slow:
            return await asyncio.wrap_future(self._thread.submit(work, *arguments))
        return work(*arguments)


def _state_key(url: str) -> str:
    return f"robots:{origin(url)}"


def _robots_capture(request: Request) -> Capture | None:
    capture = capture_of(request)
    is_robots = capture and capture.entry.is_prerequisite and capture.entry.context == _PURPOSE
    return capture if is_robots else None


def _require_current(state: _State, capture: Capture) -> None:
    if "next" in state:
        raise capture.defer(capture.entry.prerequisite(state["next"], _PURPOSE))
    # However long the wait since it was fetched, a robots.txt is good for one URL.
    if not state.pop("unused", False) and state.get("expires", 0) < time.time():
        url = f"{origin(capture.url)}/robots.txt"
        raise capture.defer(capture.entry.prerequisite(url, _PURPOSE, key=url))


def _require_reachable(state: _State, capture: Capture) -> None:
    obeys = capture.config.politeness.robots == "obey"
    is_dead = state.get("failure") == Status.CONNECT_FAILED and not state.get("redirected")
    if "failure" in state and (obeys or is_dead):
        raise AttemptAborted(Status.ROBOTS_PREREQUISITE_FAILED, f"robots.txt:{state['failure']}")


def _set_crawl_delay(capture: Capture, rules: RobotsRules) -> None:
    capture.crawl_delay = capture.config.politeness.honoured(rules.crawl_delay)


def _stored(text: str) -> _State:
    if len(text) > _LONG_TEXT:
        return {"packed": b64encode(zlib.compress(text.encode())).decode()}
    return {"text": text}


def _parse(state: _State, agent: str) -> RobotsRules:
    if "packed" in state:
        return RobotsRules(zlib.decompress(b64decode(state["packed"])).decode(), agent)
    return RobotsRules(state.get("text", ""), agent)


def _raise_max_size(capture: Capture) -> None:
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
    capture.status = failure_status(exchange.truncated)
    return capture.status


def _next_state(old: _State, capture: Capture, status: int) -> _State:
    exchange = capture.exchange
    kept: _State = {name: old[name] for name in ("text", "packed") if name in old}
    if status < 200 or status == 429 or status >= 500:
        failure = {"failure": int(status), "redirected": "next" in old}
        # Unreachable: everything is disallowed, unless there is an earlier copy to go by.
        return _valid(kept or failure, _FAILURE_SECONDS)
    if exchange and status in REDIRECTS and old.get("redirects", 0) < _MAX_REDIRECTS:
        location = exchange.header(b"location")
        url = resolve_header(location, capture.url) if location else None
        if url and url.startswith(("http:", "https:")):
            return kept | {"next": url, "redirects": old.get("redirects", 0) + 1}
    # Any other status says that there is no robots.txt, and so everything is allowed.
    text = robots_text(exchange.content(MAX_SIZE + 1)) if exchange and status < 300 else ""
    validity = capture.config.politeness.robots_validity
    if is_robots_txt(text):
        return _valid(_stored(text), validity)
    # A maintenance page, say. It says nothing of what the site's owner allows.
    if any(kept.values()):
        capture.annotations.append("robots.txt:earlierRulesKept")
        return _valid(kept, min(validity, _FAILURE_SECONDS))
    return _valid(_stored(""), validity)


def _valid(state: _State, seconds: float) -> _State:
    return state | {"expires": time.time() + seconds, "unused": True}
