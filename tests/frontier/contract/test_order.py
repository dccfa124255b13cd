"""Which URL goes first."""

import time

import pytest

from archivecrawl.crawl.browser.policy import render_of
from archivecrawl.frontier.stores import leases
from archivecrawl.frontier.traps.learner import DEMOTED
from archivecrawl.items import Capture, Hop, Link
from tests.frontier.contract.kinds import (
    by_importance,
    every_store,
    revisiting,
)


@every_store
def test_priority_by_pattern_hop_and_sitemap_within_a_host_and_across_hosts(drive):
    driver = drive("""
frontier.priorities = [{ pattern = "/news/", priority = 100 }, { hop = "X", priority = -50 }]
""")
    driver.seed("http://a.test/")
    links = [
        ("http://a.test/guess", Hop.SPECULATIVE),
        ("http://a.test/minor", Hop.MANIFEST, "", 0.1),
        "http://a.test/plain",
        ("http://a.test/image", Hop.EMBED),
        ("http://a.test/major", Hop.MANIFEST, "", 1.0),
        "http://b.test/news/1",
    ]
    driver.finish(driver.take(), links=links)
    names = [url.rpartition("/")[2] for url in driver.drain()]
    assert names == ["1", "major", "image", "plain", "minor", "guess"]


def names(urls):
    return " ".join(url.rpartition("/")[2] for url in urls)


@by_importance
@pytest.mark.parametrize("host", ["a.test", "{}.test"])
def test_a_url_that_gains_links_moves_up_within_its_host_and_across_hosts(drive, host):
    early = [f"http://{host.format(name)}/{name}" for name in "pqrs"]
    driver = drive()
    driver.seed(*(f"http://seed{n}.test/" for n in range(3)))
    first, second, third = (driver.take() for _ in range(3))
    for entry, links in (first, early), (second, early[2:]), (third, early[3:]):
        driver.finish(entry, links=links)
        driver.sync()
        driver.frontier._ready_queues._wake(time.time())  # as while all connections are busy
    driver.sync()
    assert names(driver.drain())[:3] == "s r"


@by_importance
def test_cash_is_counted_once_through_crashes_and_is_passed_on(drive):
    driver = drive()
    driver.seed(*(f"http://seed{n}.test/" for n in range(2)))
    first, second = driver.take(), driver.take()
    driver.finish(first, links=[f"http://a.test/{name}" for name in "wxyzz"])
    driver.sync()
    driver.finish(second, links=["http://a.test/z", "http://a.test/new"])
    changes = driver.frontier.checkpoint()
    drive(replay=changes)
    driver, cash = drive(replay=changes), {}

    def answer(entry):
        cash[names([entry.url])] = entry.cash
        return {"links": [("http://a.test/moved", Hop.REDIRECT)] * entry.url.endswith("z")}

    driver.drain(answer)
    assert cash == {"z": 0.75, "moved": 0.75, "new": 0.5, "w": 0.25, "x": 0.25, "y": 0.25}


@by_importance
def test_embeds_rules_and_demotion_outweigh_cash(drive):
    driver = drive('frontier.priorities = [{ pattern = "news", priority = 5 }]')
    driver.frontier.traps.judge = lambda entry, queue: (
        DEMOTED if "trap" in entry.url and not entry.is_demoted else ""
    )
    driver.seed(*(f"http://seed{n}.test/" for n in range(2)))
    first, second = driver.take(), driver.take()
    links = [f"http://a.test/{name}" for name in ("poor", "trap", "rich", "news")]
    driver.finish(first, links=[*links, ("http://a.test/image", Hop.EMBED)])
    driver.finish(second, links=links[1:3])
    driver.sync()
    assert names(driver.drain()) == "image news rich poor trap"


@by_importance
def test_a_render_keeps_its_place_before_or_after_the_links(drive):
    driver = drive()
    driver.seed("http://a.test/")
    page = driver.finish(driver.take(), links=[f"http://a.test/{n}" for n in range(4)]).entry
    soon, last = (render_of(page, "scripts", visit) for visit in range(2))
    last.priority = -1000
    driver.frontier.add([last, soon])
    assert [url.startswith("render:") for url in driver.drain()] == [True, *[False] * 4, True]


@by_importance
def test_a_host_that_gains_links_displaces_leased_ones(drive, monkeypatch):
    monkeypatch.setattr(leases, "_USUAL_HOSTS", 60)
    driver = drive()
    driver.seed(*(f"http://seed{n}.test/" for n in range(2)))
    first, second = driver.take(), driver.take()
    driver.finish(first, links=[f"http://h{n}.test/" for n in range(200)])
    driver.sync()
    driver.sync()
    driver.finish(second, links=["http://h199.test/", "http://h198.test/"])
    driver.sync()
    assert {driver.frontier.next().host for _ in range(2)} == {"h198.test", "h199.test"}


@revisiting
@pytest.mark.parametrize("status", [200, 302])
def test_revisits_that_are_always_due_keep_no_url_from_its_first_visit(drive, status):
    embeds = [(f"http://a.test/{n}.png", Hop.EMBED) for n in range(30)]
    links = [(f"http://a.test/{n}", Hop.LINK, "", n / 30) for n in range(30)]
    driver, fetched = drive("revisit = { initial = 0.001, min = 0.001, max = 0.001 }"), set()
    driver.seed("http://a.test/")
    for _ in range(200):
        entry = driver.take()
        driver.finish(entry, status, links=[*embeds, *links] if entry.is_seed else ())
        fetched.add(entry.url)
        driver.sync()
    assert len(fetched) == 61


@revisiting
def test_an_urgent_entry_goes_first_though_it_was_queued_last(drive):
    driver = drive()
    driver.seed("http://a.test/")
    driver.finish(driver.take(), links=[f"http://a.test/{n}" for n in range(40)])
    driver.sync()
    capture = Capture(driver.take(), driver.job.config)
    capture.urgent = [capture.follow(Link("http://a.test/39", Hop.LINK))]
    capture.urgent[0].priority = 5
    driver.frontier.finished(capture)
    driver.sync()

    urls = driver.drain()

    assert (urls[0], len(urls)) == ("http://a.test/39", 39)
