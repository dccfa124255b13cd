import json
import subprocess
import sys
from uuid import UUID

import pytest
from fastwarc.warc import ArchiveIterator, WarcRecordType

from archivecrawl.write.warc.records import new_record_id
from tests.support.anomalies import ODDITIES
from tests.support.web import page, response


def test_a_capture_is_a_response_then_a_request_and_metadata_that_name_it(runner, web):
    web["/"] = page("/next", embeds=["/i.png"])

    result = runner.crawl(web.url(), toml='[operator]\nname = "A library"')

    info = result.records()[0]
    assert info.headers["WARC-Filename"] == result.warcs[0].name
    assert b"operator: A library\r\n" in info.block
    response_record, request, metadata = [r for r in result.records() if r.url == web.url()]
    assert [response_record.type, request.type, metadata.type] == [
        "response",
        "request",
        "metadata",
    ]
    for record in (request, metadata):
        assert record.headers["WARC-Concurrent-To"] == response_record.headers["WARC-Record-ID"]
        assert record.headers["WARC-Warcinfo-ID"] == info.headers["WARC-Record-ID"]
    assert f"outlink: {web.url('/next')} L ".encode() in metadata.block
    assert f"outlink: {web.url('/i.png')} E ".encode() in metadata.block
    later = result.companion(result.capture(web.url("/next")), "metadata")
    assert f"via: {web.url()}\r\nhopsFromSeed: L\r\n".encode() in later.block


def test_files_roll_over_each_with_its_warcinfo_and_index(runner, web):
    web["/"] = page(*(f"/{n}" for n in range(30)))
    result = runner.crawl(web.url(), "-s", "warc.max_size=10kB")
    assert len(result.warcs) >= 3
    assert max(path.stat().st_size for path in result.warcs) < 13_000
    result.assert_whole()


def test_a_capture_that_cannot_be_written_costs_its_batch_nothing(runner, web):
    spoiler = """
import asyncio

class Spoiler:
    gathered = None

    async def process_item(self, item):
        if "/page/" in item.url:
            self.gathered = self.gathered or asyncio.Barrier(6)
            await self.gathered.wait()
        if item.url.endswith("/page/2"):
            item.title = object()
        if item.url.endswith("/page/4"):
            item.links = None
        return item
"""
    runner.write("spoiler.py", spoiler)
    web["/"] = page(*(f"/page/{n}" for n in range(6)))
    web.default = lambda hit: page(text=hit.path)
    toml = 'processors = [{ stage = "write", use = "spoiler.Spoiler" }]'

    result = runner.crawl(web.url(), toml=toml, code=1, traceback=True)

    assert "could not be written: 2" in result.output
    stored = [len(result.captures(web.url(f"/page/{n}"))) for n in range(6)]
    assert stored == [1, 1, 0, 1, 0, 1]
    for n in (2, 4):
        assert "unwritten:TypeError" in result.line(web.url(f"/page/{n}")).annotations
    runner.run("verify", "job")


def test_a_capture_that_cannot_be_annotated_is_stored_once_and_holds_no_crawl_up(runner, web):
    spoiler = """
from scrapy.exceptions import DropItem

class Spoiler:
    def process_item(self, item):
        item.annotations = ()
        if item.url.endswith("/dropped"):
            raise DropItem
        return item
"""
    runner.write("spoiler.py", spoiler)
    paths = ("/original", "/copy", "/dropped")
    web["/"] = page(*paths)
    web["/original"] = web["/copy"] = web["/dropped"] = page(text="the same")
    toml = 'processors = [{ stage = "write", use = "spoiler.Spoiler" }]\ndedup.enabled = true'

    result = runner.crawl(web.url(), toml=toml, traceback=True)

    assert [len(result.captures(web.url(path))) for path in paths] == [1, 1, 0]
    assert [result.line(web.url(path)).status for path in paths] == [200, 200, 200]
    assert "/copy was stored, but cannot serve as an original" in result.output


def test_the_index_has_what_replay_tools_need(runner, web):
    web["/Dir/?b=1&a=2"] = response("text", content_type="text/plain; charset=utf-8")
    url = web.url("/Dir/?b=1&a=2", "www.site.test")

    result = runner.crawl(url)

    (index,) = runner.job.glob("indexes/*.cdxj")
    (line,) = [line for line in index.read_text().splitlines() if url in line]
    key, timestamp, details = line.split(" ", 2)
    record = result.capture(url)
    assert key == f"test,site:{web.port})/dir?a=2&b=1"
    assert timestamp == "".join(filter(str.isdigit, record.headers["WARC-Date"]))[:14]
    expected = {
        "mime": "text/plain",
        "status": "200",
        "digest": record.headers["WARC-Payload-Digest"],
    }
    assert expected.items() <= json.loads(details).items()


def test_the_gzip_level_is_a_setting(runner, web):
    sizes = []
    for level in (0, 1, 9):
        web["/"] = page(text=" ".join(str(n * n % 977 + level) for n in range(20_000)))
        result = runner.crawl(web.url(), "-s", f"warc.gzip_level={level}")
        sizes.append(result.captures(web.url())[-1].length)
    assert sizes[0] > sizes[1] > sizes[2]


def test_record_ids_are_random_uuids():
    ids = {new_record_id() for _ in range(200)}
    assert {f"<{UUID(each[1:-1], version=4).urn}>" for each in ids} == ids
    assert len(ids) == 200


def test_header_bytes_are_not_rewritten_and_the_target_is_bare(runner, web):
    web["/"] = sent = b"HTTP/1.1 200 OK\r\nX-Odd:  \xfe \r\ncontent-length: 2\r\n\r\nok"
    (record,) = [record for record in runner.crawl(web.url()).captures() if record.block == sent]
    assert record.headers["WARC-Target-URI"] == web.url()


@pytest.mark.parametrize("way", ["standard", "warcio"])
def test_each_chunked_digest_satisfies_its_own_checker(runner, web, way):
    web["/"] = ODDITIES["chunks-of-7"].sent
    (warc,) = runner.crawl(web.url(), "-s", f"warc.chunked_digest={way}").warcs

    check = subprocess.run([sys.executable, "-m", "warcio.cli", "check", warc], check=False)
    with warc.open("rb") as file:
        records = ArchiveIterator(
            file, record_types=WarcRecordType.response, auto_decode="transfer"
        )
        by_fastwarc = all(record.verify_payload_digest() for record in records)
    assert (by_fastwarc, check.returncode == 0) == (way == "standard", way == "warcio")


@pytest.mark.parametrize("count", [12_000, 41_000])
def test_the_metadata_record_has_every_one_of_very_many_outlinks(runner, web, count):
    links = [f"http://elsewhere.test/{n}" for n in range(count)]
    web["/"] = page(*links)
    result = runner.crawl(web.url())
    block = max((record.block for record in result.records("metadata")), key=len)
    listed = [line.split()[1] for line in block.decode().splitlines() if " L a/@href" in line]
    assert listed == links
    result.assert_whole()
