"""What the reports and `patch` make of pages that stood in for the site, and of diversions."""

import pytest

from archivecrawl.crawl.patch.logs import read_logs
from archivecrawl.postprocess.reports.build import build_report
from tests.postprocess.reports.logs import SEED, line, make_run

HOME = line(SEED, hops="")
ARTICLES = [line(f"article/{n}") for n in range(100)]
CHECK, CONSENT = "notTheSite:check", "notTheSite:consent"


def findings(report, level):
    return " ".join(finding.text for finding in report.findings if finding.level == level)


def failures(run):
    return {entry.url for entry in read_logs([run]).failures}


def redirected(target, count=20, words="-", status=200, digest="sha1:{n}", mime="text/html"):
    """Posts that redirect to `target`, which has a line unless `status` is None."""
    for n in range(count):
        post, url = f"{SEED}post/{n}", target.format(n=n, path=f"%2Fpost%2F{n}")
        yield line(post, 302, words=f"location:{url}")
        if status:
            more = {"digest": digest.format(n=n), "words": words.format(n=n), "mime": mime}
            yield line(url, status, "LR", via=post, **more)


@pytest.mark.parametrize("status", [200, 403, 503])
def test_one_check_spoils_the_verdict_and_is_left_for_a_patch(tmp_path, status):
    run = make_run(tmp_path, [HOME, *ARTICLES, line("x", status, words=CHECK)])
    report = build_report(run)
    assert (report.verdict, report.totals.ok, report.totals.stand_ins) == ("doubtful", 101, 1)
    assert "a.test gave a browser check" in findings(report, "doubtful")
    assert failures(run) == {f"{SEED}x"}
    assert f"{SEED}x" not in {page.url for page in read_logs([run]).pages}


def test_a_site_that_is_mostly_checks_went_wrong(tmp_path):
    checks = [line(f"x/{n}", words=CHECK) for n in range(30)]
    assert build_report(make_run(tmp_path, [HOME, *ARTICLES[:10], *checks])).verdict == "bad"


def test_a_later_capture_clears_it_and_a_guess_or_a_probe_is_no_loss(tmp_path):
    lines = [line("x", words=CHECK), line("x"), line("favicon.ico", hops="I", words=CHECK)]
    run = make_run(tmp_path, [HOME, *lines, line(SEED, hops="LP", words=f"{CHECK},probe")])
    report = build_report(run)
    assert (report.verdict, report.totals.ok, report.totals.stand_ins) == ("good", 2, 0)
    assert failures(run) == set()


@pytest.mark.parametrize(("count", "verdict"), [(3, "good"), (30, "doubtful")])
def test_soft_404s_weigh_as_hard_ones_do(tmp_path, count, verdict):
    dead = [line(f"x/{n}", words="notTheSite:soft404") for n in range(count)]
    report = build_report(make_run(tmp_path, [HOME, *ARTICLES, *dead]))
    assert (report.verdict, report.totals.ok) == (verdict, 101)
    assert "a.test gave a soft 404" in findings(report, "note")


@pytest.mark.parametrize(("kind", "outcome"), [("parked", "parked"), ("block", "failed")])
def test_a_seed_that_leads_to_a_stand_in(tmp_path, kind, outcome):
    target = "http://sale.test/lander"
    seed = line(SEED, 301, "", words=f"location:{target}")
    report = build_report(
        make_run(tmp_path, [seed, line(target, hops="R", words=f"notTheSite:{kind}")])
    )
    assert (report.verdict, report.seeds[0].outcome) == ("bad", outcome)
    assert "Every seed" not in findings(report, "good")


@pytest.mark.parametrize(
    "lines",
    [
        redirected("http://b.test/privacy/consent?back={path}"),
        redirected("http://b.test/privacy/consent?back={path}", status=-9998),
        redirected("http://b.test/privacy/consent?back={n}", status=None),
        redirected("http://b.test/skilmalar?til={path}", status=None),
        redirected("http://a.test/skilmalar?til={path}", words="text:0a1b2c3d"),
        redirected("http://a.test/gate?s={n}", digest="sha1:SAME"),
        redirected("http://a.test/gate?s={n}", words=CONSENT, count=2),
    ],
)
def test_redirects_to_one_page_but_for_its_query_are_diversions(tmp_path, lines):
    run = make_run(tmp_path, [HOME, *(lines := list(lines))])
    report, posts = build_report(run), {each.split()[3] for each in lines if " 302 " in each}
    (group,) = [group for group in report.problems if group.kind == "diverted"]
    assert (report.verdict != "good", group.host, group.urls) == (True, "a.test", len(posts))
    assert posts <= failures(run)


@pytest.mark.parametrize(
    "lines",
    [
        redirected("http://a.test/go?id={n}"),
        redirected("http://a.test/go?id={n}", status=301, digest="sha1:EMPTY"),
        redirected("http://a.test/go?id={n}", status=None),
        redirected("http://a.test/view?path={path}", words="text:{n}"),
        redirected("http://a.test/download?file={path}", mime="application/pdf"),
        redirected("http://a.test/out?redirect={n}", status=301),
    ],
)
def test_redirects_to_distinct_content_are_not(tmp_path, lines):
    run = make_run(tmp_path, [HOME, *lines])
    assert (list(build_report(run).problems), failures(run)) == ([], set())


def test_a_wall_is_no_problem_once_its_pages_have_got_past_it(tmp_path):
    walled = redirected("http://a.test/consent?back={path}", words=CONSENT)
    run = make_run(tmp_path, [HOME, *walled, *(line(f"post/{n}") for n in range(20))])
    assert (build_report(run).verdict, failures(run)) == ("good", set())
