"""The seeds, and the scope's sequence of rules."""

import textwrap

from archivecrawl.common.units import counted, listed
from archivecrawl.job.seeds.reader import read_seed_list, seed_urls
from archivecrawl.tools.cxml.classes import known_class
from archivecrawl.tools.cxml.report import Outcome
from archivecrawl.tools.cxml.rules import IN_SCOPE, Rule, rules_of
from archivecrawl.tools.cxml.spring.beans import Bean, Untranslatable
from archivecrawl.tools.cxml.translation import Translation

_SEED_MODULE = "TextSeedModule"
_REJECT_ALL = Rule({"reject": "all"}, "What no rule accepts is out of scope")
#: What stands in where the file has no scope: the stock profile's.
_STOCK_RULES = [
    Rule(table, "Heritrix's default")
    for table in list[dict[str, object]](
        [
            {"reject": "all"},
            {"accept": "seeds"},
            {"reject": "hops", "above": 20},
            {"accept": "embed_hops", "below": 3, "where": [{"accept": "guess_hops", "below": 2}]},
            {"reject": "seeds", "values": ["-"]},
            {"reject": "url", "pattern": r"/(.*?/)\1{2}"},
            {"reject": "path_depth", "above": 20},
        ]
    )
]


def translate_scope(t: Translation, scoper: Bean | None) -> None:
    """`scoper` is the CandidateScoper, which may name another sequence than `scope`."""
    bean = t.source.beans.by_name.get("scope")
    if scoper:
        with t.attempt(scoper, "scope"):
            bean = t.as_kind(named, Bean) if (named := t.value(scoper, "scope")) else bean
    rules = [] if bean else _STOCK_RULES
    if bean:
        with t.attempt(bean):
            rules = rules_of(t, bean, "scope.rules", IN_SCOPE)
    is_decided = rules and rules[0].table in ({"reject": "all"}, {"accept": "all"})
    t.settings["scope.rules"] = rules if is_decided else [_REJECT_ALL, *rules]


def seed_module(t: Translation) -> Bean | None:
    beans = t.source.beans
    modules = (b for b in beans.all if b.simple_class.endswith(_SEED_MODULE) and not b.is_abstract)
    return beans.by_name.get("seeds") or next(modules, None)


def seeds_text(t: Translation, bean: Bean) -> tuple[str, int]:
    """The text for seeds.txt, and how many seeds it has."""
    try:
        if not known_class(t, bean, [_SEED_MODULE]):
            raise Untranslatable("it has no list of seeds")
        text = textwrap.dedent(t.content(bean, "textSource")).strip()
    except Untranslatable as error:
        t.lose(bean, "", f"{error}. Put the seeds in seeds.txt", blocks=False)
        return "", 0
    for name in {"sourceTagSeeds", "blockAwaitingSeedLines"}.intersection(t.names(bean)):
        t.note(bean, name, Outcome.NOT_NEEDED, "seeds are always tagged, and queued first")
    bad: list[str] = []
    count = sum(1 for _ in seed_urls(read_seed_list(text, "seeds.txt", bad.append)))
    if bad:
        # The reader quotes each line, so an exclusion shows by its dash.
        has_exclusion = any(": '-" in problem for problem in bad)
        t.lose(bean, "textSource", listed(bad), blocks=has_exclusion)
    t.note(bean, "", Outcome.TRANSLATED, f"seeds.txt, with {counted(count, 'seed')}")
    return f"{text}\n" if text else "", count
