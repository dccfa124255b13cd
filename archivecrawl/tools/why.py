"""Explains why a URL is crawled or not, from the job's logs, queues, indexes and rules."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial

from msgspec import Struct

from archivecrawl.common.errors import JobError
from archivecrawl.common.status import TAKEN_DOWN
from archivecrawl.common.units import counted
from archivecrawl.common.urls import authority, origin, resolve, seen_key, target
from archivecrawl.common.warc.cdxj import IndexEntry
from archivecrawl.crawl.processors.filters import Filter, before_response
from archivecrawl.fetch.prefetch.robots_rules import MAX_SIZE, RobotsRules, robots_text
from archivecrawl.frontier.queue_view import queued_entries
from archivecrawl.frontier.stores.protocol import NEVER
from archivecrawl.items import IN_SITEMAP, LISTED_SITEMAP, TOO_OLD, Capture, Entry, Status
from archivecrawl.job.archive.captures import captures_by_any_method, captures_of, read_capture
from archivecrawl.job.archive.takedowns import takedowns_of
from archivecrawl.job.config.check import check
from archivecrawl.job.job import Job
from archivecrawl.job.secrets import hide_passwords
from archivecrawl.job.seeds.line import bare, seed_url
from archivecrawl.job.seeds.reader import seed_urls
from archivecrawl.job.state.amendments import Add, Amendment, Amendments
from archivecrawl.job.state.logs import (
    FOREIGN,
    LEFT,
    CrawlLine,
    column,
    crawl_lines,
    log_time,
    scope_lines,
)
from archivecrawl.job.state.patches import crawl_and_patches
from archivecrawl.job.state.runs import Run, all_runs, latest_run
from archivecrawl.postprocess.reports.found_hosts import FoundHosts
from archivecrawl.postprocess.reports.logs import lines_in_order
from archivecrawl.rules import Subject
from archivecrawl.scope.address_lookup import AddressLookup
from archivecrawl.scope.language_credit import is_front_page, section_of
from archivecrawl.scope.links import LOGGED_LENGTH
from archivecrawl.scope.policy import (
    BY_LANGUAGE,
    NEEDS_ADDRESS,
    NOT_MODIFIED_SINCE,
    OF_SEED,
    build_scope,
)

_BRING_BACK = "`archivecrawl bring-back JOB URL` queues it again, with the rest of its shape."
_MEANINGS = {
    TAKEN_DOWN: "It is taken down, so no crawl fetches it and its captures are withheld.",
    "seed": "It is a seed.",
    "spider": "Another project's spider decides what this job fetches.",
    "prerequisite": "Another URL needed it first.",
    "prefix:-": "It is under a prefix that a `-` line bars.",
    "prefix:": "It is under a prefix that a seed, a `+` line or [scope] brings in.",
    "embed": "A page that was captured needs it.",
    "redirect": "A URL that was captured redirects to it.",
    "sitemap": "It is a sitemap of a seed's site.",
    "listed": "A seed that is a sitemap or a feed lists it.",
    "scheme": "Only http, https and ftp URLs are crawled.",
    "outside": "No seed and nothing in [scope] covers it. Only an embed or a redirect leads there.",
    "scope.exclude:": "It matches an exclusion.",
    "scope.include:": "It matches a pattern to include.",
    "scope.ip_ranges:": "Its host has an address in that range.",
    FOREIGN: "Too few pages of its host, or of that section of it, are in scope.languages.",
    "scope.languages:referrer": "Its referrer is outside, and is not in scope.languages either.",
    "scope.languages": (
        "It is outside, but a link from a page in scope or in the language makes it a probe."
    ),
    "scope.lastmod_since": "A sitemap or a feed lists it with a date before that.",
    "scope.linked_files": (
        "It is outside, but a document or media file is taken when a page in scope on its site "
        "links to it."
    ),
    "scope.max_hops:": "It is too many links away from its seed.",
    "scope.one_page_beyond": "It is outside, but is taken when a page in scope links to it.",
    "scope.rules[": "That is the last of scope.rules with an opinion of it.",
    "filters.": "It is in scope, but that filter keeps it from being fetched.",
    "trap:long-url": "It is longer than scope.max_url_length.",
    "trap:endless-redirects": "More redirects than scope.max_redirects lead to it.",
    "trap:deep-path": "Its path has more segments than scope.max_path_depth.",
    "trap:repeating-path": "Part of its path repeats more often than scope.max_repeats.",
    "trap:repeating-query": "A parameter repeats more often than scope.max_repeats.",
    "trap:same-page": "It is a link of a page that its host had served too many copies of.",
    "left:barren:": f"Pages of that URL shape have brought nothing new. {_BRING_BACK}",
    "left:session:": f"It differs from a fetched URL only in that session id. {_BRING_BACK}",
    "left:tool:": f"It is one of that software's tools, and no page of the site. {_BRING_BACK}",
    "left:history:": "It is an old version, or a list of them. scope.histories = true takes those.",
    "left:operator:": f"The operator left that URL shape. {_BRING_BACK}",
}
_LONGEST_CHAIN = 100
_HOST_AND_SEED_BUDGETS = ("urls_per_host", "bytes_per_host", "urls_per_seed", "bytes_per_seed")


class Verdict(Struct, frozen=True, omit_defaults=True):
    """The decision of the scope and the filters on one URL."""

    accepted: bool
    #: The deciding rule and its pattern, as scope.log has them.
    rule: str
    #: For `scope.languages`: what the pages of its host showed. For a take-down: when, and why.
    evidence: str = ""

    @property
    def meaning(self) -> str:
        """The rule in a sentence; empty for a user's own words."""
        texts = (text for start, text in _MEANINGS.items() if self.rule.startswith(start))
        return f"{next(texts, '')} {self.evidence}".strip()


