"""Shows what a pattern would take out of a run's queues."""

import multiprocessing
import time
from typing import NamedTuple

from archivecrawl.control.client import checked_exclusion
from archivecrawl.errors import JobError
from archivecrawl.frontier.queues import queued_entries
from archivecrawl.state.runs import Run
from archivecrawl.urls import UrlPattern

_EXAMPLES = 50
#: After this many seconds, the queues are judged by the part that has been seen.
_TIME_LIMIT = 5


class Preview(NamedTuple):
    pattern: str
    matching: int
    seen: int
    examples: list[str]
    is_whole: bool


def preview(run: Run, pattern: str) -> Preview:
    # Some patterns take for ever on some URLs, and only a process can be stopped in mid-match.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(_match, (run, checked_exclusion(pattern))).get(4 * _TIME_LIMIT)
        except multiprocessing.TimeoutError:
            raise JobError(
                "This pattern is so slow to match that it would stall the crawl."
            ) from None


def _match(run: Run, pattern: str) -> Preview:
    search, deadline = UrlPattern(pattern).search, time.monotonic() + _TIME_LIMIT
    matching = seen = 0
    examples: list[str] = []
    for entry in queued_entries(run):
        if time.monotonic() > deadline:
            return Preview(pattern, matching, seen, examples, is_whole=False)
        seen += 1
        if not entry.is_prerequisite and search(entry.url):
            matching += 1
            if len(examples) < _EXAMPLES:
                examples.append(entry.url)
    return Preview(pattern, matching, seen, examples, is_whole=True)
