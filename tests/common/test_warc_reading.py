import gzip
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from archivecrawl.common.warc.cdxj import lines_starting
from archivecrawl.common.warc.records import Damage, scan
from archivecrawl.job.archive.captures import captures_of, read_capture
from archivecrawl.job.folder import JobFolder
from tests.support.crawling import wait_until
from tests.support.sites import DEDUP, chunked
from tests.support.warcs import record
from tests.support.web import page, stall

blocks = st.lists(st.binary(max_size=200) | st.just(b"\r\n\r\n" * 9000), min_size=1, max_size=4)
forms = st.sampled_from([("a.warc.gz", gzip.compress), ("a.warc", bytes)])


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    directory = tmp_path_factory.mktemp("reading")

    def read(name, data):
        (directory / name).write_bytes(data)
        items = scan(directory / name, lambda found: b"".join(found.block))
        return [i if isinstance(i, Damage) else (i[0].offset, i[0].length, i[1]) for i in items]

    return read


@given(blocks, forms, st.data())
def test_a_file_cut_anywhere_gives_its_whole_records_and_the_place_of_the_cut(
    read, blocks, form, data
):
    records = [record("resource", block, compress=form[1], Record_ID="<a>") for block in blocks]
    whole = b"".join(records)
    length = data.draw(st.integers(0, len(whole)) | st.integers(len(whole) - 9, len(whole)))
    expected, offset = [], 0
    for block, written in zip(blocks, records, strict=True):
        if offset + len(written) <= length:
            expected.append((offset, len(written), block))
        elif offset < length:
            expected.append(Damage(offset, "the file ends in the middle of a record"))
        offset += len(written)

    assert read(form[0], whole[:length]) == expected


@given(st.integers(10, 10**6), st.integers(1, 255))
def test_reading_goes_on_after_a_changed_byte(read, place, change):
    chance = random.Random(0)
    first, second, third = (record("resource", chance.randbytes(n)) for n in (50, 300, 70_000))
    damaged = bytearray(second)
    damaged[len(second) - 1 - place % 200] ^= change

    found = read("a.warc.gz", first + damaged + third)

    assert [item[0] for item in found] == [0, len(first), len(first + second)]
    assert [isinstance(item, Damage) for item in found] == [False, True, False]


def test_a_crawled_warc_in_a_torn_record_is_not_taken_for_records(read):
    crawled = record("resource", b"inner") * 50
    outer = record("resource", crawled, compress=lambda data: gzip.compress(data, 0))
    assert read("a.warc.gz", outer[:-100]) == [Damage(0, "the file ends in the middle of a record")]


def test_a_file_that_is_one_gzip_member_is_read(read):
    plain = b"".join(record("resource", block, compress=bytes) for block in (b"a", b"b"))
    assert [item[2] for item in read("a.warc.gz", gzip.compress(plain))] == [b"a", b"b"]


@given(st.lists(st.text("ab ", min_size=1, max_size=6)), st.text("ab ", min_size=1, max_size=3))
def test_binary_search_finds_what_a_scan_does(tmp_path_factory, lines, prefix):
    lines, prefix = sorted(f"{line}\n".encode() for line in lines), prefix.encode()
    (path := tmp_path_factory.getbasetemp() / "sorted").write_bytes(b"".join(lines))
    assert list(lines_starting(path, prefix)) == [x for x in lines if x.startswith(prefix)]


def test_captures_are_found_and_read_while_the_crawl_runs_and_after(runner, web):
    web["/"] = page("/a", "/b", "/stalls")
    web["/a"], web["/b"], web["/stalls"] = chunked(b"payload", 2), chunked(b"payload", 3), stall
    folder = JobFolder(runner.job)
    crawl = runner.start(web.url(), toml=f"{DEDUP}\nfetch.timeout = 600")

    (entry,) = wait_until(lambda: captures_of(folder, web.url("/b")))
    stored = read_capture(folder, entry, 1000)
    assert (stored.record.type, stored.original.url) == ("revisit", web.url("/a"))
    assert stored.exchange.content(1000) == b"payload"
    assert "still being written" in runner.run("verify", "job").output

    crawl.terminate()
    runner.finish(crawl)
    assert captures_of(folder, web.url("/b")) == [entry]
    assert read_capture(folder, entry, 5).exchange.truncated == "length"
    assert not captures_of(folder, web.url("/c"))
