"""Adaptive revisiting against a fixed interval: `python -m benchmarks.revisit_simulation`.

Each page changes at random moments, at a mean interval of its own between two hours and a year,
spread evenly on a logarithmic scale. The policy is the real one, with its default settings.
"""

import math
import random
from bisect import bisect
from typing import NamedTuple

from archivecrawl.frontier.revisit import next_interval
from archivecrawl.job.config.frontier import RevisitConfig

_DAY = 86400


class Harvest(NamedTuple):
    fetches: int
    versions: int


def simulate(pages=1000, days=365):
    """What the adaptive policy harvests, and a fixed interval with at least as many fetches."""
    chance, end = random.Random(0), days * _DAY
    histories = [_changes(chance, end) for _ in range(pages)]
    adaptive = _harvest(histories, [list(_adaptive_visits(each, end)) for each in histories])
    visits = math.ceil(adaptive.fetches / pages)
    return adaptive, _harvest(histories, [[n * end / visits for n in range(visits)]] * pages)


def _changes(chance, end):
    mean = math.exp(chance.uniform(math.log(_DAY / 12), math.log(365 * _DAY)))
    moments = [0.0]
    while moments[-1] < end:
        moments.append(moments[-1] + chance.expovariate(1 / mean))
    return moments


def _adaptive_visits(changes, end):
    rules, now, interval, known = RevisitConfig(), 0, None, None
    while now < end:
        yield now
        version = bisect(changes, now)
        interval = next_interval(interval, version != known, "text/html", rules)
        now, known = now + interval, version


def _harvest(histories, schedules):
    seen = ({bisect(h, when) for when in s} for h, s in zip(histories, schedules, strict=True))
    return Harvest(sum(map(len, schedules)), sum(map(len, seen)))


if __name__ == "__main__":
    for name, harvest in zip(("adaptive", "fixed"), simulate(), strict=True):
        print(f"{name}: {harvest.versions:,} versions in {harvest.fetches:,} fetches")
