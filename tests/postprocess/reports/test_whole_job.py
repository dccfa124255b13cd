"""The verdict is on what the job holds: after its patches, and beside its previous run."""

import json

import pytest

from archivecrawl.job.state.patches import PatchState, ReplayCoverage, write_patch_state
from archivecrawl.job.state.status import read_status
from archivecrawl.postprocess.reports.build import build_report
from archivecrawl.postprocess.reports.files import write_reports
from archivecrawl.postprocess.reports.heritrix import text_reports
from archivecrawl.postprocess.summary import summary
from tests.postprocess.reports.logs import SEED, line, make_run, rejection
from tests.support.web import NOT_FOUND, page, response

HOME = line(SEED, hops="")
PAGES = [line(f"{n}") for n in range(60)]
UNCHANGED = {"status": 304, "size": 0, "words": "duplicate:server-not-modified"}
PDF = {"mime": "application/pdf", "size": 2_000_000}


def said(report):
    return "\n".join(finding.text for finding in report.findings)


def patch_of(crawl, lines, name="20270116080000"):
    run = make_run(crawl.folder.path, lines, seeds=list(crawl.seeds()), name=name)
    write_patch_state(
        run, PatchState(crawl.id, False, before=ReplayCoverage(9, 9), after=ReplayCoverage(9, 9))
    )
    return run


@pytest.mark.parametrize(
    "between",
    [[], [UNCHANGED], [UNCHANGED, UNCHANGED], [PDF | {"words": "duplicate:digest"}]],
    ids=["fetched whole", "all 304", "all 304 twice", "all revisits"],
)
def test_lost_files_are_named_whatever_the_previous_run_stored(tmp_path, between):
    names = [f"{n}.pdf" for n in range(4)]
    pages = [line(f"{n}", **UNCHANGED) for n in range(60)]
    write_reports(make_run(tmp_path, [HOME, *PAGES, *(line(name, **PDF) for name in names)]))
    for day, how in enumerate(between):
        lines = [HOME, *pages, *(line(name, **how) for name in names)]
        report = write_reports(make_run(tmp_path, lines, name=f"2027020{day + 1}080000"))
        assert "Nothing shrank" in said(report)
    now = [HOME, *pages, line("0.pdf", 404), line("1.pdf", 302)]
    scope = [rejection(f"{SEED}2.pdf", "L", "scope.exclude:2")]
    report = build_report(make_run(tmp_path, now, scope, name="20270301080000"))

    assert report.verdict == "bad"
    assert "99.9% fewer bytes" in said(report)
    assert [(row.url.removeprefix(SEED), row.bytes, row.reason) for row in report.lost] == [
        ("0.pdf", 2_000_000, "404 Not Found"),
        ("1.pdf", 2_000_000, "redirects (302)"),
        ("2.pdf", 2_000_000, "out of scope (scope.exclude:2)"),
        ("3.pdf", 2_000_000, "no longer linked"),
    ]


def test_a_loss_is_told_though_as_much_was_gained_but_a_renamed_file_is_no_loss(tmp_path):
    before = [line("old.pdf", **PDF), line("a.css?v=1", digest="sha1:A")]
    write_reports(make_run(tmp_path, [HOME, *PAGES, *before]))
    now = [line("new.pdf", **PDF), line("a.css?v=2", digest="sha1:A")]
    report = build_report(make_run(tmp_path, [HOME, *PAGES, *now], name="20270301080000"))
    assert (report.verdict, "Nothing shrank" in said(report)) == ("doubtful", False)
    assert [row.url for row in report.lost] == [f"{SEED}old.pdf"]


def test_what_a_patch_captured_counts_on_both_sides_of_a_comparison(tmp_path):
    first = make_run(tmp_path, [HOME, *PAGES, line("a.pdf", 500)])
    write_reports(first)
    write_reports(patch_of(first, [line("a.pdf", at=9, **PDF)]))
    second = make_run(tmp_path, [HOME, *PAGES, line("a.pdf", 503)], name="20270301080000")
    assert write_reports(second).verdict == "bad"
    patched = build_report(patch_of(second, [line("a.pdf", at=9, **PDF)], "20270302080000"))
    assert (patched.verdict, list(patched.lost)) == ("good", [])


@pytest.mark.parametrize(
    ("first", "again", "verdict", "words"),
    [
        (404, None, "doubtful", "1 of 5 seeds failed"),
        (500, 500, "doubtful", "1 of 5 seeds failed"),
        (500, 200, "good", "Every seed was captured"),
    ],
)
def test_a_patch_is_judged_with_its_crawl(tmp_path, first, again, verdict, words):
    seeds = [f"http://{name}.test/" for name in "abcde"]
    lines = [line(seed, first if seed == SEED else 200, "") for seed in seeds]
    crawl = make_run(tmp_path, [*lines, *PAGES, line("image", 503, "E")], seeds=seeds)
    write_reports(crawl)
    retried = [line(SEED, again, "", at=9)] if again else []
    run = patch_of(crawl, [*retried, line("image", 200, "E", at=9)])
    report = write_reports(run)

    assert (report.verdict, len(report.seeds)) == (verdict, 5)
    assert sum(group.urls for group in report.problems) == (again != 200)
    assert report.totals.urls == len(retried) + 1
    assert words in said(report)
    assert (words in summary(run.folder, read_status(run.folder))) == (verdict != "good")


