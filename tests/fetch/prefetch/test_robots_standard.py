"""RFC 9309's finer points."""

import pytest

from archivecrawl.fetch.prefetch.robots_rules import MAX_SIZE, RobotsRules, robots_text
from tests.support.web import in_turn, page, response, stall, then_close

LATE_RULE = response("User-agent: *\n" + "# padding\n" * 300 + "Disallow: /closed\n")
HALF = LATE_RULE[:-100]


def allows(text, path="/a"):
    return RobotsRules(text, "archivecrawl").allows(f"http://a.test{path}")


@pytest.mark.parametrize(
    ("agent", "is_ours"),
    [
        ("ArchiveCrawl", True),
        ("archivecrawl/1.0", True),
        ("archivecrawl*", True),
        ("Mozilla/5.0 (compatible; archivecrawl/1.0)", True),
        ("archive", False),
        ("archive.org_bot", False),
        ("archivecrawl-news", False),
        ("other # not archivecrawl", False),
        ("", False),
    ],
)
def test_a_group_is_ours_only_if_it_has_our_whole_name(agent, is_ours):
    text = f"User-agent: *\nDisallow: /a\n\nUser-agent: {agent}\nDisallow: /b"
    assert (allows(text, "/a"), allows(text, "/b")) == (is_ours, not is_ours)


@pytest.mark.parametrize(
    ("text", "path", "allowed"),
    [
        ("User-agent: archivecrawl\nUser-agent: other\nDisallow: /", "/a", False),
        ("User-agent: other\nUser-agent: archivecrawl\nDisallow: /", "/a", False),
        ("User-agent: *\nSitemap: http://a.test/s\nUser-agent: other\nDisallow: /", "/a", False),
        ("User-agent: *\nCrawl-delay: 1\nUser-agent: other\nDisallow: /", "/a", True),
        ("User-agent: *\nDisallow: /a\nUser-agent: *\nDisallow: /b", "/a", False),
        ("User-agent: *\nDisallow: /\nUser-agent: archivecrawl", "/a", True),
        ("Disallow: /\nUser-agent: *", "/a", True),
        ("User-agent: *\nDisallow: /", "/robots.txt", True),
        ("User-agent: *\nDisallow: /a\nAllow: /a", "/a", True),
        ("User-agent: *\nAllow: /a\nDisallow: /a/b", "/a/b", False),
        ("User-agent: *\nDisallow: /A", "/a", True),
        ("User-agent: *\nDisallow: /ab", "/%61%62", False),
        ("User-agent: *\nDisallow: /a/b", "/a%2Fb", True),
        ("User-agent: *\nDisallow: /a-%2A", "/a-*", False),
        ("User-agent: *\nDisallow: /a-%2A", "/a-b", True),
    ],
)
def test_groups_and_matching(text, path, allowed):
    assert allows(text, path) == allowed


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\r", "\r\n"])
def test_encodings_and_line_ends(encoding, newline):
    assert not allows(robots_text(f"\ufeffUser-agent: *{newline}Disallow: /a".encode(encoding)))


def test_half_a_robots_txt_is_no_answer_and_a_size_limit_hides_no_rule(runner, web):
    def stalls(hit):
        hit.send(HALF)
        return stall

    beyond_the_cap = response("User-agent: *\nDisallow: /closed\n" + "#\n" * MAX_SIZE)[:-100]
    answers = {
        "cut.test": (then_close(HALF), -61),
        "stalls.test": (stalls, -61),
        "cut-once.test": (in_turn(then_close(HALF), LATE_RULE), -9998),
        "cut-late.test": (then_close(beyond_the_cap), -9998),
        "cut-404.test": (then_close(response("nothing here", "404 No")[:-3]), 200),
        "limited.test": (LATE_RULE, -9998),
    }
    for host, (answer, _) in answers.items():
        web[host, "/robots.txt"] = answer
    web["/closed"] = page()
    toml = """
retry.attempts = 2
[[overrides]]
match = ["stalls.test"]
fetch.timeout = 1
[[overrides]]
match = ["limited.test"]
fetch.max_size = 1000
"""
    result = runner.crawl(*(web.url("/closed", host) for host in answers), toml=toml)

    statuses = {host: result.line(web.url("/closed", host)).status for host in answers}
    assert statuses == {host: status for host, (_, status) in answers.items()}
    assert [r.block for r in result.captures(web.url("/robots.txt", "cut.test"))] == [HALF] * 2
    assert result.line(web.url("/robots.txt", "stalls.test")).status == -4
    runner.run("verify", "job")


@pytest.mark.parametrize("character", "\f\x1c\x85\u2028")
def test_only_cr_and_lf_end_a_comment(character):
    text = f"User-agent: *\n# see{character}User-agent: other\nDisallow: /b\n#{character}Allow: /b"
    assert not allows(robots_text(text.encode()), "/b")


def test_the_groups_for_each_of_several_names_hold():
    text = "".join(f"User-agent: {name}\nDisallow: /{name[0]}\n" for name in ("a", "b c", "c", "*"))
    rules = RobotsRules(text, "A, b c,")
    allowed = [path for path in ("a", "b", "c", "d") if rules.allows(f"http://a.test/{path}")]
    assert allowed == ["c", "d"]
