"""What became of each seed."""

from collections import Counter
from collections.abc import Iterable

from archivecrawl.items.status import REDIRECTS, Status
from archivecrawl.reports.causes import Cause
from archivecrawl.reports.model import SeedRow
from archivecrawl.state.logs import CrawlLine, ScopeLine, column
from archivecrawl.urls.keys import seen_key

_ORDER = ("failed", "not tried", "redirected", "captured")
_LOCATION = "location:"


class Seeds:
    def __init__(self, urls: Iterable[str]) -> None:
        self.urls = dict.fromkeys(map(column, urls))
        #: Of the seeds and of the URLs that they redirect to, by the key that the frontier uses.
        self._outcomes: dict[str, tuple[int, Cause | None]] = {}
        self._redirects: dict[str, str] = {}

    def finished(self, line: CrawlLine, cause: Cause | None) -> None:
        """Takes the line of a seed, or of a URL reached from one by redirects alone."""
        if not line.hops:
            self.urls[line.url] = None
        key = seen_key(line.url)
        self._outcomes[key] = line.status, cause
        if line.hops and not line.hops.strip("R"):
            self._redirects[seen_key(line.via)] = line.url
        for word in line.annotations.split(","):
            if word.startswith(_LOCATION):
                self._redirects.setdefault(key, word[len(_LOCATION) :].replace("%2C", ","))

    def rejected(self, line: ScopeLine, cause: Cause) -> None:
        """Takes a seed's redirect that the scope kept out."""
        self._outcomes.setdefault(seen_key(line.url), (int(Status.OUT_OF_SCOPE), cause))
        self._redirects.setdefault(seen_key(line.via), line.url)

    def rows(self, reached: Counter[str]) -> list[SeedRow]:
        """The worst first."""
        rows = [self._row(seed, reached[seed]) for seed in self.urls]
        return sorted(rows, key=lambda row: _ORDER.index(row.outcome))

    def _row(self, seed: str, urls: int) -> SeedRow:
        key = seen_key(seed)
        if key not in self._outcomes:
            return SeedRow(seed, "not tried", urls=urls)
        row = SeedRow(seed, "captured", self._outcomes[key][0], final_url=seed, urls=urls)
        row.redirect = self._redirects.get(key, "")
        passed = set()
        while key in self._redirects and key not in passed:
            passed.add(key)
            row.final_url = self._redirects[key]
            key = seen_key(row.final_url)
        row.final_status, cause = self._outcomes.get(key, (0, None))
        if cause:
            row.outcome, row.reason = "failed", cause.reason
        elif row.final_status in REDIRECTS:
            row.outcome = "failed"
            row.reason = "redirects in a loop" if key in passed else "redirects to nowhere"
        elif row.redirect:
            row.outcome = "redirected"
        return row
