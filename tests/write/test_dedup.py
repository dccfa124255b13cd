import gzip
import os
import random
import signal
import threading
from base64 import b64decode
from collections import Counter

import pytest

from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.status import read_status
from tests.support.archive import digest
from tests.support.commands import run
from tests.support.crawling import CrawlRunner, wait_until
from tests.support.pywb import pywb
from tests.support.redis import RedisServer
from tests.support.sites import DEDUP, assert_revisits_resolve, checked_first, chunked, tagged, text
from tests.support.web import Web, in_turn, page, response, then_close

ZIPPED = gzip.compress(b"zipped " * 50)
LIKE_A_CHUNK = b"3\r\nabc\r\n0\r\n\r\n"
WRITER = """
class Sizes:
    def process_item(self, item):
        if exchange := item.original or item.exchange:
            print("saw", item.url, exchange.payload.size, file=open("sizes.txt", "a"))
        return item
"""
TOML = f"""{DEDUP}
retry.attempts = 1
filters.write = [{{ reject = "url", pattern = "/filtered" }}]
processors = [{{ stage = "write", name = "sizes", use = "sizes.Sizes" }}]
"""
#: Of each pair the first is fetched first.
PAIRS = {
    "/a": text("same"),
    "/b": text("same"),
    "/chunks-7": chunked(b"in chunks " * 20, 7),
    "/chunks-50": chunked(b"in chunks " * 20, 50),
    "/framed": chunked(b"framed first", 5),
    "/then-plain": text("framed first"),
    "/plain": text("plain first"),
    "/then-framed": chunked(b"plain first", 5),
    "/like-a-chunk": text(LIKE_A_CHUNK),
    "/like-a-chunk-framed": chunked(LIKE_A_CHUNK, 5),
    "/download": response(ZIPPED, content_type="application/gzip"),
    "/encoded": text(ZIPPED, "Content-Encoding: gzip"),
    "/error": response("sorry", "404 Not Found", "text/plain"),
    "/then-success": text("sorry"),
    "/short": then_close(text("nine byte" + "x" * 491)[:-491]),
    "/then-whole": text("nine byte"),
    "/filtered": text("filtered"),
    "/then-kept": text("filtered"),
    "/empty": text(""),
    "/empty-too": text(""),
}


@pytest.fixture(scope="module")
def twice(tmp_path_factory):
    """One site, crawled twice. The front page answers 304, and has the only links."""
    runner, web = CrawlRunner(tmp_path_factory.mktemp("twice")), Web()
    runner.write("sizes.py", WRITER)
    runner.env["PYTHONPATH"] += f"{os.pathsep}{runner.path}"
    others = ["/logo.png", "/dated", "/changes", "/copy", "/retyped", "/just-changed", "/deep/"]
    links = "".join(f'<a href="{path}">' for path in [*PAIRS, *others])
    moment = "Tue, 03 Mar 2026 10:00:00 GMT"
    web.routes.update(PAIRS)
    web["/robots.txt"] = tagged("User-agent: *\nDisallow: /no", "text/plain")
    web["/"] = tagged(f'<html lang="is"><title>Forsíða</title><meta charset="utf-8">{links}')
    web["/deep/"] = tagged('<a href="behind">')
    web["/deep/behind"] = in_turn(text("first"), text("second"))
    web["/logo.png"] = tagged("logo", "image/png")
    web["/copy"] = tagged("same", "text/plain")
    web["/retyped"] = tagged("same", "text/css")
    web["/changes"] = in_turn(tagged("old"), tagged("new"))
    web["/dated"] = in_turn(
        text("dated", f"Last-Modified: {moment}"), b"HTTP/1.1 304 Not Modified\r\nX: \xfe\r\n\r\n"
    )
    web["/just-changed"] = text("now", f"Last-Modified: {moment}", f"Date: {moment}")
    try:
        runner.crawl(*checked_first(web), web.url(), toml=TOML)
        web.hits.clear()
        (runner.path / "sizes.txt").unlink()
        yield runner, web, runner.crawl()
    finally:
        runner.close()
        web.stop()


def kinds(twice, path):
    _, web, result = twice
    records = result.captures(web.url(path))
    return [r.headers.get("WARC-Profile", r.type).rpartition("/")[2] for r in records]


