import gzip
import random
import sys
import threading
from types import SimpleNamespace

import pytest

from tests.crawl.record_only.project import ADDON, Project
from tests.support.archive import Archive
from tests.support.crawling import wait_until
from tests.support.needs import free_port
from tests.support.proxy import act_as_proxy
from tests.support.tls import server_context
from tests.support.web import in_turn, page, redirect, response, stall, then_close

OK = b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n"
CHUNKED = (
    OK + b"x-odd:  As Sent\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n1\r\nc\r\n0\r\n\r\n"
)
SHORT = OK + b"Content-Length: 500\r\n\r\nnine byte"
LARGE = response(random.Random(3).randbytes(2_000_000), content_type="video/mp4")
BUSY = response("busy", "503 Service Unavailable")
ITEM_STATS = ("item_", "file_", "retry/count", "downloader/request_count", "response_received")


@pytest.fixture
def project(runner):
    return Project(runner)


@pytest.fixture
def site(web, make_web, tmp_path):
    secure, proxy = make_web(tls=server_context(tmp_path)), act_as_proxy(make_web(), "owl:hush")
    secure["/"] = page(text="secure")
    web.routes |= {
        "/robots.txt": response("User-agent: *\nDisallow: /vault", content_type="text/plain"),
        # Unlike the other, or whichever came second would be stored as a revisit.
        ("localhost", "/robots.txt"): response("", content_type="text/plain"),
        "/": page(text="home"),
        "/?q=1": page(text="query"),
        "/old": redirect("/new"),
        "/barred": redirect("/vault"),
        "/new": page(text="new"),
        "/chunked": CHUNKED,
        "/gzip": response(gzip.compress(b"<html>", mtime=0), headers=["Content-Encoding: gzip"]),
        "/post": lambda hit: response(hit.body),
        "/head": OK + b"Content-Length: 500\r\n\r\n",
        "/peer": lambda hit: response(hit.socket.getpeername()[0]),
        "/large": LARGE,
        "/declared": LARGE,
        "/endless": then_close(OK + b"\r\n" + b"x" * 5000),
        "/unframed": then_close(OK + b"\r\nto the end"),
        "/short": then_close(SHORT),
        "/hang-up": then_close(b""),
        "/stall": stall,
        "/stopped": page(text="stopped"),
        "/secret": page(text="secret"),
        "/file.bin": response("file", content_type="application/pdf"),
    }
    through = proxy.url("").replace("://", "://owl:hush@")

    def case(path, **meta):
        return {"url": web.url(path), "meta": meta}

    cases = {path: case(f"/{path}") for path in ("old", "chunked", "gzip", "large", "unframed")}
    cases |= {path: case(f"/{path}") for path in ("flaky", "missing", "barred", "short", "hang-up")}
    cases |= {
        "home": case("/#top", file_urls=[web.url("/file.bin")]),
        "no path": {"url": web.url("?q=1", "localhost")},
        "post": case("/post") | {"method": "POST", "body": "a=1&b=2"},
        "head": case("/head") | {"method": "HEAD"},
        "bound": case("/peer", bindaddress=["127.0.0.7", 0]),
        "declared": case("/declared", download_maxsize=1000),
        "endless": case("/endless", download_maxsize=1000),
        "loss allowed": case("/short", download_fail_on_dataloss=False),
        "stall": case("/stall", download_timeout=0.3, dont_retry=True),
        "stop at head": case("/stopped", stop="head"),
        "stop in body": case("/stopped", stop="body"),
        "skipped": case("/secret", dont_archive=True),
        "secure": {"url": secure.url()},
        "proxied": case("/new", proxy=through),
        "tunnelled": {"url": secure.url(), "meta": {"proxy": through}},
        "no tunnel": {"url": secure.url(), "meta": {"proxy": proxy.url("")}},
        "refused": {"url": f"http://127.0.0.1:{free_port()}/", "meta": {"dont_obey_robotstxt": 1}},
        "inline": {"url": "data:,text"},
    }
    return SimpleNamespace(cases=cases, secure=secure)