def test_a_patch_does_not_hide_that_its_crawl_ended_at_a_limit(tmp_path):
    crawl = make_run(tmp_path, [HOME], reason="Reached limits.urls.", queued=7)
    write_reports(crawl)
    assert "7 URLs still queued. Reached limits.urls." in said(build_report(patch_of(crawl, [])))


def test_a_url_that_failed_and_was_then_captured_is_no_error(tmp_path):
    failed = [line("a", 403), line("b", -4), line("c", words="timeTrunc"), line("d", 500)]
    run = make_run(tmp_path, [HOME, line("a", at=5), line("b", at=5), line("c", at=5)])
    run.log_file("crawl", "w2").write_text("".join([*failed, line("d", 500, at=6)]))
    report = build_report(run)
    assert [(group.reason, group.urls) for group in report.problems] == [
        ("500 Internal Server Error", 1)
    ]
    assert (report.totals.http_errors, report.totals.failed, report.totals.incomplete) == (1, 0, 0)


def test_urls_left_alone_are_counted_by_reason_and_are_no_errors(tmp_path):
    tokens = [line(f"?do=delete&t={n}", -5001, words="action:token") for n in range(5)]
    others = [line("out", -5001, words="logout"), line("vote", -5001, "E", words="2t,action:verb")]
    others += [line(SEED, -5001, words="action:form"), line("admin/", -5001, words="action:admin")]
    run = make_run(tmp_path, [HOME, *tokens, *others])
    report = write_reports(run)

    assert report.verdict == "good"
    saved = json.loads((run.path / "reports/report.json").read_text())
    assert [(row["reason"], row["urls"], len(row["examples"])) for row in saved["left_alone"]] == [
        ("token", 5, 3),
        ("admin", 1, 1),
        ("form", 1, 1),
        ("logout", 1, 1),
        ("verb", 1, 1),
    ]
    html = (run.path / "reports/report.html").read_text()
    for text in (html, summary(run.folder, read_status(run.folder))):
        assert all(words in text for words in ("9 URLs", "fetch.allow_actions", f"{SEED}vote"))
    assert f'href="{SEED}vote' not in html  # a click would do what the crawl did not


def test_a_secret_that_was_withheld_is_told_with_its_remedy(tmp_path):
    fault = {"status": -62, "words": "err=unverified:self-signed%20certificate"}
    robots = "https://b.test/robots.txt"
    lines = [line("https://c.test/", **fault), line(robots, hops="P", **fault)]
    crawl = make_run(tmp_path, [HOME, *PAGES, *lines])
    report = write_reports(crawl)
    assert (report.verdict, report.unverified) == ("doubtful", ["b.test", "c.test"])
    assert "fetch.ca_file" in said(report)
    assert "could not be verified (self-signed certificate)" in report.problems[0].reason
    mended = [line(robots, hops="P", at=9), line("https://c.test/", at=9)]
    assert build_report(patch_of(crawl, mended)).verdict == "good"


def test_a_real_recrawl_and_its_patch(runner, web):
    def unless_known(body, kind):
        fresh = response(body, content_type=kind, headers=['ETag: "1"'])
        same = b'HTTP/1.1 304 Not Modified\r\nETag: "1"\r\n\r\n'
        return lambda hit: same if "if-none-match" in hit.headers else fresh

    web["/"] = unless_known('<a href="/a.pdf"></a><a href="/b.bin"></a>', "text/html")
    web["/a.pdf"] = unless_known(b"a" * 100_000, "application/octet-stream")
    web["/b.bin"] = unless_known(b"b", "application/octet-stream")
    seeds = web.url(), web.url("/late"), web.url("/never")
    runner.crawl(*seeds, toml="dedup.enabled = true")
    web["/a.pdf"] = NOT_FOUND
    output = runner.crawl(*seeds).output
    assert "1 URL of the previous run" in output
    assert "99.9% fewer bytes" in output

    web["/late"] = page()
    output = runner.run("patch", "job", "--no-browser").output
    assert "1 of 3 seeds failed" in output
    assert (web.url("/never") in output, web.url("/late") in output) == (True, False)


def test_heritrixs_report_names_a_limit_in_its_words(tmp_path):
    run = make_run(tmp_path, [HOME], reason="Reached limits.urls.", reason_code="url_limit")
    lines = text_reports(build_report(run))["crawl-report.txt"]
    assert "crawl status: Finished - Maximum number of documents limit hit" in lines
