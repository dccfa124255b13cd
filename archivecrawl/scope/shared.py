"""A crawler's one scope, which both adapters ask, and which follows the run's amendments."""

import asyncio
import logging
from collections.abc import Iterable
from itertools import islice
from typing import Self
from weakref import WeakKeyDictionary

from msgspec.structs import replace
from scrapy.crawler import Crawler

from archivecrawl import signals
from archivecrawl.items.notes import is_address
from archivecrawl.job.crawler import follows_seeds, job_of
from archivecrawl.prefetch.resolver import Resolver, Unresolved
from archivecrawl.scope.policy import Scope, build_scope
from archivecrawl.state.amendments import Add, Amendment, Exclude
from archivecrawl.state.worker import Worker
from archivecrawl.urls import hostname, site_prefixes

logger = logging.getLogger(__name__)

_LOOKUPS_AT_ONCE = 64
_LOOKUP_SECONDS = 10
_ADDRESSES_KEPT = 200_000

_shared: "WeakKeyDictionary[Crawler, SharedScope]" = WeakKeyDictionary()


class SharedScope:
    @classmethod
    def of(cls, crawler: Crawler) -> "SharedScope":
        if crawler not in _shared:
            _shared[crawler] = cls._build(crawler)
        return _shared[crawler]

    @classmethod
    def _build(cls, crawler: Crawler) -> Self:
        job = job_of(crawler)
        if follows_seeds(crawler):
            scope = build_scope(job, Worker.of(crawler).run.seeds())
        else:
            # In another project there may be no run, and then the job is not ours to lock.
            scope = build_scope(job, job.seeds(logger.warning))
            domains = filter(None, getattr(crawler.spider, "allowed_domains", None) or ())
            scope.territory.add(f"+{p}" for domain in domains for p in site_prefixes(domain))
            for problem in scope.problems:
                logger.warning("%s", problem)
        shared = cls(scope)
        crawler.signals.connect(shared._amended, signals.amended)
        return shared

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self._resolver = Resolver()
        self._turns = asyncio.Semaphore(_LOOKUPS_AT_ONCE)

    async def locate(self, urls: Iterable[str]) -> None:
        """Looks up the addresses of hosts that may or may not be in scope. Nothing is archived."""
        known = self.scope.addresses
        for name in list(islice(known, max(0, len(known) - _ADDRESSES_KEPT))):
            del known[name]
        hosts = {hostname(url): url for url in urls if url}
        await asyncio.gather(*(self._look_up(name, url) for name, url in hosts.items()))

    async def _look_up(self, name: str, url: str) -> None:
        async with self._turns:
            if name in self.scope.addresses or is_address(name):
                return
            fetch = self.scope.job.config_for(url).fetch
            fetch = replace(fetch, timeout=min(fetch.timeout, _LOOKUP_SECONDS))
            try:
                addresses = (await self._resolver.resolve(name, fetch)).addresses
            except Unresolved:
                addresses = []
            self.scope.addresses[name] = addresses

    def _amended(self, amendment: Amendment) -> None:
        amend(self.scope, amendment)


def amend(scope: Scope, amendment: Amendment) -> None:
    match amendment:
        case Add(seeds=lines):
            scope.territory.add(lines)
        case Exclude(pattern=pattern):
            scope.exclude(pattern)
