"""What a crawl's logs say it captured, and failed to."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from archivecrawl.common.stand_ins.kinds import kind_in
from archivecrawl.common.status import (
    DISREGARDED,
    DIVERTED,
    GONE,
    TEMPORARY_REDIRECTS,
    TO_LOGIN,
    Status,
    is_failure,
)
from archivecrawl.common.urls import authority, seen_key, target
from archivecrawl.crawl.browser.policy import is_page
from archivecrawl.items import Entry, is_embed, is_from_seed, is_unconfirmed
from archivecrawl.job.archive.takedowns import takedowns_of
from archivecrawl.job.seeds.line import SCHEMES
from archivecrawl.job.state.logs import CrawlLine
from archivecrawl.job.state.runs import Run
from archivecrawl.postprocess.reports.causes import cause_of
from archivecrawl.postprocess.reports.diversions import Diversions
from archivecrawl.postprocess.reports.logs import lines_in_order
from archivecrawl.scope.policy import SITEMAP_PATH

_MISHAPS = ("timeTrunc", "disconnectTrunc", TO_LOGIN, DIVERTED)
_OTHER_METHODS = {"POST", "HEAD", "OPTIONS"}


class Logged(NamedTuple):
    """The pages and the failures that the logs of a crawl and its patches list."""

    pages: list[Entry]
    failures: list[Entry]
    #: The keys of the embeds and the browser's requests that a logged-in crawl left alone.
    left_alone: set[str]


def deserves_retry(status: int, hops: str) -> bool:
    """Whether a patch asks again. It does for a missing embed or seed, but not for a dead link."""
    if status in DISREGARDED or status == Status.UNFETCHABLE or is_unconfirmed(hops):
        return False
    return not 0 < status < 400 and (status not in GONE or is_embed(hops) or is_from_seed(hops))


def read_logs(runs: Sequence[Run]) -> Logged:
    """URLs that are taken down count as neither pages nor failures."""
    withheld = takedowns_of(runs[0].folder).withheld
    pages: dict[str, Entry] = {}
    failures: dict[str, Entry] = {}
    left_alone: set[str] = set()
    diversions = Diversions()
    for line in lines_in_order(runs):
        if line.status < 0 and (cause := cause_of(line)) and cause.kind == "action":
            left_alone.update([seen_key(line.url)] if is_embed(line.hops) else [])
            continue
        words = line.annotations.split(",")
        is_plain = line.url.startswith(SCHEMES) and _OTHER_METHODS.isdisjoint(words)
        if line.hops.endswith("P") or not is_plain or line.url in withheld:
            continue
        diversions.add(line)
        is_stand_in = kind_in(line.annotations) and not is_unconfirmed(line.hops)
        is_mishap = is_stand_in or any(word in _MISHAPS for word in words)
        if is_mishap or deserves_retry(line.status, line.hops) or _may_hide_a_sitemap(line):
            failures[line.url] = _entry(line)
            continue
        # A temporary redirect may lead to a wall, or to a notice of maintenance.
        if line.status not in TEMPORARY_REDIRECTS:
            failures.pop(line.url, None)
        if is_page(line.status, line.mime, line.hops) and "unwritten:" not in line.annotations:
            pages[line.url] = _entry(line)
    for url in diversions.passed:
        failures.pop(url, None)
    # A URL that redirected to a stand-in may have its own content by now.
    for url, wall in diversions.walls.items():
        failures[url] = _entry(replace(wall, url=url, hops=wall.hops.rstrip("R"), via=""))
    failures |= {line.url: _entry(line) for line, _ in diversions}
    return Logged(list(pages.values()), list(failures.values()), left_alone)


def _may_hide_a_sitemap(line: CrawlLine) -> bool:
    """Unlike any other guess, /sitemap.xml may be the only way to many pages."""
    return is_failure(line.status) and target(line.url) == SITEMAP_PATH


def _entry(line: CrawlLine) -> Entry:
    url = line.url
    return Entry(seen_key(url), authority(url), 0, 0, url, line.hops, line.via, line.seed)
