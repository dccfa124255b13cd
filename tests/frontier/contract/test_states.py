"""The moves of a key between its states: see stores/protocol.py."""

from itertools import product

import pytest

from archivecrawl.items import Hop, Status
from tests.frontier.contract.kinds import (
    STORES,
    every_store,
    kinds,
    revisiting,
)


@kinds(*product(STORES, ["priority", "importance", "revisit"]))
def test_a_redirect_back_to_a_url_that_redirected_is_followed_three_times(drive):
    def loop(entry):
        other = "http://a.test/" + {"a": "b", "b": "a"}[entry.url[-1]]
        return {"status": 302, "links": [(other, Hop.REDIRECT)]}

    driver = drive()
    driver.seed("http://a.test/a")
    assert driver.drain(loop) == ["http://a.test/a", "http://a.test/b"] * 4


@pytest.mark.slow
@revisiting
def test_a_url_that_has_redirected_and_now_fails_waits_for_its_next_visit(drive):
    def answer(entry):
        if entry.url != login:
            return {"status": 302, "links": [(login, Hop.REDIRECT)]}
        return {"status": 500 if entry.history else 302}

    driver, login = drive(), "http://a.test/login"
    fetched = []
    for number in range(5):
        driver.seed(f"http://a.test/{number}")
        fetched += driver.drain(answer)
    assert fetched.count(login) == 2


@every_store
def test_a_guess_that_is_not_fetched_hides_no_real_link(drive):
    def guess(name):
        return f"http://a.test/{name}", Hop.SPECULATIVE

    driver = drive("politeness.connections = 4")
    driver.seed("http://a.test/", "http://a.test/page")
    home, page = driver.take(), driver.take()
    driver.finish(home, links=map(guess, ("fetched", "dismissed", "out", "queued")))
    fetched, dismissed, out = driver.take(), driver.take(), driver.take()
    driver.finish(fetched)
    driver.finish(dismissed, Status.BLOCKED_BY_SETTING, fetched=False)
    driver.finish(
        page, links=[f"http://a.test/{n}" for n in ("fetched", "dismissed", "out", "queued")]
    )
    driver.sync()
    driver.finish(out, Status.BLOCKED_BY_SETTING, fetched=False)
    driver.sync()

    expected = [f"http://a.test/{name}" for name in ("dismissed", "out", "queued")]
    assert sorted(driver.drain()) == expected


@every_store
def test_a_url_that_fell_out_of_scope_is_not_marked_seen(drive):
    driver = drive()
    driver.seed("http://a.test/")
    driver.finish(driver.take(), links=["http://a.test/far"])
    driver.finish(driver.take(), Status.OUT_OF_SCOPE, fetched=False)
    assert driver.drain() == []
    driver.seed("http://a.test/far")
    assert driver.drain() == ["http://a.test/far"]


@every_store
def test_what_a_budget_leaves_out_stays_queued_until_it_is_raised(drive):
    driver = drive("limits.urls_per_host = 3\npoliteness.connections = 8")
    driver.seed(*(f"http://a.test/{n}" for n in range(40)))
    assert len(driver.drain()) == 3
    assert driver.frontier.status()[:2] == (37, False)
    driver.close()
    assert len(drive("limits.urls_per_host = 10").drain()) == 7
