"""A crawler's one scope, and the downloader middleware that applies it to any spider."""

import logging
from itertools import pairwise

from scrapy import Request
from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest

from archivecrawl import signals
from archivecrawl.common.status import REDIRECTS, TAKEN_DOWN
from archivecrawl.common.urls import hostname, resolve, site_prefixes
from archivecrawl.items import (
    CAPTURE,
    AttemptAborted,
    Capture,
    Hop,
    Link,
    Status,
    capture_of,
    known_addresses,
)
from archivecrawl.job.archive.takedowns import FollowedTakedowns
from archivecrawl.job.seeds.line import SCHEMES
from archivecrawl.rules import Decision, Subject
from archivecrawl.runtime.component import Component, shared
from archivecrawl.runtime.context import CrawlContext, job_of
from archivecrawl.runtime.mode import CrawlMode, crawl_mode
from archivecrawl.scope import seed_redirects
from archivecrawl.scope.address_lookup import AddressLookup
from archivecrawl.scope.policy import NEEDS_ADDRESS, Scope, build_scope

logger = logging.getLogger(__name__)

#: Hop paths spell out no more than this.
_MAX_HOPS = 50


def scope_of(crawler: Crawler) -> Scope:
    """The crawl's one scope, which follows its amendments."""
    return shared(crawler, _build)


def _build(crawler: Crawler) -> Scope:
    job = job_of(crawler)
    if crawl_mode(crawler) is CrawlMode.ARCHIVE_SPIDER:
        scope = build_scope(job, CrawlContext.of(crawler).worker.run.seeds())
    else:
        # In another project there may be no run, and then the job is not ours to lock.
        scope = build_scope(job, job.seeds(logger.warning))
        scope.are_traps_learned, scope.languages = False, ()
        domains = filter(None, getattr(crawler.spider, "allowed_domains", None) or ())
        scope.prefixes.add(f"+{prefix}" for domain in domains for prefix in site_prefixes(domain))
        for problem in scope.problems:
            logger.warning("%s", problem)
    crawler.signals.connect(scope.amend, signals.amended)
    return scope


