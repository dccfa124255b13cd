"""Each state says why it is so, and what to do next."""

import os
import signal
from threading import Event

from archivecrawl.crawl.outcome import outcome
from archivecrawl.frontier import FrontierStatus
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import Job, load_job
from archivecrawl.job.state.status import Tallies
from tests.support.archive import Archive
from tests.support.crawling import wait_until
from tests.support.web import page


def test_a_job_that_is_stopped_has_not_failed_though_a_host_refuses():
    frontier = FrontierStatus(5, pending=True, refusing=("a.test",))
    end = outcome("stopped", "", Tallies(), frontier, progressed=True, is_patch=False)
    assert (end.state, end.ends_run) == ("stopped", False)
    assert "a.test" in end.reason


def test_changed_politeness_binds_an_override_unless_that_is_gentler(tmp_path):
    delays = {"fast.test": 0.1, "slow.test": 60}
    overrides = [{"match": [host], "politeness": {"min_delay": s}} for host, s in delays.items()]
    job = Job(JobFolder(tmp_path), own={"overrides": overrides})
    for changed, expected in ((3000, [3000, 3000]), (5, [5, 60]), (0, [0.1, 60])):
        job.amend({"politeness": {"min_delay": changed}})
        assert [job.config_for(f"http://{h}/").politeness.min_delay for h in delays] == expected


def test_a_limit_and_a_failed_start_each_lead_on(console, web):
    web["/"] = page("/1", "/2", "/3")
    job, path = console.create("limited", web.url()), "/jobs/limited"
    (job / "job.toml").write_text("limits.urls = 2")
    console.post(f"/api{path}/start")
    ended = console.wait_for("limited", "finished")

    assert "at its limit of 2 URLs" in console.get(path).text
    assert "Raise that first, in the job's settings" in console.submit(f"{path}/resume").text
    assert console.job("limited")["updated"] == ended["updated"]
    console.submit(f"{path}/frontier/settings", {"limits.urls": "1"})
    assert "under Frontier" in console.post(f"/api{path}/resume").json["error"]
    raised = console.press(f"{path}/settings", {"limits.urls": "9"})
    assert "URL limit stays 1 in the latest run" in raised.text
    console.submit(f"{path}/frontier/settings", {"limits.urls": "0"})
    console.post(f"/api{path}/resume")
    assert console.wait_for("limited", "finished")["queued"] == 0

    previewed = console.submit(f"{path}/frontier/preview", {"pattern": "/3"})
    excluded = console.press(f"{path}/frontier/exclude", previewed.form(f"{path}/frontier/exclude"))
    assert "resumed" not in excluded.text
    assert load_job(job).config.scope.exclude == ("/3",)

    (job / "job.toml").write_text("fetch.cookie_file = 'none.txt'")
    assert "none.txt" in console.post(f"/api{path}/start").json["reason"]
    assert "Try again" in console.get(path).text
    (job / "job.toml").write_text("")
    assert "none.txt" not in console.get(path).text
    assert console.post(f"/api{path}/resume").json["run"] > ended["run"]


def test_a_crawl_that_waits_says_why_and_one_that_is_killed_keeps_to_its_log(console, endless_web):
    job, path = console.create("waiting", endless_web.url()), "/jobs/waiting"
    override = "[[overrides]]\nmatch = ['slow.test']\npoliteness.min_delay = 60"
    (job / "job.toml").write_text(override)
    console.post(f"/api{path}/start")
    wait_until(lambda: "/page/1" in endless_web.paths())
    changed = console.press(f"{path}/frontier/settings", {"politeness.min_delay": "10ms"})
    assert "Shortest delay stays as job.toml's overrides set it for slow.test" in changed.text

    console.submit(f"{path}/frontier/settings", {"politeness.min_delay": "3000"})
    wait_until(lambda: "(politeness delay, 49 min" in console.job("waiting")["reason"])
    console.submit(f"{path}/frontier/settings", {"politeness.min_delay": "0"})
    wait_until(lambda: not console.job("waiting")["reason"])

    host = {"host": f"127.0.0.1:{endless_web.port}"}
    console.submit(f"{path}/frontier/hold", host)
    wait_until(lambda: "(held by the operator)" in console.job("waiting")["reason"])
    assert "lets you release one" in console.get(path).text
    console.submit(f"{path}/frontier/release", host)
    wait_until(lambda: not console.job("waiting")["reason"])

    os.kill(console.job("waiting")["pid"], signal.SIGKILL)
    console.wait_for("waiting", "failed")
    # A status is written apart from the checkpoints, so the last may be ahead of them or behind.
    status = job / "state/workers/main/status.json"
    status.write_text(status.read_text().replace('"done":', '"done":100'))
    dead = console.job("waiting")
    assert "safe, and so is resuming" in dead["reason"]
    assert 0 < dead["tallies"]["done"] <= len(Archive(job).log())

    console.submit(f"{path}/schedule", {"every": 1, "unit": "days", "first": "2040-01-01T03:00"})
    for address in (path, "/"):
        assert "will resume the unfinished run" in console.get(address).text


def test_an_exclusion_is_undone_with_all_that_it_kept_out(console, web):
    is_excluded = Event()
    web.default = page()
    web["/"] = page("/gate", "/x/queued")
    web["/gate"] = lambda hit: is_excluded.wait(60) and page("/x/found")
    web["/x/found"] = page("/x/beyond")
    job, path = console.create("undone", web.url()), "/jobs/undone"
    console.post(f"/api{path}/start")
    wait_until(lambda: "/gate" in web.paths())
    console.submit(f"{path}/frontier/exclude", {"pattern": "/x/"})
    # Amendments are read in order, so a crawl that has paused knows of the exclusion.
    console.post(f"/api{path}/pause")
    is_excluded.set()
    console.post(f"/api{path}/resume")
    console.wait_for("undone", "finished")
    assert not [each for each in web.paths() if "/x/" in each]

    pattern = console.get(f"{path}/frontier").css("#exclusions button").attrib["value"]
    assert (
        "Queued again: 2 URLs"
        in console.press(f"{path}/frontier/unexclude", {"pattern": pattern}).text
    )
    console.post(f"/api{path}/resume")
    console.wait_for("undone", "finished")

    assert sorted(p for p in web.paths() if "/x/" in p) == ["/x/beyond", "/x/found", "/x/queued"]
    found = Archive(job).line(web.url("/x/found"))
    assert (found.hops, found.via, found.source) == ("LL", web.url("/gate"), web.url())
    assert console.submit(f"{path}/frontier/unexclude", {"pattern": pattern}).status == 409
