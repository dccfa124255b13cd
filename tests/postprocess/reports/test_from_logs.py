"""What the reports make of logs."""

import json
import re
import tracemalloc

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from archivecrawl.items import Capture, Entry
from archivecrawl.job.state.amendments import Add, Amendments
from archivecrawl.job.state.logs import column, parse_crawl_line
from archivecrawl.job.state.patches import PatchState, ReplayCoverage, write_patch_state
from archivecrawl.postprocess.crawl_log import log_line
from archivecrawl.postprocess.reports.build import build_report
from archivecrawl.postprocess.reports.files import write_reports
from archivecrawl.postprocess.reports.heritrix import text_reports
from archivecrawl.postprocess.reports.progress import Sample
from archivecrawl.postprocess.reports.saved import saved_report
from tests.postprocess.reports.logs import SEED, START, line, make_run, rejection

HOME = line(SEED, hops="")


def pages(count, host="a.test", **more):
    return [line(f"http://{host}/{n}", **more) for n in range(count)]


@given(st.text(), st.text(), st.lists(st.text(min_size=1), max_size=3))
def test_any_text_stays_in_its_column(path, mime, words):
    capture = Capture(Entry.for_seed(SEED + path), None)
    capture.status, capture.mime, capture.annotations = 200, mime, words
    parsed = parse_crawl_line(log_line(capture, START))
    assert (parsed.status, parsed.url, parsed.hops) == (200, column(SEED + path), "")
    assert parsed.annotations.count(",") == max(len(words) - 1, 0)


def test_every_worker_counts_and_broken_lines_do_not(tmp_path):
    run = make_run(tmp_path, [HOME, "\0\0 nonsense\n", line("torn", words="lenTrunc")[:-3]])
    run.log_file("crawl", "w2").write_bytes(b"\xff\n" + "".join(pages(3, "b.test")).encode())
    assert [(h.host, h.urls) for h in build_report(run).hosts] == [("b.test", 3), ("a.test", 1)]


def test_seeds_are_followed_through_their_redirects(tmp_path):
    a, b, c, d, e, f, g = seeds = [f"http://{name}.test/" for name in "abcdefg"]
    crawl = [
        line(a, 301, "", words=f"location:{a}1"),
        line(f"{a}1", 302, "R", via=a),
        line(f"{a}2", 404, "RR", via=f"{a}1"),
        line(b, 301, "", words=f"location:{c}"),
        line(c, 200, ""),
        line(d, 302, "", words=f"location:{d}"),
        line(e, 302, ""),
        line(f, 200, "L"),
    ]
    run = make_run(tmp_path, crawl, [rejection(f"{e}in", "R", "exclude:/in", e)], seeds=seeds[:-1])
    Amendments(run).append(Add([g]))
    rows = [(r.seed, r.outcome, r.final_url, r.reason) for r in build_report(run).seeds]
    assert rows == [
        (a, "failed", f"{a}2", "404 Not Found"),
        (d, "failed", d, "redirects in a loop"),
        (e, "failed", f"{e}in", "out of scope (exclude:/in)"),
        (g, "not tried", "", ""),
        (b, "redirected", c, ""),
        (c, "captured", c, ""),
        (f, "captured", f, ""),
    ]


def test_a_revisited_seed_is_judged_by_its_last_visit(tmp_path):
    crawl = [
        line(SEED, 302, "", words=f"1vis,location:{SEED}closed"),
        line("closed", 200, "R", words="1vis"),
        line(f"{SEED};jsessionid=A1", 500, ""),
        line(SEED, 200, "", words="2vis"),
        line("closed", 404, "R", words="12vis"),
    ]
    assert [row.outcome for row in build_report(make_run(tmp_path, crawl)).seeds] == ["captured"]


def test_a_304_counts_as_captured_only_if_it_confirms_a_capture(tmp_path):
    seeds = ["http://unasked.test/", "http://asked.test/"]
    crawl = [
        line(seeds[0], 304, ""),
        line(seeds[1], 304, "", words="duplicate:server-not-modified"),
    ]
    rows = build_report(make_run(tmp_path, crawl, seeds=seeds)).seeds
    assert [(row.seed, row.outcome) for row in rows] == [
        *zip(seeds, ["failed", "captured"], strict=True)
    ]


