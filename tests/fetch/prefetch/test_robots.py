import gzip

import pytest

from archivecrawl.fetch.prefetch.robots_rules import MAX_SIZE, RobotsRules, robots_text
from tests.support.needs import free_port
from tests.support.web import in_turn, page, redirect, response, slowly


def robots(text, **options):
    return response(text, content_type="text/plain", **options)


def test_robots_comes_first_is_archived_once_and_is_obeyed(runner, web):
    rules = "\ufeffUser-agent: *\r\nDisallow: /vault/\r\nDisallow: /*/print/\r\nAllow: /vault/open$"
    web["/robots.txt"] = sent = robots(rules)
    web["/"] = page("/vault/a", "/doc9/print/a", "/vault/open", "/doc9/", "/robots.txt")

    result = runner.crawl(web.url(), "-s", "politeness.connections=8")

    assert web.paths()[0] == "/robots.txt"
    assert {"/vault/open", "/doc9/"} <= set(web.paths())
    assert not {"/vault/a", "/doc9/print/a"} & set(web.paths())
    assert result.capture(web.url("/robots.txt")).block == sent
    refused = {line.url: line.annotations for line in result.log() if line.status == -9998}
    assert refused == {
        web.url("/vault/a"): "disallow:/vault/",
        web.url("/doc9/print/a"): "disallow:/*/print/",
    }


def test_many_seeds_on_a_host_wait_for_one_robots_fetch(runner, web):
    web["/robots.txt"] = slowly(robots(""), 0.3)
    runner.crawl(*(web.url(f"/{n}") for n in range(20)), "-s", "politeness.connections=8")
    first, *rest = web.hits
    assert first.path == "/robots.txt"
    assert all(hit.path != "/robots.txt" and hit.started >= first.ended for hit in rest)


def test_each_kind_of_answer_has_its_meaning(runner, web):
    closed = b"User-agent: *\nDisallow: /"
    answers = {
        "missing.test": (response(closed, "404 Not Found"), 200),
        "forbidden.test": (response(closed, "403 Forbidden"), 200),
        "broken.test": (response("", "500 Oops"), -61),
        "busy.test": (response("", "429 Later"), -61),
        "recovers.test": (in_turn(response("", "503 Later"), robots("")), 200),
        "hangs-up.test": (lambda hit: hit.close(), -61),
        "gzipped.test": (robots(gzip.compress(closed), headers=["Content-Encoding: gzip"]), -9998),
        "loops.test": (redirect("/robots.txt"), 200),
        "to-a-file.test": (redirect("file:///etc/passwd"), 200),
        "to-home.test": (redirect("/"), 200),
        "moved.test": (redirect(web.url("/1", "other.test")), -9998),
    }
    for host, (answer, _) in answers.items():
        web[host, "/robots.txt"] = answer
    for step in range(1, 5):
        web["other.test", f"/{step}"] = redirect(f"/{step + 1}")
    web["other.test", "/5"] = robots(closed)
    web["/"] = page()

    result = runner.crawl(*(web.url(host=host) for host in answers), "-s", "scope.exclude=other")

    seeds = {line.url: line.status for line in result.log() if line.hops == "-"}
    assert seeds == {web.url(host=host): status for host, (_, status) in answers.items()}
    assert web.paths("broken.test") == ["/robots.txt"] * 4
    assert len(result.captures(web.url("/robots.txt", "broken.test"))) == 4
    assert result.line(web.url("/robots.txt", "broken.test")).annotations.startswith("4t")


def test_robots_is_fetched_again_and_the_old_copy_outlasts_a_failure(runner, web):
    web["/robots.txt"] = in_turn(
        robots(""), robots("User-agent: *\nDisallow: /b"), response("", "500 Oops")
    )
    web["/"] = page("/b1")
    web["/a"] = page("/b2", "/c")

    result = runner.crawl(web.url(), web.url("/a"), "-s", "politeness.robots_validity=0")

    statuses = [result.line(web.url(path)).status for path in ("/b1", "/b2", "/c")]
    assert statuses == [-9998, -9998, 404]


def test_ignoring_robots_still_archives_it(runner, web):
    web["/robots.txt"] = robots("User-agent: *\nDisallow: /\nCrawl-delay: 100")
    web["/"] = page()
    result = runner.crawl(web.url(), "-s", "politeness.robots=ignore")
    assert {web.url("/robots.txt"), web.url()} <= {record.url for record in result.captures()}


def test_an_ignored_robots_that_redirects_to_a_dead_host_costs_nothing(runner, web):
    web["/robots.txt"] = redirect(f"http://127.0.0.1:{free_port()}/robots.txt")
    web["/"] = page()
    assert runner.crawl(web.url(), "-s", "politeness.robots=ignore").line(web.url()).status == 200


@pytest.mark.parametrize(
    ("path", "pattern"), [("/ours/x", "/ours/"), ("/a.pdf", "/*.pdf$"), ("/caf%C3%A9", "/café")]
)
def test_the_rule_named_is_from_our_own_group(path, pattern):
    text = (
        "User-agent: *\nDisallow: /ours/x\nDisallow: /a.pdf\n\n"
        "User-agent: ArchiveCrawl\nDisallow: /ours/\nDisallow: /*.pdf$\nDisallow: /café\n"
    )
    rules = RobotsRules(text, "archivecrawl")
    assert not rules.allows(f"http://a.test{path}")
    assert rules.forbidding_pattern(f"http://a.test{path}") == pattern


def test_the_size_cap_drops_the_line_that_it_falls_in():
    start = b"User-agent: *\nDisallow: /early\n#"
    content = start.ljust(MAX_SIZE - len(b"\nDisallow: /"), b"x") + b"\nDisallow: /late"
    rules = RobotsRules(robots_text(content[: MAX_SIZE + 1]), "archivecrawl")
    assert not rules.allows("http://a.test/early")
    assert rules.allows("http://a.test/other")