class RequestScope(Component):
    """Like Scrapy's offsite middleware, with the start requests as seeds.

    A request with `dont_filter` or the meta key `allow_offsite` passes, unless its URL is taken
    down.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._stats = crawler.stats
        self._takedowns = FollowedTakedowns(job_of(crawler).folder)
        self._scope = scope_of(crawler)
        self._address_lookup = AddressLookup(self._scope)
        self._is_ours = crawl_mode(crawler) is CrawlMode.ARCHIVE_SPIDER
        config = self._scope.config
        #: Only an amendment changes our decisions. A user's class might change its own any time.
        self._is_fixed = not (config.use or any(rule.use for rule in config.rules))
        crawler.signals.connect(self.request_scheduled, scrapy_signals.request_scheduled)

    def request_scheduled(self, request: Request) -> None:
        if _is_start(request):
            self._start(request)
        elif not _is_exempt(request):
            parent = request.meta.get(CAPTURE) if self._is_ours else None
            subject = _found_at(parent, request) if parent else _subject(request, Hop.LINK)
            decision = self._scope.judge(subject)
            if decision != NEEDS_ADDRESS:
                self._enforce(decision)

    async def process_request(self, request: Request) -> None:
        if self._is_ours and (capture := capture_of(request)):
            if not capture.entry.is_prerequisite and self._is_taken_down(capture.url):
                raise AttemptAborted(Status.OUT_OF_SCOPE, TAKEN_DOWN)
            if not (capture.entry.request_data and _is_exempt(request)):
                self._recheck(capture)
        elif not _is_robots(request) and self._is_taken_down(request.url):
            self._enforce(Decision(False, TAKEN_DOWN))
        elif not (_is_exempt(request) or _is_start(request)):
            # A request without a depth came from a component, such as a media pipeline.
            subject = _subject(request, Hop.LINK if "depth" in request.meta else Hop.EMBED)
            if (decision := self._scope.judge(subject)) == NEEDS_ADDRESS:
                await self._address_lookup.look_up([subject.url, subject.via])
                decision = self._scope.judge(subject)
            self._enforce(decision)

    def _is_taken_down(self, url: str) -> bool:
        return url in self._takedowns.now().withheld

    def _recheck(self, capture: Capture) -> None:
        """The scope may have changed while the URL was queued."""
        if self._is_fixed and capture.url in self._scope.admitted:
            return
        subject = Subject.of_entry(capture.entry)
        decision = self._scope.judge(subject)
        if decision == NEEDS_ADDRESS:
            name = hostname(capture.url)
            if addresses := known_addresses(capture.host_data, name):
                self._scope.addresses[name] = addresses
                decision = self._scope.judge(subject)
        # The URL was accepted once, so it passes while its address is unknown.
        if not decision.accepted and decision != NEEDS_ADDRESS:
            raise AttemptAborted(Status.OUT_OF_SCOPE, decision.rule)

    def _start(self, request: Request) -> None:
        prefixes, url = self._scope.prefixes, _resolved(request.url)
        if not url.startswith(SCHEMES):
            return
        if not (earlier := [_resolved(each) for each in request.meta.get("redirect_urls", ())]):
            prefixes.add([url])
        elif (config := self._scope.config).seed_redirects == "none":
            return
        elif config.seed_redirects == "any":
            prefixes.add(seed_redirects.as_seed(earlier[0], url, len(earlier), prefixes, config))
        elif seed_redirects.stays_within_seed(seed := earlier[0], url, prefixes):
            prefixes.add(seed_redirects.moved_along(seed, url, prefixes))
        elif prefixes.accepting_prefix(url):
            return
        elif seed_redirects.is_above(seed, url, prefixes) and _is_temporary(
            [*earlier, url], request.meta.get("redirect_reasons", ())
        ):
            logger.warning("%s", seed_redirects.diverted_notice(seed, url))
        elif not seed_redirects.is_same_site(seed, url):
            prefixes.add(seed_redirects.landed_elsewhere(seed, url, prefixes))
            logger.warning("%s", seed_redirects.elsewhere_notice(seed, url))
        elif lines := seed_redirects.moved_along(seed, url, prefixes):
            prefixes.add(lines)
            logger.warning("%s", seed_redirects.moved_notice(seed, url))

    def _enforce(self, decision: Decision) -> None:
        if not decision.accepted:
            if self._stats:
                self._stats.inc_value("scope/filtered")
            raise IgnoreRequest(f"Out of scope: {decision.rule}")


def _is_start(request: Request) -> bool:
    """A callback may copy all of a start request's meta, but then there is a depth too."""
    return bool(request.meta.get("is_start_request")) and not request.meta.get("depth")


def _is_temporary(urls: list[str], reasons: list[int | str]) -> bool:
    """Whether any of a start request's redirects says nothing of where the site lives."""
    return any(
        reason not in seed_redirects.PERMANENT_REDIRECTS and not seed_redirects.is_respelling(*step)
        for step, reason in zip(pairwise(urls), reasons, strict=False)
    )


def _is_exempt(request: Request) -> bool:
    return bool(request.dont_filter or request.meta.get("allow_offsite") or _is_robots(request))


def _is_robots(request: Request) -> bool:
    return bool(request.meta.get("dont_obey_robotstxt")) and request.url.endswith("/robots.txt")


def _resolved(url: str) -> str:
    return resolve(url) or url


def _found_at(parent: Capture, request: Request) -> Subject:
    link = Link(_resolved(request.url), Hop.REDIRECT if parent.status in REDIRECTS else Hop.LINK)
    return Subject.of_entry(parent.entry if link.url == parent.url else parent.entry.follow(link))


def _subject(request: Request, hop: Hop) -> Subject:
    """A request's subject, with as much of a hop path as Scrapy's own middlewares keep."""
    url, meta = _resolved(request.url), request.meta
    depth = max(meta.get("depth", 1), 1)
    older = f"{depth - _MAX_HOPS}+" if depth > _MAX_HOPS else ""
    hops = older + hop * min(depth, _MAX_HOPS) + "R" * meta.get("redirect_times", 0)
    return Subject(url, hops, _resolved((request.headers.get("Referer") or b"").decode("latin-1")))
