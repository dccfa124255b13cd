"""Which pages are rendered, and how a render is queued."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace
from scrapy.crawler import Crawler

from archivecrawl import signals
from archivecrawl.common.urls import UrlPattern, seen_key, target
from archivecrawl.crawl.browser.stages import StageRunner
from archivecrawl.items import RENDER, Capture, Entry, Hop, Link
from archivecrawl.job.config.model import BrowserConfig
from archivecrawl.job.state.logs import log_time
from archivecrawl.runtime.context import job_of

HTML = ("text/html", "application/xhtml+xml")

#: The note on a host that says, for each section, how many renders in a row have added nothing.
_NOTE = "fruitless-renders"
#: Beyond this many, a host's further sections count as one.
_MAX_SECTIONS = 20
_OTHERS = "*"
_AUTO = "auto:"
_SCRIPT = re.compile(rb"<script", re.IGNORECASE)
_SEARCHED = 1_000_000


def is_page(status: int, mime: str, hops: str) -> bool:
    """Whether a reader would open it. A frame is seen as part of its page."""
    is_shown = (200 <= status < 300 and status != 204) or status == 304
    return is_shown and mime in HTML and not hops.rstrip("R").endswith(("E", "I", "P"))


def render_of(page: Entry, reason: str, visit: int = 0) -> Entry:
    """It waits in the page's own queue, so that its host sees a render or a fetch, never both."""
    entry = page.follow(Link(RENDER + page.url, Hop.INFERRED, reason))
    entry.key, entry.host = f"{RENDER}{seen_key(page.url)} {visit}", page.host
    return entry


def page_of(render: Entry) -> Entry:
    return replace(render, url=render.via, hops=render.hops[:-1], via="", context="", history=None)


class RenderPolicy:
    def __init__(self, config: BrowserConfig) -> None:
        self._config = config
        self._patterns = [UrlPattern(pattern) for pattern in config.pages]

    def reason_to_render(self, capture: Capture) -> str:
        """Empty if there is none."""
        exchange = capture.original or capture.exchange
        if not (exchange and is_page(capture.status, capture.mime, capture.hops)):
            return ""
        if exchange.request and not exchange.request.startswith(b"GET "):
            return ""
        if any(pattern.search(capture.url) for pattern in self._patterns):
            return "pages"
        if not self._config.auto:
            return ""
        has_script = bool(_SCRIPT.search(exchange.content(_SEARCHED)))
        reason = _AUTO + section(capture.url, has_script=has_script)
        return reason if self.still_holds(reason, capture.host_data) else ""

    def still_holds(self, reason: str, host_data: Mapping[str, Any]) -> bool:
        """A section's trials may have failed since one of its pages was queued."""
        counts = host_data.get(_NOTE, {})
        fruitless: int = counts.get(_name(reason, counts), 0)
        return not reason.startswith(_AUTO) or fruitless < self._config.trials

    def record_result(
        self, reason: str, host_data: Mapping[str, Any], finds: int
    ) -> dict[str, Any]:
        """What to note on the host after a render."""
        if not reason.startswith(_AUTO):
            return {}
        counts = host_data.get(_NOTE, {})
        name = _name(reason, counts)
        return {_NOTE: counts | {name: 0 if finds else counts.get(name, 0) + 1}}


def section(url: str, *, has_script: bool) -> str:
    """The top folder. Pages with scripts are judged apart, lest plain ones speak for them."""
    folder, _, rest = target(url).partition("?")[0][1:].partition("/")
    return f"/{folder[:100] if rest else ''}{' scripted' if has_script else ''}"


def _name(reason: str, counts: Mapping[str, int]) -> str:
    name = reason.removeprefix(_AUTO)
    return name if name in counts or len(counts) < _MAX_SECTIONS else _OTHERS


_LAST = -1000


class RenderQueue:
    """A host waits while its render does, so only a few hosts at a time have theirs in turn.

    The renders of any other wait until it has nothing else to fetch.
    """

    def __init__(self, crawler: Crawler, stages: StageRunner, policy: RenderPolicy) -> None:
        self._stages = stages
        self._policy = policy
        self._most_hosts = job_of(crawler).config.browser.pool
        self._in_turn: Counter[str] = Counter()
        crawler.signals.connect(self._finished, signals.url_finished)

    def done(self, render: Capture) -> None:
        if render.entry.priority > _LAST / 2:
            self._in_turn -= Counter([render.entry.host])

    def _finished(self, capture: Capture) -> None:
        if not (capture.from_frontier and (reason := self._policy.reason_to_render(capture))):
            return
        page = capture.entry
        visits = (page.history or {}).get("visits", 1)
        render = render_of(page, reason, visits)
        if visits > 1:
            # What the page asked for at its last visit may have changed too.
            render.history = {"since": log_time(capture.started, "%Y%m%d%H%M%S", "")[:14]}
        if page.host in self._in_turn or len(self._in_turn) < self._most_hosts:
            self._in_turn[page.host] += 1
        else:
            render.priority = _LAST
        self._stages.queue([render])
