import random

import msgspec
import pytest

from archivecrawl.frontier.traps.shapes import SHAPES, HostShapes
from archivecrawl.job.state.amendments import BringBack, Leave
from tests.frontier.traps.simulation import Simulation
from tests.support.dynamic_sites import PNG, WORDS, Site, anchors, facets, forum, prose, themed
from tests.support.redis import RedisServer

HOST = "site.test"


@pytest.fixture(params=["sqlite", "redis"])
def simulate(request, tmp_path):
    frontier = {"redis": request.getfixturevalue("redis").url} if request.param == "redis" else {}
    return lambda site, toml="", **options: Simulation(
        site, tmp_path, toml, frontier=frontier, **options
    )


@pytest.fixture
def redis(tmp_path):
    with RedisServer(tmp_path) as server:
        yield server


def blog(comments=(), posts=100):
    """Each post links to its comments, of which most have none."""

    def answer(path):
        if path == "/":
            return themed(anchors(*(f"/post?id={n}" for n in range(posts))))
        number = int(path.partition("=")[2])
        if path.startswith("/post"):
            return themed(prose(path) + anchors(f"/comments?id={number}"))
        return themed(prose(path) if number in comments else "No comments yet.")

    return Site(answer, [f"/comments?id={n}" for n in comments])


def test_a_barren_shape_is_demoted_then_sampled_then_left(simulate):
    simulation = simulate(blog(posts=200))
    comments = [int(path[13:]) for path in simulation.crawl() if path.startswith("/comments")]
    assert comments[:49] == list(range(49))
    assert comments[49:] == [49, 51, 55, 63, 79, 111, 175]
    assert set(simulation.left.values()) == {"left:barren:/comments?id={n}"}
    assert simulation.frontier.status().queued == 0


def test_a_barren_shape_waits_behind_other_links(tmp_path):
    def answer(path):
        if path == "/":
            return themed(anchors(*(f"/sort?by={n}&up=1" for n in range(40)), "/more"))
        return themed("" if path.startswith("/sort") else prose(path))

    fetched = Simulation(Site(answer, []), tmp_path).crawl()
    assert fetched.index("/more") < 12 < 24 < len(fetched)


def test_a_sample_that_yields_brings_its_shape_back(simulate):
    simulation = simulate(blog(comments=range(70, 100)))
    simulation.crawl()
    assert simulation.missed() == []


def test_what_was_learned_and_left_outlasts_a_kill(simulate):
    site = facets()
    first = simulate(site)
    first.crawl(250)
    first.sync()
    second = simulate(site)
    assert len(second.crawl()) < 100


def test_a_host_takes_what_was_learned_to_another_worker(simulate):
    site = blog(posts=200)
    first = simulate(site)
    first.crawl(201 + 52)
    first.frontier.traps.save(everything=True)
    first.sync()
    first.sync()
    first.close()
    assert 0 < len(simulate(site, worker="other").crawl()) < 8


def test_the_operator_leaves_a_shape_and_brings_it_back(simulate):
    simulation = simulate(blog(posts=20))
    simulation.frontier.traps.overrule(Leave(HOST, "/post?id={n}"))
    assert simulation.crawl() == ["/"]
    assert set(simulation.left.values()) == {"left:operator:/post?id={n}"}
    simulation.frontier.traps.overrule(BringBack(HOST, "/post?id={n}"))
    assert len(simulation.crawl()) == 40


def test_turning_the_learning_off_brings_back_all_that_was_left(simulate):
    first = simulate(site := blog())
    first.crawl()
    first.close()
    assert first.left
    assert sorted(simulate(site, "scope.learn_traps = false").crawl()) == sorted(first.left)


def test_a_url_that_was_left_is_fetched_once_a_page_embeds_it(simulate):
    pages = {"/": anchors("/picture?id=1", "/a"), "/a": anchors("/b")}
    pages |= {"/b": '<img src="/picture?id=1">', "/picture?id=1": PNG}
    simulation = simulate(Site(pages.get, []))
    simulation.frontier.traps.overrule(Leave(HOST, "/picture?id={n}"))
    assert simulation.crawl() == ["/", "/a", "/b", "/picture?id=1"]


