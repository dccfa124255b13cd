"""The scope as a spider middleware, and scope.log."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Any

from msgspec.structs import replace
from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from archivecrawl import signals
from archivecrawl.common.recent import RecentSet
from archivecrawl.common.status import DIVERTED, REDIRECTS
from archivecrawl.common.urls import authority
from archivecrawl.items import AttemptAborted, Capture, Entry, Hop, Link, Rejection, is_from_seed
from archivecrawl.job.seeds.line import SCHEMES
from archivecrawl.job.state.amendments import Add, Amendment, Unexclude
from archivecrawl.job.state.logs import LOCATION, MOVED, column, log_time
from archivecrawl.rules import Subject
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.runtime.interruption import Interruption
from archivecrawl.scope import moved_sites, seed_redirects, sitemaps
from archivecrawl.scope.address_lookup import AddressLookup
from archivecrawl.scope.languages import FOREIGN_HOST, LanguageProbes
from archivecrawl.scope.policy import BY_LANGUAGE, BY_REFERRER, NEEDS_ADDRESS
from archivecrawl.scope.requests import scope_of
from archivecrawl.scope.seed_redirects import PERMANENT_REDIRECTS
from archivecrawl.scope.traps import TRAP, SessionLinks

#: Enough to know a URL by, however long a page makes it.
LOGGED_LENGTH = 8192
_SHOWN_LENGTH = 200
_REJECTIONS_KEPT = 50_000
_PROBLEMS_SHOWN = 100
#: The event loop runs after each so many links of one page.
_LINKS_PER_STEP = 2000
#: Ends the context of a seed's redirects, from the first temporary one on. The frontier stores a
#: context with its URL, so the next hop knows it in any worker, and after a resume.
_TEMPORARY = " temporary"


class ScopeLog:
    """Logs each rejected link once, with its rule, and alerts of traps."""

    def __init__(self, context: CrawlContext) -> None:
        self._alert = context.control.alert
        self._log = context.store.open_log("scope")
        self._logged = RecentSet()
        self._trapped_hosts = RecentSet()

    def rejected(self, subject: Subject, rule: str) -> None:
        url = subject.url[:LOGGED_LENGTH]
        if not self._logged.add(url):
            return
        words = rule if rule.isprintable() else column(rule)
        self._log.write(
            f"{log_time(time.time())} {column(url)} {subject.hops or '-'} {column(subject.via)} "
            f"{words or '-'}"
        )
        if rule.startswith(TRAP) and self._trapped_hosts.add(host := authority(url)):
            self._alert(
                f"{host} has a trap ({rule.removeprefix(TRAP)}), which was cut off at "
                f"{column(url)[:_SHOWN_LENGTH]}. scope.log lists what was left out."
            )


class LinkScopeMiddleware(Component):
    """Judges a capture's links in bulk, and widens the scope for a seed that redirects."""

    def __init__(self, crawler: Crawler) -> None:
        self._context = CrawlContext.of(crawler)
        self._alert = self._context.control.alert
        self._scope = scope_of(crawler)
        self._address_lookup = AddressLookup(self._scope)
        self._log = ScopeLog(self._context)
        self._probes = LanguageProbes.of(crawler)
        self._sessions = SessionLinks()
        self._interruption = Interruption(crawler)
        self._rejected: dict[str, str] = {}
        crawler.signals.connect(self._opened, scrapy_signals.spider_opened)
        crawler.signals.connect(self._amended, signals.amended)
        crawler.signals.connect(self._left, signals.url_left)

    async def process_spider_output(
        self, response: Response, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        async for output in result:
            if isinstance(output, Capture):
                await self.judge_links(output)
            yield output

    async def judge_links(self, capture: Capture) -> None:
        """Sorts `capture.links` into `capture.accepted` and `capture.rejected`."""
        if self._scope.languages:
            self._probes.read(capture)
            self._follow_move(capture)
        redirects = self._scope.config.seed_redirects if is_from_seed(capture.hops) else "none"
        if redirects == "site":
            self._follow_seed(capture)
        if self._scope.config.guess_sitemap:
            sitemaps.guess_sitemap(capture, self._scope)
        sitemaps.mark_listed(capture)
        if capture.links and (undecided := await self._judge_by_url(capture)):
            await self._judge_by_address(capture, undecided)
        if redirects == "site":
            self._mark_temporary(capture)
        elif redirects == "any":
            self._take_targets_as_seeds(capture)
        if self._scope.languages:
            moved_sites.mark_move(capture, self._scope)

    async def _judge_by_url(self, capture: Capture) -> list[Link]:
        """Returns the links that cannot be judged without their host's address."""
        admitted, undecided, judged = self._scope.admitted, [], 0
        links = self._sessions.limited(capture.links)
        # A URL that was admitted is in the frontier, so there is no point in judging it again.
        unknown = admitted.unknown([link.url for link in links])
        accept = capture.accepted.append
        if not unknown:
            capture.accepted += links
            return []
        for link in links:
            if link.url not in unknown or link.url in admitted:
                accept(link)
            elif link.hop is Hop.LINK and (rule := self._rejected.get(link.url)):
                capture.rejected.append(Rejection(link, rule))
            else:
                if not self._judge(capture, link, may_wait=True):
                    undecided.append(link)
                if (judged := judged + 1) % _LINKS_PER_STEP == 0:
                    await asyncio.sleep(0)
        return undecided

    def _judge(self, capture: Capture, link: Link, *, may_wait: bool = False) -> bool:
        entry = capture.entry
        subject = Subject(link.url, entry.hops_to(link), entry.url, entry.seed, link.context)
        decision = self._scope.judge(subject)
        if may_wait and decision == NEEDS_ADDRESS:
            return False
        if decision == BY_LANGUAGE:
            decision = self._probes.judge(capture, link)
        if decision.accepted:
            self._scope.admitted.add(link.url)
            capture.accepted.append(link)
            return True
        capture.rejected.append(Rejection(link, decision.rule))
        if decision == FOREIGN_HOST:
            # A country has millions of links to a few hosts. crawl.log has each host's first.
            return True
        self._log.rejected(subject, decision.rule)
        if link.hop is Hop.LINK and self._scope.is_lasting(link.url, decision):
            if len(self._rejected) >= _REJECTIONS_KEPT:
                self._rejected.clear()
            self._rejected[link.url] = decision.rule
        return True

    async def _judge_by_address(self, capture: Capture, links: list[Link]) -> None:
        """Judges links before they are queued: once seen, one could not come back as an embed."""
        try:
            with self._interruption:
                await self._address_lookup.look_up([capture.url, *(link.url for link in links)])
        except AttemptAborted:
            capture.put_back()
            return
        for link in links:
            self._judge(capture, link)

    def _follow_seed(self, capture: Capture) -> None:
        """Widens the scope for a seed that has moved, and tells the operator of any surprise."""
        seed, url, prefixes = capture.entry.seed, capture.url, self._scope.prefixes
        # At once, so that the new host's robots.txt and sitemaps find the scope in place.
        redirects = [link for link in capture.links if _is_redirect(link)]
        for link in redirects:
            self._move_along(seed, link.url, is_temporary=_is_temporary(capture, link))
        # Elsewhere, only the end of the redirects counts: they may pass through any front page.
        if not capture.hops or capture.status in REDIRECTS or prefixes.accepting_prefix(url):
            return
        is_temporary = capture.entry.context.endswith(_TEMPORARY)
        is_site = 200 <= capture.status < 300 and not capture.stand_in
        # Another worker may have seen the redirect, and its amendment be still on the way.
        self._move_along(seed, url, is_temporary=is_temporary)
        if is_temporary and seed_redirects.is_above(seed, url, prefixes):
            if self._is_diversion(seed, url):
                self._alert(seed_redirects.diverted_notice(seed, url))
        elif is_site and not seed_redirects.is_same_site(seed, url):
            self._widen(seed_redirects.landed_elsewhere(seed, url, prefixes))
            self._alert(seed_redirects.elsewhere_notice(seed, url))

    def _take_targets_as_seeds(self, capture: Capture) -> None:
        """Widens the scope by each redirect of a seed's that it has accepted, as Heritrix does."""
        seed, prefixes, redirects = capture.entry.seed, self._scope.prefixes, len(capture.hops) + 1
        for url in [link.url for link in capture.accepted if _is_redirect(link)]:
            lines = seed_redirects.as_seed(seed, url, redirects, prefixes, self._scope.config)
            self._widen(lines)
            if lines and not seed_redirects.stays_within_seed(seed, url, prefixes):
                self._alert(seed_redirects.moved_notice(seed, url))

    def _follow_move(self, capture: Capture) -> None:
        """Takes in the place that a national site has moved to, and says so in crawl.log."""
        if lines := moved_sites.new_home(capture):
            self._widen(lines)
            capture.annotations += [MOVED + line.removeprefix("+") for line in lines]
            capture.is_outside = False

    def _move_along(self, seed: str, url: str, *, is_temporary: bool) -> None:
        prefixes = self._scope.prefixes
        if seed_redirects.stays_within_seed(seed, url, prefixes):
            self._widen(seed_redirects.moved_along(seed, url, prefixes))
        elif is_temporary and seed_redirects.is_above(seed, url, prefixes):
            return
        elif seed_redirects.is_same_site(seed, url):
            lines = seed_redirects.moved_along(seed, url, prefixes)
            self._widen(lines)
            if lines:
                self._alert(seed_redirects.moved_notice(seed, url))

    def _mark_temporary(self, capture: Capture) -> None:
        """Marks a seed's temporary redirect for the next hop, and a diversion for the reports."""
        for place, link in enumerate(capture.accepted):
            if not (_is_redirect(link) and _is_temporary(capture, link)):
                continue
            capture.accepted[place] = replace(link, context=link.context + _TEMPORARY)
            is_refresh = capture.status not in REDIRECTS
            # A page with links to follow is a page of the site, though it refreshes to another.
            if is_refresh and any(each.hop is Hop.LINK for each in capture.accepted):
                continue
            if self._is_diversion(capture.entry.seed, link.url):
                capture.annotations.append(DIVERTED)
                capture.annotations += [LOCATION + link.url] if is_refresh else []

    def _is_diversion(self, seed: str, url: str) -> bool:
        """Whether the URL is above the seed, and not in the scope for another reason."""
        prefixes = self._scope.prefixes
        if not seed_redirects.is_above(seed, url, prefixes) or prefixes.accepting_prefix(url):
            return False
        decision = self._scope.judge(Subject(url, Hop.LINK.value, seed, seed))
        return not decision.accepted or decision in BY_REFERRER

    def _widen(self, lines: list[str]) -> None:
        if not lines:
            return
        try:
            self._context.amendments.append(Add(lines))
        except OSError as error:
            self._scope.prefixes.add(lines)
            self._rejected.clear()
            self._context.store.write_failed(error)

    def _opened(self) -> None:
        if problems := self._scope.problems:
            shown = "\n".join(problems[:_PROBLEMS_SHOWN])
            self._alert(f"Lines left out of the prefix files: {len(problems)}\n{shown}")

    def _left(self, entry: Entry, rule: str) -> None:
        self._log.rejected(Subject.of_entry(entry), rule)

    def _amended(self, amendment: Amendment) -> None:
        if isinstance(amendment, Add | Unexclude):
            self._rejected.clear()


def _is_redirect(link: Link) -> bool:
    return link.hop is Hop.REDIRECT and link.url.startswith(SCHEMES)


def _is_temporary(capture: Capture, redirect: Link) -> bool:
    """Whether this redirect of a seed's, or one before it, says nothing of where the site lives."""
    if capture.entry.context.endswith(_TEMPORARY):
        return True
    is_permanent = capture.status in PERMANENT_REDIRECTS and redirect.context == "Location:"
    return not (is_permanent or seed_redirects.is_respelling(capture.url, redirect.url))
