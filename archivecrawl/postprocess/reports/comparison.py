"""The URLs that the previous run captured and this one did not."""

from collections.abc import Sequence

from msgspec import Struct

from archivecrawl.common.urls import seen_key
from archivecrawl.job.seeds.line import SCHEMES
from archivecrawl.job.state.logs import CrawlLine, scope_lines
from archivecrawl.job.state.runs import Run
from archivecrawl.postprocess.reports.causes import cause_of, cause_of_rejection
from archivecrawl.postprocess.reports.deadline import Deadline
from archivecrawl.postprocess.reports.logs import lines_in_order
from archivecrawl.postprocess.reports.model import LostRow
from archivecrawl.postprocess.reports.originals import Originals
from archivecrawl.postprocess.reports.overflow import Shelf, listed


class _Earlier(Struct, gc=False, array_like=True):
    row: LostRow
    digest: str
    is_lost: bool = True


def losses(
    before: Sequence[Run], now: Sequence[Run], originals: Originals, deadline: Deadline, unmet: str
) -> Sequence[LostRow]:
    """The largest first. `unmet` is the reason for a URL that `now` says nothing of."""
    earlier = Shelf(_Earlier)
    for line in deadline.watch(lines_in_order(before)):
        if _is_capture(line):
            original = originals.of(line)
            row = LostRow(line.url, original.mime, original.size, unmet, line.via)
            earlier.put(seen_key(line.url), _Earlier(row, line.digest))
    for run in now:
        for rejection in deadline.watch(scope_lines(run)):
            if known := earlier.get(seen_key(rejection.url)):
                known.row.reason = cause_of_rejection(rejection.rule).reason
    # Content that is now under another URL, as `site.css?v=2`, is not lost.
    new_digests = Shelf(bool)
    for line in deadline.watch(lines_in_order(now)):
        known = earlier.get(seen_key(line.url))
        if _is_capture(line):
            if known:
                known.is_lost = False
            elif line.digest:
                new_digests.put(line.digest, True)
        elif known:
            cause = cause_of(line)
            known.row.reason = cause.reason if cause else f"redirects ({line.status})"
            known.is_lost &= not (cause and cause.kind == "action")
    rows = (each.row for each in earlier if each.is_lost and not new_digests.get(each.digest))
    return listed(rows, lambda row: (-row.bytes, row.url))


def _is_capture(line: CrawlLine) -> bool:
    if not (200 <= line.status < 300 or line.status == 304) or line.hops.endswith("P"):
        return False
    return line.url.startswith(SCHEMES) and not cause_of(line)
