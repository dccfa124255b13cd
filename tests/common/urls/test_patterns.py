"""An operator's pattern gives Python's answer, and cannot take for ever over it."""

import re
import warnings

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from archivecrawl.common.urls import UrlPattern
from archivecrawl.job.config.rule import RuleTable
from archivecrawl.job.folder import JobFolder
from archivecrawl.rules import Subject, build_rules
from tests.support.web import page

LONG = "http://a.test/" + "a/" * 1000
#: It needs backtracking, and billions of steps of it on `TRAP`.
ENDLESS = r"/(?=a)(a|aa)+\1$"
TRAP = "/" + "a" * 60 + "!"


@pytest.mark.parametrize(
    "pattern", [r".*/.*/.*/.*\.pdf$", r"(?i)(\w+/?)+\.PDF\Z", r"(é|.*)/.*/.*/.*/.*\.pdf$"]
)
def test_a_pattern_that_would_backtrack_for_hours_gets_its_true_answer(pattern):
    for safe_side in (False, True):
        search = UrlPattern(pattern, if_given_up=safe_side).search
        assert search(LONG + "a.pdf")
        assert not search(LONG + ".pdf!")
        assert not search(LONG + "%C3%A9")


_PIECES = r"""
    a b A / . é \. \d \w \W \s \b \B ^ $ \A \Z * + ? *? ++ {2} {,2} {1,} {02} {e} {} { } | [ab] [^a]
    []a] [[:alpha:]] [a-] [\w-] [\b] [a&&b] (a) (a|b) (?:a*) (?=a) (?!b) (?<=a) (?<!/) (?>a+) \1
    (?P<n>.) (?P=n) (?i:a) (?s:.) (?m:$) (?a:\w) \u00e9 \141 (?#[) \N{SOLIDUS} \x61
""".split()  # noqa: SIM905


@pytest.mark.slow
@settings(max_examples=600)
@given(
    st.sampled_from(["", "(?i)", "(?x) "]),
    st.lists(st.sampled_from(_PIECES), min_size=1, max_size=4),
    st.lists(st.text("aabAé1/. :]{e}2\n", min_size=1, max_size=5), min_size=8, max_size=8),
)
def test_every_engine_gives_the_answer_of_pythons(flags, pieces, texts):
    with warnings.catch_warnings(action="ignore"):
        for pattern in (flags + "".join(pieces), flags + "".join(pieces) + "(?:)*"):
            try:
                theirs = re.compile(pattern)
            except re.error:
                continue
            ours = UrlPattern(pattern)
            for text in texts:
                assert bool(ours.search(text)) == bool(theirs.search(text)), (pattern, text)


@pytest.mark.slow
@pytest.mark.parametrize("invert", [False, True])
def test_a_rule_that_is_given_up_lets_nothing_in(invert, tmp_path):
    def decision(**kind):
        rules = build_rules([RuleTable(pattern=ENDLESS, invert=invert, **kind)], "r", folder)
        return rules.decide(Subject(f"http://a.test{TRAP}", "L", "", "", ""))

    folder = JobFolder(tmp_path)
    assert decision(accept="url") is None
    assert not decision(reject="url").accepted
    assert decision(reject="url").rule.endswith(":given-up")


def test_a_crawl_goes_on_past_slow_patterns_and_says_what_it_gave_up(runner, web):
    toml = rf"""
    scope.exclude = ['.*/.*/.*/.*/.*\.pdf$', '{ENDLESS}']
    scope.max_path_depth = 0
    scope.max_repeats = 0
    frontier.order = "revisit"
    revisit.ignore = ['(?=b)(b|bb)+\1;']
    limits.urls = 4
    """
    deep = "/c" * 1000
    web["/"] = page(deep, f"{deep}.pdf", TRAP, "/next", text="b" * 60 + "!;")

    result = runner.crawl(web.url(), toml=toml)

    assert set(web.paths()) == {"/robots.txt", "/", "/favicon.ico", deep, "/next"}
    assert "ignore:given-up" in result.line(web.url()).annotations
    (run,) = (runner.job / "runs").iterdir()
    assert f"scope.exclude:{ENDLESS}:given-up" in (run / "scope.log").read_text()
    alerts = (run / "alerts.log").read_text()
    assert ENDLESS in alerts and "(b|" in alerts and "pdf" not in alerts
