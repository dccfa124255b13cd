"""A host's next URL is fetched while its last response is still being read and written."""

import time

import pytest

from archivecrawl.frontier.politeness import health
from archivecrawl.frontier.stores.protocol import HostState
from archivecrawl.items import Capture, Entry
from tests.support.frontier_driver import Driver, host_frontier, make_job


def driving(tmp_path, toml=""):
    job = make_job(tmp_path, toml)
    driver = Driver(host_frontier(job), job)
    driver.seed(*(f"http://heron.test/{n}" for n in range(100)))
    return driver


def answer(driver, entry, status=200, size=0, **updates):
    capture = Capture(entry, driver.job.config)
    capture.status, capture.size, capture.host_data_updates = status, size, updates
    capture.started = capture.ended = time.time()
    driver.frontier.answered(capture)


def next_after_a_checkpoint(driver):
    driver.sync()
    return driver.frontier.next()


def test_it_runs_only_so_far_ahead_and_still_on_one_connection(tmp_path):
    driver, unfinished = driving(tmp_path), []
    while entry := next_after_a_checkpoint(driver):
        assert driver.frontier.next() is None
        answer(driver, entry)
        unfinished.append(entry)
    assert 10 < len(unfinished) < 90

    for entry in unfinished:
        driver.finish(entry)
    entry = driver.take()
    assert driver.frontier.next() is None
    driver.finish(entry)
    assert len({*driver.drain(), entry.url, *(each.url for each in unfinished)}) == 100


@pytest.mark.parametrize(
    ("toml", "outcome"),
    [
        ("politeness.min_delay = 60", {}),
        ("limits.bytes_per_host = 1000", {}),
        ("limits.urls_per_host = 1", {}),
        ("", {"status": 429}),
        ("", {"status": 404}),
        ("", {"size": 10**8}),
        ("", {"failed_guesses": 1}),
    ],
)
def test_it_waits_for_delays_budgets_and_anything_that_may_change_plans(tmp_path, toml, outcome):
    driver = driving(tmp_path, toml)
    answer(driver, driver.take(), **outcome)
    assert next_after_a_checkpoint(driver) is None


def test_a_page_that_is_finished_late_does_not_acquit_a_refusal_that_came_after_it(tmp_path):
    config, host = make_job(tmp_path).config, HostState("a.test")
    served, refused = (Capture(Entry.for_seed(f"http://a.test/{n}"), config) for n in range(2))
    served.status, served.started, served.ended = 200, 1, 2
    refused.status, refused.started = 403, 3

    health.observe(host, refused)
    health.observe(host, served)

    assert (host.suspects, host.last_good) == ([refused.entry], served.url)
    served.ended = 4
    health.observe(host, served)
    assert not host.suspects
