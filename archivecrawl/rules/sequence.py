"""Rules in order: the last one with an opinion wins."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from archivecrawl.items import Entry


class Decision(NamedTuple):
    accepted: bool
    rule: str


class Rule(NamedTuple):
    decision: Decision
    matches: Callable[[Entry], object]


def decide(rules: Sequence[Rule], entry: Entry, default: Decision) -> Decision:
    for rule in reversed(rules):
        if rule.matches(entry):
            return rule.decision
    return default
