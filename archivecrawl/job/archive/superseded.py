"""Which captures replay must pass over, because a better attempt at the same URL was stored.

Replay tools choose among a URL's captures by time alone. So they would show the error that came
before a retry, or follow the redirect of a cookie check round and round.
"""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import groupby
from pathlib import Path

from archivecrawl.common.status import REDIRECTS
from archivecrawl.common.warc.cdxj import SUPERSEDED, IndexEntry, key_of, read_lines, sorted_lines
from archivecrawl.job.archive.captures import warc_time
from archivecrawl.job.config.frontier import RevisitConfig
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.patches import read_patch_state
from archivecrawl.job.state.runs import Run, all_runs

_PARTIAL = "206"
#: Statuses after which a crawl may ask for the URL again.
_PROVISIONAL = {*map(str, (*REDIRECTS, 401, 403, 408, 429, *range(500, 600))), _PARTIAL}
_MAY_BE_PROVISIONAL = re.compile(rb'"status":"(?!200)|"truncated":|"standIn":')
_PREFIX = SUPERSEDED.encode()


def superseded(folder: JobFolder, indexes: list[Path], since: str = "") -> Iterator[IndexEntry]:
    """The superseded captures in these indexes, marked as such or not, from the run `since` on.

    A patch's attempts count with those of the crawl that it repairs.
    """
    runs = all_runs(folder)
    ids, crawls = [run.id for run in runs], [_crawl_of(run) for run in runs]
    wanted = {crawl for run, crawl in zip(runs, crawls, strict=True) if run.id >= since}
    by_crawl = defaultdict(list)
    for path in indexes:
        if (number := bisect(ids, warc_time(path.name))) and crawls[number - 1] in wanted:
            by_crawl[crawls[number - 1]].append(path)
    for run, paths in by_crawl.items():
        settings, visit_length = run.settings(), float("inf")
        if settings.get("frontier", {}).get("order") == "revisit":
            visit_length = settings.get("revisit", {}).get("min", RevisitConfig().min)
        for captures in _repeated(paths):
            for visit in _visits(captures, visit_length):
                best = max(reversed(visit), key=_rank)
                yield from (each for each in visit if each is not best and not _is_final(each))


def _crawl_of(run: Run) -> Run:
    patch_state = read_patch_state(run)
    return Run(run.folder, patch_state.of) if patch_state else run


def _repeated(indexes: list[Path]) -> Iterator[list[IndexEntry]]:
    """The captures of each request that may have been made twice, the oldest first."""

    def lines() -> Iterator[bytes]:
        return (line.removeprefix(_PREFIX) for line in read_lines(indexes))

    doubtful = {hash(key_of(line)) for line in lines() if _MAY_BE_PROVISIONAL.search(line)}
    candidates = sorted_lines(line for line in lines() if hash(key_of(line)) in doubtful)
    for _, same_key in groupby(candidates, key_of):
        requests = defaultdict(list)
        for line in same_key:
            # A damaged line is for `verify` to report.
            with suppress(ValueError):
                entry = IndexEntry.parse(line)
                order = (entry.timestamp, entry.filename, int(entry.offset))
                requests[entry.url, entry.method, entry.request_body].append((order, entry))
        for captures in requests.values():
            if len(captures) > 1:
                yield [entry for _, entry in sorted(captures, key=lambda pair: pair[0])]


def _visits(captures: list[IndexEntry], length: float) -> list[list[IndexEntry]]:
    """Groups a URL's captures by visit. A new visit begins after `length` seconds or more."""
    visits: list[list[IndexEntry]] = []
    for capture in captures:
        if not visits or (_time(capture) - _time(visits[-1][0])).total_seconds() >= length:
            visits.append([])
        visits[-1].append(capture)
    return visits


def _time(entry: IndexEntry) -> datetime:
    return datetime.strptime(entry.timestamp[:14], "%Y%m%d%H%M%S")


def _is_final(entry: IndexEntry) -> bool:
    return entry.status not in _PROVISIONAL and not (entry.truncated or entry.stand_in)


def _rank(entry: IndexEntry) -> tuple[bool, int, bool]:
    """A whole answer beats the longest part of one, and that beats a redirect or an error."""
    is_content = entry.status.startswith("2") and not entry.stand_in
    is_final = _is_final(entry)
    return is_final and entry.status < "400", int(entry.length) if is_content else 0, is_final
