"""Budgets for each registered domain, which grow as other domains link to it: IRLbot's STAR."""

import math
import re
from collections import Counter
from collections.abc import Callable

from archivecrawl.common.recent import RecentSet
from archivecrawl.common.urls import authority, hostname
from archivecrawl.common.urls.parts import registered_domain
from archivecrawl.frontier.budgets import Allowance, allowance, cost, spend
from archivecrawl.frontier.stores.host_queue import HostQueue
from archivecrawl.frontier.stores.leases import Leases
from archivecrawl.frontier.stores.protocol import DomainCounts, DomainRequest, Store
from archivecrawl.items import Capture, Entry, Hop, is_from_seed
from archivecrawl.job.config.frontier import BudgetsConfig
from archivecrawl.job.job import Job

#: A budget doubles when this many domains link to its domain, and whenever their number doubles.
_FIRST_DOUBLING = 10
#: A domain may have this many times the hosts that it is allowed before its other budgets shrink.
_SPARE_HOSTS = 2
#: What a page needs in order to replay: an embed and two more steps, as from a frame to a style
#: sheet to a font. Deeper ones are budgeted, since frames can nest without end.
_PART_OF_PAGE = re.compile(r"(?:^|[LPS])[XIMR]*E(?:R*[EXM]){0,2}R*$")


