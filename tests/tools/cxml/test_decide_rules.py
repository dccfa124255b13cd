"""An imported scope decides as Heritrix does, for random sequences, sheets, URLs and hop paths."""

from itertools import count
from random import Random

import pytest

from archivecrawl.rules import Subject
from archivecrawl.scope.policy import build_scope
from tests.tools.cxml import heritrix_model
from tests.tools.cxml.support import bean, imported, ref, rule, seeds, sequence, sheet

HOSTS = ["a.is", "www.a.is", "x.a.is", "b.org", "www.b.org", "c.b.org", "d.net"]
SITES = ["a.is", "www.a.is/x/", "http://(org,", "b.org/y/z", "http://(is,a,www,)/x", "d.net"]
PREFIXES = ["http://(is,", "http://(is,a,www,", "http://(is,a,www,)/x", "http://(org,b,"]
PATTERNS = [".*/x/.*", r".*\.pdf", "https://.*", r".*\?.*", "x", ".*y.*|.*z"]
STOCK = [
    ("r0", "Reject", {}),
    ("r1", "SurtPrefixed", {}),
    ("r2", "TooManyHops", {}),
    ("r3", "Transclusion", {}),
    ("r4", "SurtPrefixed", {"decision": "REJECT", "seedsAsSurtPrefixes": False}),
    ("r5", "MatchesListRegex", {"decision": "REJECT", "regexList": []}),
    ("r6", "PathologicalPath", {}),
    ("r7", "TooManyPathSegments", {}),
]


def random_url(random):
    path = random.choices(["x", "x", "y", "Z", "a.pdf", ""], k=random.choice([1, 2, 3, 5, 21]))
    query = random.choice(["", "", "?q=/x/x/"])
    return f"{random.choice(['http', 'https'])}://{random.choice(HOSTS)}/{'/'.join(path)}{query}"


def random_hops(random):
    links = "L" * random.choice([0, 0, 1, 2, 19])
    return links + "".join(random.choices("LLLEEXRRIMS", k=random.randint(1, 4)))


def random_properties(random, kind):
    def some(choices, least=0):
        return random.sample(choices, random.randint(least, 2))

    def coin():
        return random.random() < 0.5

    kind = kind.removeprefix("Not")
    if kind in ("SurtPrefixed", "OnHosts", "OnDomains"):
        surts = [f"+{site}" for site in some(SITES)]
        return {"seedsAsSurtPrefixes": coin(), "alsoCheckVia": coin(), "surts": surts}
    return {
        "ViaSurtPrefixed": {"surtPrefixes": some(SITES)},
        "TooManyHops": {"maxHops": random.randint(0, 4)},
        "TooManyPathSegments": {"maxPathDepth": random.randint(1, 4)},
        "PathologicalPath": {"maxRepetitions": random.randint(1, 3)},
        "Transclusion": {
            "maxTransHops": random.randint(0, 3),
            "maxSpeculativeHops": random.randint(0, 2),
        },
        "MatchesRegex": {"regex": random.choice(PATTERNS)},
        "HopsPathMatchesRegex": {"regex": random.choice([".*E", "L*", "R", ".*X.*"])},
        "MatchesListRegex": {"regexList": some(PATTERNS), "listLogicalOr": coin()},
    }.get(kind, {})


def random_rule(random, names, declared):
    negatable = ["SurtPrefixed", "OnHosts", "OnDomains", "MatchesRegex", "MatchesListRegex"]
    kinds = [*negatable, *negatable, *(f"Not{kind}" for kind in negatable), "Sequence"]
    kinds += ["ViaSurtPrefixed", "TooManyHops", "TooManyPathSegments", "PathologicalPath"]
    kind = random.choice([*kinds, "Transclusion", "HopsPathMatchesRegex", "Accept", "Reject"])
    properties = random_properties(random, kind) | {"enabled": random.random() < 0.9}
    if kind == "Sequence":
        properties["rules"] = [random_rule(random, names, declared) for _ in range(2)]
    elif kind not in ("Accept", "Reject", "PathologicalPath"):
        properties["decision"] = random.choice(["ACCEPT", "REJECT"])
    declared.append((f"r{next(names)}", kind, properties))
    return declared[-1]


def as_written(properties):
    written = dict(properties)
    if "surts" in written:
        written["surtsSource"] = bean("ConfigString", value="\n".join(written.pop("surts")))
    if "rules" in written:
        written["rules"] = [ref(name) for name, _, _ in written["rules"]]
    return written


def as_bean(name, kind, properties):
    class_name = "DecideRuleSequence" if kind == "Sequence" else f"{kind}DecideRule"
    return bean(class_name, name, **as_written(properties))


