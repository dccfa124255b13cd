"""What a pipeline or a callback fetches with `engine.download_async`, past the scheduler."""

import gzip
from itertools import pairwise

from archivecrawl.common.http.spool import IN_MEMORY
from tests.support.crawling import wait_until
from tests.support.plugin_project import Project
from tests.support.web import in_turn, page, redirect, response, stall, then_close

SPIDER = """
from archivecrawl.spiders.archive import ArchiveSpider

class Files(ArchiveSpider):
    name = "files"
    start_urls = [SITE]

    async def parse(self, response):
        if response.url == SITE:
            yield {"file_urls": FILES}
        if response.url == SITE + "2":
            yield {}
            await call(self.crawler, "extra")
            await call(self.crawler, "secret", dont_archive=True)

async def call(crawler, path, **meta):
    response = await crawler.engine.download_async(scrapy.Request(SITE + path, meta=meta))
    record(path, response.status)

class Calls:
    @classmethod
    def from_crawler(cls, crawler):
        self = cls()
        self.crawler = crawler
        crawler.signals.connect(self.scraped, scrapy.signals.item_scraped)
        return self

    async def scraped(self, item):
        if getattr(item, "url", "").endswith(("/zipped", "/hook")):
            await call(self.crawler, "hook")

    async def process_request(self, request):
        if request.url == SITE + "large":
            await call(self.crawler, "token")
"""


def project_for(runner, web, files, **settings):
    return Project(
        runner,
        f"SITE = {web.url()!r}\nFILES = {files!r}\n{SPIDER}",
        ITEM_PIPELINES={"scrapy.pipelines.files.FilesPipeline": 1},
        FILES_STORE="files",
        ARCHIVE_JOB="job",
        **settings,
    )


def stored(runner):
    return {path.read_bytes() for path in runner.path.glob("files/full/*")}


def test_downloads_are_archived_and_polite_and_obey_robots_txt(runner, web, make_web):
    other, large = make_web(), b"x" * (IN_MEMORY + 1)
    web["/robots.txt"] = other["/robots.txt"] = response("User-agent: *\nDisallow: /private")
    web["/"], web["/2"] = page("/1", "/2", "/3"), page()
    web["/zipped"] = response(gzip.compress(b"unzipped"), headers=["Content-Encoding: gzip"])
    web["/large"] = response(large)
    web["/busy"] = in_turn(response(status="503 Busy"), response("at last"))
    web["/moved"] = redirect(other.url("/there"))
    other["/there"] = response("there")
    other["/half"] = then_close(response("half of it")[:-4])
    urls = [web.url(path) for path in ("/zipped", "/large", "/busy", "/moved", "/private")]
    project = project_for(
        runner,
        web,
        [*urls, other.url("/private"), other.url("/half")],
        MEDIA_ALLOW_REDIRECTS=True,
        DOWNLOAD_DELAY=0.05,
        DOWNLOADER_MIDDLEWARES={"theirs.Calls": 600},
    )
    # Scrapy's pipeline logs the download that was cut short with a traceback.
    result = project.crawl("files", traceback=True)

    assert "/private" not in web.paths() + other.paths()
    assert stored(runner) == {b"unzipped", large, b"at last", b"there"}
    assert result.capture(web.url("/zipped")).block == web.routes["/zipped"]
    assert result.capture(other.url("/there")).status == 200
    assert [result.line(url).status for url in urls] == [200, 200, 200, 302, -9998]
    assert result.line(urls[0]).via == web.url()
    assert other.paths().count("/robots.txt") == 1
    # A call for a capture, or from within a download, is made as it is.
    calls = ["extra", "hook", "secret", "token"]
    assert sorted(path for path, _ in project.recorded()) == calls
    assert [len(result.captures(web.url(f"/{path}"))) for path in calls] == [1, 0, 0, 0]
    hits = [hit for hit in web.hits if hit.path[1:] not in calls[1:]]
    assert min(after.started - before.ended for before, after in pairwise(hits)) >= 0.045
    result.assert_whole()


def test_a_download_that_a_stop_cuts_off_is_made_on_resuming(runner, web):
    web["/"] = page()
    web["/file"] = in_turn(stall, response("whole"))
    project = project_for(runner, web, [web.url("/file")])
    process = project.start("files")
    wait_until(lambda: "/file" in web.paths())
    process.terminate()
    runner.finish(process)

    assert project.crawl("files").capture(web.url("/file")).status == 200
    assert stored(runner) == {b"whole"}