def growth(linking_domains: int) -> int:
    """What a domain's budgets are multiplied by.

    Each growth queues the domain's held-back URLs again, so it comes in few and large steps.
    """
    return 1 << (linking_domains // _FIRST_DOUBLING).bit_length()


def budget(key: str, limits: BudgetsConfig, counts: DomainCounts) -> int:
    """A domain's budget under one of the `limits`, or 0 for none.

    A link farm makes up hosts without end, and its text may pass for content. So a domain with far
    more hosts than its links have earned gets that much less of URLs and bytes.
    """
    factor: float = growth(counts.linking_domains)
    earned_hosts = limits.hosts_per_domain * factor * _SPARE_HOSTS
    if key != "hosts_per_domain" and 0 < earned_hosts < counts.hosts:
        factor *= earned_hosts / counts.hosts
    limit: int = getattr(limits, key)
    return math.ceil(limit * factor)


def domain_of(host: str) -> str:
    """The registered domain of a queue's name, which may have a port."""
    return registered_domain(hostname(f"http://{host}"))


class DomainBudgets:
    """Applies the budgets to the leased hosts. The counts of other domains stay in the store."""

    def __init__(
        self, job: Job, store: Store, leases: Leases, alert: Callable[[str], None]
    ) -> None:
        self._job = job
        self._store = store
        self._leases = leases
        self._alert = alert
        self._is_on = self._has_budgets()
        #: The counts as the store last gave them, and what this worker has spent beyond those.
        self._stored: dict[str, DomainCounts | None] = {}
        self._spent_since: dict[str, tuple[int, int]] = {}
        self._in_flight: Counter[str] = Counter()
        #: By `id(entry)`: the domain of each fetch that `_in_flight` counts.
        self._handed_out: dict[int, str] = {}
        self._recent_links = RecentSet()
        #: By domain, the alert to raise unless another worker or an earlier process has.
        self._alerts: dict[str, str] = {}

    def allow(self, entry: Entry, limits: BudgetsConfig, queue: HostQueue) -> tuple[Allowance, str]:
        """Whether the entry may be fetched; and if it may not, the key of the spent budget."""
        if not limits.bind_domains or _is_exempt(entry):
            return Allowance.GRANTED, ""
        domain, counts = _domain(queue), self._stored.get(_domain(queue))
        if counts is None or _needs_number(entry, limits, queue):
            return Allowance.UNDECIDED, ""
        is_seeded = queue.host.is_seeded or is_from_seed(entry.hops)
        number = 0 if is_seeded else queue.host.number_in_domain
        if 0 < budget("hosts_per_domain", limits, counts) < number:
            return Allowance.EXHAUSTED, "hosts_per_domain"
        urls, size = self._spent_since.get(domain, (0, 0))
        if 0 < budget("bytes_per_domain", limits, counts) <= counts.bytes + size:
            return Allowance.EXHAUSTED, "bytes_per_domain"
        most, in_flight = budget("urls_per_domain", limits, counts), self._in_flight[domain]
        if allowance((counts.urls + urls, 0), 0, most, 0) is Allowance.EXHAUSTED:
            return Allowance.EXHAUSTED, "urls_per_domain"
        # Until the store is next heard from, a worker may use its share of what is left.
        share = math.ceil((most - counts.urls) / self._leases.grant.workers)
        return Allowance.UNDECIDED if most and urls + in_flight >= share else Allowance.GRANTED, ""

    def hold_back(self, entry: Entry, limits: BudgetsConfig, queue: HostQueue, key: str) -> None:
        """Has the store queue an over-budget entry again when its domain's budgets next grow."""
        domain = _domain(queue)
        counts = self._stored[domain]
        assert counts
        factor = growth(counts.linking_domains)
        self._leases.changes.held_back.append((entry.key, domain, _FIRST_DOUBLING * factor))
        if not counts.is_reported and domain not in self._alerts:
            self._alerts[domain] = (
                f"{domain} has spent its budget of {budget(key, limits, counts):,} "
                f"(limits.{key}). The rest stays queued until you raise that, or until "
                f"{_FIRST_DOUBLING * factor:,} other domains link to it "
                f"({counts.linking_domains:,} so far)."
            )
            if key == "hosts_per_domain" and (limits.urls_per_domain or limits.bytes_per_domain):
                self._alerts[domain] += " If it has many more hosts, its other budgets shrink."

    def handed_out(self, entry: Entry, queue: HostQueue) -> None:
        if self._is_on and not entry.is_prerequisite:
            queue.host.is_seeded = queue.host.is_seeded or is_from_seed(entry.hops)
            domain = self._handed_out[id(entry)] = _domain(queue)
            self._in_flight[domain] += 1

    def charge(self, capture: Capture) -> None:
        """Counts an attempt for its domain, and its links for the domains that they lead to."""
        domain = self._handed_out.pop(id(capture.entry), None)
        if domain is None:
            return
        self._in_flight[domain] -= 1
        if not self._in_flight[domain]:
            del self._in_flight[domain]
        changes = self._leases.changes
        if any(amount := cost(capture)):
            spend(self._spent_since, domain, amount)
            spend(changes.spent_by_domain, domain, amount)
        # Every parked domain links to its registrar, which has not earned that.
        if capture.stand_in:
            return
        for host in {authority(link.url) for link in capture.accepted if link.hop is Hop.LINK}:
            target = domain_of(host)
            if target != domain and self._recent_links.add(f"{domain} {target}"):
                changes.domain_links.append((domain, target))

    async def refresh(self) -> None:
        """Reads the counts of the leased hosts' domains. Call it after each renewal."""
        self._is_on = self._has_budgets()
        if not self._is_on:
            return
        if self._leases.grant.rewound:
            self._recent_links.clear()
        queues = list(self._leases.queues.values())
        unnumbered = [queue for queue in queues if self._awaits_number(queue)]
        alerts = dict(self._alerts)
        request = DomainRequest(
            list({_domain(queue) for queue in queues}),
            [(queue.host.name, _domain(queue)) for queue in unnumbered],
            list(alerts),
        )
        if not any(request):
            return
        grant = await self._store.count_domains(request)
        self._stored = dict(zip(request.domains, grant.counts, strict=True))
        self._spent_since = dict(self._leases.changes.spent_by_domain)
        for queue, number in zip(unnumbered, grant.numbers, strict=True):
            queue.host.number_in_domain = number
        for domain in alerts:
            del self._alerts[domain]
        for domain in grant.unreported:
            self._alert(alerts[domain])

    def _awaits_number(self, queue: HostQueue) -> bool:
        head = None if queue.host.number_in_domain or queue.host.is_seeded else queue.head()
        if head is None or _is_exempt(head):
            return False
        return _needs_number(head, self._job.config_for(head.url).limits, queue)

    def _has_budgets(self) -> bool:
        config = self._job.config
        return config.limits.bind_domains or any(o.limits.bind_domains for o in config.overrides)


def _domain(queue: HostQueue) -> str:
    if not queue.domain:
        queue.domain = domain_of(queue.host.name)
    return queue.domain


def _is_exempt(entry: Entry) -> bool:
    return entry.is_prerequisite or entry.is_render or bool(_PART_OF_PAGE.search(entry.hops))


def _needs_number(entry: Entry, limits: BudgetsConfig, queue: HostQueue) -> bool:
    """Whether the host has yet to be counted among its domain's. A seed's host never is."""
    is_settled = queue.host.number_in_domain or queue.host.is_seeded or is_from_seed(entry.hops)
    return bool(limits.hosts_per_domain and not is_settled)
