"""The scope: Heritrix's sequence of rules."""

import re
from collections.abc import Callable, Iterable

from archivecrawl.items import Entry, hop_count
from archivecrawl.job.config.scope import ScopeConfig
from archivecrawl.rules import Decision
from archivecrawl.urls import PrefixSet, scope_surt

_MAX_REDIRECTS = 20
_OUTSIDE = Decision(False, "prefix")


class Scope:
    def __init__(self, config: ScopeConfig, seeds: Iterable[str]) -> None:
        self._config = config
        self._prefixes = PrefixSet(map(implied_prefix, seeds))
        self._rules: list[tuple[Decision, Callable[[Entry], object]]] = [
            (Decision(True, "prefix"), lambda e: self._prefixes.longest(scope_surt(e.url))),
            (Decision(False, "max_hops"), lambda e: hop_count(e.hops) > config.max_hops),
            (Decision(True, "embed"), self._is_transcluded),
            (Decision(False, "redirects"), lambda e: e.hops.endswith("R" * _MAX_REDIRECTS)),
            *map(_exclusion, config.exclude),
            (Decision(False, "scheme"), lambda e: not e.url.startswith(("http:", "https:"))),
        ]

    def decide(self, entry: Entry) -> Decision:
        return next((d for d, test in reversed(self._rules) if test(entry)), _OUTSIDE)

    def _is_transcluded(self, entry: Entry) -> bool:
        tail = re.split("[LSM+]", entry.hops)[-1]
        embeds = len(tail) - tail.count("R")
        return bool(tail) and embeds <= self._config.max_embed_hops and tail.count("X") <= 1


def implied_prefix(seed: str) -> str:
    """A seed's SURT, up to the last slash of its path."""
    path = scope_surt(seed).partition("?")[0]
    return path[: path.rindex("/") + 1]


def _exclusion(pattern: str) -> tuple[Decision, Callable[[Entry], object]]:
    search = re.compile(pattern).search
    return (Decision(False, f"exclude:{pattern}"), lambda entry: search(entry.url))
