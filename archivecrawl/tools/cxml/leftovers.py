"""Accounts for every bean and property that the translation did not read, and makes the table."""

import re
from collections import defaultdict
from collections.abc import Iterator

from archivecrawl.job.secrets import hide_passwords
from archivecrawl.tools.cxml.report import Finding, Outcome, Row
from archivecrawl.tools.cxml.spring import configurers
from archivecrawl.tools.cxml.spring.beans import COLLECTIONS, Bean
from archivecrawl.tools.cxml.translation import Translation

#: Beans that do nothing unless another one uses them.
_PASSIVE = re.compile(
    "DecideRule(?:Sequence)?$|Credential$|(?:Robots|QueueAssignment)Policy$|^Config[A-Z]|^Sheet$"
    f"|^(?:{'|'.join(COLLECTIONS)})$"
)
_LENIENCY = re.compile("ignore[A-Z]|order$")
#: Elements that may hold any beans at all.
_UNREAD_PARTS = ("<beans>", "<XInclude:include>")


def note_leftovers(t: Translation) -> None:
    """A property of a translated bean that nothing has read may be a limit, so it blocks."""
    outcomes = ((each.bean, each.outcome) for each in t.findings if not each.name)
    translated = [bean for bean, outcome in outcomes if outcome is Outcome.TRANSLATED]
    for bean in dict.fromkeys([*t.in_use, *translated]):
        for name in t.names(bean):
            if (bean, name) not in t.read:
                t.lose(bean, name, "nothing here does that", blocks=True)


def note_other_beans(t: Translation) -> None:
    """Gives an outcome to each bean that has none yet."""
    outcomes = {finding.bean: finding.outcome for finding in t.findings if not finding.name}
    for bean in t.source.beans.all:
        if bean not in outcomes:
            _note_bean(t, bean, outcomes.get(bean.outer) if bean.outer else None)
            outcomes[bean] = t.findings[-1].outcome


def _note_bean(t: Translation, bean: Bean, outer: Outcome | None) -> None:
    name = bean.simple_class
    if bean.is_abstract:
        t.note(bean, "", Outcome.NOT_NEEDED, "it is only a parent of other beans")
    elif name in configurers.OVERRIDES + configurers.PLACEHOLDERS:
        t.read.update((bean, each) for each in configurers.SOURCES)
        for each in filter(_LENIENCY.match, bean.properties):
            t.note(bean, each, Outcome.NOT_NEEDED, "whatever is missing is listed here")
        t.note(bean, "", Outcome.TRANSLATED, "applied to the other beans")
    elif name == "<import>":
        with t.attempt(bean):
            t.note(bean, "", Outcome.TRANSLATED, f"{t.text(bean, 'resource')} was read")
    elif bean.outer and outer:
        outcome = Outcome.NOT_NEEDED if outer is Outcome.TRANSLATED else outer
        t.note(bean, "", outcome, f"see {bean.outer.name}")
    elif _PASSIVE.search(name):
        t.note(bean, "", Outcome.NOT_NEEDED, "nothing that is translated uses it")
    elif name in _UNREAD_PARTS:
        t.lose(bean, "", "the beans in it were not read", blocks=True)
    else:
        is_script = name.startswith("<lang:") or "Script" in name
        cause = "scripts are not run" if is_script else f"the class {bean.class_name} is unknown"
        t.lose(bean, "", cause, blocks=is_script or bool(re.search("Enforcer|Limit|Quota", name)))


def rows(t: Translation) -> Iterator[Row]:
    by_bean: defaultdict[Bean, list[Finding]] = defaultdict(list)
    for finding in dict.fromkeys(t.findings):
        by_bean[finding.bean].append(finding)
    for bean in t.source.beans.all:
        yield _bean_row(t, bean, by_bean[bean])
        yield from _property_rows(bean, by_bean[bean])


def _bean_row(t: Translation, bean: Bean, findings: list[Finding]) -> Row:
    # A bean that is used twice may be translated in one place and not in the other.
    own = (finding for finding in findings if not finding.name)
    worst = max(own, key=lambda each: (each.blocks, each.outcome is Outcome.NOT_TRANSLATED))
    keys = [each.text for each in findings if each.outcome is Outcome.TRANSLATED]
    outcome = Outcome.TRANSLATED if keys and worst.outcome is Outcome.NOT_NEEDED else worst.outcome
    lists = {
        "Sets": [key for key in keys if key != worst.text],
        "Variables taken as unset:": bean.unset_variables,
        "Unused:": [name for name in bean.properties if (bean, name) not in t.read],
    }
    more = (f"{words} {', '.join(dict.fromkeys(names))}" for words, names in lists.items() if names)
    return _row(bean, "", outcome, ". ".join([worst.text, *more]), worst.blocks)


def _property_rows(bean: Bean, findings: list[Finding]) -> Iterator[Row]:
    """A row for each loss, and one for all properties that are not needed for the same reason."""
    needless: defaultdict[str, list[str]] = defaultdict(list)
    for each in findings:
        if each.name and each.outcome is Outcome.NOT_TRANSLATED:
            yield _row(bean, each.name, each.outcome, each.text, each.blocks)
        elif each.name and each.outcome is Outcome.NOT_NEEDED:
            needless[each.text].append(each.name)
    for why, (first, *others) in needless.items():
        detail = f"{why}. Likewise {', '.join(others)}" if others else why
        yield _row(bean, first, Outcome.NOT_NEEDED, detail, blocks=False)


def _row(bean: Bean, name: str, outcome: Outcome, detail: str, blocks: bool) -> Row:
    names = _safe(bean.name), _safe(bean.simple_class), _safe(name)
    return Row(*names, outcome, _safe(detail), blocks)


def _safe(text: str) -> str:
    """Text from the file, made fit for a terminal and for a comment."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in hide_passwords(text[:2000]))
