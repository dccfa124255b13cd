"""Finds in a run's logs the links that an exclusion kept out."""

from archivecrawl.common.status import Status
from archivecrawl.common.urls import UrlPattern
from archivecrawl.job.state.logs import CrawlLine, ScopeLine, crawl_lines, scope_lines
from archivecrawl.job.state.runs import Run

_RULE = "scope.exclude:"


def excluded_links(run: Run, pattern: str) -> list[tuple[str, str, str, str]]:
    """Each with its URL, hops, referrer and seed: taken from a queue, or never queued."""
    search = UrlPattern(pattern, if_given_up=True).search
    dequeued = (line for line in crawl_lines(run, _RULE) if line.status == Status.OUT_OF_SCOPE)
    found: dict[str, CrawlLine | ScopeLine] = {}
    for lines in (dequeued, scope_lines(run, _RULE)):
        for line in lines:
            if line.url not in found and search(line.url):
                found[line.url] = line
    # scope.log does not name a link's seed, but its page's line in crawl.log does.
    pages = {line.via for line in found.values()}
    seeds = {line.url: line.seed for line in crawl_lines(run) if line.url in pages}
    return [(url, line.hops, line.via, seeds.get(line.via, "")) for url, line in found.items()]
