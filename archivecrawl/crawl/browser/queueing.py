"""Queues a render for each chosen page, in the step that finishes the page."""

from collections import Counter

from scrapy.crawler import Crawler

from archivecrawl import signals
from archivecrawl.crawl.browser.crawl import Crawl
from archivecrawl.crawl.browser.policy import Choice, render_of
from archivecrawl.items import Capture
from archivecrawl.job.state.logs import log_time
from archivecrawl.runtime.context import job_of

_LAST = -1000


class Queueing:
    """A host waits while its render does, so only a few hosts at a time have theirs in turn.

    The renders of any other wait until it has nothing else to fetch.
    """

    def __init__(self, crawler: Crawler, crawl: Crawl, choice: Choice) -> None:
        self._crawl = crawl
        self._choice = choice
        self._most_hosts = job_of(crawler).config.browser.pool
        self._in_turn: Counter[str] = Counter()
        crawler.signals.connect(self._finished, signals.url_finished)

    def done(self, render: Capture) -> None:
        if render.entry.priority > _LAST / 2:
            self._in_turn -= Counter([render.entry.host])

    def _finished(self, capture: Capture) -> None:
        if not (capture.slot and (reason := self._choice.reason_to_render(capture))):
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
        self._crawl.queue([render])
