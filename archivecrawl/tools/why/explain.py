"""Gathers what the logs, the queues, the indexes and the rules say of one URL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from archivecrawl.common.errors import JobError
from archivecrawl.common.urls import authority, resolve, seen_key
from archivecrawl.frontier.queue_view import queued_entries
from archivecrawl.items import Entry, Status
from archivecrawl.job.archive.captures import captures_of
from archivecrawl.job.job import Job
from archivecrawl.job.secrets import hide_passwords
from archivecrawl.job.seeds.line import bare, seed_url
from archivecrawl.job.seeds.reader import seed_urls
from archivecrawl.job.state.amendments import Add, Amendment, Amendments
from archivecrawl.job.state.logs import CrawlLine, column, crawl_lines, log_time, scope_lines
from archivecrawl.job.state.patches import crawl_and_patches
from archivecrawl.job.state.runs import Run, all_runs, latest_run
from archivecrawl.scope.log import LOGGED_LENGTH
from archivecrawl.tools.why.model import Explanation, Verdict
from archivecrawl.tools.why.verdicts import as_run, verdict_of

_LONGEST_CHAIN = 100


def explain(job: Job, written: str) -> Explanation:
    """Takes the URL as one would write a seed. Reads whole logs, and so may take a while."""
    url = seed_url(bare(written)) or resolve(bare(written))
    if not url:
        raise JobError(f"{written[:200]!r} is not a URL.")
    job.folder.require()
    if run := latest_run(job.folder) or next(reversed(all_runs(job.folder)), None):
        # A patch knows only of the few URLs that it went back for.
        crawl, *patches = crawl_and_patches(run)
        knowing = (patch for patch in reversed(patches) if _line_of(patch, url))
        return _after(job, next(knowing, crawl), url)
    verdict = verdict_of(_supposed(url, _seeds(job)), job, _seeds(job), ())
    return Explanation(hide_passwords(url), verdict)


def _after(job: Job, run: Run, url: str) -> Explanation:
    amendments = Amendments(run).read_new()
    line = _line_of(run, url)
    queued = None if line else next((e for e in queued_entries(run) if _is(e.url, url)), None)
    logged = column(url[:LOGGED_LENGTH])
    rejections = () if line or queued else scope_lines(run, logged)
    rejection = next((each for each in rejections if each.url == logged), None)

    entry = None
    if met := line or queued or rejection:
        entry = Entry(seen_key(url), authority(url), 0, 0, url, met.hops, met.via)
    chain = _chain(run, met.via) if met else []
    if entry:
        entry.seed = chain[0].url if chain else url
        entry.context = queued.context if queued else _context(entry, line, chain)

    def judge(job: Job, seeds: Callable[[], Iterable[str]], made: list[Amendment]) -> Verdict:
        supposed = entry or _supposed(url, _with_added(seeds(), made))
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
    return Explanation(
        hide_passwords(url),
        verdict,
        now if now.accepted != verdict.accepted and not _is_unrepeatable(verdict) else None,
        run.id,
        met.hops if met else None,
        chain,
        line,
        queued is not None,
        [record for record in captures_of(job.folder, url) if _is(record.url, url)],
    )


def _is_unrepeatable(verdict: Verdict) -> bool:
    """Only a crawl can see how many copies a page has."""
    return verdict.rule == "trap:same-page"


def _seeds(job: Job) -> Iterator[str]:
    return job.seeds(lambda problem: None)


def _with_added(seeds: Iterable[str], amendments: list[Amendment]) -> Iterator[str]:
    yield from seeds
    for amendment in amendments:
        if isinstance(amendment, Add):
            yield from amendment.seeds


def _supposed(url: str, seeds: Iterable[str]) -> Entry:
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
        was_fetched = line and line.status != Status.OUT_OF_SCOPE
        return "sitemap/sitemap" if was_fetched else "sitemap/url"
    return "css" if line or (chain and chain[-1].mime == "text/css") else ""


def _is(one: str, other: str) -> bool:
    return one == other or seen_key(hide_passwords(one)) == seen_key(hide_passwords(other))


def _line_of(run: Run, url: str) -> CrawlLine | None:
    """Its last line, leaving aside its fetches as a probe or for a robots.txt, if it has others."""
    logged = column(url)
    lines = crawl_lines(run, logged.partition("?")[0])
    last = deque((line for line in lines if _is(line.url, logged)), maxlen=_LONGEST_CHAIN)
    return max(last, key=lambda line: (not line.hops.endswith("P"), line.time), default=None)


def _chain(run: Run, via: str) -> list[CrawlLine]:
    chain: list[CrawlLine] = []
    while via and len(chain) < _LONGEST_CHAIN and all(line.url != via for line in chain):
        # The first line is the one that led on: any later one came of a bounce or a revisit.
        line = next((each for each in crawl_lines(run, f" {via} ") if each.url == via), None)
        if line is None:
            break
        chain.append(line)
        via = line.via
    return chain[::-1]
