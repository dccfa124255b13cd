"""The frontier as the scheduler of a spider that knows nothing of it."""

import threading
from itertools import pairwise

import pytest

from archivecrawl.frontier.queue_view import queued_entries
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.runs import latest_run
from tests.support.crawling import wait_until
from tests.support.plugin_project import Project
from tests.support.web import in_turn, page, redirect, response

SCHEDULER = "archivecrawl.frontier.Scheduler"
SPIDER = """
from datetime import date

class Book(scrapy.Item):
    title = scrapy.Field()

CARGO = {"pair": (1, b"\\xff"), 7: {date(2020, 1, 2)}, "book": Book(title="Njála")}

class Shop(scrapy.Spider):
    name = "shop"

    async def start(self):
        yield scrapy.Request(self.site)

    def parse(self, response):
        follow = response.follow
        yield follow("/gate", self.seen, priority=100)
        yield follow("/low", self.seen, priority=-5)
        yield follow("/cargo", self.unpack, meta={"cargo": CARGO}, cb_kwargs={"n": 3})
        yield follow("/q?a=1&b=2", self.seen)
        yield follow("/q?b=2&a=1", self.seen)
        yield follow("/twice", self.seen, dont_filter=True)
        yield follow("/twice", self.seen, dont_filter=True)
        for body in "12":
            yield follow("/post", self.seen, method="POST", body=body, headers={"X-Mine": body})
        yield follow("/moved", self.unpack, meta={"cargo": CARGO}, cb_kwargs={"n": 4})
        yield follow("/flaky", self.seen)
        yield follow("/broken", self.seen, errback=self.lost)
        yield follow("/raises", self.raises)
        yield follow("/high", self.seen, priority=50)

    def seen(self, response):
        record("seen", response.url)
        if response.url.endswith("/low"):
            yield response.follow("/q?a=1&b=2", self.seen)
            yield response.follow("/lambda", lambda response: record("lambda"))
            yield scrapy.Request("data:,hello", self.seen)

    def unpack(self, response, n):
        cargo = response.meta["cargo"]
        record("cargo", n, cargo == CARGO, type(cargo["book"]).__name__)

    def lost(self, failure):
        record("lost", failure.value.response.status)

    def raises(self, response):
        raise ZeroDivisionError
"""


@pytest.mark.parametrize(
    "settings",
    [{}, {"TWISTED_REACTOR_ENABLED": False}, {"ADDONS": {"archivecrawl.Addon": 100}}],
    ids=["reactor", "no-reactor", "add-on"],
)
def test_requests_survive_a_kill_whole(runner, web, settings):
    project = Project(runner, SPIDER, SCHEDULER=SCHEDULER, RETRY_TIMES=1, **settings)
    killed = threading.Event()
    web.default = page()
    web["/gate"] = lambda hit: killed.wait(60) and page()
    web["/moved"] = redirect("/landing")
    web["/flaky"] = in_turn(response(status="503 Busy"), page())
    web["/broken"] = response(status="503 Busy")
    arguments = ("shop", "-a", f"site={web.url()}")

    process = project.start(*arguments)
    wait_until(lambda: "/gate" in web.paths() or process.poll() is not None)
    run = latest_run(JobFolder(runner.path / "jobs/shop"))
    wait_until(lambda: all(entry.url != web.url() for entry in queued_entries(run)))
    process.kill()
    process.wait()
    killed.set()
    result = project.crawl(*arguments, traceback=True)

    assert result.output.count("Traceback") == 1 and "ZeroDivisionError" in result.output
    paths = web.paths()
    assert paths[:4] == ["/", "/gate", "/gate", "/high"]
    assert paths.index("/low") > paths.index("/raises")
    counts = {"/": 1, "/q?a=1&b=2": 1, "/q?b=2&a=1": 0, "/twice": 2, "/flaky": 2, "/broken": 2}
    assert {path: paths.count(path) for path in counts} == counts
    posts = [(h.method, h.body, h.headers["x-mine"]) for h in web.hits if h.path == "/post"]
    assert posts == [("POST", b"1", "1"), ("POST", b"2", "2")]
    recorded = project.recorded()
    assert [row for row in recorded if row[0] == "cargo"] == [
        ["cargo", 3, True, "Book"],
        ["cargo", 4, True, "Book"],
    ]
    for row in (["lost", 503], ["lambda"], ["seen", web.url("/flaky")], ["seen", "data:,hello"]):
        assert recorded.count(row) == 1
    assert "will not outlive a stop" in result.output
    assert bool(list(runner.path.glob("jobs/shop/warcs/*.warc.gz"))) is ("ADDONS" in settings)


def test_politeness_applies_and_a_finished_run_is_not_resumed(runner, web):
    spider = """
class Three(scrapy.Spider):
    name = "three"

    async def start(self):
        for path in "abc":
            yield scrapy.Request(self.site + path)

    def parse(self, response):
        pass
"""
    project = Project(runner, spider, SCHEDULER=SCHEDULER, ARCHIVE_POLITENESS_MIN_DELAY=0.2)
    web.default = page()
    web["/b"] = in_turn(response(status="429 Slow", headers=["Retry-After: 1"]), page())
    project.crawl("three", "-a", f"site={web.url()}")

    gaps = [after.started - before.ended for before, after in pairwise(web.hits)]
    assert web.paths() == ["/a", "/b", "/c", "/b"]
    assert min(gaps) >= 0.2 and gaps[1] >= 1

    project.crawl("three", "-a", f"site={web.url()}")
    assert web.paths()[4:] == ["/a", "/b", "/c"]


RULED = """
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule

class Ruled(CrawlSpider):
    name = "ruled"
    start_urls = [SITE]
    rules = [Rule(LinkExtractor(), "seen")]

    def seen(self, response):
        record(response.meta["link_text"])
"""


def test_a_crawl_spiders_queue_outlasts_a_stop_and_a_scrapy_fetch(runner, web):
    settings = {"SCHEDULER": SCHEDULER, "ADDONS": {"archivecrawl.Addon": 100}}
    project = Project(runner, f"SITE = {web.url()!r}\n{RULED}", **settings)
    web.default = page()
    web["/"] = in_turn(page(*(f"/{n}" for n in range(9))), page())
    project.crawl("ruled", "-sCLOSESPIDER_PAGECOUNT=2", "-sARCHIVE_POLITENESS_MIN_DELAY=0.5")
    asked = len(web.hits)
    assert asked < 10

    project.run("fetch", "--spider", "ruled", web.url("/one"))
    assert web.paths()[asked:] == ["/one"]
    for command in (["add", "ruled", web.url()], ["resume", "ruled"]):
        assert "a project's own spider" in runner.run(*command, code=2).output

    project.crawl("ruled")
    assert project.recorded() == [["link"]] * 9
