"""A set that forgets its oldest members, so that its memory stays bounded."""

from collections.abc import Iterable
from itertools import filterfalse

#: How many queued links are remembered. A forgotten link is judged and looked up again.
RECENT_URLS = 200_000
_USUAL_CHARACTERS = 100


class RecentSet:
    """Remembers the last `size` distinct strings, or fewer long ones; and at most twice as many."""

    def __init__(self, size: int = 50_000) -> None:
        self._size = size
        self._characters = 0
        self._young: set[str] = set()
        self._old: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._young or self._old)

    def __contains__(self, text: str) -> bool:
        return text in self._young or text in self._old

    def unknown(self, texts: Iterable[str]) -> set[str]:
        """The texts that are not in the set: far quicker than testing each."""
        return set(filterfalse(self._young.__contains__, texts)) - self._old

    def discard(self, text: str) -> None:
        self._young.discard(text)
        self._old.discard(text)

    def clear(self) -> None:
        self._young, self._old, self._characters = set(), set(), 0

    def add(self, text: str) -> bool:
        """Returns whether the text was new."""
        if text in self._young:
            return False
        is_new = text not in self._old
        if len(self._young) >= self._size or self._characters >= self._size * _USUAL_CHARACTERS:
            self._young, self._old, self._characters = set(), self._young, 0
        self._characters += len(text)
        self._young.add(text)
        return is_new
