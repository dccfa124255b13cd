"""What `scrapy_internals` assumes, checked against Scrapy with none of our components.

If one of these fails after an upgrade of Scrapy, the function that it names must change.
"""

import asyncio
import inspect
import sys

import pytest
from pydispatch import dispatcher
from scrapy import Request, Spider, signals
from scrapy.core.scheduler import Scheduler
from scrapy.crawler import AsyncCrawlerRunner, Crawler
from scrapy.exceptions import DontCloseSpider, DropItem
from scrapy.http import Response

from archivecrawl.runtime import scrapy_internals as internals

SETTINGS = {
    "TWISTED_REACTOR_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "DOWNLOAD_HANDLERS": {"http": None, "https": None},
}


class Idle(Spider):
    name = "idle"


def with_engine(check, **settings):
    """Awaits `check(crawler)` while a stock engine runs a spider that has nothing to do."""

    def stay_open():
        idle.set()
        raise DontCloseSpider

    async def run():
        crawls = AsyncCrawlerRunner(SETTINGS | settings)
        crawler = crawls.create_crawler(Idle)
        crawler.signals.connect(stay_open, signals.spider_idle)
        crawl = crawls.crawl(crawler)
        async with asyncio.timeout(20):
            await idle.wait()
            await check(crawler)
            await internals.stop_engine(crawler, "finished")
            await crawl

    idle = asyncio.Event()
    asyncio.run(run())


async def steps(count=50):
    """Lets the event loop turn, for far less time than the engine's own heartbeat takes."""
    for _ in range(count):
        await asyncio.sleep(0.001)


def test_a_request_is_active_at_every_step_from_the_scheduler_to_its_last_item():
    events = []

    class Slow:
        async def process_item(self, item):
            await steps(3)
            events.append("item")
            return item

    class Watching(Scheduler):
        def next_request(self):
            if request := super().next_request():
                asyncio.get_running_loop().call_soon(watch, self.crawler, request)
            return request

    def watch(crawler, request):
        if internals.is_active(crawler, request):
            events.append("downloading" if request in internals.downloading(crawler) else "parsing")
            asyncio.get_running_loop().call_soon(watch, crawler, request)
        else:
            events.append("left")

    async def check(crawler):
        assert type(internals.scheduler(crawler)) is Watching
        crawler.engine.crawl(Request("data:,a", callback=lambda response: [{}]))
        while "left" not in events:
            await steps(1)

    with_engine(check, SCHEDULER=Watching, ITEM_PIPELINES={Slow: 1})
    assert list(dict.fromkeys(events)) == ["downloading", "parsing", "item", "left"]


def test_an_idle_engine_asks_the_scheduler_when_it_is_woken_unless_it_is_paused():
    asked = []

    class Counting(Scheduler):
        def enqueue_request(self, request):
            return True

        def next_request(self):
            asked.append(True)

    async def is_asked(crawler, *, wake):
        await steps()
        asked.clear()
        if wake:
            internals.wake_engine(crawler, internals.wake_up_request())
        await steps()
        return bool(asked)

    async def check(crawler):
        assert not await is_asked(crawler, wake=False)
        assert await is_asked(crawler, wake=True)
        internals.set_paused(crawler, paused=True)
        assert internals.is_paused(crawler)
        assert not await is_asked(crawler, wake=True)
        internals.set_paused(crawler, paused=False)
        assert await is_asked(crawler, wake=True)

    with_engine(check, SCHEDULER=Counting)


def test_an_item_with_no_response_passes_the_pipelines_and_their_signals():
    dropped = []

    class Dropping:
        def process_item(self, item):
            raise DropItem("not wanted")

    def on_drop(item):
        dropped.append(item)

    async def check(crawler):
        crawler.signals.connect(on_drop, signals.item_dropped)
        await internals.run_item_pipelines(crawler, {"a": 1})
        assert dropped == [{"a": 1}]

    with_engine(check, ITEM_PIPELINES={Dropping: 1})


def test_a_shutdown_shows_before_the_spider_has_closed():
    seen = []

    async def check(crawler):
        def closed():
            seen.append(internals.is_shutting_down(crawler))

        crawler.signals.connect(closed, signals.spider_closed)
        assert not internals.is_shutting_down(crawler)
        await crawler.stop_async()
        await internals.spider_closed(crawler)

    with_engine(check)
    assert seen == [True]


def test_stopping_the_engine_gives_the_reason():
    async def check(crawler):
        await internals.stop_engine(crawler, "limits.urls")
        assert crawler.stats.get_value("finish_reason") == "limits.urls"
        assert not crawler.engine.running

    with_engine(check)


def test_joined_hooks_run_in_scrapys_order_in_a_direct_download():
    calls = []

    def middleware(name, module):
        def process_request(self, request):
            calls.append(name)

        async def process_response(self, request, response):
            calls.append(name.upper())
            return response

        hooks = {"process_request": process_request, "process_response": process_response}
        return type(name, (), hooks | {"__module__": module})

    async def check(crawler):
        downloader, request = crawler.engine.downloader, Request("data:,body")
        internals.join_own_hooks(downloader)
        assert len(downloader.middleware.methods["process_request"]) == 3
        # The first download loads the handler, which the second then calls itself.
        for _ in range(2):
            response = await internals.download_directly(downloader, request)
            assert isinstance(response, Response) and response.body == b"body"
        downloader.active.remove(request)

    modules = {"a": "archivecrawl.a", "b": "archivecrawl.b", "c": "other", "d": "archivecrawl.d"}
    orders = {middleware(*each): order for order, each in enumerate(modules.items())}
    with_engine(check, DOWNLOADER_MIDDLEWARES_BASE="{}", DOWNLOADER_MIDDLEWARES=orders)
    assert "".join(calls) == "abcdDCBA" * 2