@pytest.mark.parametrize("reactor", [True, False])
def test_the_same_items_and_every_exchange(project, web, site, reactor):
    settings = [
        f"TWISTED_REACTOR_ENABLED={reactor}",
        'ITEM_PIPELINES={"scrapy.pipelines.files.FilesPipeline": 1}',
        "LOG_LEVEL=CRITICAL",
    ]
    cases = site.cases
    # Scrapy's own handlers fail on these: one takes no list for a pair, the other no such key.
    bound = cases.pop("bound")
    runs = []
    for more in (["FILES_STORE=plain"], ["FILES_STORE=archived", ADDON]):
        web["/flaky"] = in_turn(BUSY, page(text="at last"))
        web.hits.clear()
        items = project.crawl(cases, *settings, *more)
        stats = project.read("stats.json")
        runs.append((items, {k: v for k, v in stats.items() if k.startswith(ITEM_STATS)}))
    (plain, plain_stats), (items, stats) = runs

    assert len(plain) == len(cases)
    for case in cases:
        assert items[case] == plain[case], case
    assert stats == plain_stats

    archive = project.archive
    archive.assert_whole()
    asked = sorted(hit.raw for hit in web.hits if hit.path not in ("/secret", "/stall", "/hang-up"))
    requests = [r for r in archive.records("request") if r.url.startswith("http:")]
    direct = sorted(r.block for r in requests if b"Proxy-Authorization" not in r.block)
    assert len(requests) == len(asked) == len(direct) + 1
    assert set(direct) <= set(asked)
    for path in ("/old", "/chunked", "/gzip", "/large", "/file.bin", "/robots.txt"):
        assert archive.capture(web.url(path)).block == web.routes[path]
    assert [record.status for record in archive.captures(web.url("/flaky"))] == [503, 200]
    short = archive.captures(web.url("/short"))[0]
    assert (short.block, short.headers["WARC-Truncated"]) == (SHORT, "disconnect")
    assert archive.capture(web.url("/declared")).headers["WARC-Truncated"] == "length"
    post = archive.capture(web.url("/post"))
    assert archive.companion(post, "request").block.endswith(b"\r\n\r\na=1&b=2")
    ids = project.read("record-ids.json")
    assert ids["post"] == post.headers["WARC-Record-ID"]
    assert ids["old"] in [r.headers["WARC-Record-ID"] for r in archive.captures(web.url("/new"))]
    assert ids["skipped"] is ids["inline"] is None
    assert not archive.captures(web.url("/secret"))
    assert archive.line(web.url("/stall")).status == -4
    assert {line.status for line in archive.log() if line.url == cases["refused"]["url"]} == {-2}

    cases = {"bound": bound, "secure": cases["secure"]}
    items = project.crawl(
        cases, *settings, "FILES_STORE=a", ADDON, "DOWNLOAD_VERIFY_CERTIFICATES=1"
    )
    assert archive.capture(web.url("/peer")).block.endswith(b"127.0.0.7")
    assert items["secure"]["error"] == "DownloadFailedError"
    assert len(archive.runs) == 2


