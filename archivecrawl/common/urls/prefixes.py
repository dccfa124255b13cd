"""A set of string prefixes whose size hardly affects the cost of a look-up."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator


class PrefixSet:
    """A sorted list in which each prefix knows the longest other one that it starts with.

    Every prefix of a text sorts at or before it, so all of them lie on the chain of parents that
    starts at the text's predecessor.
    """

    def __init__(self, prefixes: Iterable[str] = ()) -> None:
        self._sorted = sorted(set(prefixes))
        self._parents: dict[str, str] = {}
        self._link(0, len(self._sorted))

    def __len__(self) -> int:
        return len(self._sorted)

    def __iter__(self) -> Iterator[str]:
        return iter(self._sorted)

    def add(self, prefix: str) -> None:
        index = bisect_right(self._sorted, prefix)
        if not index or self._sorted[index - 1] != prefix:
            self._sorted.insert(index, prefix)
            self._link(index, bisect_right(self._sorted, prefix + "\U0010ffff"))

    def longest(self, text: str) -> str | None:
        """The longest prefix that `text` starts with."""
        return self._longest_before(bisect_right(self._sorted, text), text)

    def matches(self, text: str) -> Iterator[str]:
        """Every prefix that `text` starts with, the longest first."""
        prefix = self.longest(text)
        while prefix is not None:
            yield prefix
            prefix = self._parents.get(prefix)

    def _longest_before(self, index: int, text: str) -> str | None:
        prefix = self._sorted[index - 1] if index else None
        while prefix is not None and not text.startswith(prefix):
            prefix = self._parents.get(prefix)
        return prefix

    def _link(self, start: int, stop: int) -> None:
        for index in range(start, stop):
            prefix = self._sorted[index]
            if (parent := self._longest_before(index, prefix)) is not None:
                self._parents[prefix] = parent