def test_an_equal_payload_is_a_revisit_that_names_its_original(twice):
    _, web, result = twice
    original, revisit = result.captures(web.url("/a"))[0], result.captures(web.url("/b"))[0]
    assert {
        "WARC-Profile": "http://netpreserve.org/warc/1.1/revisit/identical-payload-digest",
        "WARC-Payload-Digest": digest(b"same"),
        "WARC-Refers-To": original.headers["WARC-Record-ID"],
        "WARC-Refers-To-Date": original.headers["WARC-Date"],
        "WARC-Refers-To-Target-URI": web.url("/a"),
    }.items() <= revisit.headers.items()
    assert revisit.block + b"same" == text("same")
    assert result.line(web.url("/b"), 0).annotations == "duplicate:digest"
    assert kinds(twice, "/a") == ["response", "identical-payload-digest"]
    assert_revisits_resolve(result)
    result.assert_whole()


def test_chunk_sizes_make_no_difference(twice):
    assert kinds(twice, "/chunks-50") == ["identical-payload-digest"] * 2
    assert kinds(twice, "/then-framed") == ["identical-payload-digest"] * 2


@pytest.mark.parametrize(
    "path",
    [
        "/then-plain",
        "/like-a-chunk-framed",
        "/encoded",
        "/then-success",
        "/then-whole",
        "/then-kept",
    ],
)
def test_what_would_not_replay_rightly_is_no_original(twice, path):
    assert kinds(twice, path) == ["response", "identical-payload-digest"]


@pytest.mark.parametrize("path", ["/empty-too", "/short", "/changes", "/deep/behind"])
def test_what_is_empty_cut_short_or_changed_is_stored_each_time(twice, path):
    assert kinds(twice, path) == ["response", "response"]


def test_a_304_names_the_original_and_is_kept_as_sent(twice):
    _, web, result = twice
    original, revisit = result.captures(web.url("/dated"))
    assert revisit.headers["WARC-Profile"].endswith("/1.1/revisit/server-not-modified")
    assert revisit.headers["WARC-Refers-To"] == original.headers["WARC-Record-ID"]
    line = result.line(web.url("/dated"))
    assert revisit.headers["WARC-Payload-Digest"] == line.digest == digest(b"dated")
    assert (line.status, line.annotations) == (304, "duplicate:server-not-modified")
    assert b"If-Modified-Since: Tue, 03 Mar" in result.companion(revisit, "request").block
    sent = result.companion(revisit, "metadata").block.split(b"Base64: ")[1].split()[0]
    assert b64decode(sent) == b"HTTP/1.1 304 Not Modified\r\nX: \xfe\r\n\r\n"


def test_the_crawl_reaches_everything_behind_an_unchanged_page(twice):
    _, web, result = twice
    assert kinds(twice, "/") == kinds(twice, "/deep/") == ["response", "server-not-modified"]
    assert {line.url for line in result.log(0)} == {line.url for line in result.log(1)}
    metadata = result.companion(result.captures(web.url())[1], "metadata").block.decode()
    assert "title: Forsíða\r\nlanguage: is\r\n" in metadata


def test_a_request_is_conditional_only_where_a_304_can_be_trusted(twice):
    _, web, _ = twice
    asked = {
        hit.path for hit in web.hits if {"if-none-match", "if-modified-since"} & {*hit.headers}
    }
    asked = {path for path in asked if not path.startswith("/checked")}
    assert asked == {"/", "/deep/", "/logo.png", "/dated", "/changes", "/copy"}


def test_another_writer_sees_the_whole_payload(twice):
    runner, web, _ = twice
    seen = (runner.path / "sizes.txt").read_text().splitlines()
    assert {f"saw {web.url('/b')} 4", f"saw {web.url('/logo.png')} 4"} <= set(seen)


def test_the_summary_gives_the_bytes_saved(twice):
    runner, _, result = twice
    originals = {r.headers["WARC-Record-ID"]: r for r in result.records("response")}
    revisits = [r for r in result.records("revisit") if r.filename == result.warcs[1].name]
    lines = [line for line in result.log() if "duplicate:" in line.annotations]
    confirmed = [originals[r.headers["WARC-Refers-To"]] for r in revisits if not r.block]
    saved = sum(int(line.size) for line in lines)
    saved += sum(len(r.block.partition(b"\r\n\r\n")[2]) for r in confirmed)
    tallies = read_status(JobFolder(runner.job)).tallies
    assert (tallies.duplicates, tallies.bytes_saved) == (len(revisits), saved)
    assert f"{len(revisits)}, {saved / 1000:.1f} kB saved" in result.output


