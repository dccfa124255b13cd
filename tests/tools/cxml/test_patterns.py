"""Java's patterns. What each matches is as `java.util.regex` has it."""

import pytest

from archivecrawl.common.urls import UrlPattern
from archivecrawl.tools.cxml.patterns import whole_match
from archivecrawl.tools.cxml.spring.beans import Untranslatable


@pytest.mark.parametrize(
    ("java", "matched", "unmatched"),
    [
        ("calendar", "calendar", "/calendar/ calendars"),
        (".*/cal/.*", "http://a/cal/1 /cal/", "http://a/cal"),
        ("a|b.*", "a bc", "ac cb"),
        (r".*(?i)(\.(gif|png))$", "a.GIF .png", "a.gif?b"),
        ("a(?i)b|c", "aB C", "Ab"),
        ("(a(?i)b)c", "aBc", "abC"),
        ("(?i)a(?-i)b", "Ab", "aB"),
        ("[a-z&&[^aeiou]]+", "xyz", "abc &"),
        ("[a[0-9]]", "a 7", "a] ["),
        ("[^a[b]]", "c", "a b"),
        (r"[\w-.]+", "a-b.c", "a/b"),
        (r"(?i)[^\p{Lower}]", "1", "a A"),
        (r"\p{Alpha}\p{XDigit}\P{Punct}", "zF1", "zG1 zF!"),
        (r"\Q?a=[1]\E+", "?a=[1]]", "a=1"),
        (r"(?<word>\w+)/\k<word>", "ab/ab", "ab/ac"),
        (r"(a)\11", "aa1", "a\t"),
        (r"\x41\u0042\0103\z", "ABC", "abc"),
        (".*+a", "", "a ba"),
        ("(?>a|ab)c", "ac", "abc"),
        # Heritrix sees only the escaped URL, so these match nothing there either.
        (".*/fréttir/.*|.*a b.*", "", "http://a/fr%C3%A9ttir/ http://a/a%20b"),
    ],
)
def test_a_pattern_matches_the_same_whole_texts(java, matched, unmatched):
    search = UrlPattern(whole_match(java)).search
    texts = [*matched.split(), *unmatched.split(" ")]
    assert [text for text in texts if search(text)] == matched.split()


def test_a_plain_pattern_stays_readable():
    assert whole_match(r"^.*[?&]sort=[^&]+.*$") == "[?&]sort=[^&]+"
    assert whole_match(r"https?://a\.is/.*") == r"^https?://a\.is/"


@pytest.mark.parametrize(
    ("java", "cause"),
    [
        (r"\p{IsGreek}+", r"\p{IsGreek}"),
        ("(?x) a", "(?x)"),
        (r"\Ga", r"\G"),
        ("(?<=a+)b", "fixed-width"),
        ("*.pdf", "a * has nothing"),
        ("a{,2}", "a { has nothing"),
        ("(a", "without a )"),
        ("[a", "without a ]"),
        ("a)", "closes no group"),
        ("a{99999999999}", "too large"),
        pytest.param("(" * 500 + ")" * 500, "nested", id="deep"),
    ],
)
def test_any_other_is_refused_by_name(java, cause):
    with pytest.raises(Untranslatable) as refusal:
        whole_match(java)
    assert java[:50] in str(refusal.value)
    assert cause in str(refusal.value)
