"""What one host, or one seed, may cost."""

from collections import Counter
from enum import Enum, auto

from archivecrawl.frontier.store import Host
from archivecrawl.items import Capture, Entry
from archivecrawl.job.config.frontier import BudgetsConfig
from archivecrawl.job.job import Job

Spent = dict[str, tuple[int, int]]


class Allowance(Enum):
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
    def __init__(self, job: Job) -> None:
        self._job = job
        self._by_seed: Spent = {}
        self._seeds_in_flight: Counter[str] = Counter()

    @property
    def fingerprint(self) -> str:
        """Differs when a budget does."""
        overrides = [(o.match, o.limits) for o in self._job.config.overrides]
        return repr((self._job.config.limits, overrides))

    def allow(self, entry: Entry, limits: BudgetsConfig, host: Host, in_flight: int) -> Allowance:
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

    def handed_out(self, entry: Entry) -> None:
        self._seeds_in_flight[entry.seed] += 1

    def came_back(self, capture: Capture, host: Host, unsaved: Spent) -> None:
        """Charges an attempt. A seed's share is also added to `unsaved`, for the store."""
        seed, limits = capture.entry.seed, capture.config.limits
        self._seeds_in_flight[seed] -= 1
        if not self._seeds_in_flight[seed]:
            del self._seeds_in_flight[seed]
        amount = cost(capture)
        spend(host.spent, self._job.overrides.budget_prefix(capture.url), amount)
        # Seeds can be millions, so they are counted only while they have a budget.
        if limits.urls_per_seed or limits.bytes_per_seed:
            spend(self._by_seed, seed, amount)
            spend(unsaved, seed, amount)

    def learn(self, saved: Spent, unsaved: Spent) -> None:
        """Takes over the store's counts, which include other workers' and earlier processes'."""
        for seed, amount in saved.items():
            self._by_seed[seed] = amount
            spend(self._by_seed, seed, unsaved.get(seed, (0, 0)))