def test_an_embed_is_missing_unless_it_was_stored_whole(tmp_path):
    crawl = [
        HOME,
        line("moved.png", 302, "E"),
        line("gone.png", 410, "ER"),
        line("dropped.png", 200, "LE", words="unwritten:filter"),
        line("slow.png", -4, "E", words="4t"),
        line("slower.png", -4, "E", words="3t"),
        line("deep.png", 200, "E"),
        line("second-chance.png", 403, "E"),
        line("second-chance.png", 200, "E"),
        line("page", 404, "EL"),
    ]
    scope = [rejection(f"{SEED}deep.png", "EEE", "prefix"), rejection("http://b.test/", "E", "x y")]
    report = build_report(make_run(tmp_path, crawl, scope + scope))
    assert {(g.reason, g.urls) for g in report.missing_embeds} == {
        ("410 Gone", 1),
        ("not written (filter)", 1),
        ("timed out", 2),
        ("out of scope (x y)", 1),
    }
    assert report.totals.missing_embeds == 5


@pytest.mark.parametrize(
    ("more", "verdict"),
    [
        ([], "good"),
        ([line("robots.txt", 404, "P"), line("favicon.ico", 404, "I")] * 9, "good"),
        ([line("http://made.up.test/", -6, "LX")] * 9, "good"),
        ([line("dead", 404)], "good"),
        ([line(f"dead{n}", 404) for n in range(5)], "doubtful"),
        ([line(f"dead{n}", 503) for n in range(50)], "bad"),
        ([line("a.png", 404, "E")], "doubtful"),
        ([line("film", words="timeTrunc")], "doubtful"),
        ([line(f"private{n}", -9998) for n in range(50)], "doubtful"),
        ([line(SEED, 403, "")], "bad"),
    ],
)
def test_verdict(tmp_path, more, verdict):
    assert build_report(make_run(tmp_path, [HOME, *pages(40), *more])).verdict == verdict


@pytest.mark.parametrize(("pages_in_all", "verdict"), [(500, "good"), (2, "bad")])
def test_a_patchs_errors_are_set_against_all_pages(tmp_path, pages_in_all, verdict):
    make_run(tmp_path, [HOME, *pages(pages_in_all - 1, "b.test")], name="20270101000000")
    run = make_run(tmp_path, pages(3, status=403))
    whole = ReplayCoverage(pages_in_all, pages_in_all)
    write_patch_state(
        run, PatchState("20270101000000", with_browser=False, before=whole, after=whole)
    )
    assert build_report(run).verdict == verdict


def test_a_run_is_compared_with_the_last_that_finished(tmp_path):
    write_reports(make_run(tmp_path, [HOME, *pages(99), *pages(5, "b.test"), *pages(5, "c.test")]))
    write_reports(make_run(tmp_path, [HOME], name="20270116080000", state="stopped"))
    now = [HOME, *pages(98), *pages(5, "b.test", status=500), *pages(5, "c.test", size=10)]
    report = build_report(make_run(tmp_path, now, name="20270117080000"))
    assert report.previous_run == "20270115080000"
    assert [msgspec.structs.astuple(row) for row in report.shrunk] == [
        ("host", "b.test", "urls", 5, 0),
        ("host", "c.test", "bytes", 500, 50),
    ]


def test_a_run_is_not_compared_with_one_that_went_round_and_round(tmp_path):
    earlier = make_run(tmp_path, [HOME, *pages(20)] * 5)
    (earlier.path / "settings.toml").write_text('[frontier]\norder = "revisit"')
    write_reports(earlier)
    assert not build_report(make_run(tmp_path, [HOME, *pages(20)], name="20270117080000")).shrunk


def test_not_modified_is_no_loss(tmp_path):
    make_run(tmp_path, [HOME, *pages(9)])
    same = pages(9, status=304, size=0, mime="no-type", words="duplicate:server-not-modified")
    copy = line("copy", size=7405, words="2t,duplicate:digest")
    report = build_report(make_run(tmp_path, [HOME, *same, copy], name="20270116080000"))
    assert (report.previous_run, report.shrunk) == ("20270115080000", [])
    texts = text_reports(report)
    assert list(texts["hosts-report.txt"])[1] == "11 7505 a.test 0 0 1 100 1 7405 9 0"
    assert {"not-modified URIs: 9", "duplicate-by-hash crawled bytes: 7405 (7.2 KiB)"} <= set(
        texts["crawl-report.txt"]
    )


def test_an_earlier_run_is_read_again_if_its_report_is_stale(tmp_path):
    run = make_run(tmp_path, [HOME])
    write_reports(run)
    make_run(tmp_path, [HOME], name="20270116080000")
    assert build_report(run).state == "finished"
    run.log_file("crawl").write_text(HOME + line("later"))
    report = build_report(run)
    assert (report.state, report.totals.urls) == ("stopped", 2)


