"""The reports of real crawls."""

import csv
import json
import sys
from collections import Counter

from archivecrawl.frontier.queue_view import host_queues, queue_totals
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.runs import latest_run
from tests.support.crawling import wait_until
from tests.support.web import page, redirect, response, stall

JOB = """
[scope]
exclude = ["/ads/"]
[fetch]
max_size = 5000
[[overrides]]
match = ["big.test"]
limits = { urls_per_host = 1 }
"""


def rows(path):
    return [row.split() for row in path.read_text().splitlines()[1:]]


def report_of(runner, *arguments):
    return json.loads(runner.run("report", "job", "--json", *arguments).output)


def test_a_run_ends_with_its_reports(runner, web):
    home, big = web.url("/", "site.test"), web.url("/", "big.test")
    moved, gone = web.url("/moved", "site.test"), web.url("/gone", "site.test")
    site, big_site = f"site.test:{web.port}", f"big.test:{web.port}"
    embeds = ["/ok.png", "/404.png", "/private/a.png", "/ads/a.png", "/large.png"]
    web["site.test", "/"] = page("/1", "/2", web.url("/", "other.test"), embeds=embeds)
    web["big.test", "/"] = page("/1", embeds=["/late.png"])
    web["/robots.txt"] = response("User-agent: *\nDisallow: /private/", content_type="text/plain")
    web["/1"] = web["/2"] = page()
    web["/moved"] = redirect("/")
    web["/ok.png"] = response("x", content_type="image/png")
    web["/large.png"] = response("x" * 9000, content_type="image/png")
    result = runner.crawl(home, big, moved, gone, toml=JOB)

    folder, log = result.runs[0] / "reports", result.log()
    assert rows(folder / "seeds-report.txt") == [
        ["404", "CRAWLED", gone],
        ["302", "CRAWLED", moved, home],
        ["200", "CRAWLED", home],
        ["200", "CRAWLED", big],
    ]
    answered = [line for line in log if line.status > 0]
    codes = {int(code): int(urls) for urls, code in rows(folder / "responsecode-report.txt")}
    assert codes == Counter(line.status for line in answered)
    types = {mime: int(urls) for urls, _, mime in rows(folder / "mimetype-report.txt")}
    assert types == Counter(line.mime for line in answered)
    hosts = {row[2]: row for row in rows(folder / "hosts-report.txt")}
    assert hosts.keys() == {site, big_site, "dns:"}
    assert (int(hosts[site][0]), hosts[site][3]) == (len(web.paths("site.test")), "1")
    assert [big, big_site, "2"] in rows(folder / "source-report.txt")
    summary = (folder / "crawl-report.txt").read_text()
    assert f"hosts visited: 2\n\nURIs processed: {len(log)}\n" in summary
    assert f"total crawled bytes: {sum(int(line.size) for line in answered)} " in summary

    with (folder / "missing-embeds.csv").open(newline="") as file:
        missing = {row["example"].split("/", 3)[3]: row["kind"] for row in csv.DictReader(file)}
    assert missing == {
        "404.png": "error",
        "private/a.png": "robots",
        "ads/a.png": "scope",
        "large.png": "incomplete",
        "late.png": "budget",
    }
    first = json.loads((folder / "report.json").read_text())
    kept_out = {(group["host"], group["kind"]) for group in first["kept_out"]}
    assert kept_out >= {(site, "robots"), (big_site, "budget"), (f"other.test:{web.port}", "scope")}
    assert (first["format"], first["state"], first["verdict"]) == (1, "finished", "doubtful")

    web["site.test", "/"] = page()
    runner.crawl(home, big, moved, gone)
    second = report_of(runner)
    loss = {"of": "host", "name": site, "measure": "urls", "before": 5, "now": 1}
    assert loss in second["shrunk"]
    assert report_of(runner, "--run", first["run"]) == first
    assert first["run"] in runner.run("report", "job", "--run", "yesterday", code=2).output


def test_while_it_runs_and_after_a_crash(runner, web):
    assert "There is no job" in runner.run("report", "job", code=2).output
    web["/"] = page(embeds=["/slow.png"])
    web["/slow.png"] = stall
    # Samples are taken every second, and not every twenty.
    code = "import archivecrawl.postprocess.reports.progress as t; t.PERIOD = 1\n"
    code += "import archivecrawl.tools.cli as c; c.main()"
    crawl = runner.spawn(sys.executable, "-c", code, "crawl", "--job", "job", web.url())
    wait_until(lambda: "/slow.png" in web.paths())
    (run,) = runner.archive.runs
    samples = run / "samples.log"
    wait_until(lambda: samples.exists() and '"connections":1' in samples.read_text())
    assert "The run is running" in runner.run("report", "job").output
    assert "This crawl is not finished" in (run / "reports" / "report.html").read_text()

    crawl.kill()
    crawl.wait()
    report = report_of(runner)
    assert (report["state"], report["verdict"]) == ("failed", "bad")
    assert [group["reason"] for group in report["missing_embeds"]] == ["still queued"]

    web["/slow.png"] = response("x")
    (run / "reports" / "report.html").unlink()
    (run / "reports" / "report.html").mkdir()
    assert "The reports were not written" in runner.crawl(code=0).output
    assert "Cannot report on job" in runner.run("report", "job", code=2).output


def test_the_last_worker_to_end_reports_for_all(runner, web):
    web.default = page("/1", "/2")
    seeds = [web.url("/", f"site{n}.test") for n in range(6)]
    result = runner.crawl(*seeds, "--workers", "2")
    report = json.loads((result.runs[0] / "reports" / "report.json").read_text())
    assert (report["state"], report["verdict"]) == ("finished", "good")
    assert report["totals"]["urls"] == len(result.log()) > 18


def test_a_stop_does_not_wait_for_reports_that_take_long(runner, web):
    impatient = """
from archivecrawl.postprocess.reports import extension

extension._AFTER_A_STOP = 0

class Nothing:
    pass
"""
    runner.write("impatient.py", impatient)
    web["/"] = page(*(f"/{n}" for n in range(1500)))
    web["/0"] = stall
    crawl = runner.start(web.url(), toml='scrapy.EXTENSIONS = { "impatient.Nothing" = 0 }')
    wait_until(lambda: "/0" in web.paths())
    crawl.terminate()
    result = runner.finish(crawl)

    assert "For this run's reports: archivecrawl report" in result.output
    assert not list(result.runs[0].glob("reports/report.*"))
    runner.run("report", "job")
    report = json.loads((result.runs[0] / "reports/report.json").read_text())
    assert report["totals"]["remaining"] == 1500
    run = latest_run(JobFolder(runner.job))
    (queue,) = host_queues(run)
    assert queue_totals(run) == (1, 1500, 1500, queue.reason == "ready")
