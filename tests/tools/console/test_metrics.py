import re

from prometheus_client.openmetrics import parser as openmetrics
from prometheus_client.parser import text_string_to_metric_families

from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.status import JobStatus, Tallies, status_file, write_status
from tests.support.crawling import ROOT
from tests.support.web import page

#: As Prometheus asks.
ACCEPT = "application/openmetrics-text;version=1.0.0,text/plain;version=0.0.4;q=0.5,*/*;q=0.1"


def samples(families, job):
    """By the metric's name, and its other label's value."""
    return {
        (sample.name, *(v for name, v in sample.labels.items() if name != "job_name")): sample.value
        for family in families
        for sample in family.samples
        if sample.labels.get("job_name", job) == job
    }


def scrape(console, job):
    return samples(text_string_to_metric_families(console.get("/metrics").body.decode()), job)


def test_the_metrics_need_the_token(console):
    for headers in ({}, {"Authorization": "Bearer wrong"}):
        answer = console.send("GET", "/metrics", **headers)
        assert (answer.status, answer.headers["WWW-Authenticate"]) == (401, "Bearer")


def test_the_metrics_are_those_of_the_status_and_of_the_manual(console, web):
    web["/"], web["/a"] = page("/a", "/absent", "/b"), page()
    (console.create("site", web.url()) / "job.toml").write_text("limits.urls = 3")
    console.post("/api/jobs/site/start")
    status = console.wait_for("site", "finished")
    found, tallies = scrape(console, "site"), status["tallies"]

    assert found["archivecrawl_urls_total",] == tallies["done"] > 0
    assert found["archivecrawl_written_bytes_total",] == tallies["bytes_written"] > 0
    assert found["archivecrawl_queued_urls",] == status["queued"] > 0
    assert found["archivecrawl_responses_total", "2xx"] == tallies["statuses"]["200"]
    assert found["archivecrawl_job_state", "finished"] == 1
    assert found["archivecrawl_job_state", "running"] == 0
    assert found["archivecrawl_job_reason", "url_limit"] == 1

    manual = (ROOT / "docs/unattended.md").read_text()
    assert {key[0] for key in found} == set(re.findall(r"\barchivecrawl_\w+", manual))
    assert f"at most {len(found) - 1} series" in manual

    answer = console.send("GET", "/metrics", Authorization=f"Bearer {console.token}", Accept=ACCEPT)
    assert answer.headers["Content-Type"].startswith("application/openmetrics-text")
    strict = openmetrics.text_string_to_metric_families(answer.body.decode())
    assert samples(strict, "site").keys() == found.keys()


def test_no_name_or_status_adds_a_series_or_spoils_the_scrape(console):
    name = 'a "b"\\\n{c}'
    path = status_file(JobFolder(console.jobs / name))
    path.parent.mkdir(parents=True)
    statuses = dict.fromkeys(range(-10, 1000), 1)
    write_status(path, JobStatus("stopped", tallies=Tallies(statuses=statuses)))
    found = scrape(console, name)
    classes = {key[1]: count for key, count in found.items() if "responses" in key[0]}
    assert classes == {"2xx": 100, "3xx": 100, "4xx": 100, "5xx": 100, "other": 599}