def months_and_days(events, *, shown):
    """A calendar without end. Each month links to its 28 days, and may show which have events."""

    def answer(path):
        year, month, *day = map(int, path.split("/")[2:] or (2020, 1))
        if day:
            return themed(prose(path) * (path in events))
        around = (divmod(year * 12 + month - 1 + step, 12) for step in (-1, 1))
        days = [f"/cal/{year}/{month}/{n}" for n in range(1, 29)]
        titles = "".join(f"<p>{prose(each, 3)}" for each in days if each in shown)
        return themed(titles + anchors(*days, *(f"/cal/{y}/{m + 1}" for y, m in around)))

    return Site(answer, events)


def test_the_days_of_empty_months_are_left_once_months_show_their_events(tmp_path):
    events = [f"/cal/2020/{month}/9" for month in (1, 2, 3, 11)]
    simulation = Simulation(months_and_days(events, shown=events), tmp_path)
    days = [path for path in simulation.crawl() if path.count("/") == 4]
    assert simulation.missed() == []
    assert len(days) < len(events) * 28 + 60


def test_an_event_that_its_month_did_not_show_has_the_days_searched_again(tmp_path):
    shown = ["/cal/2020/2/9", "/cal/2020/3/9"]
    hidden = [f"/cal/2019/12/{day}" for day in range(1, 29)] + ["/cal/2020/5/9"]
    simulation = Simulation(months_and_days(shown + hidden, shown=shown), tmp_path)
    simulation.crawl()
    assert simulation.missed() == []


@pytest.mark.parametrize(("months", "missed"), [(0, []), (12, ["/cal/2018/1/9"])])
def test_a_limit_on_empty_months_holds_in_each_direction(tmp_path, months, missed):
    events = ["/cal/2018/1/9", "/cal/2020/2/9", "/cal/2020/3/9", "/cal/2021/2/9"]
    site = months_and_days(events, shown=events)
    simulation = Simulation(site, tmp_path, f"scope.max_empty_months = {months}")
    simulation.crawl()
    assert simulation.missed() == missed


def test_a_session_parameter_is_named(tmp_path):
    simulation = Simulation(forum(), tmp_path)
    simulation.crawl()
    assert set(simulation.left.values()) == {"left:session:s"}


@pytest.mark.parametrize(
    "hint", ['<meta name="robots" content="noindex">', '<link rel="canonical" href="/">']
)
def test_hints_change_only_the_order(tmp_path, hint):
    pages = {"/": '<a rel="ugc nofollow" href="/last">x</a>' + anchors("/copy", "/own")}
    pages |= {"/copy": hint + anchors("/minor"), "/own": anchors("/usual")}
    fetched = Simulation(Site(pages.get, []), tmp_path).crawl()
    assert fetched == ["/", "/copy", "/own", "/last", "/usual", "/minor"]


@pytest.mark.parametrize(
    ("toml", "hops"),
    [("", 60), ("scope.max_hops = 30", 30), ("scope.learn_traps = false", 20)],
)
def test_max_hops_is_low_only_if_it_is_set_or_nothing_is_learned(tmp_path, toml, hops):
    def answer(path):
        return prose(path) + anchors(f"/{min(int(path[1:] or 0) + 1, 60)}")

    assert len(Simulation(Site(answer, []), tmp_path, toml).crawl()) == hops + 1


def test_what_is_kept_of_a_host_is_bounded():
    chance, host = random.Random(3), HostShapes({})
    for _ in range(20_000):
        path = "/".join(chance.choices(WORDS[:14], k=chance.randint(1, 6)))
        query = "&".join(f"{name}={chance.choice(WORDS)}" for name in chance.sample(WORDS, 2))
        host.shape(f"http://{HOST}/{path}?{query}")[1].fetched += 1
    assert len(msgspec.json.encode(host.as_host_data()[SHAPES])) < 150_000


def test_new_files_speak_for_their_shape(tmp_path):
    def answer(path):
        number = int(path.partition("id=")[2] or 0)
        if path.startswith("/get"):
            return PNG + path.encode() if number % 4 == 0 else None
        return themed(
            prose(path) + anchors(f"/get?as=file&id={number}", f"/?id={(number + 1) % 200}")
        )

    simulation = Simulation(
        Site(answer, [f"/get?as=file&id={n}" for n in range(0, 200, 4)]), tmp_path
    )
    simulation.crawl()
    assert simulation.missed() == []
