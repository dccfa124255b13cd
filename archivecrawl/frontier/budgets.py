"""Limits on the URLs and bytes that a host, a seed or a whole run may cost."""

import math
from collections import Counter
from enum import Enum, auto

import msgspec

from archivecrawl.common.status import is_captured
from archivecrawl.frontier.stores.protocol import SEED_OUTCOMES, WHOLE_RUN, HostState
from archivecrawl.items import Capture, Entry
from archivecrawl.job.config.frontier import BudgetsConfig
from archivecrawl.job.job import Job
from archivecrawl.runtime.checkpoints import Phase
from archivecrawl.runtime.context import CrawlContext

Spent = dict[str, tuple[int, int]]


class Allowance(Enum):
    """Whether a budget allows another fetch."""

    GRANTED = auto()
    #: The fetches in flight may use up the budget, or may turn out not to count.
    UNDECIDED = auto()
    EXHAUSTED = auto()


def allowance(spent: tuple[int, int], in_flight: int, urls: int, size: int) -> Allowance:
    if 0 < urls <= spent[0] or 0 < size <= spent[1]:
        return Allowance.EXHAUSTED
    return Allowance.UNDECIDED if 0 < urls <= spent[0] + in_flight else Allowance.GRANTED


def cost(capture: Capture) -> tuple[int, int]:
    """The URLs and bytes that an attempt counts for."""
    if not capture.started or capture.entry.is_prerequisite:
        return 0, 0
    return int(not capture.requeued), capture.size


def spend(counts: Spent, name: str, amount: tuple[int, int]) -> None:
    urls, size = counts.get(name, (0, 0))
    counts[name] = (urls + amount[0], size + amount[1])


class Budgets:
    """Counts what hosts, seeds and the run have spent, with the other workers' counts."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._by_seed: Spent = {}
        self._seeds_in_flight: Counter[str] = Counter()
        #: The whole run's count as the store last gave it, and how many workers add to it.
        self._run_as_stored = (0, 0)
        self._workers = 1

    @property
    def fingerprint(self) -> str:
        """A text that changes whenever a budget does."""
        overrides = [(o.match, o.limits) for o in self._job.config.overrides]
        return repr((self._job.config.limits, overrides))

    def allow(
        self, entry: Entry, limits: BudgetsConfig, host: HostState, in_flight: int
    ) -> Allowance:
        verdict = Allowance.GRANTED
        if entry.is_prerequisite:
            return verdict
        if limits.urls_per_host or limits.bytes_per_host:
            spent = host.spent.get(self._job.overrides.budget_prefix(entry.url), (0, 0))
            verdict = allowance(spent, in_flight, limits.urls_per_host, limits.bytes_per_host)
        if verdict is Allowance.GRANTED and (limits.urls_per_seed or limits.bytes_per_seed):
            spent = self._by_seed.get(entry.seed, (0, 0))
            in_flight = self._seeds_in_flight[entry.seed]
            verdict = allowance(spent, in_flight, limits.urls_per_seed, limits.bytes_per_seed)
        return verdict

    @property
    def seed_outcomes(self) -> tuple[int, int]:
        return self._by_seed.get(SEED_OUTCOMES, (0, 0))

    def run_allows(self, in_flight: int) -> Allowance:
        """Until the store is next heard from, a worker may use its share of what is left."""
        limits, spent = self._job.config.limits, self._by_seed.get(WHOLE_RUN, (0, 0))
        verdict = allowance(spent, in_flight, limits.urls, limits.bytes)
        if verdict is Allowance.GRANTED and limits.urls:
            share = math.ceil((limits.urls - self._run_as_stored[0]) / self._workers)
            if spent[0] - self._run_as_stored[0] + in_flight >= share:
                return Allowance.UNDECIDED
        return verdict

    def handed_out(self, entry: Entry) -> None:
        self._seeds_in_flight[entry.seed] += 1

    def charge(self, capture: Capture, host: HostState, unsaved: Spent) -> None:
        """Charges an attempt. A seed's share is also added to `unsaved`, for the store."""
        seed, limits = capture.entry.seed, capture.config.limits
        self._seeds_in_flight[seed] -= 1
        if not self._seeds_in_flight[seed]:
            del self._seeds_in_flight[seed]
        amount = cost(capture)
        spend(host.spent, self._job.overrides.budget_prefix(capture.url), amount)
        charges = {WHOLE_RUN: amount}
        # Seeds can be millions, so they are counted only while they have a budget.
        if limits.urls_per_seed or limits.bytes_per_seed:
            charges[seed] = amount
        if capture.settles_seed and not capture.requeued:
            is_had = is_captured(capture.status, capture.stand_in)
            charges[SEED_OUTCOMES] = (1, 0) if is_had else (0, 1)
        for name, charge in charges.items():
            spend(self._by_seed, name, charge)
            spend(unsaved, name, charge)

    def learn(self, saved: Spent, unsaved: Spent, workers: int) -> None:
        """Takes over the store's counts, which include other workers' and earlier processes'."""
        self._run_as_stored = saved.get(WHOLE_RUN, self._run_as_stored)
        self._workers = workers
        for seed, amount in saved.items():
            self._by_seed[seed] = amount
            spend(self._by_seed, seed, unsaved.get(seed, (0, 0)))


class RunLimits:
    """This worker's count for `limits.urls` and `limits.bytes`, which bind any frontier."""

    def __init__(self, context: CrawlContext) -> None:
        self._job, self._store = context.job, context.store
        saved = self._store.get_state("spent") or b"[0,0]"
        self._spent = self._saved = msgspec.json.decode(saved, type=tuple[int, int])
        self._store.checkpoints.register(Phase.STATS, before=self._save)

    def charge(self, capture: Capture) -> None:
        urls, size = cost(capture)
        self._spent = (self._spent[0] + urls, self._spent[1] + size)

    def allow_another(self, in_flight: int) -> bool:
        limits = self._job.config.limits
        return allowance(self._spent, in_flight, limits.urls, limits.bytes) is Allowance.GRANTED

    def reached(self) -> str:
        """The key of the limit that has been reached, if one has."""
        if self.allow_another(0):
            return ""
        return "urls" if 0 < self._job.config.limits.urls <= self._spent[0] else "bytes"

    def _save(self) -> None:
        if self._spent != self._saved:
            self._saved = self._spent
            self._store.put_state("spent", msgspec.json.encode(self._spent))
