"""Finds the scope's sequence of rules, and has it translated."""

from archivecrawl.tools.cxml.rules import IN_SCOPE, Rule, Table, rules_of
from archivecrawl.tools.cxml.spring.beans import Bean
from archivecrawl.tools.cxml.translation import Translation

_REJECT_ALL = Rule({"reject": "all"}, "What no rule accepts is out of scope")
#: What stands in where the file has no scope: the stock profile's.
_STOCK_RULES: list[Table] = [
    {"reject": "all"},
    {"accept": "seeds"},
    {"reject": "hops", "above": 20},
    {"accept": "embed_hops", "below": 3, "where": [{"accept": "guess_hops", "below": 2}]},
    {"reject": "seeds", "values": ["-"]},
    {"reject": "url", "pattern": r"/(.*?/)\1{2}"},
    {"reject": "path_depth", "above": 20},
]


def translate_scope(t: Translation) -> None:
    """The CandidateScoper may name another sequence than the bean `scope`."""
    beans = t.source.beans
    bean = beans.by_name.get("scope")
    if scoper := next((each for each in beans.all if each.simple_class == "CandidateScoper"), None):
        with t.attempt(scoper, "scope"):
            bean = t.as_kind(named, Bean) if (named := t.value(scoper, "scope")) else bean
    rules = [] if bean else [Rule(table, "Heritrix's default") for table in _STOCK_RULES]
    if bean:
        with t.attempt(bean):
            rules = rules_of(t, bean, "scope.rules", IN_SCOPE)
    is_decided = rules and rules[0].table in ({"reject": "all"}, {"accept": "all"})
    t.settings["scope.rules"] = rules if is_decided else [_REJECT_ALL, *rules]
