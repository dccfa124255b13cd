"""A user's classes in the five stages, well behaved and not."""

import json

import pytest

from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.status import read_status
from tests.support.web import page

FAULTY = """
from scrapy.exceptions import IgnoreRequest
from archivecrawl.signals import url_finished

def fail_on(path, url):
    if url.endswith(path):
        raise ZeroDivisionError

class Prefetch:
    def process_request(self, request):
        assert request.url.startswith("http")
        fail_on("/prefetch", request.url)
        if request.url.endswith(("/ignored", "/robots.txt")):
            raise IgnoreRequest

class Fetch:
    async def process_response(self, request, response):
        fail_on("/fetch", request.url)
        return None if request.url.endswith("/no-response") else response

class Extract:
    def extract(self, document):
        fail_on("/extract", document.capture.url)

class Write:
    __slots__ = ()

    def process_item(self, item, spider):
        fail_on("/write", item.url)

    def close_spider(self):
        raise ZeroDivisionError

class Postprocess:
    @classmethod
    def from_crawler(cls, crawler):
        self = cls()
        crawler.signals.connect(self.done, url_finished)
        return self

    def done(self, capture):
        fail_on("/postprocess", capture.url)
"""
STAGES = ("prefetch", "fetch", "extract", "write", "postprocess")
DECLARED = "".join(
    f'[[processors]]\nstage = "{stage}"\nuse = "faulty.My{stage.title()}"\n' for stage in STAGES
)
ALIASES = "".join(f"class My{stage.title()}({stage.title()}): pass\n" for stage in STAGES)
LISTED = """
[scrapy]
DOWNLOADER_MIDDLEWARES = { "faulty.MyPrefetch" = 50, "faulty.MyFetch" = 543 }
ARCHIVE_EXTRACTORS = { "faulty.MyExtract" = 1 }
ITEM_PIPELINES = { "faulty.MyWrite" = 1000 }
EXTENSIONS = { "faulty.MyPostprocess" = 2000 }
"""


@pytest.mark.parametrize("toml", [DECLARED, LISTED], ids=["processors", "settings"])
def test_a_fault_in_any_stage_is_logged_and_costs_neither_record_nor_links(runner, web, toml):
    runner.write("jobs/job/faulty.py", FAULTY + ALIASES)
    paths = [f"/{stage}" for stage in STAGES] + ["/no-response"]
    web["/"] = page(*paths, "/ignored")
    for path in paths:
        web[path] = page(f"{path}-child")
    result = runner.crawl(web.url(host="a.test"), toml=toml)

    def line(path):
        return result.line(web.url(path, "a.test"))

    for stage in STAGES:
        assert line(f"/{stage}").annotations == f"err=My{stage.title()}:ZeroDivisionError"
    assert line("/no-response").annotations == "err=MyFetch:TypeError"
    for path in paths:
        assert result.capture(web.url(path, "a.test")).status == 200
        assert line(f"{path}-child").status == 404
    assert (line("/ignored").status, line("/ignored").annotations) == (
        -5002,
        "blockedBy:MyPrefetch",
    )
    assert "/ignored" not in web.paths()
    assert (line("/robots.txt").status, line("/").annotations) == (404, "-")
    assert "err=" not in result.line("dns:a.test").annotations
    errors = (result.runs[-1] / "errors.log").read_text()
    assert f"MyWrite failed on {web.url('/write', 'a.test')}" in errors
    result.assert_whole()


def test_scrapy_finds_an_adapted_processor_and_the_built_in_ones_are_left_bare(runner, web):
    runner.write(
        "counting.py",
        """
import json
from scrapy import signals
from archivecrawl.write.pipeline import WarcPipeline

class Counter:
    def __init__(self, step):
        self.step, self.count = step, 0

    def process_item(self, item):
        self.count += self.step
        return item

class Reporter:
    @classmethod
    def from_crawler(cls, crawler):
        self = cls()
        self.crawler = crawler
        crawler.signals.connect(self.closed, signals.spider_closed)
        return self

    def closed(self):
        find = self.crawler.get_item_pipeline
        is_bare = type(find(WarcPipeline)) is WarcPipeline
        with open("report.json", "w") as file:
            json.dump([find(Counter).count, is_bare], file)
""",
    )
    toml = """
filters.counter = [{ reject = "url", pattern = "/b$|favicon" }]
scrapy.EXTENSIONS = { "counting.Reporter" = 0 }
processors = [{ stage = "write", use = "counting.Counter", options = { step = 10 } }]
"""
    runner.write("jobs/job/job.toml", toml)
    web["/"] = page("/a", "/b")
    runner.scrapy("crawl", "archive", "-a", "job=job", "-a", f"seeds={web.url()}")

    assert json.loads((runner.path / "report.json").read_text()) == [30, True]  # with robots.txt


def test_a_processor_that_cannot_open_stops_the_job_by_name(runner, web):
    runner.write(
        "db.py",
        "class Store:\n"
        "    def open_spider(self): raise OSError('no database')\n"
        "    def process_item(self, item): return item\n",
    )
    result = runner.crawl(web.url(), toml='scrapy.ITEM_PIPELINES = { "db.Store" = 5 }', code=2)

    assert "The processor Store cannot start: OSError: no database" in result.output
    assert read_status(JobFolder(runner.job)).state == "failed"
    assert not web.hits


def test_a_cancellation_of_a_plug_ins_own_stops_nothing(runner, web):
    cancelling = """
import asyncio

class Cancelling:
    def extract(self, document):
        raise asyncio.CancelledError

    def url_finished(self, capture):
        raise asyncio.CancelledError
"""
    runner.write("cancelling.py", cancelling)
    web["/"], web["/a"] = page("/a"), page("/b")
    toml = """processors = [
    { stage = "extract", use = "cancelling.Cancelling", name = "first", order = 1 },
    { stage = "postprocess", use = "cancelling.Cancelling", name = "second" },
]"""
    result = runner.crawl(web.url(), toml=toml, traceback=True, seconds=30)

    assert result.line(web.url("/b")).status == 404
    result.assert_whole()


def test_a_capture_that_is_rescued_on_its_way_to_the_writer_is_stored_once(runner, web):
    late = """
class Late:
    async def process_spider_output(self, response, result):
        async for output in result:
            yield output
        raise ZeroDivisionError
"""
    runner.write("late.py", late)
    web["/"] = page("/a", "/b")
    toml = '[scrapy]\nCONCURRENT_ITEMS = 100\nSPIDER_MIDDLEWARES = { "late.Late" = 500 }'
    result = runner.crawl(web.url(), toml=toml, traceback=True)

    assert sorted(record.url for record in result.captures()) == sorted(map(web.url, web.paths()))
    assert len(result.log()) == len(web.hits) == 5
