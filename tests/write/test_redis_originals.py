"""The originals that machines share through Redis."""

import asyncio
from hashlib import sha256

from msgspec.structs import replace
from scrapy.settings import Settings

from archivecrawl.job.state.logs import log_time
from archivecrawl.job.state.redis_run import RedisRun
from archivecrawl.write.dedup.original import Original
from archivecrawl.write.dedup.packing import pack
from archivecrawl.write.dedup.redis import RedisOriginals
from archivecrawl.write.warc.records import new_record_id
from tests.support.frontier_driver import make_job


def original(n):
    url, date = f"https://www.a.test/A%C3?b={n}", log_time(1.8e9 + n / 7)
    digest, file = sha256(b"%d" % n).hexdigest(), f"{n % 200}.warc.gz"
    return Original(f"sha1:{n}", 200, False, "", url, date, new_record_id(), file, n << 24, digest)


def test_originals_are_spread_by_digest_and_come_back_as_they_were(tmp_path, cluster):
    run = RedisRun(make_job(tmp_path, frontier={"redis": cluster.url, "shards": 3}), Settings())
    run.join_or_create("main", "", "20300101000000", [])
    shared, originals = RedisOriginals(run), [*map(original, range(700))]
    odd = [{"offset": None}, {"date": "2026"}, {"record_id": "<a>"}, {"label": "b"}, {"sha256": ""}]
    odd += [{"url": url} for url in ("http://a.test/þ", "http://a.test/^a", "ftp://a.test/")]
    newer = [replace(each, **fields) for each, fields in zip(originals, odd, strict=False)]

    async def add_and_find():
        await shared.add(originals)
        await shared.add(newer)
        wanted = [(each.digest, each.sha256) for each in originals]
        wanted += [("sha1:unknown", ""), (originals[9].digest, originals[8].sha256)]
        return await asyncio.gather(*(shared.find(*each) for each in wanted))

    *found, unknown, (collision,) = asyncio.run(add_and_find())

    assert found == [[each] for each in newer + originals[len(newer) :]]
    assert not unknown
    assert max(len(pack(each)[1]) for each in originals) < 64
    assert collision.sha256 not in ("", originals[8].sha256)
    assert all(server.client.keys("*:originals:*") for server in cluster.primaries())
