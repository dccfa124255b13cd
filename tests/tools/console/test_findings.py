"""Look up and Reports, on one job that was crawled twice and then patched."""

from urllib.parse import quote, urlencode

import pytest

from archivecrawl.common.units import size
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.runs import all_runs
from archivecrawl.tools.console.readable import file_name, readable
from tests.support.web import Web, in_turn, page, redirect, response

REPORT = quote("/skýrsla-ársins.pdf")
MISSING = [f"/missing/{number}" for number in range(7)]


def unchanged(hit):
    if "if-none-match" in hit.headers:
        return response("", "304 Not Modified")
    return response("x" * 150_000, content_type="text/plain", headers=['ETag: "1"'])


class Site:
    def __init__(self, console, web):
        self.console, self.web = console, web
        self.ended = console.job("site")

    def look_up(self, path):
        return self.console.get(f"/jobs/site/lookup?{urlencode({'url': self.web.url(path)})}")

    def capture(self, path):
        return self.console.get(self.look_up(path).css("a[href*='/capture?']").attrib["href"])

    def report(self, view, run=""):
        return self.console.get(f"/jobs/site/reports?view={view}&run={run or self.ended['run']}")


@pytest.fixture(scope="module")
def site(console):
    web = Web()
    links = ["/large", "/vault", "/deep", "/withers", REPORT, *MISSING]
    web["/robots.txt"] = response("User-agent: *\nDisallow: /vault")
    web["/"], web["/hop"] = redirect("/hop", "301 Moved"), redirect("/home", "301 Moved")
    web["/home"] = in_turn(page("/old", *links), page(*links))
    web["/old"], web["/large"], web["/deep"] = page(), unchanged, page(embeds=["/late.png"])
    web["/withers"] = in_turn(page(text="x" * 900_000), page())
    web[REPORT] = response("a report", content_type="text/plain")
    web["/late.png"] = response("", "500 Oops")
    job = console.create("site", web.url())
    (job / "job.toml").write_text("dedup.enabled = true")
    for _ in range(2):
        console.post("/api/jobs/site/start")
        console.wait_for("site", "finished")
    site = Site(console, web)
    site.overview = console.get("/jobs/site")
    site.summary = console.runner.run("status", "site").output
    web["/late.png"] = response("png", content_type="image/png")
    console.runner.run("patch", "site", "--no-browser")
    site.runs = all_runs(JobFolder(job))
    yield site
    web.stop()


def figures(answer):
    pairs = answer.css(".figures > div")
    return {pair.css("dt::text").get(): pair.css("dd b::text, dd::text").get() for pair in pairs}


def test_each_figure_is_the_same_wherever_it_is_shown(site):
    overview, report = figures(site.overview), figures(site.report(""))
    file = figures(site.console.get(f"/jobs/site/reports/report.html?run={site.ended['run']}"))
    overview["URLs answered"] = site.overview.css("[data-figure=done]::text").get()
    for name in ("URLs answered", "Received", "Already archived"):
        assert overview[name] == report[name] == file[name] != "0", name
    assert f", {report['Received']}\n" in site.summary
    hosts = site.report("hosts").css("tbody td:nth-child(4)::text").getall()
    assert sum(map(int, hosts)) == int(report["Already archived"])


def test_a_whole_capture_is_not_called_cut_short_and_a_duplicate_leads_to_its_original(site):
    duplicate = site.capture("/large")
    original = site.console.get(duplicate.css(".facts a[href*='/capture?']").attrib["href"])
    assert "response, in" in original.text
    assert "Cut short" not in duplicate.text + original.text


def test_look_up_knows_of_earlier_runs_and_of_robots_txt(site):
    assert "captured by an earlier one" in site.look_up("/old").text
    for path in ("/vault", "/vault/never-linked"):
        assert site.look_up(path).css(".facts .badge::text").getall() == ["Forbidden"]
    assert site.look_up("/never-linked").css(".facts .badge::text").getall() == ["Accepted"]


def test_a_redirect_says_where_it_leads_and_a_seed_where_it_lands(site):
    for answer in (site.look_up("/hop"), site.capture("/hop")):
        assert f"Redirects to{site.web.url('/home')}" in answer.text
    assert site.web.url("/home") in site.report("seeds").text


def test_a_url_is_shown_and_saved_in_its_own_letters(site):
    capture = site.capture(REPORT)
    assert "skýrsla-ársins.pdf" in capture.text
    payload = site.console.get(capture.css("a[download]").attrib["href"])
    assert payload.headers["Content-Disposition"].endswith(f"''{REPORT[1:]}")


def test_escapes_that_would_disguise_a_url_stay():
    assert readable("http://xn--r-uga6a.is/") == "http://þór.is/"
    assert readable("http://a.is/%C3%A9%E2%80%AE%2F%20/%FF") == "http://a.is/é%E2%80%AE%2F%20/%FF"
    assert file_name("http://a.is/..%2F%0Aa%E2%80%AEb.exe?c") == "a-b.exe"


def test_errors_name_their_referrer_and_lead_to_all_of_their_urls(site):
    errors = site.report("problems")
    assert f"from {site.web.url('/home')}" in errors.text
    (rest,) = errors.css("main").xpath("//a[text()='All 7']/@href").getall()
    listed = site.console.get(f"/jobs/site/reports{rest}").css("td:first-child a::text").getall()
    assert sorted(listed) == list(map(site.web.url, MISSING))
    assert f"from {site.web.url('/deep')}" in site.report("embeds").text


def test_what_shrank_is_in_words_and_names_its_urls(site):
    shrunk = site.report("shrunk").text
    assert "The whole run 1.1 MB" in shrunk
    assert site.web.url("/withers") in shrunk
    assert f"{size(900_022)} before; now 22 B" in shrunk
    assert site.web.url("/old") in shrunk


def test_a_patch_is_marked_lists_what_it_added_and_keeps_the_way_there(site):
    added = site.report("added", site.runs[-1].id).css(".example > a::text").getall()
    assert added == [site.web.url("/late.png")]
    assert site.report("").css("option::text").get().startswith("Patch of")
    way = site.look_up("/late.png").css(".chain a::text").getall()
    assert way == list(map(site.web.url, ("/", "/hop", "/home", "/deep")))