def test_pywb_replays_both_kinds_of_revisit(twice):
    runner, web, _ = twice
    expected = {
        "/b": b"same",
        "/copy": b"same",
        "/logo.png": b"logo",
        "/dated": b"dated",
        "/chunks-50": b"in chunks " * 20,
        "/then-plain": b"framed first",
        "/then-framed": b"plain first",
        "/like-a-chunk-framed": LIKE_A_CHUNK,
        "/download": ZIPPED,
        "/then-success": b"sorry",
    }
    with pywb(runner.job) as replay:
        replayed = {path: replay.get(web.url(path)) for path in expected}
    assert replayed == {path: (200, body) for path, body in expected.items()}


def test_verify_accepts_it(twice):
    assert "All is well" in twice[0].run("verify", "job").output


@pytest.mark.parametrize("size", [100, 5_000_000])
def test_copies_in_flight_at_once_give_one_response(runner, web, size):
    together, body = threading.Barrier(4, timeout=60), random.Random(0).randbytes(size)

    def answer(hit):
        together.wait()
        return response(body, content_type="image/png")

    web["/x"] = answer
    result = runner.crawl(*(web.url("/x", f"{host}.test") for host in "abcd"), toml=DEDUP)

    stored = Counter(record.type for record in result.captures() if record.url.endswith("/x"))
    assert stored == {"response": 1, "revisit": 3}


def test_an_original_that_is_gone_or_damaged_is_stored_anew(runner, web):
    body = random.Random(0).randbytes(100_000).hex()
    web["/"] = tagged(f'<a href="/copy">{body}')
    web["/copy"] = text("copy")
    runner.crawl(*checked_first(web), web.url(), toml=DEDUP).warcs[0].unlink()

    second = runner.crawl()
    assert second.capture(web.url("/copy")).type == "response"
    front, data = second.capture(web.url()), bytearray(second.warcs[0].read_bytes())
    data[front.offset + front.length - 100] ^= 0xFF
    second.warcs[0].write_bytes(data)

    third = runner.crawl()
    assert "is fetched and stored anew" in third.alerts()
    assert (third.line(web.url()).status, third.line(web.url()).annotations) == (200, "-")
    assert third.line(web.url("/copy")).annotations == "duplicate:digest"


@pytest.mark.parametrize("sources", ["[]", "['indexes']"])
def test_a_sound_copy_is_never_dropped_for_a_damaged_original(runner, web, sources):
    body = random.Random(0).randbytes(2000).hex()
    web["/"] = page("/plain", "/tagged", "/large", "/sound")
    web.routes |= {"/plain": text(body), "/tagged": tagged(f"<p>{body}"), "/sound": text("sound")}
    web["/large"] = text(body * 1500)
    seeds = [*checked_first(web), web.url()]
    first = runner.crawl(*seeds, toml=f"{DEDUP}\ndedup.sources = {sources}")
    urls, data = [*map(web.url, ("/plain", "/tagged", "/large"))], bytearray()
    data += first.warcs[0].read_bytes()
    for record in map(first.capture, urls):
        data[record.offset + record.length - 100] ^= 0xFF
    first.warcs[0].write_bytes(data)

    second = runner.crawl()
    assert [second.line(url).annotations for url in urls] == ["-"] * 3
    assert second.line(web.url("/sound")).annotations == "duplicate:digest"
    assert second.alerts().count("stored anew") == 3

    runner.crawl()
    last = runner.crawl()
    assert all("duplicate:" in last.line(url).annotations for url in urls)
    assert not last.alerts()


def test_an_index_does_not_vouch_for_a_warc_that_is_here_and_cut_short(runner, web):
    web["/"], web["/a"] = page("/a"), text("a")
    first = runner.crawl(web.url(), toml=f"{DEDUP}\ndedup.sources = ['indexes']")
    os.truncate(first.warcs[0], first.capture(web.url("/a")).offset)

    second = runner.crawl()

    assert second.line(web.url("/a")).annotations == "-"
    assert second.line(web.url()).annotations == "duplicate:digest"
    assert "stored anew" in second.alerts()


def test_a_warc_that_is_cut_short_while_the_crawl_runs_gives_no_originals(runner, web):
    cut = threading.Event()
    web["/"], web["/a"], web["/copy"] = page("/a", "/wait", "/copy"), text("same"), text("same")
    web["/wait"] = lambda hit: cut.wait(30) and text("waited")
    crawl = runner.start(web.url(), toml=f"{DEDUP}\nwarc.max_size = 1")

    def finished_warcs_with_the_original():
        warcs = runner.job.glob("warcs/*.gz")
        return [warc for warc in warcs if b"\nsame" in gzip.decompress(warc.read_bytes())]

    os.truncate(*wait_until(finished_warcs_with_the_original), 0)
    cut.set()

    assert runner.finish(crawl).line(web.url("/copy")).annotations == "-"


