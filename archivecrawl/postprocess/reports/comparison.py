"""Compares a run with the previous one: the URLs that were lost, and the totals that shrank."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from archivecrawl.common.overflow import SpillingDict, listed
from archivecrawl.common.units import size
from archivecrawl.common.urls import seen_key
from archivecrawl.job.archive.takedowns import UrlSet
from archivecrawl.job.seeds.line import SCHEMES
from archivecrawl.job.state.logs import CrawlLine, scope_lines
from archivecrawl.job.state.runs import Run
from archivecrawl.postprocess.reports.causes import cause_of, cause_of_rejection
from archivecrawl.postprocess.reports.logs import Deadline, lines_in_order
from archivecrawl.postprocess.reports.model import Counts, LostRow, Report, Shrinkage
from archivecrawl.postprocess.reports.originals import ConfirmedPayloads

#: A living site differs a little from one run to the next.
_TOLERANCE = 0.1
_ORDER = ("run", "seed", "host", "mime")


class _EarlierCapture(Struct, gc=False, array_like=True):
    row: LostRow
    digest: str
    is_lost: bool = True
    #: Its size now, if it has been captured again.
    size: int | None = None


def losses(
    before: Sequence[Run],
    now: Sequence[Run],
    originals: ConfirmedPayloads,
    deadline: Deadline,
    unmet: str,
    withheld: UrlSet,
) -> tuple[Sequence[LostRow], Sequence[LostRow]]:
    """The lost URLs, and the smaller ones. `unmet` is the reason for those in no log of `now`."""
    earlier = SpillingDict(_EarlierCapture)
    for line in deadline.watch(lines_in_order(before, without=withheld)):
        if _is_capture(line):
            original = originals.of(line)
            row = LostRow(line.url, original.mime, original.size, unmet, line.via)
            earlier.put(seen_key(line.url), _EarlierCapture(row, line.digest))
    for run in now:
        for rejection in deadline.watch(scope_lines(run)):
            if known := earlier.get(seen_key(rejection.url)):
                known.row.reason = cause_of_rejection(rejection.rule).reason
    # Content that is now under another URL, as `site.css?v=2`, is not lost.
    new_digests = SpillingDict(bool)
    for line in deadline.watch(lines_in_order(now)):
        known = earlier.get(seen_key(line.url))
        if _is_capture(line):
            if known:
                known.is_lost = False
                # A 304 has no size of its own, and says that nothing has changed.
                known.size = None if line.status == 304 else line.size
            elif line.digest:
                new_digests.put(line.digest, True)
        elif known:
            cause = cause_of(line)
            known.row.reason = cause.reason if cause else f"redirects ({line.status})"
            known.is_lost &= not (cause and cause.kind == "action")
            known.is_lost &= not line.is_taken_down
    rows = (each.row for each in earlier if each.is_lost and not new_digests.get(each.digest))
    fell = (
        each
        for each in earlier
        if each.size is not None and each.size < each.row.bytes * (1 - _TOLERANCE)
    )
    smaller = (replace(each.row, reason=f"now {size(each.size or 0)}") for each in fell)
    return listed(rows, _largest_first), listed(smaller, _largest_first)


def _largest_first(row: LostRow) -> tuple[int, str]:
    return -row.bytes, row.url


def _is_capture(line: CrawlLine) -> bool:
    if not (200 <= line.status < 300 or line.status == 304) or line.hops.endswith("P"):
        return False
    return line.url.startswith(SCHEMES) and not cause_of(line)


def shrinkage(before: Report, now: Report) -> Sequence[Shrinkage]:
    """The run itself, then its seeds, hosts and types; among each, the greatest loss first."""
    rows = filter(_has_shrunk, _comparisons(before, now))
    return listed(rows, lambda r: (_ORDER.index(r.of), r.measure != "urls", r.now - r.before))


def _has_shrunk(row: Shrinkage) -> bool:
    return row.now < row.before * (1 - _TOLERANCE)


def _comparisons(before: Report, now: Report) -> Iterator[Shrinkage]:
    yield _compared("run", now.job, before.totals, now.totals)

    # With a single seed, the seed's row would repeat the run's.
    if len(before.seeds) > 1:
        reached = SpillingDict(int)
        for seed in now.seeds:
            reached.put(seed.seed, seed.urls)
        for seed in before.seeds:
            yield Shrinkage("seed", seed.seed, "urls", seed.urls, reached.get(seed.seed) or 0)

    hosts = SpillingDict(Counts)
    for host in now.hosts:
        hosts.put(host.host, host)
    for host in before.hosts:
        if host.ok:
            yield _compared("host", host.host, host, hosts.get(host.host) or Counts())

    types = {row.mime: row.urls for row in now.mimetypes}
    for row in before.mimetypes:
        # A response without a type is mostly a redirect or a 304, and has no content to lose.
        if row.mime != "no-type":
            yield Shrinkage("mime", row.mime, "urls", row.urls, types.get(row.mime, 0))


def _compared(of: Literal["run", "host"], name: str, before: Counts, now: Counts) -> Shrinkage:
    """Compares by URLs or bytes, whichever fell further. A host that lost URLs goes by URLs."""
    by_urls = Shrinkage(of, name, "urls", before.ok, now.ok)
    by_bytes = Shrinkage(of, name, "bytes", before.held_bytes, now.held_bytes)
    if now.not_modified_urls and not now.confirmed_bytes:  # no log gives the originals' sizes
        return by_urls
    if of == "host" and _has_shrunk(by_urls):
        return by_urls
    bytes_fell_further = by_bytes.now * by_urls.before < by_urls.now * by_bytes.before
    return by_bytes if bytes_fell_further else by_urls
