"""crawl.log: a line for each finished URL, in Heritrix's twelve columns."""

import time

from scrapy.crawler import Crawler

from archivecrawl import signals
from archivecrawl.common.status import REDIRECTS, TEMPORARY_REDIRECTS
from archivecrawl.items import Capture, Hop, is_from_seed
from archivecrawl.job.state.logs import LOCATION, column, log_time
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.context import CrawlContext

_MAX_WORD = 500


class CrawlLog(Component):
    """Writes a line at each `url_finished`. The line is committed with its WARC records."""

    def __init__(self, crawler: Crawler) -> None:
        self._log = CrawlContext.of(crawler).store.open_log("crawl")
        crawler.signals.connect(self.url_finished, signals.url_finished)

    def url_finished(self, capture: Capture) -> None:
        self._log.write(log_line(capture, time.time()))


def log_line(capture: Capture, now: float) -> str:
    entry = capture.entry
    size = capture.size if capture.exchange else "-"
    fetch = "-"
    if capture.started:
        milliseconds = round((capture.ended - capture.started) * 1000)
        fetch = f"{log_time(capture.started, '%Y%m%d%H%M%S', '')}+{milliseconds}"
    words = [f"{entry.attempts}t"] if entry.attempts > 1 else []
    words += [_word(str(word)[:_MAX_WORD]) for word in capture.annotations]
    if capture.status in (REDIRECTS if is_from_seed(entry.hops) else TEMPORARY_REDIRECTS):
        # The reports need the target, and one that was seen before gets no line of its own.
        targets = [link.url for link in capture.links if link.hop is Hop.REDIRECT]
        words += [LOCATION + _word(url) for url in targets[:1]]
    return (
        f"{log_time(now)} {int(capture.status):5} "
        f"{size:>10} {column(capture.url)} {entry.hops or '-'} "
        f"{column(capture.via)} {column(capture.mime[:_MAX_WORD] or 'no-type')} #{capture.slot:03} "
        f"{fetch} {capture.digest or '-'} {column(capture.seed)} {','.join(words) or '-'}"
    )


def _word(text: str) -> str:
    return column(text).replace(",", "%2C")
