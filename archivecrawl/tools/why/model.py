"""What there is to say about one URL."""

from msgspec import Struct

from archivecrawl.common.warc.cdxj import IndexEntry
from archivecrawl.items import Status
from archivecrawl.job.state.logs import CrawlLine

_MEANINGS = {
    "seed": "It is a seed.",
    "spider": "Another project's spider decides what this job fetches.",
    "prerequisite": "Another URL needed it first.",
    "prefix:-": "It is under a prefix that a `-` line bars.",
    "prefix:": "It is under a prefix that a seed, a `+` line or [scope] brings in.",
    "embed": "A page that was captured needs it.",
    "redirect": "A URL that was captured redirects to it.",
    "sitemap": "It is a sitemap of a seed's site.",
    "scheme": "Only http, https and ftp URLs are crawled.",
    "outside": "No seed and nothing in [scope] covers it. Only an embed or a redirect leads there.",
    "scope.exclude:": "It matches an exclusion.",
    "scope.include:": "It matches a pattern to include.",
    "scope.ip_ranges:": "Its host has an address in that range.",
    "scope.max_hops:": "It is too many links away from its seed.",
    "scope.one_page_beyond": "It is outside, but is taken when a page in scope links to it.",
    "scope.rules[": "That is the last of scope.rules with an opinion of it.",
    "filters.": "It is in scope, but that filter keeps it from being fetched.",
    "trap:long-url": "It is longer than scope.max_url_length.",
    "trap:endless-redirects": "More redirects than scope.max_redirects lead to it.",
    "trap:deep-path": "Its path has more segments than scope.max_path_depth.",
    "trap:repeating-path": "Part of its path repeats more often than scope.max_repeats.",
    "trap:repeating-query": "A parameter repeats more often than scope.max_repeats.",
    "trap:same-page": "It is a link of a page with more copies than scope.max_identical_pages.",
}


class Verdict(Struct, frozen=True):
    accepted: bool
    #: The deciding rule and its pattern, as scope.log has them.
    rule: str

    @property
    def meaning(self) -> str:
        """The rule in a sentence; empty for a user's own words."""
        return next((text for start, text in _MEANINGS.items() if self.rule.startswith(start)), "")


class Explanation(Struct):
    url: str
    #: By the latest run's settings, if there is one. A URL that it never met counts as a link.
    verdict: Verdict
    #: By the job as it is now, if that would decide otherwise.
    verdict_now: Verdict | None = None
    #: The latest run's id; empty before the first.
    run: str = ""
    #: How it was reached; None if the run never met it.
    hops: str | None = None
    #: The pages that led to it, from the seed on.
    chain: list[CrawlLine] = []
    line: CrawlLine | None = None
    is_queued: bool = False
    #: From every run, the oldest first.
    records: list[IndexEntry] = []

    @property
    def outcome(self) -> str:
        """What came of it in the latest run, in a few words."""
        if line := self.line:
            known = line.status in set(Status)
            what = Status(line.status).meaning if known else f"{line.mime}, {line.size:,} bytes"
            notes = f" ({line.annotations})" if line.annotations else ""
            return f"{line.status} {what}{notes}, at {line.time}"
        if self.is_queued:
            return "queued, not fetched yet"
        if self.hops is not None:
            return "found, and kept out"
        return "not found: no captured page leads to it" if self.run else "not crawled yet"