def test_progress_adds_workers_up_and_skips_the_time_between_crawls(tmp_path):
    crawl = [*pages(40, size=1024, at=0), line("x", -2, at=25), *pages(20, size=1024, at=9019)]
    run = make_run(tmp_path, crawl)
    for worker in ("w1", "w2"):
        samples = (Sample(START + at, 30, 1, 2**20, 3, 2, 25) for at in (20, 40))
        run.log_file("samples", worker).write_bytes(msgspec.json.Encoder().encode_lines(samples))
    report = build_report(run)
    header, *rows = text_reports(report)["progress-statistics.log"]
    assert [" ".join(row.split()) for row in rows] == [
        "2027-01-15T08:00:20Z 70 30 40 2(2) 2(2) 0 2 2048 2048 1.5 25 10",
        "2027-01-15T08:00:40Z 71 30 40 0(1) 0(1) 1 2 2048 2048 1.5 25 10",
        "2027-01-15T10:30:20Z 61 0 60 1(1) 1(1) 1 0 0 2048 0 0 0",
    ]
    assert {len(row) for row in rows} == {len(header)} == {177}
    assert len(report.timeline) <= 100
    assert sum(interval.urls for interval in report.timeline) == 61


@pytest.mark.slow
def test_memory_does_not_grow_with_urls(tmp_path, monkeypatch):
    monkeypatch.setattr("archivecrawl.common.overflow._IN_MEMORY", 100)

    def peak(count):
        crawl = (line(f"{n}", -2, "E", words=f"err={n}") for n in range(count))
        scope = (rejection(f"http://b.test/{n}", "L", "prefix") for n in range(count))
        run = make_run(tmp_path / str(count), crawl, scope)
        tracemalloc.start()
        assert build_report(run).totals.missing_embeds == count
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(500) * 2 > peak(10_000)


def many_sites(path, count, *, alive=3, **run):
    """Of every four seeds, the first `alive` answer: as they are, by a redirect, with a gap."""
    seeds = [f"http://site{n * 7 % count}.test/" for n in range(count)]

    def crawl():
        for n, seed in enumerate(seeds):
            yield line(seed, (200, 301, 200)[n % 4] if n % 4 < alive else -6, "")
        for n, seed in enumerate(seeds):
            if 0 < n % 4 < alive:
                status, hops = (200, "R") if n % 4 == 1 else (404, "E")
                yield line(f"{seed}next", status, hops, via=seed, seed=seed)

    scope = (rejection(f"http://site{n}.test/out", "L", "outside") for n in range(count * 2))
    return make_run(path, crawl(), scope, seeds=seeds, **run)


def test_reports_are_the_same_when_their_rows_do_not_fit_in_memory(tmp_path, monkeypatch):
    def written(path):
        write_reports(many_sites(path, 120))
        run = many_sites(path, 120, alive=2, name="20270116080000")
        report = write_reports(run)
        assert min(len(report.shrunk), len(report.problems), len(report.kept_out)) > 50
        assert report.seeds[-3:] == list(saved_report(run).seeds)[-3:]
        files = (run.path / "reports").iterdir()
        return {file.name: re.sub(r"\d\d:\d\d:[\d.]+", "", file.read_text()) for file in files}

    in_memory = written(tmp_path / "a/job")
    monkeypatch.setattr("archivecrawl.common.overflow._IN_MEMORY", 7)
    assert written(tmp_path / "b/job") == in_memory


@pytest.mark.slow
def test_memory_does_not_grow_with_seeds_and_hosts(tmp_path, monkeypatch):
    monkeypatch.setattr("archivecrawl.common.overflow._IN_MEMORY", 50)
    monkeypatch.setattr("archivecrawl.postprocess.reports.files._ROWS_AT_ONCE", 50)

    def peak(count):
        write_reports(many_sites(tmp_path / str(count), count))
        run = many_sites(tmp_path / str(count), count, alive=2, name="20270116080000")
        tracemalloc.start()
        assert len(write_reports(run).seeds) == count
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(300) * 1.5 > peak(2400)


def test_a_report_that_was_laid_out_anew_is_still_read(tmp_path):
    run = many_sites(tmp_path, 8)
    report, path = write_reports(run), run.path / "reports/report.json"
    for indent in (None, 1, 2):
        path.write_text(json.dumps(json.loads(path.read_text()), indent=indent))
        assert saved_report(run) == report
