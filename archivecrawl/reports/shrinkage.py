"""What a run has less of than the one before it."""

from collections.abc import Iterator, Sequence
from typing import Literal

from archivecrawl.reports.model import Counts, Report, Shrinkage
from archivecrawl.reports.overflow import Shelf, listed

#: A living site differs a little from one run to the next.
_TOLERANCE = 0.1
_ORDER = ("run", "seed", "host", "mime")


def shrinkage(before: Report, now: Report) -> Sequence[Shrinkage]:
    """The run itself, then its seeds, hosts and types; among each, the greatest loss first."""
    rows = filter(_has_shrunk, _comparisons(before, now))
    return listed(rows, lambda r: (_ORDER.index(r.of), r.measure != "urls", r.now - r.before))


def _has_shrunk(row: Shrinkage) -> bool:
    return row.now < row.before * (1 - _TOLERANCE)


def _comparisons(before: Report, now: Report) -> Iterator[Shrinkage]:
    yield _compared("run", now.job, before.totals, now.totals)

    # Of a single seed, the run's own row says it all.
    if len(before.seeds) > 1:
        reached = Shelf(int)
        for seed in now.seeds:
            reached.put(seed.seed, seed.urls)
        for seed in before.seeds:
            yield Shrinkage("seed", seed.seed, "urls", seed.urls, reached.get(seed.seed) or 0)

    hosts = Shelf(Counts)
    for host in now.hosts:
        hosts.put(host.host, host)
    for host in before.hosts:
        if host.ok:
            yield _compared("host", host.host, host, hosts.get(host.host) or Counts())

    if not now.totals.not_modified_urls:
        types = {row.mime: row.urls for row in now.mimetypes}
        for row in before.mimetypes:
            yield Shrinkage("mime", row.mime, "urls", row.urls, types.get(row.mime, 0))


def _compared(of: Literal["run", "host"], name: str, before: Counts, now: Counts) -> Shrinkage:
    by_urls = Shrinkage(of, name, "urls", before.ok, now.ok)
    # Where there are fewer URLs, fewer bytes are no news. And "not modified" comes without the
    # size, or the type, that the whole answer would have had.
    if _has_shrunk(by_urls) or now.not_modified_urls:
        return by_urls
    return Shrinkage(of, name, "bytes", before.bytes, now.bytes)
