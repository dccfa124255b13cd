import pytest

from archivecrawl.frontier.revisit import RevisitOrder
from archivecrawl.items import Entry
from tests.extract.reading import received
from tests.extract.test_main_content import article, teasers
from tests.support.crawling import wait_until
from tests.support.newspaper import CHAIN, Newspaper, crawl, news_job, waits
from tests.support.web import response

NEWS = "revisit.retire_after = 2\n"


def visits(tmp_path, *answers, toml=NEWS, mime="text/html", hops="L", history=None):
    """The seconds until the next visit, after each answer: a body, or a status."""
    config, found = news_job(tmp_path, toml).config, []
    entry = Entry("key", "site.test", 0, 0, "http://site.test/d/page", hops, history=history)
    for answer in answers:
        status, body = (answer, "") if isinstance(answer, int) else (200, answer)
        capture = received(body, mime, status=status)
        capture.entry, capture.config = entry, config
        CHAIN.extract_now(capture)
        found.append(RevisitOrder(config).revisit(capture))
    return found


def copies(**changes):
    return [article("flat", "links", visit, **changes) for visit in (1, 2, 3)]


def test_an_article_retires_after_unchanged_visits_in_a_row(tmp_path):
    assert visits(tmp_path, *copies()) == [3600, 7200, None]
    corrected = copies(short="It is afloat again.")
    assert visits(tmp_path, *copies()[:2], *corrected) == [3600, 7200, 3600, 7200, None]


def test_only_articles_pictures_and_what_is_gone_retire_and_only_if_asked(tmp_path):
    feed = "<rss><channel><item><link>/s/1</link></item></channel></rss>"
    assert visits(tmp_path, *"aaa", mime="image/png", hops="LE")[-1] is None
    assert visits(tmp_path, 404, 404, 404)[-1] is None
    assert all(visits(tmp_path, *copies(), hops=""))
    assert all(visits(tmp_path, *copies(), toml="revisit.retire_after = 0"))
    assert all(visits(tmp_path, *[teasers(range(5))] * 4))
    assert all(visits(tmp_path, *"aaaa", mime="text/css", hops="LE"))
    assert visits(tmp_path, feed, feed, feed, 404, 404, 404, mime="text/xml") == [120] * 6


def test_a_quiet_feed_waits_longer_unless_it_is_the_front_pages(tmp_path):
    feed = "<rss><channel></channel></rss>"
    history = {"news_at": received("").ended - 50 * 3600, "stories": "AAAAAA==", "version": ""}
    for hops, wait in {"": 600, "RLR": 600, "LL": 3600}.items():
        found = visits(tmp_path, feed, mime="text/xml", hops=hops, history=dict(history))
        assert found == [pytest.approx(wait, abs=60)], hops


def test_the_empty_feed_of_a_posts_comments_is_not_polled_and_retires(tmp_path):
    empty, full = (
        f"<rss><channel>{x}</channel></rss>" for x in ("", "<item><link>/s</link></item>")
    )
    assert visits(tmp_path, *[empty] * 3, mime="text/xml", hops="LL") == [43200, 86400, None]
    assert visits(tmp_path, *[empty] * 3, mime="text/xml", hops="L") == [120] * 3
    assert visits(tmp_path, full, *[empty] * 3, mime="text/xml", hops="LL") == [120] * 4


@pytest.mark.parametrize("setting", ['revisit.compare = "bytes"', 'revisit.ignore = ["x"]'])
def test_a_job_can_still_compare_bytes(tmp_path, setting):
    assert visits(tmp_path, *copies(), toml=NEWS + setting) == [3600, 1800, 900]


def test_a_section_changes_only_with_a_story_that_it_has_not_had(tmp_path):
    pages = map(teasers, [(1, 2, 3, 4), (4, 3, 2, 1), (5, 4, 3, 2), (1, 5, 4, 3)])
    assert visits(tmp_path, *pages) == [3600, 7200, 3600, 7200]


def test_a_history_of_bytes_goes_on_without_a_false_change(tmp_path):
    first, second, _ = copies()
    history = {"interval": 3600, "version": f"200  {received(first).digest}", "visits": 4}
    found = visits(tmp_path, first, second, toml="", history=history)
    assert found == [7200, 14400]


def test_new_stories_pass_the_backlog_and_a_newer_date_brings_back_a_retired_one(tmp_path):
    paper = Newspaper(archive=60, every=900)
    paper.corrections[60] = paper.start + 3 * 3600
    toml = 'revisit = { retire_after = 1, initial = "10m" }'

    fetches, _ = crawl(paper, news_job(tmp_path, toml, politeness={"min_delay": 30}), 4 * 3600)

    delays = waits(paper, fetches)
    assert len(delays) == 16
    assert max(delays[1:]) <= 240
    _, retired, corrected = (fetch for fetch in fetches if fetch.path == "/story/60")
    assert "retired" in retired.annotations
    assert corrected.is_useful


def test_a_real_crawl_polls_a_feed_with_conditions_and_retires_what_it_stored_whole(runner, web):
    stories = [1]

    def feed(hit):
        if hit.headers.get("if-none-match") == (tag := f'"{len(stories)}"'):
            return response("", "304 Not Modified", headers=[f"ETag: {tag}"])
        items = "".join(f"<item><link>/s/{n}</link></item>" for n in stories)
        xml = f"<rss><channel>{items}</channel></rss>"
        return response(xml, content_type="application/rss+xml", headers=[f"ETag: {tag}"])

    def lines(path):
        return [line for line in runner.archive.log() if line.url == web.url(path)]

    web["/"] = response('<html><link rel="alternate" type="application/rss+xml" href="/feed">')
    web["/feed"] = feed
    web["/s/2"] = lambda hit: response(article("flat", "links", web.paths().count("/s/2")))
    toml = """profile = "news"
politeness = { min_delay = 0.01, delay_factor = 0 }
revisit = { poll = 0.2, initial = 0.2, min = 0.1, retire_after = 2 }"""
    process = runner.start(web.url(), toml=toml)
    wait_until(lambda: web.paths().count("/feed") >= 4)
    stories.append(2)
    wait_until(lambda: len(lines("/s/2")) == 3)
    process.terminate()
    runner.finish(process)

    assert 304 in [line.status for line in lines("/feed")]
    assert "retired" in lines("/s/2")[-1].annotations
    assert len({line.digest for line in lines("/s/2")}) == 3
