"""What became of each seed."""

import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

from archivecrawl.common.overflow import SpillingDict, listed
from archivecrawl.common.stand_ins.kinds import PARKED, kind_in
from archivecrawl.common.status import DIVERTED, REDIRECTS, Status
from archivecrawl.common.urls.keys import without_session
from archivecrawl.items import is_from_seed
from archivecrawl.job.state.logs import CrawlLine, ScopeLine, column
from archivecrawl.postprocess.reports.causes import Cause
from archivecrawl.postprocess.reports.model import SeedRow, SourceRow

_ORDER = ("failed", "parked", "not tried", "diverted", "taken down", "redirected", "captured")
_REVISIT = re.compile(r"(?:^|,)(?!1v)\d+vis\b")


class _Step(Struct, gc=False, array_like=True):
    """A seed, or a URL that one redirects to."""

    #: None until it is finished.
    status: int | None = None
    fault: str = ""
    redirect: str = ""
    #: Its redirect is temporary, and leads out of the scope.
    diverts: bool = False
    is_parked: bool = False
    is_taken_down: bool = False


class Seeds:
    """Follows each seed through its redirects to its outcome."""

    def __init__(self, urls: Iterable[str]) -> None:
        self._rows = SpillingDict(SeedRow)
        #: By the URL without its session id, which a redirect may add.
        self._steps = SpillingDict(_Step)
        for url in urls:
            self._add(column(url))

    def __contains__(self, url: str) -> bool:
        return self._rows.get(url) is not None

    def finished(self, line: CrawlLine, cause: Cause | None) -> None:
        """Takes the line of a seed, or of a URL reached from one by redirects alone."""
        is_revisit = _REVISIT.search(line.annotations)
        if line.hops and is_from_seed(line.hops) and not is_revisit:
            self._step(line.via).redirect = line.url
        step = self._step(line.url)
        if not line.hops and step.status is None:
            self._add(line.url)
        # A seed's second line with no hops is a new fetch, as by a patch, and not a bounce.
        if is_revisit or not step.redirect or (not line.hops and step.status is not None):
            step.redirect, step.diverts = line.location, False
        step.diverts |= DIVERTED in line.annotations.split(",")
        step.status, step.fault = line.status, cause.reason if cause else ""
        step.is_parked = kind_in(line.annotations) == PARKED
        step.is_taken_down = line.is_taken_down

    def rejected(self, line: ScopeLine, cause: Cause) -> None:
        """Takes a seed's redirect that the scope kept out."""
        if (step := self._step(line.url)).status is None:
            step.status, step.fault = int(Status.OUT_OF_SCOPE), cause.reason
        source = self._step(line.via)
        source.redirect = source.redirect or line.url

    def close(self, sources: Iterable[SourceRow]) -> Sequence[SeedRow]:
        """Returns the rows, the worst first."""
        for source in sources:
            if row := self._rows.get(source.seed):
                row.urls += source.urls
        return listed(map(self._followed, self._rows), lambda row: (_ORDER.index(row.outcome),))

    def _add(self, url: str) -> None:
        self._rows.put(url, SeedRow(url, "not tried"))

    def _step(self, url: str) -> _Step:
        key = without_session(url)
        return self._steps.get(key) or self._steps.put(key, _Step())

    def _followed(self, row: SeedRow) -> SeedRow:
        step = self._step(row.seed)
        if step.status is None:
            return row
        row.status, row.redirect, row.final_url = step.status, step.redirect, row.seed
        passed, is_diverted = set(), False
        while step.redirect and (key := without_session(row.final_url)) not in passed:
            passed.add(key)
            row.final_url, is_diverted = step.redirect, step.diverts
            step = self._step(row.final_url)
        row.final_status, row.reason = step.status or 0, step.fault
        if not step.fault and row.final_status in REDIRECTS:
            row.reason = "redirects in a loop" if step.redirect else "redirects to nowhere"
        row.outcome = "failed" if row.reason else "redirected" if row.redirect else "captured"
        if step.is_parked:
            row.outcome = "parked"
        elif step.is_taken_down:
            row.outcome = "taken down"
        elif is_diverted and not row.reason:
            row.outcome = "diverted"
        return row
