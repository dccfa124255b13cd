"""What a crawl's logs say it captured, and failed to."""

from collections.abc import Iterable
from typing import NamedTuple

from archivecrawl.browser.choice import is_page
from archivecrawl.items import Entry
from archivecrawl.items.status import DISREGARDED, TEMPORARY_REDIRECTS, TO_LOGIN, Status
from archivecrawl.job.seed_line import SCHEMES
from archivecrawl.reports.causes import is_embed, is_guess
from archivecrawl.reports.diversions import Diversions
from archivecrawl.state.logs import CrawlLine, crawl_lines
from archivecrawl.state.runs import Run
from archivecrawl.urls import authority, seen_key

_GONE = (404, 410)
_MISHAPS = ("timeTrunc", "disconnectTrunc", TO_LOGIN)
_OTHER_METHODS = {"POST", "HEAD", "OPTIONS"}


class Logged(NamedTuple):
    pages: list[Entry]
    failures: list[Entry]


def deserves_retry(status: int, hops: str) -> bool:
    """A page that was not found is a dead link. An embed is missed enough to ask again."""
    if status in DISREGARDED or status == Status.UNFETCHABLE or is_guess(hops):
        return False
    return not 0 < status < 400 and (status not in _GONE or is_embed(hops))


def read_logs(runs: Iterable[Run]) -> Logged:
    pages: dict[str, Entry] = {}
    failures: dict[str, Entry] = {}
    diversions = Diversions()
    for line in (line for run in runs for line in crawl_lines(run)):
        words = line.annotations.split(",")
        is_plain = line.url.startswith(SCHEMES) and _OTHER_METHODS.isdisjoint(words)
        if line.hops.endswith("P") or not is_plain:
            continue
        diversions.add(line)
        if deserves_retry(line.status, line.hops) or any(word in _MISHAPS for word in words):
            failures[line.url] = _entry(line)
            continue
        # It may lead to a wall, or to a notice of maintenance.
        if line.status not in TEMPORARY_REDIRECTS:
            failures.pop(line.url, None)
        if is_page(line.status, line.mime, line.hops) and "unwritten:" not in line.annotations:
            pages[line.url] = _entry(line)
    failures |= {line.url: _entry(line) for line in diversions}
    return Logged(list(pages.values()), list(failures.values()))


def _entry(line: CrawlLine) -> Entry:
    url = line.url
    return Entry(seen_key(url), authority(url), 0, 0, url, line.hops, line.via, line.seed)
