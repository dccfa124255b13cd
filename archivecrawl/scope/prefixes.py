"""The SURT prefixes that the seeds and the prefix lines imply."""

from collections.abc import Iterable

from archivecrawl.common.urls import PrefixSet, authority, hostname, scope_surt, surt_host, target
from archivecrawl.common.urls.parts import registered_domain
from archivecrawl.common.urls.surt import implied_prefix
from archivecrawl.items import is_address

#: Up to this many prefixes are added one by one. For more it is quicker to sort them all again.
_MAX_INSERTS = 1000


class SurtPrefixes:
    """The accepting and rejecting prefixes, built from lines as `read_seeds` returns them."""

    def __init__(self, mode: str) -> None:
        self._mode = mode
        self._own_modes: dict[str, str] = {}
        # Most seeds stand for a whole host. A million of those need no SURTs, and no sorting.
        self._hosts: set[str] = set()
        self._inside = PrefixSet()
        self._barred = PrefixSet()

    def add(self, lines: Iterable[str]) -> None:
        inside: list[str] = []
        barred: list[str] = []
        for line in lines:
            if line.startswith(("+", "-")):
                (inside if line[0] == "+" else barred).append(line[1:])
                continue
            url, _, mode = line.partition(" ")
            if mode:
                self._own_modes[url] = mode
            mode = mode or self._mode
            is_root = mode == "prefix" and "/" not in target(url)[1:]
            if (is_root or mode == "host") and url.startswith("http"):
                self._hosts.add(authority(url))
            elif mode != "page":
                inside.append(seed_prefix(url, mode))
        self._inside = _extended(self._inside, inside)
        self._barred = _extended(self._barred, barred)

    def mode_of(self, seed: str) -> str:
        return self._own_modes.get(seed, self._mode)

    def accepting_prefix(self, url: str) -> str | None:
        """The SURT prefix that brings a URL in."""
        if (host := authority(url)) in self._hosts and url.startswith("http"):
            return f"http://({surt_host(host)})/"
        return self._inside.longest(scope_surt(url)) if self._inside else None

    def rejecting_prefix(self, url: str) -> str | None:
        """The SURT prefix of a `-` line that keeps a URL out."""
        return self._barred.longest(scope_surt(url)) if self._barred else None


def seed_prefix(seed: str, mode: str) -> str:
    prefix = implied_prefix(seed)
    if mode == "prefix":
        return prefix
    if mode == "domain" and not is_address(name := hostname(seed)):
        return f"{prefix.partition('(')[0]}({surt_host(registered_domain(name))}"
    return prefix.partition(")")[0] + ")/"


def _extended(prefixes: PrefixSet, more: list[str]) -> PrefixSet:
    if len(more) > _MAX_INSERTS:
        return PrefixSet([*prefixes, *more])
    for prefix in more:
        prefixes.add(prefix)
    return prefixes
