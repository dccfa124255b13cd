import asyncio
import gzip as standard
import random
from base64 import b32encode

import pytest

from archivecrawl.common.http.spool import sha1_label
from archivecrawl.write.warc.compression import Compressor, gzip, gzip_stream

CHANCE = random.Random(0)
CELLS = [f'<td class="c{n}">{CHANCE.random()}</td>' for n in range(300)]
PAGE = "".join(CHANCE.choices(CELLS, k=3000)).encode()


def level_of(member, record):
    levels = [level for level in (2, 4, 6, 9) if gzip(record, level) == member]
    return levels[0]


def levels_chosen(compressor, record, mime, count, setting=-1):
    async def compress():
        batches = [await compressor.compress([(record, mime)], setting) for _ in range(count)]
        return [member for (member,) in batches]

    return [level_of(member, record) for member in asyncio.run(compress())]


def busy():
    return Compressor(wall=lambda: 0, cpu=lambda: 0)


@pytest.mark.parametrize("level", range(10))
def test_every_level_makes_plain_gzip(level):
    stream = gzip_stream(level)
    assert standard.decompress(stream.compress(PAGE) + stream.flush()) == PAGE
    assert standard.decompress(gzip(PAGE, level)) == PAGE


def test_a_media_type_is_compressed_harder_only_while_that_pays():
    compressor, noise = busy(), CHANCE.randbytes(5000)
    assert levels_chosen(compressor, PAGE, "text/html", 3) == [4, 4, 4]
    assert levels_chosen(compressor, noise, "image/png", 3)[1:] == [2, 2]
    assert levels_chosen(compressor, PAGE, "image/png", 40)[-1] == 4


def test_a_crawl_with_time_to_spare_compresses_hardest():
    wall, cpu = iter([0, 0.1, 1, 1.1, 2]), iter([0, 0.05, 0.9])
    compressor = Compressor(wall.__next__, cpu.__next__)
    assert levels_chosen(compressor, PAGE, "text/html", 4) == [4, 6, 6, 4]


def test_a_level_that_is_set_is_kept_to():
    assert levels_chosen(busy(), PAGE, "text/html", 2, setting=9) == [9, 9]


def test_a_batch_keeps_its_order_though_the_large_records_go_to_a_thread():
    records = [PAGE, b"short", PAGE * 2, b"", PAGE[:100]]
    members = asyncio.run(busy().compress([(record, "text/html") for record in records], -1))
    assert [standard.decompress(member) for member in members] == records


def test_digests_are_written_in_base32():
    for digest in (bytes(20), b"\xff" * 20, *(CHANCE.randbytes(20) for _ in range(500))):
        assert sha1_label(digest) == f"sha1:{b32encode(digest).decode()}"
