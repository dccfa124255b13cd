"""Rules in order: the last one with an opinion wins."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import NamedTuple

from archivecrawl.rules.subject import Subject


class Decision(NamedTuple):
    accepted: bool
    #: Names the deciding rule and its pattern, as in `filters.fetch[1]:url:/logout`.
    rule: str


Opinion = Callable[[Subject], Decision | None]


class Rule(ABC):
    """The base of a user's rule. It is built with the `options` of its table."""

    @abstractmethod
    def decide(self, subject: Subject) -> bool | None:
        """True to accept, False to reject, None for no opinion."""


class RuleSequence:
    """False if it has no rules."""

    def __init__(self, opinions: Iterable[Opinion] = (), kinds: Iterable[str] = ()) -> None:
        self._last_first = tuple(opinions)[::-1]
        #: What its rules look at, such as "mime". A user's class, which may look at all, is "use".
        self.kinds = frozenset(kinds)

    def __bool__(self) -> bool:
        return bool(self._last_first)

    def decide(self, subject: Subject) -> Decision | None:
        for opinion in self._last_first:
            if decision := opinion(subject):
                return decision
        return None