def assert_alike(folder, random, rules, declared, sheets, tries):
    """Gives the decisions."""
    lines = [f"http://{site}" for site in ("www.a.is/x/index.html", "c.b.org/")]
    lines += [sign + random.choice(SITES) for sign in "+-" if random.random() < 0.6]
    scope = ("scope", "Sequence", {"rules": rules})
    beans = [as_bean(*each) for each in (*declared, scope)]
    for number, (prefix, changes) in enumerate(sheets):
        entries = {f"{n}.{k}": v for n, p in changes.items() for k, v in as_written(p).items()}
        beans.append(sheet(f"s{number}", [prefix], entries))
    result = imported(folder, seeds("\n".join(lines)), *beans)
    assert not result.blocking
    # A `-` line binds here even where no rule of Heritrix's heeds it, and the report says so.
    if any(row.property == "textSource" for row in result.report.rows):
        result.job.folder.seeds_file.write_text("\n".join(x for x in lines if x[0] != "-"))
    ours = build_scope(result.job, result.job.seeds(pytest.fail))
    decisions = []
    for _ in range(tries):
        link = random_url(random), random_hops(random), random_url(random)
        decisions.append(heritrix_model.is_in_scope(scope, sheets, lines, *link))
        assert ours.judge(Subject(*link)).accepted == decisions[-1], (link, scope, sheets, lines)
    return decisions


def test_the_stock_sequence(tmp_path):
    decisions = assert_alike(tmp_path, Random(1), STOCK, STOCK, [], tries=3000)
    assert 500 < sum(decisions) < 2500


def test_random_sequences_with_random_sheets(tmp_path):
    decisions = []
    for seed in range(50):
        random, names, declared = Random(seed), count(), []
        rules = [random_rule(random, names, declared) for _ in range(random.randint(1, 6))]
        sheets = []
        for prefix in random.sample(PREFIXES, random.randint(0, 4)):
            name, kind, _ = random.choice(declared)
            changes = random_properties(random, kind) | {"enabled": random.random() < 0.7}
            sheets.append((prefix, {name: changes}))
        decisions += assert_alike(tmp_path, random, rules, declared, sheets, tries=80)
    assert 0.2 < sum(decisions) / len(decisions) < 0.8


def test_a_file_without_a_scope_gets_the_stock_one(tmp_path):
    stock = imported(tmp_path, sequence(*(as_bean(*each) for each in STOCK), name="scope"))
    assert imported(tmp_path, seeds("a.is")).config.scope == stock.config.scope


def test_only_a_lost_rule_that_narrows_keeps_the_job_from_starting(tmp_path):
    missing = bean("ConfigFile", path="missing.txt")
    result = imported(
        tmp_path,
        sequence(
            rule("Scripted", "script", scriptSource="System.exit(1)"),
            bean("is.example.GeoDecideRule", "widens", decision="ACCEPT"),
            bean("is.example.TagMatchesRegexDecideRule", "named-alike", regex=".*"),
            rule("MatchesListRegex", "list", decision="REJECT", regexList=[r"\X", ".*/kept/.*"]),
            rule("MatchesRegex", "accepts", regex=r"\X"),
            rule("SurtPrefixed", "bars", decision="REJECT", surtsSource=missing),
            rule("SurtPrefixed", "admits", surtsSourceFile="missing.txt"),
            rule("ContentTypeMatchesRegex", "early", decision="REJECT", regex="video/.*"),
            rule("TooManyHops", "typo", maxHop=3),
            rule("Scripted", "off", enabled=False),
            bean("is.example.WatchedSurtPrefixedDecideRule", "subclass"),
            ref("nowhere"),
            name="scope",
        ),
    )
    assert result.blocking == [
        *("scope.rules[11]", "script", "named-alike", "list.regexList[0]", "bars.surtsSource"),
        *("early", "typo.maxHop", "subclass.class"),
    ]
    assert len(result.config.untranslated) == len(result.blocking)
    for name in ("widens", "accepts", "admits.surtsSourceFile"):
        assert result.row(name).outcome == "not translated"
    assert r"\X" in result.row("list.regexList[0]").detail
    assert [each.pattern for each in result.config.scope.rules if each.pattern] == ["/kept/"]


def test_a_long_list_of_prefixes_gets_a_file(tmp_path):
    barred = rule("SurtPrefixed", decision="REJECT", seedsAsSurtPrefixes=False, surtsSourceFile="s")
    hosts = "".join(f"h{n}.is # note\n" for n in range(100))
    job = imported(tmp_path, sequence(rule("Accept"), barred, name="scope"), files={"s": hosts}).job
    assert job.config.scope.rules[-1].file == "imported-surts-1.txt"
    judge = build_scope(job).judge
    assert [judge(Subject(f"https://x.h{n}.is/", "L")).accepted for n in (99, 100)] == [False, True]


def test_sequences_that_multiply_or_contain_themselves_are_lost(tmp_path):
    levels = [sequence(*[ref(f"s{n + 1}")] * 10, name=f"s{n}") for n in range(10)]
    bomb = imported(tmp_path, sequence(ref("s0"), name="scope"), *levels, sequence(name="s10"))
    assert "more than 50,000 rules" in bomb.row("scope").detail
    circle = imported(tmp_path, sequence(ref("scope"), name="scope"))
    assert (circle.blocking, len(circle.config.scope.rules)) == (["scope"], 1)
