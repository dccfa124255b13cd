"""Finds the seeds, which are copied as they are written."""

import textwrap
from pathlib import Path
from typing import NamedTuple

from archivecrawl.common.errors import JobError
from archivecrawl.common.units import counted, listed
from archivecrawl.job.seeds.reader import read_seed_list, seed_urls
from archivecrawl.tools.cxml.classes import known_class
from archivecrawl.tools.cxml.report import Outcome
from archivecrawl.tools.cxml.spring.beans import Bean, Untranslatable
from archivecrawl.tools.cxml.translation import Translation

_MODULE = "TextSeedModule"
_NOT_NEEDED = ("sourceTagSeeds", "blockAwaitingSeedLines")


class Seeds(NamedTuple):
    """A Heritrix job's list of seeds."""

    text: str = ""
    url_count: int = 0
    #: The file that it is from, unless it is written in the cxml file.
    path: Path | None = None


def translate_seeds(t: Translation) -> Seeds:
    """Needs the scope's rules, to tell whether any of them heeds the `-` lines."""
    beans = t.source.beans
    modules = (b for b in beans.all if b.simple_class.endswith(_MODULE) and not b.is_abstract)
    if not (bean := beans.by_name.get("seeds") or next(modules, None)):
        return Seeds()
    try:
        return _read(t, bean)
    except (Untranslatable, JobError) as error:
        t.lose(bean, "", f"{error}. Put the seeds in seeds.txt", blocks=False)
        return Seeds()


def _read(t: Translation, bean: Bean) -> Seeds:
    if not known_class(t, bean, [_MODULE]):
        raise Untranslatable("it has no list of seeds")
    text = textwrap.dedent(t.content(bean, "textSource")).strip()
    bad: list[str] = []
    lines = list(read_seed_list(text, "seeds.txt", bad.append))
    if bad:
        # The reader quotes each line, so an exclusion shows by its dash.
        t.lose(bean, "textSource", listed(bad), blocks=any(": '-" in each for each in bad))
    if any(line.startswith("-") for line in lines) and not _heeds_minus_lines(t):
        cause = "no rule of the Heritrix job heeds its `-` lines, but here they exclude"
        t.lose(bean, "textSource", cause, blocks=False)
    for name in filter(_NOT_NEEDED.__contains__, t.names(bean)):
        t.note(bean, name, Outcome.NOT_NEEDED, "seeds are always tagged, and queued first")
    count = sum(1 for _ in seed_urls(lines))
    t.note(bean, "", Outcome.TRANSLATED, f"seeds.txt, with {counted(count, 'seed')}")
    name = t.path(bean, "textSource")
    return Seeds(f"{text}\n" if text else "", count, t.source.files.path(name) if name else None)


def _heeds_minus_lines(t: Translation) -> bool:
    tables = (rule.table for rule in t.settings["scope.rules"])
    tests = (test for table in tables for test in (table, *table.get("where", ())))
    return any("-" in test.get("values", ()) for test in tests)
