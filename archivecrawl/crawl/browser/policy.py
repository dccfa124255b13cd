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

#: The key in `host_data` that counts, for each section, the renders in a row that added nothing.
_FRUITLESS = "fruitless-renders"
#: Beyond this many, a host's further sections count as one.
_MAX_SECTIONS = 20
_OTHERS = "*"
_AUTO = "auto:"
_SCRIPT = re.compile(rb"<script", re.IGNORECASE)
_MAX_BYTES_SEARCHED = 1_000_000
_LAST_PRIORITY = -1000


def is_page(status: int, mime: str, hops: str) -> bool:
    """Whether a reader would open this response. A frame counts as part of its page."""
    is_shown = (200 <= status < 300 and status != 204) or status == 304
    return is_shown and mime in HTML and not hops.rstrip("R").endswith(("E", "I", "P"))


def render_of(page: Entry, reason: str, visit: int = 0) -> Entry:
    """The entry to render a page. It joins the page's queue, so it never overlaps a fetch."""
    entry = page.follow(Link(RENDER + page.url, Hop.INFERRED, reason))
    entry.key, entry.host = f"{RENDER}{seen_key(page.url)} {visit}", page.host
    return entry


def page_of(render: Entry) -> Entry:
    return replace(render, url=render.via, hops=render.hops[:-1], via="", context="", history=None)


class RenderPolicy:
    """Renders the pages that the job lists, and others for as long as their section gains by it."""

    def __init__(self, config: BrowserConfig) -> None:
        self._config = config
        self._patterns = [UrlPattern(pattern) for pattern in config.pages]

    def reason_to_render(self, capture: Capture) -> str:
        """Why the capture should be rendered. Empty if it should not."""
        exchange = capture.original or capture.exchange
        if (
            capture.stand_in
            or capture.is_foreign
            or not (exchange and is_page(capture.status, capture.mime, capture.hops))
        ):
            return ""
        if exchange.request and not exchange.request.startswith(b"GET "):
            return ""
        if any(pattern.search(capture.url) for pattern in self._patterns):
            return "pages"
        if not self._config.auto:
            return ""
        has_script = bool(_SCRIPT.search(exchange.content(_MAX_BYTES_SEARCHED)))
        reason = _AUTO + section(capture.url, has_script=has_script)
        return reason if self.still_holds(reason, capture.host_data) else ""

    def still_holds(self, reason: str, host_data: Mapping[str, Any]) -> bool:
        """Whether a queued render is still wanted. Its section's trials may have failed since."""
        counts = host_data.get(_FRUITLESS, {})
        fruitless: int = counts.get(_name(reason, counts), 0)
        return not reason.startswith(_AUTO) or fruitless < self._config.trials

    def record_result(
        self, reason: str, host_data: Mapping[str, Any], finds: int
    ) -> dict[str, Any]:
        """The `host_data` updates after a render."""
        if not reason.startswith(_AUTO):
            return {}
        counts = host_data.get(_FRUITLESS, {})
        name = _name(reason, counts)
        return {_FRUITLESS: counts | {name: 0 if finds else counts.get(name, 0) + 1}}


def section(url: str, *, has_script: bool) -> str:
    """A URL's top folder. Pages with scripts count apart, so that plain pages cannot hide them."""
    folder, _, rest = target(url).partition("?")[0][1:].partition("/")
    return f"/{folder[:100] if rest else ''}{' scripted' if has_script else ''}"


def _name(reason: str, counts: Mapping[str, int]) -> str:
    name = reason.removeprefix(_AUTO)
    return name if name in counts or len(counts) < _MAX_SECTIONS else _OTHERS


class RenderQueue:
    """Queues a render for each finished page that needs one.

    A render blocks its host's queue while it waits for a browser. So at most `browser.pool` hosts
    get renders at normal priority, and other hosts' renders are queued behind their ordinary URLs.
    """

    def __init__(self, crawler: Crawler, stages: StageRunner, policy: RenderPolicy) -> None:
        self._stages = stages
        self._policy = policy
        self._most_hosts = job_of(crawler).config.browser.pool
        self._rendering: Counter[str] = Counter()
        crawler.signals.connect(self._finished, signals.url_finished)

    def done(self, render: Capture) -> None:
        if render.entry.priority > _LAST_PRIORITY / 2:
            self._rendering -= Counter([render.entry.host])

    def _finished(self, capture: Capture) -> None:
        if not (capture.from_frontier and (reason := self._policy.reason_to_render(capture))):
            return
        page = capture.entry
        visits = (page.history or {}).get("visits", 1)
        render = render_of(page, reason, visits)
        if visits > 1:
            # What the page asked for at its last visit may have changed too.
            render.history = {"since": log_time(capture.started, "%Y%m%d%H%M%S", "")[:14]}
        if page.host in self._rendering or len(self._rendering) < self._most_hosts:
            self._rendering[page.host] += 1
        else:
            render.priority = _LAST_PRIORITY
        self._stages.queue([render])
