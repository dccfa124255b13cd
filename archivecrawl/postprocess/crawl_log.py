"""crawl.log: a line for each finished URL, in Heritrix's twelve columns."""

import re
import time
from functools import lru_cache
from typing import Self
from urllib.parse import quote

from scrapy.crawler import Crawler

from archivecrawl import signals
from archivecrawl.items import Capture
from archivecrawl.job.secrets import hide_passwords
from archivecrawl.state.worker import Worker

_BREAKS_COLUMNS = re.compile(r"[^!-~]+")
_BREAKS_ANNOTATIONS = re.compile(r"[^!-+\--~]+")
_MAX_WORD = 500


class CrawlLog:
    def __init__(self, crawler: Crawler) -> None:
        self._log = Worker.of(crawler).open_log("crawl")
        crawler.signals.connect(self.url_finished, signals.url_finished)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def url_finished(self, capture: Capture) -> None:
        self._log.write(log_line(capture, time.time()))


def log_line(capture: Capture, now: float) -> str:
    entry = capture.entry
    size = capture.size if capture.exchange else "-"
    fetch = "-"
    if capture.started:
        milliseconds = round((capture.ended - capture.started) * 1000)
        fetch = f"{_stamp(capture.started, '%Y%m%d%H%M%S')}+{milliseconds}"
    words = [f"{entry.attempts}t"] if entry.attempts > 1 else []
    words += [_BREAKS_ANNOTATIONS.sub(_escape, word[:_MAX_WORD]) for word in capture.annotations]
    return (
        f"{_stamp(now, '%Y-%m-%dT%H:%M:%S.')}Z {int(capture.status):5} "
        f"{size:>10} {column(capture.url)} {entry.hops or '-'} "
        f"{column(entry.via)} {column(capture.mime[:_MAX_WORD] or 'no-type')} #{capture.slot:03} "
        f"{fetch} {capture.digest or '-'} {column(entry.seed)} {','.join(words) or '-'}"
    )


def column(text: str) -> str:
    """Text from the web, made unable to leave its column or to steer a terminal."""
    return _BREAKS_COLUMNS.sub(_escape, hide_passwords(text)) or "-"


def _escape(match: re.Match[str]) -> str:
    return quote(match[0], errors="backslashreplace")


def _stamp(when: float, layout: str) -> str:
    return f"{_second(int(when), layout)}{int(when % 1 * 1000):03}"


@lru_cache(maxsize=16)
def _second(when: int, layout: str) -> str:
    return time.strftime(layout, time.gmtime(when))
