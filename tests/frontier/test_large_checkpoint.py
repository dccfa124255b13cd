"""A checkpoint with very many links is small, and loses none of them."""

import asyncio

import pytest

from archivecrawl.frontier.stores.leases import Leases
from archivecrawl.frontier.stores.sqlite import SqliteStore
from archivecrawl.items import Entry
from tests.support.frontier_driver import Driver, host_frontier, make_job


@pytest.mark.slow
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
        await leases.renew(0, [], has_idle_connections=False)
        await store.close()
        return leases.grant.queued

    assert asyncio.run(queued()) == len(urls)


@pytest.mark.slow
@pytest.mark.parametrize("catches_up", [False, True])
def test_a_page_of_many_links_is_queued_in_steps_and_whole_by_the_checkpoint(tmp_path, catches_up):
    job = make_job(tmp_path)
    driver = Driver(host_frontier(job), job)
    driver.seed("http://heron.test/")
    links = [f"http://heron.test/{n}?a=b" for n in range(30_000)]
    page = driver.finish(driver.take(), links=links)
    follow, followed = type(page).follow, []

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(type(page), "follow", lambda *given: followed.append(1) or follow(*given))
        if catches_up:
            asyncio.run(driver.frontier.catch_up())
            assert followed
        driver.sync()

    assert followed, "they were all queued in one step"
    assert driver.frontier.status().queued == len(links)
    assert driver.take().url == links[0]
    driver.close()