def test_a_projects_own_handler_is_kept(project, web):
    web["/"] = CHUNKED
    stock = "scrapy.core.downloader.handlers.http11.HTTP11DownloadHandler"
    cases = {"handler": {"url": web.url()}, "middleware": {"url": web.url("/canned")}}
    settings = [
        f'DOWNLOAD_HANDLERS={{"http": "{stock}"}}',
        'DOWNLOADER_MIDDLEWARES={"shop.spiders.spider.Canned": 543}',
    ]

    assert project.crawl(cases, ADDON, *settings).keys() == cases.keys()

    for path, body in (("/", b"abc"), ("/canned", b'<a href="/next">made</a>')):
        record = project.archive.capture(web.url(path))
        assert record.headers["WARC-Reconstructed"] == "true"
        assert record.block.endswith(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        assert b"chunked" not in record.block


def test_the_archive_spider_reconstructs_too(runner, web):
    web["/next"] = page()
    middleware = 'DOWNLOADER_MIDDLEWARES={"tests.crawl.record_only.spider.Canned": 543}'
    result = runner.crawl(web.url("/canned"), "-s", middleware)
    assert result.capture(web.url("/canned")).headers["WARC-Reconstructed"] == "true"
    assert "WARC-Reconstructed" not in result.capture(web.url("/next")).headers


def test_after_a_kill_every_whole_record_is_kept(project, web):
    web.default = lambda hit: page(text=hit.path)
    cases = {str(n): {"url": web.url(f"/{n}")} for n in range(5000)}
    process = project.start(cases, ADDON, "CONCURRENT_REQUESTS=1")
    wait_until(lambda: len(web.hits) > 100)
    process.kill()
    process.wait()
    (left,) = project.archive.path.glob("warcs/*.open")
    with left.open("ab") as file:
        file.write(gzip.compress(b"WARC/1.1\r\n" + LARGE)[:1000])
    # One at a time, so each but the last had been given to the spider.
    answered = {web.url(path) for path in web.paths()[:-1]}

    project.crawl({}, ADDON)

    project.archive.assert_whole()
    assert {record.url for record in project.archive.captures()} >= answered


def test_a_stop_loses_no_download(project, runner, web):
    release = threading.Event()
    web["/"] = lambda hit: release.wait(60) and page()
    process = project.start({"slow": {"url": web.url()}}, ADDON, "LOG_FILE=scrapy.log")
    wait_until(lambda: "/" in web.paths())
    stop = runner.spawn(sys.executable, "-m", "archivecrawl", "stop", project.archive.path)
    wait_until(lambda: "Closing spider" in (project.path / "scrapy.log").read_text())
    release.set()
    runner.finish(process)
    runner.finish(stop)
    assert project.read("items.jl")["status"] == project.archive.capture(web.url()).status == 200


def test_a_full_disk_costs_no_item_and_no_record(project, runner, web, resize_disk):
    body = random.Random(4).randbytes(8_000_000)
    web["/"] = response(body, content_type="video/mp4")
    settings = (f"ARCHIVE_JOB={runner.job}", "ARCHIVE_LIMITS_MIN_FREE_SPACE=0", "RETRY_ENABLED=0")
    process = project.start({"large": {"url": web.url()}}, ADDON, *settings, "LOG_FILE=scrapy.log")
    wait_until(lambda: "/" in web.paths())
    log = project.path / "scrapy.log"
    wait_until(lambda: "Low on disk space" in log.read_text() or process.poll() is not None)
    resize_disk("100m")

    runner.finish(process)

    assert project.read("items.jl").get("status") == 200
    assert runner.archive.capture(web.url()).block.endswith(body)
    runner.archive.assert_whole()


def test_why_leaves_the_decision_to_the_spider(runner, project, web):
    web["/old"], web["/new"] = redirect("/new"), page()
    project.crawl({"moved": {"url": web.url("/old")}}, ADDON)
    job = project.path / "jobs" / "cases"
    assert "accepted: spider" in runner.run("why", job, web.url("/new")).output
    assert "rejected: spider" in runner.run("why", job, web.url("/other")).output


@pytest.mark.parametrize("reactor", [True, False])
def test_the_shell_can_fetch_again_after_a_while(runner, web, project, reactor):
    web.default = response("the same")
    code = f"(__import__('time').sleep(1), fetch({web.url('/later')!r}))"
    settings = (f"-s{ADDON}", f"-sTWISTED_REACTOR_ENABLED={reactor}", "-sROBOTSTXT_OBEY=0")
    runner.finish(project.spawn("shell", *settings, "-c", code, web.url()))
    assert web.paths() == ["/", "/later"]


def test_the_shell_ends_quietly_though_a_checkpoint_falls_into_its_exit(runner, web, project):
    web.default = response("the same")
    linger = "__import__('atexit').register(__import__('time').sleep, 1)"
    settings = (f"-s{ADDON}", "-sTWISTED_REACTOR_ENABLED=False", "-sROBOTSTXT_OBEY=0")
    shell = project.spawn("shell", *settings, "-c", f"({linger}, fetch({web.url()!r}))")
    assert "checkpoint failed" not in runner.finish(shell).output
    (job,) = (warcs.parent for warcs in project.archive.path.parent.glob("*/warcs"))
    runner.run("recover", job)
    assert Archive(job).capture(web.url()).status == 200


def test_a_response_that_a_late_middleware_retries_is_archived(web, project):
    web["/"] = in_turn(response("no", "403 Forbidden"), page())
    late = 'DOWNLOADER_MIDDLEWARES={"shop.spiders.spider.Insistent": 2000}'
    project.crawl({"home": {"url": web.url()}}, ADDON, late)
    assert [record.status for record in project.archive.captures(web.url())] == [403, 200]


@pytest.mark.parametrize("dedup", [False, True])
def test_a_download_while_the_spider_closes_is_archived(web, project, dedup):
    web["/"], web["/logout"] = page(text="hello"), page(text="goodbye")
    settings = [
        'EXTENSIONS={"shop.spiders.spider.LogsOut": 0}',
        f"LOGOUT_URL={web.url('/logout')}",
        f"ARCHIVE_DEDUP_ENABLED={dedup}",
    ]
    project.crawl({"home": {"url": web.url()}}, ADDON, *settings)
    project.archive.assert_whole()
    assert [record.status for record in project.archive.captures(web.url("/logout"))] == [200]
