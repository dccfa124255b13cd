"""What a run has less of than the one before it."""

from collections.abc import Iterator, Sequence
from typing import Literal

from archivecrawl.postprocess.reports.model import Counts, Report, Shrinkage
from archivecrawl.postprocess.reports.overflow import Shelf, listed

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

    types = {row.mime: row.urls for row in now.mimetypes}
    for row in before.mimetypes:
        # A response without a type is mostly a redirect or a 304, and has no content to lose.
        if row.mime != "no-type":
            yield Shrinkage("mime", row.mime, "urls", row.urls, types.get(row.mime, 0))


def _compared(of: Literal["run", "host"], name: str, before: Counts, now: Counts) -> Shrinkage:
    """By URLs if those shrank, or else by bytes. The run goes by whichever has fallen further."""
    by_urls = Shrinkage(of, name, "urls", before.ok, now.ok)
    by_bytes = Shrinkage(of, name, "bytes", before.held_bytes, now.held_bytes)
    if now.not_modified_urls and not now.confirmed_bytes:  # no log gives the originals' sizes
        return by_urls
    if of == "host" and _has_shrunk(by_urls):
        return by_urls
    bytes_fell_further = by_bytes.now * by_urls.before < by_urls.now * by_bytes.before
    return by_bytes if bytes_fell_further else by_urls
