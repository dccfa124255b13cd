"""What the browser and the plain crawl know of each other's work, as far back as memory allows."""

from scrapy.crawler import Crawler

from archivecrawl import signals
from archivecrawl.common.recent import RecentSet
from archivecrawl.common.urls import seen_key
from archivecrawl.crawl.browser.hosts import Hosts
from archivecrawl.items import Capture, Entry
from archivecrawl.job.state.amendments import Amendment, Hold, Release
from archivecrawl.runtime.context import job_of


class Memory:
    def __init__(self, crawler: Crawler) -> None:
        config = job_of(crawler).config
        self.hosts = Hosts(config.browser)
        #: The keys of what was stored, perhaps too lately to be in an index.
        self.written = RecentSet()
        #: Of what the browser has fetched, and of what it was refused.
        self.fetched = RecentSet()
        self.refused = RecentSet()
        #: The URLs that the extractors have found.
        self.found = RecentSet(200_000)
        self._revisits = config.frontier.order.lower() not in ("breadth", "priority")
        crawler.signals.connect(self._processed, signals.capture_processed)
        crawler.signals.connect(self._amended, signals.amended)

    def has_fetched(self, entry: Entry) -> bool:
        """Whether the browser has done an entry's work.

        It never has a page's: a script that asks for one may be sent only a part of it.
        """
        is_part = entry.hops.rstrip("R").endswith(("E", "X", "I"))
        if not is_part or entry.payload or self._revisits:
            return False
        return entry.key in self.fetched or entry.key in self.refused

    def _amended(self, amendment: Amendment) -> None:
        match amendment:
            case Hold(host=host):
                self.hosts.held.add(host)
            case Release(host=host):
                self.hosts.held.discard(host)

    def _processed(self, capture: Capture) -> None:
        if capture.started and not capture.requeued:
            self.hosts[capture.entry.host].observe(capture)
        if capture.record:
            self.written.add(seen_key(capture.url))
        for link in capture.links:
            self.found.add(link.url)
