"""Turns DecideRules into rules that decide the same, in the same order."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from archivecrawl.job.config.check import check
from archivecrawl.job.config.rule import OF_A_RESPONSE, OF_THE_SEEDS, RuleTable, kinds_in
from archivecrawl.tools.cxml.classes import known_class
from archivecrawl.tools.cxml.patterns import whole_match
from archivecrawl.tools.cxml.prefixes import prefix_test, read_prefixes
from archivecrawl.tools.cxml.report import Outcome
from archivecrawl.tools.cxml.spring.beans import Bean, Untranslatable
from archivecrawl.tools.cxml.translation import Translation, number

MAX_RULES = 50_000
_MAX_DEPTH = 20

Table = dict[str, Any]
#: The kinds of rule that cannot be used, with the reason: in the scope, before a fetch, and after.
IN_SCOPE = dict.fromkeys(OF_A_RESPONSE, "it looks at a response, and a link has none yet")
AFTER_FETCH = dict.fromkeys(OF_THE_SEEDS, "only the scope can look at the seeds")
BEFORE_FETCH = IN_SCOPE | AFTER_FETCH

_FILE_ENDINGS = {
    "IMAGES": "bmp|gif|jpe?g|png|svg|tiff?",
    "AUDIO": "aac|aiff?|m3u|m4a|midi?|mp[234a]|ogg|ram?|wav|wma",
    "VIDEO": "as[fx]|avi|flv|mov|mp4|mpe?g|qt|ra?m|smil|wmv",
    "MISC": "doc|pdf|ppt|swf",
}
_FILE_ENDINGS["ALL"] = "|".join(_FILE_ENDINGS.values())
_FETCHED_SCHEMES = ("http", "https", "ftp")


@dataclass(frozen=True)
class Rule:
    """A rule of job.toml, and the bean that it is from."""

    table: Table
    origin: str = field(compare=False)


class _Reading:
    """One rule's bean, with the ways to make rules of it."""

    def __init__(self, t: Translation, bean: Bean, *, is_negated: bool, default: str) -> None:
        self.t = t
        self.bean = bean
        self.is_negated = is_negated
        self._default = default
        self.text = partial(t.text, bean)
        self.flag = partial(t.flag, bean)

    @property
    def verb(self) -> str:
        verb = self.text("decision", self._default).strip().lower()
        if verb not in ("accept", "reject"):
            raise Untranslatable(f"its decision is {verb.upper()[:20]!r}")
        return verb

    def whole(self, name: str, default: int) -> int:
        return int(self.t.number(self.bean, name, default))

    def any_of(self, *tests: tuple[str, Table]) -> list[Table]:
        """Rules that apply if any test holds or, in a class whose name begins with Not, if none."""
        if not self.is_negated:
            return [{self.verb: kind, **test} for kind, test in tests]
        if not tests:
            return [{self.verb: "all"}]
        (kind, test), *others = tests
        where = [{"accept": "all"}, *({"reject": kind, **test} for kind, test in others)]
        return [{self.verb: kind, **test, "invert": True} | ({"where": where} if others else {})]

    def between(self, kind: str, least: int, most: int) -> list[Table]:
        """Both bounds are included."""
        test = {"above": least - 1} if least > 0 else {}
        return self.any_of((kind, test | {"below": max(most + 1, 0)}))

    def matching(self, kind: str, java: str) -> list[Table]:
        return self.any_of((kind, {"pattern": whole_match(java)}))


def _by_regex(kind: str, r: _Reading) -> list[Table]:
    java = r.text("regex", ".")
    if kind == "mime" and (";" in java or "charset" in java.lower()):
        raise Untranslatable(f"the pattern {java} looks at more than the type's name")
    return r.matching(kind, java)


