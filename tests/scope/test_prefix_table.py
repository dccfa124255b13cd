"""Seeds that do not fit in memory give the same scope."""

import random

import pytest

from archivecrawl.common import overflow
from archivecrawl.scope import prefix_table, prefixes


@pytest.mark.parametrize("seed", range(5))
def test_the_longest_prefix_is_found_in_memory_and_on_disk(monkeypatch, seed):
    monkeypatch.setattr(prefix_table, "IN_MEMORY", 20)
    chance, table, added = random.Random(seed), prefix_table.PrefixTable(), []

    def word(longest):
        return "".join(chance.choices("ab/é", k=chance.randint(2, longest)))

    for _ in range(20):
        table.add(more := [word(6) for _ in range(5)])
        added += more
        for text in (word(8) for _ in range(50)):
            assert table.longest(text) == max(filter(text.startswith, added), key=len, default=None)


def test_hosts_and_modes_are_kept_on_disk(monkeypatch):
    monkeypatch.setattr(prefixes, "IN_MEMORY", 3)
    scope = prefixes.SurtPrefixes("prefix")
    scope.add(f"http://h{n}.test/a/ {'host' if n % 2 else 'page'}" for n in range(20))
    for n in range(20):
        assert scope.mode_of(f"http://h{n}.test/a/") == ("host" if n % 2 else "page")
        assert bool(scope.accepting_prefix(f"http://h{n}.test/b")) == bool(n % 2)


def test_seed_lines_are_made_unique_in_their_order(monkeypatch):
    monkeypatch.setattr(overflow, "_IN_MEMORY", 3)
    lines = random.Random(0).choices("abcdefghij", k=50)
    assert list(overflow.unique(lines)) == list(dict.fromkeys(lines))
