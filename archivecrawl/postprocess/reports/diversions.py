"""Pages that were all sent to one place for the time being: a notice of maintenance, or a wall."""

from collections import Counter
from collections.abc import Iterator

from archivecrawl.common.status import TEMPORARY_REDIRECTS
from archivecrawl.job.state.logs import CrawlLine
from archivecrawl.postprocess.reports.causes import is_guess

#: Fewer are more likely to be other names for one page.
_MANY = 5
_WATCHED = 50_000


class Diversions:
    def __init__(self) -> None:
        self._latest: dict[str, CrawlLine] = {}

    def add(self, line: CrawlLine) -> None:
        """A URL's last line counts, as it may have come back by a bounce."""
        self._latest.pop(line.url, None)
        is_diverted = line.status in TEMPORARY_REDIRECTS and not is_guess(line.hops)
        if is_diverted and line.location and len(self._latest) < _WATCHED:
            self._latest[line.url] = line

    def __iter__(self) -> Iterator[CrawlLine]:
        counts = Counter(line.location for line in self._latest.values())
        return (line for line in self._latest.values() if counts[line.location] >= _MANY)
