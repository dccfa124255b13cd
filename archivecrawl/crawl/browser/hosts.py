"""Politeness for a page's requests: a few at once to each host, unless it wants a delay."""

import asyncio
import time
from collections import OrderedDict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from typing import Any

from archivecrawl.frontier.politeness.delays import retry_after
from archivecrawl.items import Capture
from archivecrawl.job.config.model import BrowserConfig

_HOSTS_KEPT = 5000


class Host:
    def __init__(self, config: BrowserConfig) -> None:
        #: Its addresses and its robots.txt. The frontier has these only for hosts that it holds.
        self.host_data: dict[str, Any] = {}
        self.last_ended = 0.0
        self._least_delay = config.delay
        self._crawl_delay: float | None = None
        self._closed_until = 0.0
        self._connections = asyncio.Semaphore(config.connections)
        self._alone = asyncio.Lock()

    @property
    def delay(self) -> float:
        return max(self._least_delay, self._crawl_delay or 0)

    def observe(self, capture: Capture) -> None:
        """Takes in any attempt at the host, the browser's or not."""
        self.host_data.update(capture.host_data)
        self.host_data.update(capture.host_data_updates)
        if capture.started and not capture.is_lookup:
            self.last_ended = max(self.last_ended, capture.ended)
            self._crawl_delay = capture.crawl_delay
        if capture.status in (429, 503):
            least = capture.config.retry.delay if capture.status == 429 else 0
            wait = max(retry_after(capture), least)
            self.close_until(capture.ended + wait)

    def close_until(self, when: float) -> None:
        self._closed_until = max(self._closed_until, when)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        async with self._connections, AsyncExitStack() as stack:
            # One at a time also until it is known whether there is a Crawl-delay.
            if self.delay or self._crawl_delay is None:
                await stack.enter_async_context(self._alone)
            await self.rest(self.delay)
            await self._reopening()
            yield

    @asynccontextmanager
    async def frontiers_turn(self, crawl_delay: float) -> AsyncIterator[None]:
        """The frontier has seen to its own delays, but knows nothing of the browser's fetches."""
        async with self._alone if crawl_delay else nullcontext():
            await self.rest(crawl_delay)
            await self._reopening()
            yield

    async def _reopening(self) -> None:
        while (wait := self._closed_until - time.time()) > 0:
            await asyncio.sleep(wait)

    async def rest(self, seconds: float) -> None:
        while (wait := self.last_ended + seconds - time.time()) > 0:
            await asyncio.sleep(wait)


class Hosts:
    """Those that were last heard of."""

    def __init__(self, config: BrowserConfig) -> None:
        self._config = config
        #: By the operator.
        self.held: set[str] = set()
        self._hosts: OrderedDict[str, Host] = OrderedDict()

    def __getitem__(self, name: str) -> Host:
        if name not in self._hosts:
            self._hosts[name] = Host(self._config)
            if len(self._hosts) > _HOSTS_KEPT:
                self._hosts.popitem(last=False)
        self._hosts.move_to_end(name)
        return self._hosts[name]
