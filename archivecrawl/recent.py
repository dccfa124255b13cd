"""A set that forgets, so that its memory stays bounded."""

from collections.abc import Iterable


class RecentSet:
    """Remembers at least the last `size` distinct strings, and at most twice as many."""

    def __init__(self, size: int = 50_000) -> None:
        self._size = size
        self._young: set[str] = set()
        self._old: set[str] = set()

    def __contains__(self, text: str) -> bool:
        return text in self._young or text in self._old

    def unknown(self, texts: Iterable[str]) -> set[str]:
        """Those that it does not have: far quicker than asking of each."""
        return set(texts).difference(self._young).difference(self._old)

    def clear(self) -> None:
        self._young, self._old = set(), set()

    def add(self, text: str) -> bool:
        """Returns whether it was new."""
        if text in self._young:
            return False
        is_new = text not in self._old
        if len(self._young) >= self._size:
            self._young, self._old = set(), self._young
        self._young.add(text)
        return is_new
