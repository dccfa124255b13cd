"""A checkpoint with very many links is small, and loses none of them."""

import asyncio

import pytest

from archivecrawl.frontier.leases import Leases
from archivecrawl.frontier.sqlite import SqliteStore
from archivecrawl.items import Entry


@pytest.mark.parametrize("crashes", [False, True])
def test_many_links_reach_the_store(tmp_path, crashes):
    urls = [f"http://heron.test/{'nest/' * 20}{n}" for n in range(20_501)]

    async def queued():
        store = SqliteStore(tmp_path / "frontier.db", "main")
        leases = Leases(store)
        await leases.open(0)
        leases.changes.added += map(Entry.for_seed, urls)
        data = leases.checkpoint()
        assert len(data) < sum(map(len, urls)) / 2
        leases = Leases(store) if crashes else leases
        await leases.apply(data)
        await leases.renew(0, [], hungry=False)
        await store.close()
        return leases.offer.queued

    assert asyncio.run(queued()) == len(urls)
