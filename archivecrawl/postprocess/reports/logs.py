"""Reads the crawl logs of several workers and runs as one, within a time limit."""

import heapq
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

from archivecrawl.job.archive.takedowns import UrlSet
from archivecrawl.job.state.logs import CrawlLine, parse_crawl_line, whole_lines
from archivecrawl.job.state.runs import Run

_T = TypeVar("_T")
_ITEMS_PER_CHECK = 1000


def lines_in_order(
    runs: Iterable[Run], containing: str = "", *, without: UrlSet | None = None
) -> Iterator[CrawlLine]:
    """Merges by time, so that a URL's last line is its last attempt in any worker or run.

    The lines of the URLs in `without` are left out.
    """
    logs = [whole_lines([path], containing) for run in runs for path in run.log_files("crawl")]
    texts = heapq.merge(*logs, key=lambda text: text.partition(" ")[0])
    lines = filter(None, map(parse_crawl_line, texts))
    return (line for line in lines if line.url not in without) if without else lines


class TakesTooLong(Exception):
    """Reading a run's logs went past its `Deadline`."""


class Deadline:
    """A limit on the processor time that reading a run may take."""

    def __init__(self, seconds: float) -> None:
        self._end = time.thread_time() + seconds

    def watch(self, items: Iterable[_T]) -> Iterator[_T]:
        for count, item in enumerate(items, start=1):
            if not count % _ITEMS_PER_CHECK and time.thread_time() > self._end:
                raise TakesTooLong
            yield item