class Doubling:
    __module__ = "archivecrawl.doubling"

    async def process_spider_output(self, response, result):
        async for output in result:
            yield {"n": output["n"] * 2} if isinstance(output, dict) else output


class Rescuing:
    __module__ = "archivecrawl.rescuing"

    def process_spider_exception(self, response, exception):
        return [{"n": 3}] if isinstance(exception, KeyError) else None


class Refusing:
    def process_spider_input(self, response):
        raise KeyError("input")


@pytest.mark.parametrize("is_direct", [False, True])
@pytest.mark.parametrize(
    ("others", "expected"), [({}, [2, 4, 6, ValueError, 8]), ({Refusing: 3}, [6, 8])]
)
def test_a_direct_scrape_gives_the_items_and_errors_that_scrapy_would(is_direct, others, expected):
    events = []

    async def first(response):
        yield {"n": 1}
        yield Request("data:,second", lambda response: [{"n": 2}, Request("data:,3", third)])

    async def third(response):
        yield Request("data:,fourth", lambda response: int("fourth"))
        raise KeyError("spider")

    def scraped(item):
        events.append(item["n"])

    def failed(failure):
        events.append(failure.type)

    async def check(crawler):
        crawler.signals.connect(scraped, signals.item_scraped)
        crawler.signals.connect(failed, signals.spider_error)
        if is_direct:
            internals.scrape_directly(crawler)
        crawler.engine.crawl(Request("data:,first", first))
        while len(events) < len(expected) - 1:
            await asyncio.sleep(0.01)
        crawler.engine.crawl(Request("none://host/", errback=lambda failure: [{"n": 8}]))
        while len(events) < len(expected):
            await asyncio.sleep(0.01)

    orders = {Doubling: 1, Rescuing: 2} | others
    with_engine(check, SPIDER_MIDDLEWARES_BASE="{}", SPIDER_MIDDLEWARES=orders)
    assert events == expected


@pytest.mark.parametrize("sender", ["the crawler", "any"])
def test_a_signal_is_skipped_only_until_it_has_a_receiver(sender):
    events = []

    def received(signal):
        events.append(signal)

    async def check(crawler):
        internals.skip_unreceived_signals(crawler)
        for signal in (signals.response_received, signals.item_scraped):
            dispatcher.connect(received, signal, dispatcher.Any if sender == "any" else crawler)
        crawler.engine.crawl(Request("data:,", lambda response: [{}]))
        while len(events) < 2:
            await asyncio.sleep(0.01)

    with_engine(check)
    assert events == [signals.response_received, signals.item_scraped]


def test_a_capture_signal_reaches_the_receivers_that_scrapy_would_call():
    crawler, signal, calls = Crawler(Idle), object(), []

    def plain(capture):
        calls.append(capture)

    def with_sender(capture, sender):
        calls.append((capture, sender))

    assert not internals.has_receivers(crawler, signal)
    crawler.signals.connect(plain, signal)
    crawler.signals.connect(with_sender, signal)
    assert internals.receivers(crawler, signal) == [plain, with_sender]
    crawler.signals.send_catch_log(signal, capture=1)
    internals.CaptureSignal(crawler, signal).send([1])
    assert calls == [1, (1, crawler)] * 2


def test_filled_headers_are_those_that_scrapy_would_store():
    headers = {b"set-cookie": [b"a=1", b"b=2"], b"x-y_z": [b"\xff"]}
    filled = internals.fill_headers(Response("data:,"), headers)
    assert dict(filled.headers.items()) == dict(Response("data:,", headers=headers).headers.items())
    assert filled.headers.getlist("SET-COOKIE") == [b"a=1", b"b=2"]


def test_default_headers_are_added_as_scrapy_would_add_them():
    defaults = Request("data:,", headers={"accept": "*/*", "x-y": ["1", "2"]}).headers
    request = Request("data:,", headers={"ACCEPT": "text/html"})
    internals.add_default_headers(request, dict(defaults.items()))
    request.headers.appendlist("X-Y", "3")
    assert dict(request.headers.items()) == {b"Accept": [b"text/html"], b"X-Y": [b"1", b"2", b"3"]}
    assert defaults.getlist("X-Y") == [b"1", b"2"]


def report_command(crawler):
    from archivecrawl.runtime.scrapy_internals import is_one_page_command, is_shell

    print(f"one page: {is_one_page_command(crawler)}, shell: {is_shell(crawler)}")


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("crawl idle", "one page: False, shell: False"),
        ("fetch --spider idle URL", "one page: True, shell: False"),
        ("parse --spider idle URL", "one page: True, shell: False"),
        ("shell --spider idle -c 1 URL", "one page: True, shell: True"),
    ],
)
def test_scrapys_one_page_commands_are_told_from_a_crawl(runner, web, command, expected):
    runner.write("scrapy.cfg", "[settings]\ndefault = stock")
    runner.write(
        "stock.py",
        f"from scrapy import Spider\n{inspect.getsource(Idle)}{inspect.getsource(report_command)}"
        "class Report:\n    from_crawler = staticmethod(lambda c: report_command(c) or Report())\n"
        "SPIDER_MODULES, EXTENSIONS = ['stock'], {Report: 1}\n"
        "TELNETCONSOLE_ENABLED = REMOTE_CONTROL_ENABLED = False\n",
    )
    arguments = command.replace("URL", web.url()).split()
    assert (
        expected in runner.finish(runner.spawn(sys.executable, "-m", "scrapy", *arguments)).output
    )
