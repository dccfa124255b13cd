"""Reads the crawl logs of several workers and runs as one."""

import heapq
from collections.abc import Iterable, Iterator

from archivecrawl.job.state.logs import CrawlLine, parse_crawl_line, whole_lines
from archivecrawl.job.state.runs import Run


def lines_in_order(runs: Iterable[Run], containing: str = "") -> Iterator[CrawlLine]:
    """By time, so that a URL's last line is its last attempt whichever worker or run made it."""
    logs = [whole_lines([path], containing) for run in runs for path in run.log_files("crawl")]
    texts = heapq.merge(*logs, key=lambda text: text.partition(" ")[0])
    return filter(None, map(parse_crawl_line, texts))