def _by_regex_list(r: _Reading) -> list[Table]:
    is_any = r.flag("listLogicalOr", default=True)
    if not is_any or r.is_negated:
        patterns = list(map(whole_match, r.t.texts(r.bean, "regexList")))
        if is_any or not patterns:
            return r.any_of(*(("url", {"pattern": pattern}) for pattern in patterns))
        # To match all is to fail none.
        r.is_negated = not r.is_negated
        failures: list[Table] = [{"pattern": pattern, "invert": True} for pattern in patterns]
        if r.is_negated:
            where = [{"accept": "all"}, *({"reject": "url", **test} for test in failures)]
            return [{r.verb: "all", "where": where}]
        return r.any_of(*(("url", test) for test in failures))
    tables = []
    for index, item in enumerate(r.t.items(r.bean, "regexList")):
        with r.t.attempt(r.bean, f"regexList[{index}]", blocks=r.verb == "reject"):
            tables += r.matching("url", r.t.as_kind(item, str))
    return tables


def _by_file_ending(r: _Reading) -> list[Table]:
    preset = r.text("usePreset", "ALL").strip().upper()
    if preset == "CUSTOM":
        return _by_regex("url", r)
    if preset not in _FILE_ENDINGS:
        raise Untranslatable(f"there is no preset {preset[:20]!r}")
    if r.t.value(r.bean, "regex"):
        r.t.note(r.bean, "regex", Outcome.NOT_NEEDED, "Heritrix uses the preset instead")
    return r.any_of(("url", {"pattern": rf"(?i)\.(?:{_FILE_ENDINGS[preset]})$"}))


def _by_prefix(extent: str, r: _Reading) -> list[Table]:
    """A rule that accepts takes the seeds' `+` lines, and one that rejects takes the `-` lines."""
    parts = [extent] if r.flag("seedsAsSurtPrefixes", default=True) else []
    parts.append("+" if r.verb == "accept" else "-")
    prefixes: list[str] = []
    for name in ("surtsSource", "surtsSourceFile"):
        narrows = (r.verb == "reject") != r.is_negated
        with r.t.attempt(r.bean, name, blocks=narrows):
            found, complaint = read_prefixes(r.t.content(r.bean, name), extent)
            prefixes += found
            if complaint:
                raise Untranslatable(complaint)
    seeds = {} if parts == ["mode", "+"] else {"values": parts}
    listed = prefix_test(r.t.source, prefixes) if prefixes else None
    tests = [("seeds", seeds), ("surt", listed)]
    if r.flag("alsoCheckVia"):
        tests += [("referrer_seeds", seeds), ("referrer", listed)]
    return r.any_of(*((kind, test) for kind, test in tests if test is not None))


def _by_referrer(r: _Reading) -> list[Table]:
    prefixes, complaint = read_prefixes("\n".join(r.t.texts(r.bean, "surtPrefixes")))
    if complaint:
        r.t.lose(r.bean, "surtPrefixes", complaint, blocks=r.verb == "reject")
    return r.any_of(("referrer", prefix_test(r.t.source, prefixes))) if prefixes else []


def _transclusion(r: _Reading) -> list[Table]:
    guesses = {"accept": "guess_hops", "below": max(r.whole("maxSpeculativeHops", 1) + 1, 0)}
    below = max(r.whole("maxTransHops", 2) + 1, 0)
    return [{r.verb: "embed_hops", "below": below, "where": [guesses]}]


def _above(kind: str, name: str, default: int, r: _Reading) -> list[Table]:
    most = r.whole(name, default)
    return r.any_of((kind, {"above": most}) if most >= 0 else ("all", {}))


def _repeating_path(r: _Reading) -> list[Table]:
    if (most := r.whole("maxRepetitions", 2)) < 1:
        raise Untranslatable("maxRepetitions is below 1")
    return [{"reject": "url", "pattern": rf"/(.*?/)\1{{{most}}}"}]


def _by_scheme(r: _Reading) -> list[Table]:
    if r.verb == "accept":
        raise Untranslatable("it accepts by schemes that cannot be fetched here")
    kept = r.t.texts(r.bean, "schemes") if r.t.value(r.bean, "schemes") else _FETCHED_SCHEMES
    others = [scheme for scheme in _FETCHED_SCHEMES if scheme not in kept]
    return [{"reject": "url", "pattern": f"^(?:{'|'.join(others)}):"}] if others else []


