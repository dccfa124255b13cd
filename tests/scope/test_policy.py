import pytest
from hypothesis import given
from hypothesis import strategies as st

from archivecrawl.common.errors import JobError
from archivecrawl.job.state.amendments import Exclude
from archivecrawl.rules import Subject
from archivecrawl.scope.seed_redirects import as_seed, landed_elsewhere, moved_along
from tests.support.jobs import scope_from

SEED = "https://www.example.is/news/a.html"


def rule(scope, url, hops="L", via=SEED, context=""):
    """The deciding rule, after a + or a -."""
    decision = scope.judge(Subject(url, hops, via, SEED, context))
    return "-+"[decision.accepted] + decision.rule


def taken(scope, urls):
    return [url for url in urls if rule(scope, url).startswith("+")]


@pytest.mark.parametrize(
    ("mode", "count"), [("page", 0), ("prefix", 1), ("host", 2), ("domain", 4)]
)
def test_modes_for_the_job_and_for_one_seed(mode, count):
    urls = [
        "http://www.example.is/NEWS/b/c",
        "https://www.example.is/newsletter",
        "https://example.is/",
        "https://a.example.is:8443/",
        "https://example.is.example.org/",
        "https://notexample.is/",
        "https://www.example.is@example.org/news/",
        "ftp://www.example.is/news/",
    ]
    assert taken(scope_from(SEED, f"mode = '{mode}'"), urls) == urls[:count]
    assert taken(scope_from(f"{SEED} {mode}", "mode = 'host'"), urls) == urls[:count]


@pytest.mark.parametrize(
    ("hops", "context", "expected"),
    [
        ("LEE", "", "+embed"),
        ("LEX", "", "+embed"),
        ("LRRRE", "", "+embed"),
        ("7+" + "L" * 49 + "E", "", "+embed"),
        ("LEEE", "", "-outside"),
        ("LXX", "", "-outside"),
        ("EL", "", "-outside"),
        ("LEEEE", "css", "+embed"),
        ("LEEEEEE", "css", "-outside"),
        ("LEEE", "hls", "+embed"),
        ("LEEEX", "js/string", "+embed"),
        ("LEEE", "iframe/@src", "-outside"),
        ("L" + "E" * 12, "js/import", "+embed"),
        ("L" + "E" * 13, "js/import", "-outside"),
        ("LEEEER", "", "+redirect"),
        ("R" * 20, "", "+redirect"),
        ("R" * 21, "", "-trap:endless-redirects"),
    ],
)
def test_transclusion(hops, context, expected):
    assert rule(scope_from(SEED), "http://cdn.example.org/x", hops, context=context) == expected


def test_the_sitemaps_of_a_seeds_site_are_taken_wherever_they_are():
    url, context = "https://cdn.example.org/map.xml", "robots/sitemap"
    assert rule(scope_from(SEED), url, "PM", "http://example.is/robots.txt", context) == "+sitemap"
    assert rule(scope_from(SEED), url, "PMM", url, "sitemap/sitemap") == "+sitemap"
    assert rule(scope_from(SEED), url, "EPM", "http://example.org/robots.txt", context)[0] == "-"
    assert rule(scope_from(f"{SEED} page"), url, "PM", context=context) == "-outside"


def test_max_hops_spares_embeds():
    scope = scope_from(SEED, "max_hops = 2")
    assert rule(scope, SEED, "LL") == "+prefix:http://(is,example,www,)/news/"
    assert rule(scope, SEED, "LLL") == "-scope.max_hops:2"
    assert rule(scope, SEED, "LLE") == "+embed"


def test_a_seeds_own_redirects_use_up_no_hops():
    scope = scope_from(SEED, "max_hops = 1")
    assert [rule(scope, SEED, hops)[0] for hops in ("RRL", "RRLL", "LRL")] == ["+", "-", "-"]


@pytest.mark.parametrize("seed", ["a.is/~jon/", "a.is/%7Ejon/", "+http://(is,a,)/%7Ejon/"])
def test_a_tilde_may_be_spelled_either_way(seed):
    inside = ["http://a.is/~jon/x", "http://a.is/%7ejon/x"]
    assert taken(scope_from(seed), [*inside, "http://a.is/~gunna/"]) == inside


