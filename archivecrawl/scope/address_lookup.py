"""DNS for the scope's rules on addresses."""

import asyncio
from collections.abc import Iterable
from itertools import islice

from msgspec.structs import replace

from archivecrawl.common.urls import hostname
from archivecrawl.items import is_address
from archivecrawl.runtime.resolver import DnsResolver, Unresolved, forbids_lookups
from archivecrawl.scope.policy import Scope

_MAX_LOOKUPS = 64
#: A page waits for the look-ups of its links.
_TIMEOUT_SECONDS = 10
_HOSTS_KEPT = 200_000


class AddressLookup:
    """Resolves hosts without archiving the answers, as most are outside the crawl."""

    def __init__(self, scope: Scope) -> None:
        self._job = scope.job
        self._known = scope.addresses
        self._resolver = DnsResolver()
        self._slots = asyncio.Semaphore(_MAX_LOOKUPS)

    async def look_up(self, urls: Iterable[str]) -> None:
        """Adds the URLs' hosts to the scope's `addresses`."""
        for name in list(islice(self._known, max(0, len(self._known) - _HOSTS_KEPT))):
            del self._known[name]
        hosts = {hostname(url): url for url in urls if url}
        await asyncio.gather(*(self._look_up(name, url) for name, url in hosts.items()))

    async def _look_up(self, name: str, url: str) -> None:
        async with self._slots:
            if name in self._known or is_address(name):
                return
            fetch = self._job.config_for(url).fetch
            if forbids_lookups(fetch.proxy):
                self._known[name] = []
                return
            fetch = replace(fetch, timeout=min(fetch.timeout, _TIMEOUT_SECONDS))
            try:
                self._known[name] = (await self._resolver.resolve(name, fetch)).addresses
            except Unresolved:
                self._known[name] = []
