"""One clock for each host, whether the frontier, the browser or a media pipeline fetches from it.

The frontier hands a URL out only when its host is due, so alone it never waits here. The browser's
requests and a media pipeline's cannot wait in the frontier, since their page is in flight until
they end. When there are such requests, every fetch takes its turn at the gate.

Last of all, a fetch with a delay takes its turn among the user's other jobs, in `machine.py`.
"""

import asyncio
import time
from collections import OrderedDict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from typing import Any

from scrapy import Request
from scrapy import signals as scrapy_signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from archivecrawl import signals
from archivecrawl.frontier.politeness import delays
from archivecrawl.frontier.politeness.machine import LONGEST_WAIT, MachineTurns, has_delay
from archivecrawl.frontier.politeness.saved_delays import SavedDelays
from archivecrawl.frontier.politeness.turns_file import default_folder
from archivecrawl.items import Capture, capture_of
from archivecrawl.job.config.frontier import PolitenessConfig
from archivecrawl.job.state.amendments import Amendment, Change, Hold, Release
from archivecrawl.runtime.component import Component, Shared
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.runtime.interruption import Interruption

#: The meta key of a request that took its turn before it reached the downloader.
HAS_TURN = "archive_has_turn"

_MAX_HOSTS = 5000
_POLL_SECONDS = 0.02


class HostClock:
    """When a host was last fetched from, and what waits it has asked for."""

    def __init__(self, browser_connections: int) -> None:
        self.last_ended = self.closed_until = 0.0
        #: The politeness delay after the last fetch.
        self.delay = 0.0
        #: None until a fetch has shown whether robots.txt has a Crawl-delay.
        self.crawl_delay: float | None = None
        #: Once a pipeline has downloaded from the host, its fetches go one at a time.
        self.has_downloads = False
        #: When the frontier may next ask for a turn that another job kept it from.
        self.ask_again = 0.0
        #: Its addresses and its robots.txt. The frontier has these only for hosts that it holds.
        self.host_data: dict[str, Any] = {}
        self.fetching = 0
        self.alone = asyncio.Lock()
        self.browser_connections = asyncio.Semaphore(browser_connections)

    def learn(self, capture: Capture) -> None:
        """Keeps what the browser needs of an attempt. A 429 closes the host as for a retry."""
        if not capture.requeued:
            self.host_data |= {**capture.host_data, **capture.host_data_updates}
        if capture.status == 429:
            self.closed_until = max(self.closed_until, capture.ended + capture.config.retry.delay)

    async def wait(self, delay: float) -> None:
        """Waits until `delay` seconds have passed since the last fetch."""
        while (left := self.last_ended + delay - time.time()) > 0:
            await asyncio.sleep(left)


