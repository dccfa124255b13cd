"""Counts URLs by host and cause, in memory that does not grow with their number."""

from collections import Counter

from archivecrawl.reports.causes import Cause
from archivecrawl.reports.model import Example, Group

_EXAMPLES = 3
_REASONS_PER_HOST = 30


class Groups:
    def __init__(self) -> None:
        self._groups: dict[tuple[str, Cause], Group] = {}
        self._reasons: Counter[str] = Counter()

    def add(self, host: str, cause: Cause, example: Example) -> None:
        group = self._groups.get((host, cause)) or self._group_for(host, cause)
        group.urls += 1
        if len(group.examples) < _EXAMPLES:
            group.examples.append(example)

    def rows(self) -> list[Group]:
        return sorted(self._groups.values(), key=lambda g: (-g.urls, g.host, g.reason))

    def _group_for(self, host: str, cause: Cause) -> Group:
        self._reasons[host] += 1
        if self._reasons[host] > _REASONS_PER_HOST:
            cause = Cause(cause.kind, "other reasons")
        return self._groups.setdefault((host, cause), Group(host, *cause))