class Explanation(Struct):
    """What `archivecrawl why` says about one URL."""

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
    #: The Disallow of robots.txt that kept it out, or would; empty if none.
    disallow: str = ""
    #: The budget that keeps it queued, with its key; empty if none.
    budget: str = ""
    #: The run is in Redis, so the folder may lack some of its queued URLs and its workers' logs.
    is_partial: bool = False

    @property
    def outcome(self) -> str:
        """What came of it in the latest run, in a few words."""
        if self.verdict.rule == TAKEN_DOWN and not (self.line and self.line.status < 0):
            return f"captured at {self.line.time}, and withheld" if self.line else "withheld"
        if line := self.line:
            known = line.status in set(Status)
            what = Status(line.status).meaning if known else f"{line.mime}, {line.size:,} bytes"
            notes = f" ({line.annotations})" if line.annotations else ""
            return f"{line.status} {what}{notes}, at {line.time}"
        if self.budget:
            return f"queued, and held back by {self.budget}"
        if self.is_queued:
            return "queued, not fetched yet"
        if self.hops is not None:
            return (
                "found, and left" if self.verdict.rule.startswith(LEFT) else "found, and kept out"
            )
        if self.verdict.rule == FOREIGN and not self.records:
            return "not fetched; further links to such a host are not logged"
        if self.is_partial:
            return "not found here: it may be queued in Redis, or in another machine's logs"
        if self.records:
            return "not met in the latest run, but captured by an earlier one"
        return "not found: no captured page leads to it" if self.run else "not crawled yet"


def verdict_of(
    entry: Entry, job: Job, seeds: Iterable[str], amendments: Iterable[Amendment]
) -> Verdict:
    scope = build_scope(job, seeds)
    for amendment in amendments:
        scope.amend(amendment)
    subject = Subject.of_entry(entry)
    if scope.judge(subject) == NEEDS_ADDRESS:
        # In a thread, since the caller may have an event loop of its own.
        with ThreadPoolExecutor(1) as thread:
            lookup = AddressLookup(scope).look_up([entry.url, entry.via])
            thread.submit(asyncio.run, lookup).result()
    decision = scope.judge(subject)
    capture = Capture(entry, job.config_for(entry.url))
    if decision.accepted and Filter(["fetch"], job.folder, before_response).rejects(capture):
        return Verdict(False, capture.annotations[-1])
    return Verdict(*decision)


def as_run(job: Job, run: Run, tables: Iterable[str] = ("scope", "filters")) -> Job:
    """The job with these tables as a run had them, from its command line too."""
    if not (table := run.settings()):
        return job
    layer, problems = check({key: table[key] for key in table.keys() & tables})
    if problems:
        raise JobError(f"{run.settings_file}: {problems[0].key}: {problems[0].cause}")
    others = {key: value for key, value in job.settings.items() if key not in layer}
    return replace(job, profile={}, project={}, own=others | layer, command_line={})


