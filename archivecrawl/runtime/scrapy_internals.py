"""Everything that archivecrawl uses of Scrapy beyond its documented API.

A minor release of Scrapy may change any of this, so pyproject.toml bounds its version, and
tests/runtime/test_scrapy_internals.py checks each assumption against a stock engine.
"""

import asyncio
import inspect
import logging
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import Any

from pydispatch import dispatcher
from pydispatch.robustapply import robustApply as robustApply
from scrapy import Request
from scrapy.core.downloader import Downloader
from scrapy.crawler import Crawler
from scrapy.crawler import CrawlerProcessBase as CrawlerProcessBase
from scrapy.http import Response
from scrapy.pipelines import ItemPipelineManager as ItemPipelineManager
from scrapy.responsetypes import responsetypes as responsetypes
from scrapy.settings import SETTINGS_PRIORITIES
from scrapy.signalmanager import SignalManager
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.conf import build_component_list as build_component_list
from scrapy.utils.datatypes import LocalCache as LocalCache
from scrapy.utils.misc import arg_to_iter as arg_to_iter
from scrapy.utils.python import global_object_name as global_object_name
from scrapy.utils.reactor import is_reactor_installed as is_reactor_installed
from twisted.python.failure import Failure

logger = logging.getLogger(__name__)


def is_shell(crawler: Crawler) -> bool:
    """Whether this is `scrapy shell`, which shows only by the settings that it changes."""
    priorities = map(crawler.settings.getpriority, ("DUPEFILTER_CLASS", "LOGSTATS_INTERVAL"))
    return SETTINGS_PRIORITIES["command"] in priorities


def is_one_page_command(crawler: Crawler) -> bool:
    """Whether this is the shell, or `parse`, `fetch` or `check`, which replace `Spider.start`."""
    return is_shell(crawler) or crawler.spidercls.start.__module__.startswith("scrapy.commands.")


def is_shutting_down(crawler: Crawler) -> bool:
    """Whether Ctrl-C has been pressed. No signal says so until every download is over."""
    return not crawler.crawling


def scheduler(crawler: Crawler) -> object:
    """The engine's scheduler. None until the spider opens."""
    return crawler.engine.scheduler


def downloading(crawler: Crawler) -> set[Request]:
    """The requests that are in the downloader or its middlewares."""
    return crawler.engine.downloader.active


def is_active(crawler: Crawler, request: Request) -> bool:
    """Whether a request is being downloaded, or its callback's output processed.

    Scrapy passes a request from the one to the other within a single step of the event loop.
    """
    slot = crawler.engine.scraper.slot
    return request in downloading(crawler) or (slot is not None and request in slot.active)


def wake_up_request() -> Request:
    return Request("data:,", dont_filter=True, meta={"allow_offsite": True})


def wake_engine(crawler: Crawler, request: Request) -> None:
    """Has the engine ask the scheduler for requests now. The scheduler must drop `request`.

    An idle engine asks only every five seconds, or when it is given a request.
    """
    if crawler.engine.running and crawler.engine.spider:
        crawler.engine.crawl(request)


async def run_item_pipelines(crawler: Crawler, item: object) -> None:
    """Processes an item that no callback yielded, with the usual signals."""
    await crawler.engine.scraper.start_itemproc_async(item, response=None)


def is_paused(crawler: Crawler) -> bool:
    return crawler.engine.paused


def set_paused(crawler: Crawler, *, paused: bool) -> None:
    if paused:
        crawler.engine.pause()
    else:
        crawler.engine.unpause()


async def stop_engine(crawler: Crawler, reason: str) -> None:
    engine = crawler.engine
    # An engine that is still starting cannot be stopped yet.
    while engine.spider and not engine.running:
        await asyncio.sleep(0.01)
    if engine.running and engine.spider:
        await engine.close_spider_async(reason=reason)
    # Scrapy leaves the engine running if the signal to stop came before it had started.
    if engine.running:
        await engine.stop_async()


async def spider_closed(crawler: Crawler) -> None:
    """Waits for the spider. After Ctrl-C during a close, `engine_stopped` comes before that."""
    while crawler.engine.spider:
        await asyncio.sleep(0.05)


def tunnel_error(message: str) -> Exception:
    """What Scrapy's own handler raises when a proxy refuses CONNECT."""
    from scrapy.core.downloader.handlers.http11 import TunnelError  # slow to import

    return TunnelError(message)


def fill_headers(response: Response, headers: Mapping[bytes, list[bytes]]) -> Response:
    """Stores headers as `Headers` would. Its own checks take a tenth of a fetch's time."""
    dict.update(response.headers, {name.title(): values[:] for name, values in headers.items()})
    return response


def add_default_headers(request: Request, defaults: Mapping[bytes, list[bytes]]) -> None:
    """`Headers.setdefault` for each, given names and values as `Headers` would store them."""
    headers = request.headers
    for name, values in defaults.items():
        dict.setdefault(headers, name, values[:])


def has_receivers(crawler: Crawler, signal: object) -> bool:
    return bool(dispatcher.getReceivers(crawler, signal))


def receivers(crawler: Crawler, signal: object) -> list[Callable[..., Any]]:
    return list(dispatcher.liveReceivers(dispatcher.getReceivers(crawler, signal)))


