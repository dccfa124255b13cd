"""Delays and holds."""

import time

import pytest

from tests.frontier.contract.kinds import every_store, ours, revisiting


@ours
def test_a_host_rests_between_fetches_and_holds_up_no_other(drive):
    driver = drive("politeness.min_delay = 1000")
    driver.seed("http://a.test/1", "http://a.test/2", "http://b.test/1", "http://b.test/2")
    before = time.time()
    first = driver.finish(driver.take())
    assert driver.take().host != first.entry.host
    driver.sync()
    assert driver.frontier.next() is None
    assert driver.frontier.next_due() >= before + 1000


@ours
def test_hosts_take_turns(drive):
    driver = drive()
    driver.seed(*(f"http://big.test/{n}" for n in range(10, 99)))
    driver.seed(*(f"http://s{host}.test/{n}" for host in range(10, 15) for n in range(10, 13)))
    assert all("big" in url for url in driver.drain()[30:])


@revisiting
def test_a_continuous_crawl_is_not_over_while_its_host_refuses(drive):
    driver = drive("retry.attempts = 1")
    driver.seed("http://a.test/")
    driver.finish(driver.take(), links=[f"http://a.test/{n}" for n in range(20)])

    driver.drain(lambda entry: {"status": 503})

    status = driver.frontier.status()
    assert (status.refusing, status.pending) == (("a.test",), True)


@every_store
@pytest.mark.parametrize("is_resumed", [False, True])
def test_a_corrected_delay_ends_no_wait_but_its_own(drive, is_resumed):
    others = """retry.delay = 900
    overrides = [{ match = "gentle.test", politeness = { min_delay = 600 } }]"""
    answers = {"a.test": {}, "gentle.test": {}, "busy.test": {"status": 429}}
    driver = drive(f"politeness.min_delay = 3000\n{others}")
    driver.seed(*(f"http://{host}/{n}" for host in answers for n in range(3)))
    for entry in [driver.take() for _ in answers]:
        driver.finish(entry, **answers[entry.host])
    driver.sync()
    if is_resumed:
        driver.close()
        driver = drive(others)
    driver.job.amend({"politeness": {"min_delay": 0}})

    driver.frontier.reconsider_delays()

    for _ in range(2):
        driver.finish(entry := driver.take())
        assert entry.host == "a.test"
    driver.sync()
    assert driver.frontier.next() is None


@every_store
def test_a_held_host_waits_for_its_release(drive):
    driver = drive()
    driver.seed("http://a.test/1", "http://a.test/2")
    entry = driver.take()
    driver.frontier.hold("a.test")
    driver.finish(entry)
    for _ in range(3):
        driver.sync()
        assert (driver.frontier.next(), driver.frontier.status().pending) == (None, True)
    driver.frontier.release("a.test")
    assert driver.drain() == ["http://a.test/2"]
