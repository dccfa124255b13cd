"""The chains of processors, and what makes a processor skip a URL."""

from itertools import dropwhile

from archivecrawl.common.units import listed
from archivecrawl.tools.cxml.patterns import whole_match
from archivecrawl.tools.cxml.report import Outcome
from archivecrawl.tools.cxml.rules import AFTER_FETCH, BEFORE_FETCH, Rule, rules_of
from archivecrawl.tools.cxml.spring.beans import Bean, Untranslatable
from archivecrawl.tools.cxml.translation import Translation

CHAINS = ("CandidateChain", "FetchChain", "DispositionChain")
#: The properties that hold a processor's rules, with the kinds of rule that cannot be used there.
_RULES = [("shouldProcessRule", AFTER_FETCH)]
_FETCH_RULES = [("shouldProcessRule", BEFORE_FETCH), ("shouldFetchBodyRule", AFTER_FETCH)]


def chained(t: Translation) -> dict[str, list[Bean]]:
    """The processors of each chain that the file has, by the chain's class."""
    chains: dict[str, list[Bean]] = {}
    for bean in t.source.beans.all:
        if bean.simple_class not in CHAINS or bean.is_abstract:
            continue
        processors = chains.setdefault(bean.simple_class, [])
        t.note(bean, "", Outcome.TRANSLATED, "its processors are listed by themselves")
        with t.attempt(bean, "processors"):
            for index, item in enumerate(t.items(bean, "processors")):
                with t.attempt(bean, f"processors[{index}]"):
                    processors.append(t.as_kind(item, Bean))
    return chains


def add_filter(t: Translation, name: str, rules: list[Rule]) -> None:
    """Adds a list of rules that rejects by itself, whatever the filter's other lists accept."""
    key = f"filters.{name}"
    held: list[Rule] = t.settings.get(key, [])
    if _has_accepts(rules) and _has_accepts(held):
        raise Untranslatable(f"{key} already has rules that accept, and these would overrule them")
    if rules:
        t.settings[key] = rules + held if _has_accepts(rules) else held + rules


def switch_off(t: Translation, name: str, why: str) -> None:
    add_filter(t, name, [Rule({"reject": "all"}, why)])


def translate_filter(t: Translation, name: str, processors: list[Bean]) -> None:
    """Makes the filter called `name` of the rules of the processors that do its work."""
    key = f"filters.{name}"
    for rule_name, unusable in _FETCH_RULES if name == "fetch" else _RULES:
        for bean in processors:
            with t.attempt(bean, rule_name):
                if not (rule := t.value(bean, rule_name)):
                    continue
                if processors[1:]:
                    names = listed([each.name for each in processors])
                    raise Untranslatable(f"one filter, {key}, would have to stand for {names}")
                rules = rules_of(t, t.as_kind(rule, Bean), key, unusable)
                # A filter lets through what no rule rejects.
                add_filter(t, name, list(dropwhile(lambda each: "accept" in each.table, rules)))


def preselector(t: Translation, bean: Bean) -> None:
    for name in ("blockByRegex", "allowByRegex"):
        with t.attempt(bean, name):
            if java := t.text(bean, name):
                table = {"reject": "url", "pattern": whole_match(java)}
                inverted = {"invert": True} if name == "allowByRegex" else {}
                add_filter(t, "fetch", [Rule(table | inverted, f"{bean.name}.{name}")])
                t.note(bean, name, Outcome.TRANSLATED, "filters.fetch")


def _has_accepts(rules: list[Rule]) -> bool:
    return any("accept" in rule.table for rule in rules)
