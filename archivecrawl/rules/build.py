"""From a job's tables to rules."""

import logging
import math
from collections.abc import Sequence

from archivecrawl.common.errors import JobError
from archivecrawl.common.urls import UrlPattern
from archivecrawl.common.urls.patterns import GIVEN_UP
from archivecrawl.job.config.rule import RuleTable
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.plugins import load_class
from archivecrawl.rules.kinds import KINDS, Finder, Kind
from archivecrawl.rules.sequence import Decision, Opinion, Rule, RuleSequence
from archivecrawl.rules.subject import Subject

logger = logging.getLogger(__name__)


def build_rules(tables: Sequence[RuleTable], key: str, folder: JobFolder) -> RuleSequence:
    """`key` is the tables' place in the job. Raises JobError if a user's class cannot be built."""
    opinions = [
        _plugged_in(table, f"{key}[{n}]", folder) if table.use else _built_in(table, f"{key}[{n}]")
        for n, table in enumerate(tables, start=1)
    ]
    return RuleSequence(opinions, (table.accept or table.reject or "use" for table in tables))


def _built_in(table: RuleTable, place: str) -> Opinion:
    name, accepted, inverted = table.accept or table.reject, bool(table.accept), table.invert
    kind = KINDS[name]
    fact, (test, find) = kind.fact, _test(table, kind)
    label = f"{place}:{name}"
    failed = Decision(accepted, f"{label}:not:{test}") if inverted else None
    # A pattern that is given up lets nothing in: a rule that rejects applies, and no other does.
    given_up = None if accepted else Decision(False, f"{label}:{test}:{GIVEN_UP}")

    def opinion(subject: Subject) -> Decision | None:
        if (known := fact(subject)) is None:
            return None
        if (found := find(known)) is None:
            return failed
        if found is GIVEN_UP:
            return given_up
        return None if inverted else Decision(accepted, f"{label}:{found}" if found else label)

    return opinion


def _test(table: RuleTable, kind: Kind) -> tuple[str, Finder]:
    """The test in words, and as a function."""
    if pattern := table.pattern:
        consequence = "This rule is passed over" if table.accept else "This rule rejects"
        search = UrlPattern(pattern, if_given_up=True, consequence=f"{consequence} there.").search

        def find(fact: object) -> str | None:
            found = search(kind.text(fact))
            return GIVEN_UP if found is GIVEN_UP else pattern if found else None

        return pattern, find
    if table.above >= 0 or table.below >= 0:
        low, high = table.above, table.below if table.below >= 0 else math.inf
        words = "".join(f"{sign}{n}" for sign, n in ((">", low), ("<", table.below)) if n >= 0)
        return words, lambda number: words if low < number < high else None
    if "all" in (table.accept, table.reject):
        return "", lambda _: ""
    words = "|".join(table.values[:3]) + ("|..." if table.values[3:] else "")
    return words, kind.finder(table.values)


def _plugged_in(table: RuleTable, place: str, folder: JobFolder) -> Opinion:
    rule_class = load_class(table.use, f"{place}.use", folder, Rule)  # type: ignore[type-abstract]
    try:
        rule = rule_class(**table.options)
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise JobError(f'{place}: cannot build "{table.use}": {cause}') from None
    words = f"{place}:{table.use}"

    def opinion(subject: Subject) -> Decision | None:
        try:
            accepted = rule.decide(subject)
        except Exception:
            logger.exception("The rule %s failed on %s", words, subject.url)
            return None
        if isinstance(accepted, Decision):  # which, as a tuple, would always be true
            accepted = accepted.accepted
        return None if accepted is None else Decision(bool(accepted), words)

    return opinion
