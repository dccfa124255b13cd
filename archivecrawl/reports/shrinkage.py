"""What a run has less of than the one before it."""

from collections.abc import Iterator

from archivecrawl.reports.model import Counts, MimeRow, Report, Shrinkage

#: A living site differs a little from one run to the next.
_TOLERANCE = 0.1


def shrinkage(before: Report, now: Report) -> list[Shrinkage]:
    """The run itself, then its seeds, hosts and types; among each, the greatest loss first."""
    order = ("run", "seed", "host", "mime")
    rows = [row for row in _pairs(before, now) if row.now < row.before * (1 - _TOLERANCE)]
    # Where there are fewer URLs, fewer bytes are no news.
    fewer = {(row.of, row.name) for row in rows if row.measure == "urls"}
    rows = [row for row in rows if row.measure == "urls" or (row.of, row.name) not in fewer]
    return sorted(rows, key=lambda r: (order.index(r.of), r.measure != "urls", r.now - r.before))


def _pairs(before: Report, now: Report) -> Iterator[Shrinkage]:
    # "Not modified" comes without the size and the type that the whole answer would have had.
    is_whole = not now.totals.not_modified_urls
    yield Shrinkage("run", now.job, "urls", before.totals.ok, now.totals.ok)
    if is_whole:
        yield Shrinkage("run", now.job, "bytes", before.totals.bytes, now.totals.bytes)

    seeds = {row.seed: row.urls for row in now.seeds}
    # Of a single seed, the run's own row says it all.
    for seed in before.seeds if len(before.seeds) > 1 else ():
        yield Shrinkage("seed", seed.seed, "urls", seed.urls, seeds.get(seed.seed, 0))

    hosts: dict[str, Counts] = {row.host: row for row in now.hosts}
    for old in before.hosts:
        new = hosts.get(old.host, Counts())
        yield Shrinkage("host", old.host, "urls", old.ok, new.ok)
        if old.ok and not new.not_modified_urls:
            yield Shrinkage("host", old.host, "bytes", old.bytes, new.bytes)

    types = {row.mime: row for row in now.mimetypes}
    for row in before.mimetypes if is_whole else ():
        yield Shrinkage("mime", row.mime, "urls", row.urls, types.get(row.mime, MimeRow("")).urls)
