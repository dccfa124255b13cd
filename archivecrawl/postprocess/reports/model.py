"""A report's data. As JSON it is `report.json`; every other form is made from it."""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct, field

from archivecrawl.common.languages import known_languages
from archivecrawl.common.units import counted
from archivecrawl.job.state.patches import PatchState
from archivecrawl.job.state.status import ReasonCode, State

#: Incremented when a field changes meaning or is removed, and not when one is added.
FORMAT = 1

Verdict = Literal["good", "doubtful", "bad"]
#: A note is worth knowing, and does not bear on the verdict.
Level = Verdict | Literal["note"]


class Counts(Struct, kw_only=True, gc=False):
    """The URL and byte counts of a host or a whole run."""

    #: Answered, with any status. Bytes are of bodies as sent.
    urls: int = 0
    bytes: int = 0
    #: Answered with 2xx or "not modified". Prerequisites do not count.
    ok: int = 0
    #: Answered with 4xx or 5xx. Prerequisites and the crawler's own guesses do not count.
    #: Here and below, down to `left_alone`, only a URL's last attempt counts.
    http_errors: int = 0
    failed: int = 0
    #: Queued, and then left out on purpose.
    disregarded: int = 0
    #: Answered, but cut short or not written.
    incomplete: int = 0
    #: Answered with a page that is not the site, such as a browser check.
    stand_ins: int = 0
    missing_embeds: int = 0
    #: Kept out by robots.txt, by the scope, as traps and by budgets.
    robots: int = 0
    out_of_scope: int = 0
    traps: int = 0
    over_budget: int = 0
    #: Not fetched by a logged-in crawl, since that might have changed the site.
    left_alone: int = 0
    #: Left as the tools of known software, or as bringing nothing new.
    left: int = 0
    remaining: int = 0
    duplicate_urls: int = 0
    duplicate_bytes: int = 0
    not_modified_urls: int = 0
    not_modified_bytes: int = 0
    #: The size of the earlier captures that "not modified" confirmed.
    confirmed_bytes: int = 0

    @property
    def processed(self) -> int:
        return self.urls + self.failed + self.disregarded

    @property
    def held_bytes(self) -> int:
        """As if every "not modified" had been sent whole."""
        return self.bytes + self.confirmed_bytes

    @property
    def already_archived(self) -> int:
        return self.duplicate_urls + self.not_modified_urls

    @property
    def novel_urls(self) -> int:
        return self.urls - self.already_archived

    @property
    def novel_bytes(self) -> int:
        return self.bytes - self.duplicate_bytes - self.not_modified_bytes


class HostRow(Counts, gc=False):
    """One host's counts."""

    #: With its port, unless that is the scheme's own. Name lookups have the host `dns:`.
    host: str


class SeedRow(Struct, gc=False):
    """The outcome of one seed."""

    seed: str
    outcome: Literal[
        "failed", "parked", "not tried", "diverted", "taken down", "redirected", "captured"
    ]
    status: int = 0
    redirect: str = ""
    #: Where its redirects end, and the status there: 0 if that is not known.
    final_url: str = ""
    final_status: int = 0
    #: What went wrong, in words.
    reason: str = ""
    #: Answered URLs that were reached from it.
    urls: int = 0


class MimeRow(Struct, gc=False):
    """The responses of one media type."""

    mime: str
    urls: int = 0
    bytes: int = 0


class StatusRow(Struct, gc=False):
    """The crawl.log lines with one status."""

    status: int
    meaning: str
    urls: int
    #: How many of these went wrong, but have a later line for their URL.
    superseded: int = 0


class SourceRow(Struct, gc=False):
    """How many URLs one seed led to on one host."""

    seed: str
    host: str
    urls: int


class Example(Struct, gc=False):
    """A URL, and the page on which it was found."""

    url: str
    via: str


class Group(Struct, gc=False):
    """The URLs of one host that are not in the archive, or not whole, for one reason."""

    host: str
    #: One of error, failure, incomplete, diverted, render, robots, scope, trap, budget, blocked
    #: and queued; or a stand-in's annotation, such as `notTheSite:check`.
    kind: str
    reason: str
    urls: int = 0
    examples: list[Example] = []


class LeftAlone(Struct, gc=False):
    """The URLs that a logged-in crawl did not fetch, for one reason."""

    #: One of token, verb, marked, form, guess, admin and logout.
    reason: str
    meaning: str
    urls: int = 0
    examples: list[Example] = []