@pytest.mark.parametrize(
    ("pattern", "url"),
    [
        ("/fréttir/", "http://a.is/fr%C3%A9ttir/1"),
        ("/fr%C3%A9ttir/", "http://a.is/fr%C3%A9ttir/1"),
        ("/old files/", "http://a.is/old%20files/1"),
        ("//þjóð\\.", "http://xn--j-pgai6b.a.is/"),
    ],
)
def test_a_pattern_may_spell_a_url_as_a_browser_shows_it(pattern, url):
    others = ["http://a.is/frettir/1", "http://xn--0.a.is/%FF"]
    for toml in (
        f"exclude = ['{pattern}']",
        f"rules = [{{ reject = 'url', pattern = '{pattern}' }}]",
    ):
        assert taken(scope_from("a.is domain", toml), [url, *others]) == others


@pytest.mark.parametrize(
    ("include", "inside", "outside"),
    [
        ("other.is", "https://a.other.is/x", "http://example.org/?u=other.is"),
        (".is", "http://other.is/", "http://example.org/.is"),
        ("þjóð.is", "http://xn--j-pgai6b.is/", "http://xn--j-pgai6b.org/"),
        ("other.is/docs", "http://other.is/docs/a", "http://other.is/a"),
        ("http://(org,", "https://example.org/", "http://example.com/"),
        ("ftp://files.is/pub/", "ftp://files.is/pub/a", "http://files.is/pub/a"),
        (r"\.pdf$", "http://example.org/a.pdf", "file:///a.pdf"),
        ("/docs/", "http://example.org/docs/", "http://docs.org/"),
        ("(docs)", "http://example.org/docs", "http://example.org/"),
    ],
)
def test_include(include, inside, outside):
    assert taken(scope_from(SEED, f"include = ['{include}']"), [inside, outside]) == [inside]


def test_exclusions_beat_everything_but_seeds_and_prerequisites():
    toml = "exclude = ['a.html']\nrules = [{ accept = 'all' }]"
    scope = scope_from(f"{SEED}\n-ads.example.org", toml)
    assert rule(scope, SEED, "E") == "-scope.exclude:a.html"
    assert rule(scope, "http://a.ads.example.org/", "E") == "-prefix:-http://(org,example,ads,"
    assert rule(scope, "http://example.org/") == "+scope.rules[1]:all"
    assert rule(scope, SEED, "") == "+seed"
    scope.amend(Exclude("/news/"))
    assert rule(scope, SEED, "") == "-scope.exclude:/news/"
    assert rule(scope, SEED, "LP") == "+prerequisite"


def test_prefix_files(tmp_path):
    (tmp_path / "surts.txt").write_text(
        "# ours\nhttp://(is,\n+(org,example,)/a/\nexample.com\n-http://(is,spam,\nno good\n"
    )
    scope = scope_from(SEED, "prefix_files = ['surts.txt']", tmp_path)
    inside = ["https://any.is/", "http://example.org/a/b", "http://www.example.com/"]
    assert taken(scope, [*inside, "http://spam.is/", "http://example.org/"]) == inside
    assert ["surts.txt, line 6" in problem for problem in scope.problems] == [True]


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("mode = 'domian'", 'Did you mean "domain"?'),
        ("include = ['[']", "not a regular expression"),
        ("exclude = ['']", "would match every URL"),
        ("ip_ranges = ['192.0.2.0/33']", "expected an IP range"),
        ("rules = [{ reject = 'mime', pattern = 'x' }]", "under [filters]"),
        ("prefix_files = ['gone.txt']", "gone.txt: No such file"),
        ("use = 'archivecrawl.scope.Scop'", 'Did you mean "Scope"?'),
    ],
)
def test_mistakes_are_named(toml, message):
    with pytest.raises(JobError) as raised:
        scope_from(SEED, toml)
    assert message in str(raised.value)