class HostGate(Shared):
    """The clocks of the hosts that were last heard of, and the waits saved by earlier crawls."""

    def __init__(self, crawler: Crawler) -> None:
        context = CrawlContext.of(crawler)
        self.saved = SavedDelays(context)
        #: The hosts that the operator holds.
        self.held: set[str] = set()
        self._job = context.job
        self._browser = context.job.config.browser
        self._clocks: OrderedDict[str, HostClock] = OrderedDict()
        self.machine = MachineTurns(context.job.folder.path.absolute(), default_folder())
        self._upkeep: asyncio.TimerHandle | None = None
        crawler.signals.connect(self._amended, signals.amended)
        crawler.signals.connect(self._keep_up, scrapy_signals.spider_opened)
        crawler.signals.connect(self._close, scrapy_signals.spider_closed)

    def clock(self, host: str) -> HostClock:
        clock = self._clocks.pop(host, None) or HostClock(self._browser.connections)
        self._clocks[host] = clock
        if len(self._clocks) > _MAX_HOSTS:
            self._clocks.popitem(last=False)
        return clock

    def due(self, host: str, rules: PolitenessConfig) -> float:
        """When the wait that the host asked for ends, whoever it asked, and in whichever crawl."""
        clock = self._clocks.get(host)
        own = max(clock.closed_until, clock.ask_again) if clock else 0
        return max(own, self.saved.until(host, rules))

    def describe(self) -> str:
        """The waits that would look like a hang, for the crawl's status."""
        return f"{self.saved.describe()} {self.machine.describe()}".strip()

    def record(self, capture: Capture) -> None:
        """Starts the waits that follow a fetch."""
        if capture.started and not capture.is_lookup:
            clock = self.clock(capture.entry.host)
            clock.last_ended = max(clock.last_ended, capture.ended)
            clock.delay, clock.crawl_delay = delays.delay_after(capture), capture.crawl_delay
            if asked := delays.retry_after(capture):
                clock.closed_until = max(clock.closed_until, capture.ended + asked)
            self.saved.keep(capture)
            self.machine.record(capture)

    async def wait_for_other_jobs(self, capture: Capture) -> None:
        """Takes the host's turn on this machine, which `machine.end` must give back.

        If that takes long, a URL goes back to its queue, so that other hosts get the connection.
        """
        may_go_back = capture.from_frontier and not capture.entry.is_login_step
        deadline = time.time() + LONGEST_WAIT
        while wait := self.machine.take(capture):
            if may_go_back and (then := time.time() + wait) > deadline:
                self.clock(capture.entry.host).ask_again = then
                raise capture.defer()
            await asyncio.sleep(wait)

    def browser_delay(self, host: str) -> float:
        return max(self._browser.delay, self.clock(host).crawl_delay or 0)

    @asynccontextmanager
    async def browser_turn(self, capture: Capture) -> AsyncIterator[None]:
        """Lets a page make a few requests at once, unless there is a delay or may yet be one."""
        clock = self.clock(host := capture.entry.host)
        async with clock.browser_connections:
            alone = bool(self.browser_delay(host)) or clock.crawl_delay is None
            async with self.turn(capture, self._browser.delay, alone=alone):
                if needs_turn := has_delay(capture):
                    await self.wait_for_other_jobs(capture)
                try:
                    yield
                finally:
                    if needs_turn:
                        self.machine.end(capture)

    @asynccontextmanager
    async def turn(
        self, capture: Capture, least_delay: float = 0, *, alone: bool = False
    ) -> AsyncIterator[None]:
        """Waits until the capture's host may be fetched from, and records the fetch afterwards."""
        clock = self.clock(host := capture.entry.host)
        alone = alone or clock.has_downloads or bool(capture.crawl_delay)
        async with clock.alone if alone else nullcontext():
            while True:
                polite = clock.delay if clock.has_downloads else 0
                delay = max(least_delay, polite, capture.crawl_delay, clock.crawl_delay or 0)
                due = max(clock.last_ended + delay, self.due(host, capture.config.politeness))
                if (left := due - time.time()) <= 0 and not (alone and clock.fetching):
                    break
                # A second at most, since the operator may correct the delay.
                await asyncio.sleep(min(left, 1) if left > 0 else _POLL_SECONDS)
            clock.fetching += 1
            try:
                yield
            finally:
                clock.fetching -= 1
                self.record(capture)

    def _amended(self, amendment: Amendment) -> None:
        match amendment:
            case Hold(host=host):
                self.held.add(host)
            case Release(host=host):
                self.held.discard(host)
            case Change(settings={"politeness": _}):
                for name, clock in self._clocks.items():
                    rules = self._rules_for(name)
                    clock.delay = min(clock.delay, max(rules.min_delay, rules.max_delay))
                self.machine.shorten_delays(self._rules_for)

    def _rules_for(self, host: str) -> PolitenessConfig:
        return self._job.config_for(f"http://{host}/").politeness

    def _keep_up(self) -> None:
        self._upkeep = asyncio.get_running_loop().call_later(1, self._keep_up)
        self.machine.keep_up()

    def _close(self) -> None:
        if self._upkeep:
            self._upkeep.cancel()
        self.machine.close()


class OtherJobsMiddleware(Component):
    """Has a request take its turn among jobs. It stands last, so nothing waits during the turn."""

    def __init__(self, crawler: Crawler) -> None:
        self._gate = HostGate.of(crawler)
        self._interruption = Interruption(crawler)
        self._turns: dict[Request, Capture] = {}
        crawler.signals.connect(self._downloaded, signals.download_finished)

    async def process_request(self, request: Request) -> None:
        capture = capture_of(request)
        if capture and has_delay(capture) and not request.meta.get(HAS_TURN):
            with self._interruption:
                await self._gate.wait_for_other_jobs(capture)
            self._turns[request] = capture

    def process_response(self, request: Request, response: Response) -> Response:
        self._end_turn(request)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._end_turn(request)

    def _end_turn(self, request: Request) -> None:
        if capture := self._turns.pop(request, None):
            self._gate.machine.end(capture)

    def _downloaded(self, capture: Capture) -> None:
        """Passes on a new robots.txt's Crawl-delay before a shorter delay can run out."""
        if capture.entry.is_prerequisite:
            self._gate.machine.record(capture)


class HostGateMiddleware(Component):
    """Has a request take its turn. It stands late, so that it always hears how the fetch ended."""

    def __init__(self, crawler: Crawler) -> None:
        self._gate = HostGate.of(crawler)
        self._interruption = Interruption(crawler)
        self._turns: dict[Request, AsyncExitStack] = {}

    async def process_request(self, request: Request) -> None:
        capture = capture_of(request)
        if capture and not (capture.is_lookup or request.meta.get(HAS_TURN)):
            with self._interruption:
                await (turn := AsyncExitStack()).enter_async_context(self._gate.turn(capture))
            self._turns[request] = turn

    async def process_response(self, request: Request, response: Response) -> Response:
        await self._end_turn(request)
        return response

    async def process_exception(self, request: Request, exception: Exception) -> None:
        await self._end_turn(request)

    async def _end_turn(self, request: Request) -> None:
        if turn := self._turns.pop(request, None):
            await turn.aclose()
