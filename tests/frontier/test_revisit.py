import gzip
import signal

import pytest

from archivecrawl.common.http.spool import Spool
from archivecrawl.frontier.revisit import RevisitOrder
from archivecrawl.items import Capture, Entry, Exchange, Hop, Link
from benchmarks.revisit_simulation import simulate
from tests.support.archive import digest
from tests.support.crawling import wait_until
from tests.support.frontier_driver import make_job
from tests.support.web import page, redirect, response


def hours(tmp_path, *answers, toml="", mime=b"text/html", encoding=b""):
    """The wait after each of a series of answers: bodies, or statuses."""
    config = make_job(tmp_path, toml).config
    entry, waits = Entry.for_seed("http://a.test/"), []
    for answer in answers:
        capture = Capture(entry, config)
        capture.status, body = (answer, b"") if isinstance(answer, int) else (200, answer)
        if capture.status > 0:
            headers = {b"content-type": [mime], b"content-encoding": [encoding]}
            capture.receive(Exchange(capture.status, Spool(body), Spool(body), headers=headers))
        waits.append(RevisitOrder(config).revisit(capture) / 3600)
    return waits


def test_the_interval_shrinks_on_a_change_and_grows_otherwise_within_bounds(tmp_path):
    toml = "[revisit]\nmin = '6h'\nmax = '20h'"
    assert hours(tmp_path, b"a", b"a", 304, toml=toml) == [12, 18, 20]
    assert hours(tmp_path, b"a", b"b", b"c", toml=toml) == [12, 8, 6]


@pytest.mark.parametrize(
    ("mime", "toml", "expected"),
    [
        (b"image/png", "", 48),
        (b"application/pdf", "", 24),
        (b"image/png", "revisit.initial = '2h'", 2),
        (b"text/css", "revisit.initial_by_type = { 'text/css' = '3h' }", 3),
    ],
)
def test_the_first_interval_goes_by_type(tmp_path, mime, toml, expected):
    assert hours(tmp_path, b"a", mime=mime, toml=toml) == [expected]


def test_a_failure_postpones_and_changes_nothing(tmp_path):
    assert hours(tmp_path, -2, b"a", 503, -4, b"a") == [1, 12, 12, 12, 18]


def test_a_304_stands_for_the_last_200_and_not_for_an_error_since(tmp_path):
    assert hours(tmp_path, b"a", 404, 304, 304) == [12, 8, pytest.approx(16 / 3), 8]


def test_a_cookie_check_at_each_visit_is_no_change(tmp_path):
    assert hours(tmp_path, 302, b"a", 302, b"a", 302, b"b")[1::2] == [12, 18, 12]


def test_a_session_id_is_for_one_visit(tmp_path):
    config, entry = make_job(tmp_path).config, Entry.for_seed("http://a.test/")
    bounce, refusal = Capture(entry, config), Capture(entry, config)
    bounce.receive(Exchange(302, Spool(), Spool()))
    bounce.accepted = [Link("http://a.test/;jsessionid=A1", Hop.REDIRECT)]

    urls = [RevisitOrder(config).revisit(each) and entry.url for each in (bounce, refusal)]

    assert urls == ["http://a.test/;jsessionid=A1", "http://a.test/"]


def test_compression_alone_is_no_change(tmp_path):
    copies = [gzip.compress(b"same", mtime=when) for when in (1, 2)]
    assert hours(tmp_path, *copies, encoding=b"gzip") == [12, 18]


def test_it_captures_more_versions_than_a_fixed_interval_with_as_many_fetches():
    adaptive, fixed = simulate(pages=100, days=120)
    assert adaptive.fetches <= fixed.fetches
    assert adaptive.versions > 1.3 * fixed.versions


def test_a_real_crawl_revisits_follows_new_links_and_keeps_its_schedule_over_a_kill(runner, web):
    def visits(path):
        return web.paths().count(path)

    web["/"] = page("/news", "/clock")
    web["/news"] = lambda hit: page(f"/story/{min(visits('/news'), 3)}", text=visits("/news"))
    web["/clock"] = lambda hit: response(f"<time>{visits('/clock')}</time>")
    toml = """
frontier.order = "revisit"
revisit = { initial = 0.5, min = 0.2, max = 3600, factor = 100, ignore = ["<time>.*?</time>"] }
overrides = [{ match = "127.0.0.1", revisit.initial = 0.4 }]
"""
    crawl = runner.start(web.url(), toml=toml)
    wait_until(lambda: visits("/news") >= 8 and visits("/story/3") and visits("/clock") == 2)
    wait_until(lambda: sum(line.url == web.url("/clock") for line in runner.archive.log()) == 2)
    asked = visits("/news")
    wait_until(lambda: visits("/news") > asked + 1)
    crawl.kill()
    runner.finish(crawl, -signal.SIGKILL)

    crawl = runner.start()
    wait_until(lambda: visits("/news") > asked + 5)
    crawl.terminate()
    result = runner.finish(crawl)

    assert visits("/clock") == 2
    clock = [line for line in result.log() if line.url == web.url("/clock")]
    assert [line.digest for line in clock] == [digest(b"<time>%d</time>" % n) for n in (1, 2)]
    assert clock[1].annotations == "unchanged,wt:40.0s,2vis,1ver"


def test_a_wrong_guess_counts_once_however_often_it_is_revisited(runner, web):
    def script(hit):
        is_later = web.paths().count("/gone.json") > 4
        return page(text=f"<script>x = '/{'new' if is_later else 'gone'}.json'</script>")

    web["/"] = script
    toml = """frontier.order = "revisit"
        revisit = { initial = 0.1, min = 0.1, max = 0.1 }
        extract.max_failed_guesses = 2"""

    runner.start(web.url(), toml=toml)

    assert wait_until(lambda: "/new.json" in web.paths(), 20)


def test_a_resume_in_another_order_says_what_that_leaves_as_it_was(runner, web):
    web["/"] = page("/a", "/b")
    runner.crawl(web.url(), "-slimits.urls=1")

    result = runner.crawl("--resume", "-slimits.urls=2", "-sfrontier.order=revisit")

    assert "frontier.order was breadth" in result.alerts()


def test_a_redirect_that_only_adds_a_session_id_is_followed(runner, web):
    web["/"], web["/;jsessionid=A1"] = redirect("/;jsessionid=A1"), page("/story")

    runner.start(web.url(), toml='frontier.order = "revisit"')

    assert wait_until(lambda: "/story" in web.paths(), 20)
