"""The interface of a store, which keeps the frontier's seen-set and queues.

A store leases each host to one worker at a time, and shows that worker the front of the host's
queue. Nothing leaves a queue until it is acknowledged as done, so a crash has nothing to undo.

`Changes` move a key between the states below, and no other move exists. The rules must run
atomically, so sqlite.py and redis/apply.lua each have them; tests/frontier/contract/ tests
both. "Guessed" is queued by hop X; "waiting" is redirected and queued for a revisit. An entry
that is "left" is kept, but is in no queue and no count.

    Change        From             To
    credited      queued, guessed  the same, with more cash and the priority for it
    added         unseen           queued or guessed
    added, not X  guessed, left    queued, as the new entry
    added by R    redirected       queued, at most MAX_BOUNCES times until `reopened`
    added by R    waiting          queued and due now, unless it is over budget
    raised        queued and due   the same, with a higher priority
    done          any              done or redirected
    dismissed     queued, guessed  unseen, unless an entry with other hops replaced it
    requeued      redirected       waiting
    requeued      any other        queued or guessed, as the new entry
    left          queued, guessed  left, as the new entry
    recalled      left             queued or guessed
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from archivecrawl.items import Entry

#: The due time of what waits for the operator: a held host, or an entry that is over its budget.
NEVER = 1e18

#: `HostState.held` for a host that the operator holds.
BY_OPERATOR = "operator"

#: Two counts that are kept as the seeds' are, under names that no seed has: the whole run's URLs
#: and bytes, and how many of its seeds were captured and how many were not.
WHOLE_RUN = "*"
SEED_OUTCOMES = "*seeds"

#: How often a URL that redirected is fetched again because another redirects back to it.
MAX_BOUNCES = 3

#: The priority that an entry gains when its cash doubles. Among hosts, that is a minute's waiting.
DOUBLING = 60


def cash_priority(cash: float) -> int:
    """It rises in steps, so that most credits leave a queue's order as it is."""
    return math.frexp(cash)[1] * DOUBLING


class HostState(Struct, omit_defaults=True):
    """A host's delays, health and budget, which go with its queue from worker to worker."""

    name: str
    #: No fetch starts before this time.
    due: float = 0
    #: The latest delay between fetches, to be waited out after a crash.
    delay: float = 0
    crawl_delay: float = 0
    #: When the last fetch ended, how long it took, and the end of any back-off after a failure.
    #: From these the wait is worked out again when the settings have changed.
    last_ended: float = 0
    last_took: float = 0
    backoff_until: float = 0
    #: Why the crawl does not wait for this host; empty if it does.
    held: str = ""
    #: The end of its own Retry-After, which holds even when it is tried again early.
    closed_until: float = 0
    #: A URL that it served, to ask for again when it seems to have stopped serving.
    last_good: str = ""
    #: The bad outcomes since the last good one, and the entries that had them.
    streak: int = 0
    suspects: list[Entry] = []
    #: When the last bad attempt began.
    failed_at: float = 0
    #: How many times a streak turned out to be the fault of its URLs.
    false_alarms: int = 0
    #: URLs and bytes, by the path prefix whose budget they count towards.
    spent: dict[str, tuple[int, int]] = {}
    #: Its place among the hosts that count for its domain's budget, from 1; 0 if it has none.
    number_in_domain: int = 0
    #: A seed is on it, so its domain's budget for hosts does not apply.
    is_seeded: bool = False
    #: The key of the domain's budget that last held back one of its URLs.
    held_back_by: str = ""

    def back_off(self, until: float) -> None:
        self.due, self.backoff_until = max(self.due, until), max(self.backoff_until, until)


class Changes(Struct, omit_defaults=True):
    """One checkpoint's changes, applied all or none, and in the order of these fields."""

    #: Counts up from one for each worker, so that a repeat can be recognised.
    number: int = 0
    #: Key, host, and whether it redirected.
    done: list[tuple[str, str, bool]] = []
    #: Key, host and hops of unfetched guesses, out-of-scope URLs, and URLs requeued at the back.
    dismissed: list[tuple[str, str, str]] = []
    requeued: list[Entry] = []
    #: Traps and tools, which are not to be fetched unless their host is recalled.
    left: list[Entry] = []
    #: The keys whose bounce counts go back to zero.
    reopened: list[str] = []
    #: By key, the cash to add to an entry if it is queued.
    credited: dict[str, float] = {}
    added: list[Entry] = []
    #: Key and least priority, for an entry that may be queued already.
    raised: list[tuple[str, int]] = []
    hosts: list[HostState] = []
    #: Host data: host, name and value.
    notes: list[tuple[str, str, Any]] = []
    #: URLs and bytes to add to a seed's count.
    spent: dict[str, tuple[int, int]] = {}
    #: Hosts that are no longer held.
    released: list[str] = []
    #: Hosts whose left entries are queued again.
    recalled: list[str] = []
    #: URLs and bytes to add to a registered domain's count.
    spent_by_domain: dict[str, tuple[int, int]] = {}
    #: A domain, and another that it links to. Each pair counts once, however often it is given.
    domain_links: list[tuple[str, str]] = []
    #: The key of an over-budget entry, its domain, and how many linking domains make it due.
    held_back: list[tuple[str, str, int]] = []