def test_a_package_has_the_originals_that_came_back_from_storage(runner, web):
    web["/"] = page()
    (warc,) = runner.crawl(web.url(), toml=f"{DEDUP}\ndedup.sources = ['indexes']").warcs
    stored = warc.rename(runner.path / warc.name)
    assert runner.crawl().line(web.url()).annotations == "duplicate:digest"
    stored.rename(warc)

    code, output = run("package", runner.job, "-o", runner.path / "a.wacz")

    assert (code, "not in the package" in output) == (0, False)


def test_a_package_says_that_earlier_warcs_have_gone_to_storage(runner, web):
    web["/"], web["/a"] = page("/a"), tagged("<p>a")
    runner.crawl(web.url(), toml=DEDUP)
    runner.crawl().warcs[0].unlink()
    code, output = run("package", runner.job, "-o", runner.path / "a.wacz")
    assert (code, "no longer in" in output) == (0, True)


def test_after_kills_every_revisit_still_resolves(runner, web):
    for n in range(600):
        web[f"/{n}"] = text(f"payload {n // 3}")
    web["/"] = page(*(f"/{n}" for n in range(600)))
    for asked in (100, 250, 400):
        crawl = runner.start(web.url(), toml=f"{DEDUP}\nwarc.max_size = '60kB'")
        wait_until(lambda: len(web.hits) >= asked)  # noqa: B023
        crawl.kill()
        runner.finish(crawl, -signal.SIGKILL)

    result = runner.crawl(web.url())

    assert_revisits_resolve(result)
    assert sum(revisit.status == 200 for revisit in result.records("revisit")) == 400
    runner.run("verify", "job")


def test_workers_in_other_folders_share_originals_through_redis(runner, web, tmp_path):
    web["/a"] = web["/b"] = text("same")
    elsewhere = CrawlRunner(tmp_path / "elsewhere")
    with RedisServer(tmp_path / "redis") as redis:
        toml = f"{DEDUP}\nfrontier.redis = '{redis.url}'"
        first = runner.crawl(web.url("/a", "a.test"), toml=toml)
        second = elsewhere.crawl(web.url("/b", "b.test"), "--resume", toml=toml)

    revisit = second.capture(web.url("/b", "b.test"))
    original = first.capture(web.url("/a", "a.test"))
    assert revisit.headers["WARC-Refers-To"] == original.headers["WARC-Record-ID"]
    assert "other archives" not in runner.run("verify", runner.job, elsewhere.job).output


@pytest.mark.parametrize("max_size", [0, 1])
def test_copies_that_are_compressed_at_the_same_time_are_stored_once(runner, web, max_size):
    body = " ".join(str(n * n % 9973) for n in range(400_000))
    together = threading.Barrier(8)

    def answer(hit):
        together.wait(30)
        return text(body)

    web["/"] = answer
    seeds = [web.url(host=f"h{n}.test") for n in range(8)]
    result = runner.crawl(
        *seeds, toml=f"{DEDUP}\nwarc = {{ gzip_level = 9, max_size = {max_size} }}"
    )

    kinds = [result.capture(seed).headers["WARC-Type"] for seed in seeds]
    assert sorted(kinds) == ["response", *["revisit"] * 7]
    assert_revisits_resolve(result)
    assert run("verify", runner.job)[0] == 0


EARLY, LATE = "Tue, 03 Mar 2026 10:00:00 GMT", "Tue, 03 Mar 2037 10:00:00 GMT"


@pytest.mark.parametrize(
    ("path", "first", "not_modified"),
    [
        ("/a", ['ETag: "1"'], ['ETag: "2"']),
        ("/a", [f"Last-Modified: {LATE}"], [f"Last-Modified: {EARLY}"]),
        ("/a", [f"Last-Modified: {LATE}", f"Date: {EARLY}"], []),
        # A notice of maintenance is newer than the front page that is put back in its place.
        ("/", [f"Last-Modified: {EARLY}"], []),
    ],
    ids=["other tag", "other date", "future", "front page"],
)
def test_a_304_is_not_relied_on_where_it_may_be_of_another_page(
    runner, web, path, first, not_modified
):
    def answer(hit):
        is_conditional = {"if-none-match", "if-modified-since"} & {*hit.headers}
        return response("", "304 Not Modified", headers=not_modified) if is_conditional else later

    later = text("the real page")
    web["/"] = response('<a href="/a">')
    web[path] = in_turn(text("back soon", *first), answer)
    runner.crawl(*checked_first(web), web.url(), toml=DEDUP)

    assert runner.crawl().line(web.url(path)).status == 200