def explain(job: Job, written: str) -> Explanation:
    """Takes the URL as one would write a seed. Reads whole logs, and so may take a while."""
    url = seed_url(bare(written)) or resolve(bare(written))
    if not url:
        raise JobError(f"{written[:200]!r} is not a URL.")
    job.folder.require()
    explanation = _explain(job, url)
    if event := takedowns_of(job.folder).withheld.last_event(url):
        under = f", for all under {event.url}" * event.prefix
        evidence = f"The reason, given on {event.when.date()}{under}: {event.reason}"
        explanation.verdict = Verdict(False, TAKEN_DOWN, evidence)
        explanation.verdict_now = None
    return explanation


def _explain(job: Job, url: str) -> Explanation:
    if run := latest_run(job.folder) or next(reversed(all_runs(job.folder)), None):
        # A patch knows only of the few URLs that it went back for.
        crawl, *patches = crawl_and_patches(run)
        knowing = (patch for patch in reversed(patches) if _line_of(patch, url))
        return _explain_in_run(job, next(knowing, crawl), url)
    verdict = verdict_of(_assumed_entry(url, _seeds(job)), job, _seeds(job), ())
    return Explanation(hide_passwords(url), verdict)


def _explain_in_run(job: Job, run: Run, url: str) -> Explanation:
    amendments = Amendments(run).read_new()
    line = _line_of(run, url)
    queued = None if line else next((e for e in queued_entries(run) if _same_url(e.url, url)), None)
    logged = column(url[:LOGGED_LENGTH])
    rejections = () if line or queued else scope_lines(run, logged)
    rejection = next((each for each in rejections if each.url == logged), None)

    entry = None
    if met := line or queued or rejection:
        entry = Entry(seen_key(url), authority(url), 0, 0, url, met.hops, met.via)
    chain = _chain(crawl_and_patches(run)[: None if run.is_patch else 1], met.via) if met else []
    if entry:
        entry.seed = chain[0].url if chain else url
        entry.context = queued.context if queued else _context(entry, line, chain)
        if (
            rejection
            and rejection.rule == NOT_MODIFIED_SINCE.rule
            and job.config.scope.lastmod_since
        ):
            entry.context = TOO_OLD

    def judge(job: Job, seeds: Callable[[], Iterable[str]], made: list[Amendment]) -> Verdict:
        supposed = entry or _assumed_entry(url, _with_added(seeds(), made))
        return verdict_of(supposed, job, seeds(), made)

    if any(seed_urls(_with_added(run.seeds(), amendments))) or run.is_shared:
        earlier = [a for a in amendments if not line or log_time(a.at.timestamp()) <= line.time]
        if rejection:
            verdict = Verdict(False, rejection.rule)
        else:
            verdict = judge(as_run(job, run), run.seeds, earlier)
        # A job that names no seeds of its own is crawled from its latest run's.
        seeds = partial(_seeds, job) if any(seed_urls(_seeds(job))) else run.seeds
        now = judge(job, seeds, amendments)
    else:
        verdict = now = Verdict(bool(met), "spider")
    if verdict.rule == BY_LANGUAGE.rule:
        verdict = _by_language(run, url, line, is_met=bool(met))
    # Only a crawl can learn a trap, so that verdict cannot be reached again here.
    is_learned = verdict.rule.startswith((LEFT, "trap:same-page", "scope.languages:"))
    has_changed = now.accepted != verdict.accepted and not is_learned
    return Explanation(
        hide_passwords(url),
        verdict,
        now if has_changed else None,
        run.id,
        met.hops if met else None,
        chain,
        line,
        queued is not None,
        [each for each in captures_by_any_method(job.folder, url) if _same_url(each.url, url)],
        _robots_rule(job, url, line),
        _budget(job, run, queued) if queued and queued.due >= NEVER else "",
        is_partial=run.is_shared,
    )


def _budget(job: Job, run: Run, entry: Entry) -> str:
    """An entry names only a domain's budget. Any other is one of those that the run set for it."""
    if entry.held_back_by:
        return f"its domain's budget, limits.{entry.held_back_by}"
    limits = as_run(job, run, ("limits", "overrides")).config_for(entry.url).limits
    keys = (key for key in _HOST_AND_SEED_BUDGETS if getattr(limits, key))
    return " or ".join(f"limits.{key} = {getattr(limits, key):,}" for key in keys) or "a budget"


