"""The SURT prefixes that the seeds and the prefix lines imply."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from archivecrawl.common.iterables import batched
from archivecrawl.common.overflow import SpillingDict
from archivecrawl.common.urls import authority, hostname, scope_surt, surt_host, target
from archivecrawl.common.urls.parts import registered_domain
from archivecrawl.common.urls.surt import implied_prefix, site_prefixes
from archivecrawl.items import is_address
from archivecrawl.scope.prefix_table import IN_MEMORY, PrefixTable

#: What a `seeds` rule without values stands for.
_USUAL_PARTS = frozenset({"mode", "+"})


class SurtPrefixes:
    """The accepting and rejecting prefixes, built from lines as `read_seeds` returns them."""

    def __init__(self, mode: str) -> None:
        self._mode = mode
        self._own_modes = SpillingDict(str, IN_MEMORY)
        # Most seeds stand for a whole host. A million of those need no SURTs, and no sorting.
        self._hosts = SpillingDict(bool, IN_MEMORY)
        self._inside = PrefixTable()
        self._barred = PrefixTable()
        #: The parts of the seed list that rules name, each by itself. See `finder`.
        self._parts: dict[str, PrefixTable] = {}

    def finder(self, parts: Sequence[str]) -> Callable[[str], str | None]:
        """The test of a `seeds` rule with these values. Ask for it before any line is added."""
        wanted = set(parts or _USUAL_PARTS)
        tests = []
        if wanted >= _USUAL_PARTS:
            wanted -= _USUAL_PARTS
            tests.append(self.accepting_prefix)
        if "-" in wanted:
            wanted.remove("-")
            tests.append(self.rejecting_prefix)
        for part in sorted(wanted):
            self._parts.setdefault(part, PrefixTable())
            tests.append(partial(self._in_part, part))
        if len(tests) == 1:
            return tests[0]
        return lambda url: next(filter(None, (test(url) for test in tests)), None)

    def _in_part(self, part: str, url: str) -> str | None:
        return self._parts[part].longest(scope_surt(url))

    def add(self, lines: Iterable[str]) -> None:
        for batch in batched(lines, IN_MEMORY):
            self._add(batch)

    def _add(self, lines: list[str]) -> None:
        for part, table in self._parts.items():
            table.add([each for line in lines for each in line_prefixes(line, part, self._mode)])
        inside: list[str] = []
        barred: list[str] = []
        for line in lines:
            if line.startswith(("+", "-")):
                (inside if line[0] == "+" else barred).append(line[1:])
                continue
            url, _, mode = line.partition(" ")
            if mode:
                self._own_modes.put(url, mode)
            mode = mode or self._mode
            is_root = mode == "prefix" and "/" not in target(url)[1:]
            if (is_root or mode == "host") and url.startswith("http"):
                self._hosts.put(authority(url), True)
            elif mode != "page":
                inside.append(seed_prefix(url, mode))
        self._inside.add(inside)
        self._barred.add(barred)

    def mode_of(self, seed: str) -> str:
        return self._own_modes.get(seed) or self._mode

    def accepting_prefix(self, url: str) -> str | None:
        """The SURT prefix that brings a URL in."""
        if self._hosts.get(host := authority(url)) and url.startswith("http"):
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


def line_prefixes(line: str, part: str, mode: str) -> list[str]:
    """What a line of seeds adds to one part of the seed list, as `seeds` rules name them."""
    if line.startswith(("+", "-")) or part in ("+", "-"):
        return [line[1:]] if line[0] == part else []
    url, _, own_mode = line.partition(" ")
    if part == "subdomains":
        return site_prefixes(authority(url).removeprefix("www."))
    mode = "host" if part == "host" else own_mode or mode
    return [] if mode == "page" else [seed_prefix(url, mode)]