def _one_of(kind: str, name: str, r: _Reading) -> list[Table]:
    texts = (word for text in r.t.texts(r.bean, name) for word in text.replace(",", " ").split())
    # A negative status is a failure, and nothing is written of those.
    values = [text for text in texts if kind != "status" or number(text) >= 0]
    return r.any_of((kind, {"values": values})) if values else []


def _size_limit(r: _Reading) -> list[Table]:
    most = r.whole("contentLengthThreshold", 2**63 - 1)
    return [{"accept": "all"}, {"reject": "size", "above": max(most - 1, 0)}]


def _no_longer_than(r: _Reading) -> list[Table]:
    return r.between("size", 0, r.whole("contentLengthThreshold", -1))


#: The classes, without their ending `DecideRule`. `Not` before a name negates its test.
_CLASSES: dict[str, Callable[[_Reading], list[Table]]] = {
    "Accept": lambda r: [{"accept": "all"}],
    "Reject": lambda r: [{"reject": "all"}],
    "SurtPrefixed": partial(_by_prefix, "mode"),
    "OnHosts": partial(_by_prefix, "host"),
    "OnDomains": partial(_by_prefix, "subdomains"),
    "ViaSurtPrefixed": _by_referrer,
    "TooManyHops": partial(_above, "hops", "maxHops", 20),
    "TooManyPathSegments": partial(_above, "path_depth", "maxPathDepth", 20),
    "Transclusion": _transclusion,
    "PathologicalPath": _repeating_path,
    "MatchesRegex": partial(_by_regex, "url"),
    "MatchesListRegex": _by_regex_list,
    "MatchesFilePattern": _by_file_ending,
    "HopsPathMatchesRegex": partial(_by_regex, "hop_path"),
    "HasVia": lambda r: r.any_of(("hops", {"above": 0})),
    "SeedAccept": lambda r: [{"accept": "hops", "below": 1}],
    "PrerequisiteAccept": lambda r: [],
    "SchemeNotInSet": _by_scheme,
    "IpAddressSet": partial(_one_of, "ip", "ipAddresses"),
    "ContentTypeMatchesRegex": partial(_by_regex, "mime"),
    "FetchStatus": partial(_one_of, "status", "statusCodes"),
    "FetchStatusMatchesRegex": partial(_by_regex, "status"),
    "MatchesStatusCode": lambda r: r.between(
        "status", r.whole("lowerBound", 0), r.whole("upperBound", 600)
    ),
    "ContentLength": _size_limit,
    "ResponseContentLength": lambda r: r.between(
        "size", r.whole("lowerBound", 0), r.whole("upperBound", 2**62)
    ),
    "ResourceNoLongerThan": _no_longer_than,
    "ResourceLongerThan": partial(_above, "size", "contentLengthThreshold", -1),
}
_NEGATED = {
    "NotSurtPrefixed": "SurtPrefixed",
    "NotOnHosts": "OnHosts",
    "NotOnDomains": "OnDomains",
    "NotMatchesRegex": "MatchesRegex",
    "NotMatchesListRegex": "MatchesListRegex",
    "NotMatchesFilePattern": "MatchesFilePattern",
    "NotMatchesStatusCode": "MatchesStatusCode",
    "ContentTypeNotMatchesRegex": "ContentTypeMatchesRegex",
    "FetchStatusNotMatchesRegex": "FetchStatusMatchesRegex",
}
#: The classes whose decision is REJECT unless the file says otherwise.
_REJECTING = (
    *("Reject", "TooManyHops", "TooManyPathSegments", "PathologicalPath", "SchemeNotInSet"),
    "ContentLength",
)
#: Only these are taken for the parents of other classes. `AnnotationMatchesRegexDecideRule`, say,
#: is named after a rule for URLs, and yet looks at something else.
_PARENTS = [f"{name}DecideRule" for name in ("SurtPrefixed", "NotSurtPrefixed")]
_SEQUENCE = "DecideRuleSequence"
_KNOWN = [f"{name}DecideRule" for name in (*_CLASSES, *_NEGATED)]
_WITHOUT_RULES = {
    "PrerequisiteAccept": "prerequisites are always fetched",
    "SchemeNotInSet": "only http, https and ftp URLs are crawled",
}
_NOT_NEEDED = {
    "comment": "it is only a comment",
    "surtsDumpFile": "`archivecrawl why` names the prefix that decides on a URL",
    "rebuildOnReconfig": "the prefixes are read when the crawl starts",
    "timeoutPerRegexSeconds": "every pattern is matched in bounded time",
    "useHeaderLength": "the declared length counts, or else the length received",
    **dict.fromkeys(("logToFile", "logExtraInfo"), "scope.log lists the rejected links"),
    **dict.fromkeys(("seeds", "loggerModule", "serverCache"), "it only connects two beans"),
}


