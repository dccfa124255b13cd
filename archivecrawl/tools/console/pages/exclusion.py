"""Shows what a pattern would take out of a run's queues."""

import time
from typing import NamedTuple

from archivecrawl.common.errors import JobError
from archivecrawl.common.urls import UrlPattern
from archivecrawl.common.urls.patterns import GIVEN_UP
from archivecrawl.frontier.queue_view import queued_entries
from archivecrawl.job.state.runs import Run
from archivecrawl.tools.client import checked_exclusion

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
    search = UrlPattern(checked_exclusion(pattern), if_given_up=True).search
    deadline = time.monotonic() + _TIME_LIMIT
    matching = seen = 0
    examples: list[str] = []
    for entry in queued_entries(run):
        if time.monotonic() > deadline:
            return Preview(pattern, matching, seen, examples, is_whole=False)
        seen += 1
        if not entry.is_prerequisite and (found := search(entry.url)):
            if found is GIVEN_UP:
                raise JobError(f"This pattern takes too long to match on {entry.url[:200]}")
            matching += 1
            if len(examples) < _EXAMPLES:
                examples.append(entry.url)
    return Preview(pattern, matching, seen, examples, is_whole=True)