class _SparingSignals(SignalManager):
    """Passes over a signal that has no receiver."""

    def send_catch_log(self, signal: Any, **kwargs: Any) -> list[tuple[Any, Any]]:
        return super().send_catch_log(signal, **kwargs) if self._is_received(signal) else []

    async def send_catch_log_async(self, signal: Any, **kwargs: Any) -> list[tuple[Any, Any]]:
        if not self._is_received(signal):
            return []
        return await super().send_catch_log_async(signal, **kwargs)

    def _is_received(self, signal: object) -> bool:
        connections, anything = dispatcher.connections, dispatcher.Any
        own = connections.get(id(self.sender), ())
        return signal in own or anything in own or id(anything) in connections


def skip_unreceived_signals(crawler: Crawler) -> None:
    """Spares each URL `response_received` and `item_scraped` while nothing is connected to them."""
    crawler.engine.signals = crawler.engine.scraper.signals = _SparingSignals(crawler)


class CaptureSignal:
    """A signal sent for every URL, where `send_catch_log` would cost more than the receivers do.

    It works out only once which arguments each receiver takes.
    """

    def __init__(self, crawler: Crawler, signal: object) -> None:
        self._crawler = crawler
        self._signal = signal
        self._connected: list[object] = []
        self._receivers: list[Callable[..., Any]] = []

    def send(self, captures: Sequence[object]) -> None:
        """Once for each capture. A receiver has them all before the next has any."""
        connected = dispatcher.getReceivers(self._crawler, self._signal)
        if connected != self._connected:
            self._connected = list(connected)
            self._receivers = [*map(self._adapted, receivers(self._crawler, self._signal))]
        for receiver in self._receivers:
            for capture in captures:
                try:
                    receiver(capture=capture)
                except (Exception, asyncio.CancelledError):  # a plug-in's own, as nothing waits
                    logger.exception("Error caught on signal handler: %s", receiver)

    def _adapted(self, receiver: Callable[..., Any]) -> Callable[..., Any]:
        if list(inspect.signature(receiver).parameters) == ["capture"]:
            return receiver
        return partial(robustApply, receiver, signal=self._signal, sender=self._crawler)


_Hook = Callable[..., Any]


def download_directly(downloader: Downloader, request: Request) -> Awaitable[Response | Request]:
    """`Downloader.fetch` without its slots. The caller must take the request out of `active`."""
    downloader.active.add(request)
    handlers = downloader.handlers
    # Scrapy would parse the whole URL for its scheme, which takes as long as writing the request.
    scheme = request.url.partition(":")[0]
    handler: Any = handlers._handlers.get(scheme)
    is_plain = handler and scheme not in handlers._old_style_handlers
    download = handler.download_request if is_plain else handlers.download_request_async
    return downloader.middleware.download_async(download, request)


def scrape_directly(crawler: Crawler) -> None:
    """Passes a callback's output straight through our spider middlewares, if there are no others.

    That spares each response a queue, two tasks and a dozen generators. Ours need none of them:
    they have no `process_spider_input`, and the output is processed one item at a time.
    """
    scraper: Any = crawler.engine.scraper
    methods, as_usual = scraper.spidermw.methods, scraper._scrape
    output_hooks = list(filter(None, methods["process_spider_output"]))

    async def scrape(response: Response | Failure, request: Request) -> None:
        if not isinstance(response, Response):
            await as_usual(response, request)
            return
        try:
            result = await scraper.call_spider_async(response, request)
            outputs = result if isinstance(result, AsyncIterator) else as_async_generator(result)
            for hook in output_hooks:
                outputs = hook(response, outputs)
            async for output in outputs:
                await scraper._process_spidermw_output_async(output, response)
        except Exception as error:
            await recover(response, request, error)

    async def recover(response: Response, request: Request, error: Exception) -> None:
        try:
            outputs = scraper.spidermw._process_spider_exception(response, error)
        except Exception:
            failure = Failure()  # type: ignore[no-untyped-call]
            scraper.handle_spider_error(failure, request, response)
        else:
            await scraper.handle_spider_output_async(outputs, request, response)

    hooks = [*output_hooks, *filter(None, methods["process_spider_exception"])]
    if all(map(_is_ours, hooks)) and not methods["process_spider_input"]:
        scraper._scrape = scrape


def join_own_hooks(downloader: Downloader) -> None:
    """Makes one hook of each run of our middlewares, as Scrapy's checks cost more than they do.

    Ours need no checks: no `process_request` returns anything, and no `process_response` a request.
    """
    methods = downloader.middleware.methods
    for name, join in (("process_request", _one_request), ("process_response", _one_response)):
        hooks: deque[Any] = deque()
        for is_ours, run in groupby(filter(None, methods[name]), _is_ours):
            steps = [(hook, inspect.iscoroutinefunction(hook)) for hook in run]
            hooks += [join(steps)] if is_ours else [hook for hook, _ in steps]
        methods[name] = hooks


def _one_request(hooks: list[tuple[_Hook, bool]]) -> _Hook:
    async def process_request(request: Request) -> None:
        for hook, is_async in hooks:
            if is_async:
                await hook(request)
            else:
                hook(request)

    return process_request


def _one_response(hooks: list[tuple[_Hook, bool]]) -> _Hook:
    async def process_response(request: Request, response: Response) -> Response:
        for hook, is_async in hooks:
            response = await hook(request, response) if is_async else hook(request, response)
        return response

    return process_response


def _is_ours(hook: _Hook) -> bool:
    """A hook that has been given a filter is no longer a method, and so is left alone."""
    return inspect.ismethod(hook) and type(hook.__self__).__module__.startswith("archivecrawl.")