def _by_language(run: Run, url: str, line: CrawlLine | None, *, is_met: bool) -> Verdict:
    """What became of a probe, by the lines of its host in crawl.log."""
    host, found, last_refused = authority(url), FoundHosts(), False
    for each in lines_in_order([run], host):
        if authority(each.url) == host and not each.hops.endswith("P"):
            found.add(each)
            if section_of(each.url) == section_of(url) and not is_front_page(each.url):
                last_refused = FOREIGN in each.annotations
    row = found.get(host)
    pages = f"{row.in_language} of {counted(row.judged, 'page')}" if row and row.judged else ""
    evidence = pages and f"In the language there: {pages}."
    if line.annotations == FOREIGN if line else last_refused and not is_met:
        return Verdict(False, FOREIGN, evidence)
    return Verdict(True, BY_LANGUAGE.rule, evidence)


def _seeds(job: Job) -> Iterator[str]:
    return job.seeds(lambda problem: None)


def _with_added(seeds: Iterable[str], amendments: list[Amendment]) -> Iterator[str]:
    yield from seeds
    for amendment in amendments:
        if isinstance(amendment, Add):
            yield from amendment.seeds


def _assumed_entry(url: str, seeds: Iterable[str]) -> Entry:
    """A URL that no page has led to: a seed if it is one, or else a link on the first seed."""
    entry, first = Entry.for_seed(url), ""
    for seed in seed_urls(seeds):
        if seed == url:
            return entry
        first = first or seed
    entry.hops, entry.via, entry.seed = "L", first, first
    return entry


def _context(entry: Entry, line: CrawlLine | None, chain: list[CrawlLine]) -> str:
    """The logs do not say where in a page a link was, but a fetch shows what it must have been."""
    if entry.hops.endswith("M"):
        if not (line and line.status != Status.OUT_OF_SCOPE):
            return IN_SITEMAP
        if "P" in entry.hops or any(each.status == 200 and "html" in each.mime for each in chain):
            return LISTED_SITEMAP
        is_sitemap = line.mime.endswith(("/xml", "gzip")) or "sitemap" in target(entry.url)
        return (LISTED_SITEMAP if is_sitemap else IN_SITEMAP) + OF_SEED
    return "css" if line or (chain and chain[-1].mime == "text/css") else ""


def _same_url(one: str, other: str) -> bool:
    return one == other or seen_key(hide_passwords(one)) == seen_key(hide_passwords(other))


def _line_of(run: Run, url: str) -> CrawlLine | None:
    """The URL's last line. A fetch as a prerequisite counts only if there is no other."""
    logged = column(url)
    lines = crawl_lines(run, logged.partition("?")[0])
    last = deque((line for line in lines if _same_url(line.url, logged)), maxlen=_LONGEST_CHAIN)
    return max(last, key=lambda line: (not line.hops.endswith("P"), line.time), default=None)


def _robots_rule(job: Job, url: str, line: CrawlLine | None) -> str:
    """By the URL's line in the log or, if it has none, by the last robots.txt that was captured."""
    if line:
        is_forbidden = line.status == Status.FORBIDDEN_BY_ROBOTS
        return line.annotations.removeprefix("disallow:") if is_forbidden else ""
    config, robots = job.config_for(url), f"{origin(url)}/robots.txt"
    captures = [each for each in captures_of(job.folder, robots) if each.url == robots]
    with suppress(JobError, OSError):  # its WARC may have been moved elsewhere
        if captures and config.politeness.robots == "obey":
            exchange = read_capture(job.folder, captures[-1], MAX_SIZE + 1).exchange
            text = robots_text(exchange.content(MAX_SIZE + 1)) if exchange.status == 200 else ""
            rule = RobotsRules(text, config.operator.robots_name).forbidding_pattern(url)
            return rule and column(rule)
    return ""


def _chain(runs: list[Run], via: str) -> list[CrawlLine]:
    chain: list[CrawlLine] = []
    while via and len(chain) < _LONGEST_CHAIN and all(line.url != via for line in chain):
        # The first line is the one that led on: any later one came of a bounce or a revisit.
        lines = (each for run in runs for each in crawl_lines(run, f" {via} "))
        line = next((each for each in lines if each.url == via), None)
        if line is None:
            break
        chain.append(line)
        via = line.via
    return chain[::-1]