def rules_of(t: Translation, bean: Bean, key: str, unusable: dict[str, str]) -> list[Rule]:
    """The rules for `key` of job.toml. Sequences within sequences are flattened."""
    rules: list[Rule] = []
    for count, rule in enumerate(_leaves(t, bean, key, ())):
        if max(count, len(rules)) > MAX_RULES:
            raise Untranslatable(f"it has more than {MAX_RULES:,} rules")
        rules += _translated(t, rule, key, unusable) if rule else []
    return rules


def _leaves(
    t: Translation, bean: Bean, key: str, within: tuple[Bean, ...]
) -> Iterator[Bean | None]:
    """The enabled rules in order. None stands for any other bean, so that all can be counted."""
    if bean in within or len(within) > _MAX_DEPTH:
        raise Untranslatable(f"{bean.name} contains itself, or is nested too deeply")
    yield None
    is_enabled = True
    with t.attempt(bean, "enabled"):
        is_enabled = t.flag(bean, "enabled", default=True)
    if not is_enabled:
        t.note(bean, "", Outcome.NOT_NEEDED, "it is not enabled")
        return
    for name in filter(_NOT_NEEDED.__contains__, t.names(bean)):
        t.note(bean, name, Outcome.NOT_NEEDED, _NOT_NEEDED[name])
    if not known_class(t, bean, [_SEQUENCE]):
        yield bean
        return
    t.note(bean, "", Outcome.TRANSLATED, key)
    for index, item in enumerate(t.items(bean, "rules")):
        inner = None
        with t.attempt(bean, f"rules[{index}]"):
            inner = t.as_kind(item, Bean)
        yield from _leaves(t, inner, key, (*within, bean)) if inner else ()


def _translated(t: Translation, bean: Bean, key: str, unusable: dict[str, str]) -> list[Rule]:
    known = _KNOWN if bean.simple_class in _KNOWN else _PARENTS
    name = known_class(t, bean, known).removesuffix("DecideRule")
    default = "REJECT" if name in _REJECTING or not name else "ACCEPT"
    reading = _Reading(t, bean, is_negated=name in _NEGATED, default=default)
    narrows = True
    try:
        # A filter that has lost an acceptance may throw away all that the crawl fetches.
        narrows = reading.verb == "reject" or key.startswith("filters.")
        if not name:
            is_script = "Script" in bean.simple_class
            raise Untranslatable("scripts are not run" if is_script else "no rule here does that")
        tables = _CLASSES[_NEGATED.get(name, name)](reading)
        for kind in unusable.keys() & kinds_in(tables):
            raise Untranslatable(unusable[kind])
        for problem in (problem for table in tables for problem in check(table, RuleTable)[1]):
            raise Untranslatable(problem.cause)
    except Untranslatable as error:
        t.lose(bean, "", error, blocks=narrows)
        return []
    if tables:
        t.note(bean, "", Outcome.TRANSLATED, key)
    else:
        t.note(bean, "", Outcome.NOT_NEEDED, _WITHOUT_RULES.get(name, "it has nothing to match"))
    return [Rule(table, f"{bean.name}: {bean.simple_class}") for table in tables]