@pytest.mark.parametrize(
    ("target", "hops", "trap"),
    [
        ("a/a/a/x", "L", None),
        ("a/b/a/b/a/b/", "L", None),
        ("1/0/1/2/1/3/1", "L", None),
        ("crop/0/0/0/0/x.jpg", "E", None),
        ("a/a/a/a/x", "E", "repeating-path"),
        ("1/2/1/2/1/2/1/2", "L", "repeating-path"),
        ("a/b/b/a/a/c/a", "L", "repeating-path"),
        ("x/////", "L", "repeating-path"),
        ("/".join(map(str, range(20))), "L", None),
        ("/".join(map(str, range(21))), "L", "deep-path"),
        ("?p=1&p=1&p=1&q=1", "L", None),
        ("?family=a&family=b&family=c&family=d", "E", None),
        ("?p=1&p=2&p=3&p=4", "L", "repeating-query"),
        ("?p=1&p=1&p=1&p=1", "E", "repeating-query"),
        ("?to=/in%3Fto%3D/in%253Fto%253D/in%25253Fto%25253D/", "R", "repeating-query"),
        ("?a=1&amp;amp;amp;amp;b=2", "L", "repeating-query"),
        ("x" * 4096, "L", "long-url"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_traps_in_urls(target, hops, trap):
    url = f"http://example.is/{target}"
    expected = f"-trap:{trap}" if trap else "+prefix:http://(is,example,)/"
    assert rule(scope_from("example.is"), url, hops) == expected
    unlimited = "max_repeats = 0\nmax_path_depth = 0\nmax_url_length = 0"
    assert rule(scope_from("example.is", unlimited), url, hops).startswith("+")


@given(st.lists(st.sampled_from("12"), min_size=1, max_size=18))
def test_a_run_of_numbers_is_a_trap_only_when_it_comes_four_times_in_a_row(segments):
    text = "".join(segments)
    runs = (text[start:end] for end in range(len(text) + 1) for start in range(end))
    found = rule(scope_from("example.is"), f"http://example.is/{'/'.join(segments)}")
    assert found.startswith("-") == any(run * 4 in text for run in runs)


@pytest.mark.parametrize(
    ("seed", "url", "prefixes"),
    [
        ("http://a.is/", "https://a.is/en/", []),
        ("http://a.is/", "http://www.a.is/en/home", ["+http://(is,a,www,)/"]),
        ("http://a.is/old/", "http://a.is/new/x", ["+http://(is,a,)/new/"]),
    ],
)
def test_a_scope_moves_along_with_its_seed(seed, url, prefixes):
    assert moved_along(seed, url, scope_from(seed).prefixes) == prefixes
    assert moved_along(seed, url, scope_from(f"{seed} page").prefixes) == []


def test_a_landing_url_with_a_query_does_not_bring_in_its_neighbours():
    scope, landing = scope_from(SEED), "http://big.org/profile?id=5"
    scope.prefixes.add(landed_elsewhere(SEED, landing, scope.prefixes))
    assert taken(scope, [f"{landing}&tab=2", f"{landing}6"]) == [f"{landing}&tab=2"]


def test_rules_can_name_parts_of_the_seed_list():
    lines = f"{SEED}\n+plus.is\n-www.example.is/news/old/"
    urls = [
        "http://www.example.is/news/b",
        "http://www.example.is/sport",
        "http://a.example.is/",
        "http://plus.is/",
        "http://www.example.is/news/old/",
    ]
    expected = {
        "": [0, 3],
        "mode": [0],
        "host": [0, 1],
        "subdomains": [0, 1, 2],
        "+": [3],
        "-": [4],
    }
    for part, numbers in expected.items():
        values = f", values = ['{part}']" if part else ""
        scope = scope_from(lines, f"rules = [{{ reject = 'all' }}, {{ accept = 'seeds'{values} }}]")
        assert taken(scope, urls) == [urls[number] for number in numbers], part


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("rules = [{ accept = 'seeds', values = ['domain'] }]", "expected one of mode"),
        ("rules = [{ reject = 'all', where = [{ accept = 'size', above = 1 }] }]", "response"),
        ("rules = [{ reject = 'all', where = [{ use = 'a.B' }] }]", "unknown key"),
        ("rules = [{ reject = 'surt', file = 'none.txt' }]", "none.txt"),
        ("[filters]\nwrite = [{ reject = 'seeds' }]", "Put that rule in scope.rules"),
    ],
)
def test_a_rule_that_cannot_work_is_refused(toml, message):
    with pytest.raises(JobError, match=message):
        scope_from(SEED, toml)


@pytest.mark.parametrize(
    ("part", "redirects", "lines"),
    [
        ("mode", 4, ["+http://(org,club,www,)/a/"]),
        ("subdomains", 1, ["+http://(org,club,"]),
        ("mode", 5, []),
    ],
)
def test_a_redirects_target_brings_in_what_it_would_as_a_seed(part, redirects, lines):
    scope = scope_from(SEED, f"rules = [{{ accept = 'seeds', values = ['{part}', '+'] }}]")
    target = "https://www.club.org/a/b"
    assert as_seed(SEED, target, redirects, scope.prefixes, scope.config) == lines