class ShapeRow(Struct, gc=False):
    """The links of one URL shape on one host."""

    host: str
    shape: str
    #: Pages that were fetched, those of them that had new content, and URLs that were left.
    fetched: int
    new: int
    left: int
    #: Why the first of those was left.
    reason: str = ""
    #: What the operator last did with it: "left" or "brought back".
    ruling: str = ""
    example: str = ""
    left_example: str = ""


class FoundHost(Struct, gc=False):
    """An outside host that has pages in `scope.languages`, or that a national site moved to."""

    host: str
    language: str = ""
    #: Its pages in the language, and all those that had enough text to tell.
    in_language: int = 0
    judged: int = 0
    #: The SURT prefixes that a move brought into the scope, with spaces between them.
    moved_to: str = ""
    example: str = ""
    #: The page that first led to the host.
    via: str = ""

    @property
    def evidence(self) -> str:
        if self.moved_to:
            return "A national site moved here"
        name = known_languages().get(self.language, self.language).replace("_", " ").title()
        return f"{self.in_language} of {counted(self.judged, 'page')} in {name}"


class LostRow(Struct, gc=False):
    """A URL that the previous run captured, and this one did not, or with fewer bytes."""

    url: str
    mime: str
    bytes: int
    #: What became of it in this run.
    reason: str
    #: Where the previous run found it.
    via: str


class ProgressRow(Struct, gc=False):
    """A line of progress-statistics.log."""

    time: str
    discovered: int
    queued: int
    downloaded: int
    urls_per_second: float
    average_urls_per_second: float
    bytes_per_second: float
    average_bytes_per_second: float
    failures: int
    connections: int
    memory: int
    peak_memory: int
    congestion: float
    max_depth: int
    average_depth: int


class Interval(Struct, gc=False):
    """What was finished from `start` on, in seconds since the epoch."""

    start: int
    urls: int = 0
    bytes: int = 0
    #: Failures and HTTP errors, but not those of prerequisites and guesses.
    errors: int = 0


class Shrinkage(Struct, gc=False):
    """A count that fell since the previous run."""

    of: Literal["run", "host", "seed", "mime"]
    name: str
    measure: Literal["urls", "bytes"]
    before: int
    now: int


class Finding(Struct, gc=False):
    """One statement about a crawl's quality."""

    level: Level
    #: The part of the report that has the details.
    topic: str
    text: str


class Report(Struct, kw_only=True):
    """A run's report. A patch's traffic is its own, but its verdict covers its crawl too."""

    format: int = FORMAT
    job: str
    run: str
    #: When building the report began.
    made: str = ""
    #: The size of the logs that it was made from, which shows whether it is up to date.
    log_bytes: int = 0
    state: State
    reason: str = ""
    reason_code: ReasonCode = ""
    seconds: float = 0
    verdict: Verdict = "good"
    findings: list[Finding] = []
    totals: Counts = field(default_factory=Counts)
    seeds: Sequence[SeedRow] = []
    #: Hosts that had a URL queued. A host that was only linked to is in `kept_out` alone.
    hosts: Sequence[HostRow] = []
    mimetypes: list[MimeRow] = []
    statuses: list[StatusRow] = []
    sources: Sequence[SourceRow] = []
    missing_embeds: Sequence[Group] = []
    problems: Sequence[Group] = []
    kept_out: Sequence[Group] = []
    left_alone: list[LeftAlone] = []
    shapes: Sequence[ShapeRow] = []
    found_hosts: Sequence[FoundHost] = []
    #: The hosts from which a secret was withheld, as their certificates could not be verified.
    unverified: list[str] = []
    #: Pages that were opened in the browser, and those that could not be rendered in full.
    rendered: int = 0
    failed_renders: int = 0
    #: Of a patch run: how many pages replay whole, before it and after.
    patch: PatchState | None = None
    #: The run that `shrunk` and `lost` compare with, if there is one.
    previous_run: str = ""
    shrunk: Sequence[Shrinkage] = []
    lost: Sequence[LostRow] = []
    #: URLs that both runs captured, and whose size fell by over a tenth. The largest first.
    smaller: Sequence[LostRow] = []
    #: The share of the previous run's bytes that `lost` makes up.
    lost_share: float = 0
    progress: list[ProgressRow] = []
    #: For charts: a hundred intervals at most, each `timeline_step` seconds long.
    timeline: list[Interval] = []
    timeline_step: int = 1

    def real_hosts(self) -> Iterator[HostRow]:
        """The rows of `hosts`, without those that stand for a scheme such as `dns:`."""
        return (row for row in self.hosts if not row.host.endswith(":"))

    @property
    def hosts_visited(self) -> int:
        return sum(row.urls > 0 for row in self.real_hosts())
