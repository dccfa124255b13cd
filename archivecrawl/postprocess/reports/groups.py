"""Counts URLs by host and cause."""

from collections.abc import Sequence
from itertools import chain

from archivecrawl.postprocess.reports.causes import Cause
from archivecrawl.postprocess.reports.model import Example, Group
from archivecrawl.postprocess.reports.overflow import Shelf, listed

EXAMPLES = 3
_REASONS_PER_HOST = 30
_OTHERS = "other reasons"


class Groups:
    def __init__(self) -> None:
        self._by_host = Shelf(dict[str, Group])

    def add(self, host: str, cause: Cause, example: Example) -> None:
        groups = self._by_host.get(host) or self._by_host.put(host, {})
        if not (group := groups.get(cause.reason)):
            if len(groups) < _REASONS_PER_HOST:
                group = groups[cause.reason] = Group(host, *cause)
            else:
                group = groups.setdefault(cause.kind, Group(host, cause.kind, _OTHERS))
        group.urls += 1
        if len(group.examples) < EXAMPLES:
            group.examples.append(example)

    def rows(self) -> Sequence[Group]:
        groups = chain.from_iterable(groups.values() for groups in self._by_host)
        return listed(groups, lambda group: (-group.urls, group.host, group.reason))
