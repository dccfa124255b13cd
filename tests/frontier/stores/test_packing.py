"""Entries come back from a store as they went in."""

import random

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from archivecrawl.frontier.stores.packing import pack, unpack
from archivecrawl.items import Entry
from tests.support.frontier_driver import Driver, host_frontier, make_job
from tests.support.redis import RedisServer

STARTS = st.sampled_from(["https://a.test/", "http://a.test/", "http://a.test", "/", ":", "=", ""])
URLS = st.builds(str.__add__, STARTS, st.text('/:.=",]0x', max_size=6))
CONTEXTS = st.sampled_from(["", "a/@href", "img/@src"])


@given(URLS.filter(bool), URLS, URLS, URLS, URLS, CONTEXTS, st.booleans())
def test_an_entry_unpacks_as_it_was(url, key, via, seed, hint, context, stores_key):
    entry = Entry(key or url, "a.test", 3, 0, url, "L", via, seed, context, hint=hint, cash=0.5)
    stored_key = entry.key if stores_key else ""
    assert unpack(pack(entry, stored_key).decode(), "a.test", 3, 0.5, stored_key) == entry


def test_an_entry_that_was_stored_whole_unpacks_too():
    entry = Entry.for_seed("https://a.test/#top")
    assert unpack(msgspec.json.encode(entry).decode(), "a.test", 0, 0, entry.key) == entry


@pytest.mark.parametrize("length", [0, 600])
def test_a_long_queue_keeps_its_order_and_its_small_keys_in_redis(tmp_path, length):
    chance = random.Random(length)
    entries = [
        Entry.for_seed(f"http://a.test/{n}/{'þ' * chance.randint(0, length // 2)}")
        for n in range(700)
    ]
    for entry in entries:
        entry.priority = chance.randint(-2, 2)
    expected = [entry.url for entry in sorted(entries, key=lambda entry: -entry.priority)]
    with RedisServer(tmp_path / "redis", "--hash-max-ziplist-entries", "128") as redis:
        job = make_job(tmp_path, frontier={"redis": redis.url})
        driver = Driver(host_frontier(job), job)
        driver.frontier.add(entries)
        driver.sync()
        keys = [key for pattern in ("*:urls:*", "*:queue:*") for key in redis.client.keys(pattern)]
        encodings = {redis.client.object("encoding", key) for key in keys}

        assert driver.drain() == expected
        assert len(keys) > 30
        assert encodings <= {"listpack", "ziplist"}
        assert not redis.client.keys("*queue:*") + redis.client.keys("*:long")