class Refill(NamedTuple):
    """Asks for the front of a leased host's queue."""

    size: int
    #: Send the entries even if the queue has gained nothing since the last time.
    anyway: bool


class LeaseRequest(NamedTuple):
    """What a worker asks of the store after each checkpoint."""

    now: float
    #: The hosts that the worker keeps. Any other that it had is free again.
    keep: dict[str, Refill]
    #: How many more hosts to lease, of those due by `horizon`, and how many entries of each.
    lease: int
    horizon: float
    size: int
    #: The IP addresses that only this worker is to fetch from. Any other is free again.
    claims: Sequence[str] = ()


class LeaseGrant(Struct):
    """The store's answer to a `LeaseRequest`."""

    #: The new hosts, each with its host data.
    leased: list[tuple[HostState, dict[str, Any]]] = []
    #: The due entries at the front of a queue: highest priority first, then oldest first.
    fronts: dict[str, list[Entry]] = {}
    #: Whether hosts that are due remain for someone to lease.
    crowded: bool = False
    queued: int = 0
    #: Whether any entry, of any worker, is not done and not waiting for the operator.
    pending: bool = True
    #: Held hosts that have a queue, each with the reason.
    held: dict[str, str] = {}
    #: The seeds' counts that have changed since the last grant.
    spent: dict[str, tuple[int, int]] = {}
    #: How many workers there are, and the most hosts that each should have.
    workers: int = 1
    share: int = 0
    #: The claims that no other worker had made.
    granted: list[str] = []
    #: The hosts that the worker meant to keep, but whose lease had run out.
    lost: list[str] = []
    #: The store has gone back to before the worker's last changes, which will have to be redone.
    rewound: bool = False
    #: How many seconds ago the oldest of the leases was renewed, if a shard is slow to answer.
    age: float = 0


class DomainCounts(Struct, array_like=True, gc=False):
    """What a registered domain has spent, and how many others link to it."""

    urls: int = 0
    bytes: int = 0
    linking_domains: int = 0
    #: 1 once the operator has been told that a budget is spent.
    is_reported: int = 0
    #: How many of its hosts have been numbered, whether or not they were admitted.
    hosts: int = 0


class DomainRequest(NamedTuple):
    """What a worker with budgets for domains asks after each renewal."""

    #: The domains whose counts it wants.
    domains: list[str]
    #: Hosts to number, each with its domain. A host keeps its first number.
    hosts: list[tuple[str, str]]
    #: The domains that have spent a budget.
    spent: list[str]


class DomainGrant(Struct, array_like=True):
    """The store's answer to a `DomainRequest`, in the request's order."""

    #: None, and the number 0, for what a shard that is slow or down has yet to say.
    counts: list[DomainCounts | None]
    numbers: list[int]
    #: The spent domains that no worker had named before.
    unreported: list[str]


class Store(Protocol):
    """The durable part of the frontier, which workers can share."""

    #: How many seconds a worker's hosts stay its own after each renewal.
    lease: float

    async def open(self, now: float) -> int:
        """Returns the number of this worker's last changes.

        Any host that it still has is made to wait out its delay: the last fetch before a crash
        was never recorded, and may have ended a moment ago.
        """

    async def wake_blocked(self, budgets: str, held: str) -> None:
        """Makes the hosts held for `held` due; and if `budgets` is new, all that waits for it.

        That is the entries that are over budget, and those that were left.
        """

    async def shorten_delays(self, now: float, longest: float) -> None:
        """Makes each host that is not held due within `longest` seconds, for a worker to judge."""

    async def apply(self, changes: Changes) -> None:
        """Of a host that is no longer the worker's, only the links that were found count."""

    async def renew_leases(self, request: LeaseRequest) -> LeaseGrant: ...

    async def count_domains(self, request: DomainRequest) -> DomainGrant: ...

    async def close(self) -> None: ...
