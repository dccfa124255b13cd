"""The built-in frontier, with a queue for each host: Heritrix's WorkQueueFrontier."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from msgspec.structs import replace

from archivecrawl.common.http.spool import IN_MEMORY
from archivecrawl.common.recent import RECENT_URLS, RecentSet
from archivecrawl.common.status import TEMPORARY_REDIRECTS, Status
from archivecrawl.common.time_slice import Pace
from archivecrawl.common.urls import authority, hostname
from archivecrawl.frontier.bounces import Bounces
from archivecrawl.frontier.budgets import Allowance, Budgets
from archivecrawl.frontier.domain_budgets import DomainBudgets
from archivecrawl.frontier.importance import Cash, ImportanceOrder
from archivecrawl.frontier.order import Order
from archivecrawl.frontier.outcomes import Outcomes
from archivecrawl.frontier.politeness import delays
from archivecrawl.frontier.politeness.gate import HostGate
from archivecrawl.frontier.politeness.health import REFUSING, may_run_ahead
from archivecrawl.frontier.politeness.ready_queues import ADDRESS, ReadyQueues, Server
from archivecrawl.frontier.protocol import Frontier, FrontierStatus
from archivecrawl.frontier.revisit import RevisitOrder
from archivecrawl.frontier.stores.host_queue import HostQueue
from archivecrawl.frontier.stores.leases import Leases
from archivecrawl.frontier.stores.protocol import BY_OPERATOR, NEVER, Store
from archivecrawl.frontier.traps.learner import DEMOTED, Traps
from archivecrawl.items import MINOR, Capture, Entry, Hop, known_addresses
from archivecrawl.job.job import Job

logger = logging.getLogger(__name__)

#: How many responses may await reading and writing while their hosts are fetched from again.
_MAX_UNFINISHED = 64


class HostQueueFrontier(Frontier):
    """Hands out URLs politely, from the hosts that this worker has leased from the store.

    `next` and `finished` use only memory. `checkpoint` encodes their changes for the ledger, and
    after the commit `acknowledge` applies them to the store and refills the queues.
    """

    def __init__(
        self,
        job: Job,
        store: Store,
        order: Order,
        alert: Callable[[str], None] = logger.warning,
        clock: Callable[[], float] = time.time,
        gate: HostGate | None = None,
        report_left: Callable[[Entry, str], None] = lambda entry, rule: None,
    ) -> None:
        self._job = job
        self._store = store
        self._order = order
        self._cash = Cash() if isinstance(order, ImportanceOrder) else None
        self._clock = clock
        self._gate = gate
        self._leases = Leases(store)
        self._ready_queues = ReadyQueues(self._server_name, self._min_delay)
        self._outcomes = Outcomes(self._leases, order, alert, clock)
        self.traps = Traps(job, self._leases, clock)
        self._report_left = report_left
        self.bounces = Bounces(self.add, self._reopen)
        #: The queues paused for a bounce: since the last checkpoint, and from before it.
        self._awaiting: list[HostQueue] = []
        self._awaited: list[HostQueue] = []
        self._budgets = Budgets(job)
        self._budgets_as_stored = ""
        self._domains = DomainBudgets(job, store, self._leases, alert)
        self._in_flight = 0
        #: By `id(entry)`: the server of each fetch that still takes up a connection.
        self._connected: dict[int, Server] = {}
        self._on_hold: set[str] = set()
        is_endless = isinstance(order, RevisitOrder)
        #: The kinds of hold that keep the crawl from ending. An endless crawl can wait for any.
        self._waits_out = (BY_OPERATOR, REFUSING) if is_endless else (BY_OPERATOR,)
        # Most links were queued a moment ago, and need not be sent to the store again.
        self._recent = RecentSet(RECENT_URLS)
        #: The links of finished captures that there has not yet been time to queue, in order.
        self._backlog: deque[Iterator[None]] = deque()
        self._starved = False
        self._has_idle_connections = False
        self._has_stale_delays = False

    def add(self, entries: Iterable[Entry]) -> None:
        added, queues = self._leases.changes.added, self._leases.queues
        for entry in entries:
            try:
                entry.priority += int(self._order.priority(entry))
            except Exception:
                logger.exception("The ordering policy failed on %s", entry.url)
            entry.priority -= self._order.point if entry.hint == MINOR else 0
            added.append(entry)
            self._starved = self._starved or not queues

    def next(self) -> Entry | None:
        now = self._clock()
        if now > self._leases.valid_until or not self._run_allows_another():
            return None
        while ready := self._ready_queues.next(now):
            queue, server = ready
            entry = self._hand_out(queue, server, now)
            self._ready_queues.schedule_server(server)
            if entry:
                return entry
        self._has_idle_connections = True
        return None

    def answered(self, capture: Capture) -> None:
        has_room = self._in_flight - len(self._connected) < _MAX_UNFINISHED
        queue = self._leases.queues[capture.entry.host]
        is_light = has_room and capture.size <= IN_MEMORY and _can_release_host(capture)
        may_go_on = is_light and may_run_ahead(queue.host, capture, queue.in_flight)
        if may_go_on and not self.traps.is_wary_of(queue):
            capture.host_released = True
            self._disconnect(capture, queue)

    def finished(self, capture: Capture) -> bool:
        queue = self._leases.queues[capture.entry.host]
        queue.in_flight -= 1
        self._in_flight -= 1
        self._disconnect(capture, queue)
        self._outcomes.settle(capture, queue)
        if capture.status == Status.OUT_OF_SCOPE:
            # The store forgets the URL, so that a later link may bring it in.
            self._recent.discard(capture.url)
        self._budgets.charge(capture, queue.host, self._leases.changes.spent)
        self._domains.charge(capture)
        self.traps.learn(capture, queue)
        is_bounce = not capture.requeued and self.bounces.observe(capture)
        self._backlog.append(self._add_links(capture, is_bounce=is_bounce))
        if len(self._backlog) == 1:
            self._work_off_backlog(Pace())
        if is_bounce:
            queue.awaits_redirect = self._starved = True
            self._awaiting.append(queue)
        self._leases.touch(queue)
        self._ready_queues.schedule(queue)
        self._starved = self._starved or not queue.has_entries
        return not capture.requeued

    def status(self) -> FrontierStatus:
        grant, queues = self._leases.grant, self._leases.queues.values()
        has_work = (
            grant.pending
            or any(why in self._waits_out for why in grant.held.values())
            or any(not queue.is_idle for queue in queues)
        )
        at_limit = has_work and self._budgets.run_allows(0) is Allowance.EXHAUSTED
        return FrontierStatus(
            grant.queued,
            pending=(has_work and not at_limit) or not self._leases.is_settled,
            refusing=tuple(host for host, why in grant.held.items() if why == REFUSING),
            at_limit=at_limit,
            seed_outcomes=self._budgets.seed_outcomes,
            waiting=self._gate.describe() if self._gate else "",
        )

    def host_data(self, host: str) -> Mapping[str, Any]:
        return self._leases.queues[host].host_data

    def update_host_data(self, host: str, updates: Mapping[str, Any]) -> None:
        self._leases.update_host_data(self._leases.queues[host], updates)

    def hold(self, host: str) -> None:
        """Fetches nothing more from a host, and keeps its queue, until it is released."""
        self._on_hold.add(host)
        if queue := self._leases.queues.get(host):
            self._leases.hold(queue, BY_OPERATOR, NEVER)

    def release(self, host: str) -> None:
        self._on_hold.discard(host)
        self._leases.release(host, self._clock())

    def reconsider_delays(self) -> None:
        """From the next checkpoint on, each host waits only as long as the settings now ask."""
        self._has_stale_delays = True

    def next_due(self) -> float | None:
        return self._ready_queues.next_due() if self._clock() < self._leases.valid_until else None

    def is_starved(self) -> bool:
        return self._starved

    async def open(self) -> None:
        await self._leases.open(self._clock())

    async def catch_up(self) -> None:
        pace = Pace()
        while self._backlog:
            await pace.wait()
            self._work_off_backlog(pace)

    def checkpoint(self) -> bytes:
        while self._backlog:
            self._work_off_backlog(Pace())
        self._starved = False
        self._awaited += self._awaiting
        self._awaiting.clear()
        self.traps.save()
        if self._cash:
            self._cash.pay(self._leases.changes)
        return self._leases.checkpoint()

    async def acknowledge(self, changes: bytes) -> None:
        if changes:
            await self._leases.apply(changes)
        if (
            budgets := self._budgets.fingerprint + self.traps.fingerprint
        ) != self._budgets_as_stored:
            await self._store.wake_blocked(budgets, REFUSING)
            self._budgets_as_stored = budgets
        if self._has_stale_delays:
            await self._shorten_delays()
        has_idle_connections, self._has_idle_connections = self._has_idle_connections, False
        if self._cash and not has_idle_connections:
            self._leases.make_room_for_better()
        claims = self._ready_queues.claims(self._clock(), alone=self._leases.grant.workers == 1)
        await self._leases.renew(self._clock(), claims, has_idle_connections=has_idle_connections)
        grant = self._leases.grant
        if grant.rewound:
            self._recent.clear()
        self._budgets.learn(grant.spent, self._leases.changes.spent, grant.workers)
        await self._domains.refresh()
        self._ready_queues.grant(claims, grant.granted, alone=grant.workers == 1)
        while self._awaited:
            queue = self._awaited.pop()
            queue.awaits_redirect = queue in self._awaiting
        for queue in self._leases.queues.values():
            self._ready_queues.schedule(queue)
        if self._cash:
            self._ready_queues.rank_again()

    async def close(self) -> None:
        try:
            if self._leases.is_settled:
                await self._leases.give_back(self._clock())
        finally:
            await self._store.close()

    async def _shorten_delays(self) -> None:
        """Wakes every host early. `_hand_out` sends back to sleep those that must wait longer."""
        now, min_delay = self._clock(), self._job.config.politeness.min_delay
        self._has_stale_delays = False
        for queue in self._leases.queues.values():
            host = queue.host
            host.delay = min(host.delay, min_delay)
            host.due = host.due if host.held else min(host.due, now + min_delay)
        self._ready_queues.reschedule(now, min_delay)
        await self._store.shorten_delays(now, min_delay)

    def _run_allows_another(self) -> bool:
        return self._budgets.run_allows(self._in_flight) is Allowance.GRANTED

    def _server_name(self, queue: HostQueue, entry: Entry) -> str:
        if entry.url.startswith("dns:"):
            return entry.url
        if self._job.config_for(entry.url).politeness.per_address:
            for address in known_addresses(queue.host_data, hostname(entry.url)):
                return ADDRESS + address
        return authority(entry.url)

    def _min_delay(self, entry: Entry) -> float:
        return self._job.config_for(entry.url).politeness.min_delay

    def _hand_out(self, queue: HostQueue, server: Server, now: float) -> Entry | None:
        """The queue's head, unless a hold, a trap or a budget stands in its way."""
        host, head = queue.host, queue.head()
        assert head
        if host.name in self._on_hold:
            self._leases.hold(queue, BY_OPERATOR, NEVER)
            return None
        if host.crawl_delay and queue.in_flight:
            return None
        config = self._job.config_for(head.url)
        asked = self._gate.due(host.name, config.politeness) if self._gate else 0
        if (due := max(asked, delays.due_under(config.politeness, host))) > now:
            host.due = due
            self._leases.touch(queue)
            self._ready_queues.schedule(queue)
            return None
        allowance = self._budgets.allow(head, config.limits, host, queue.in_flight)
        budget = ""
        if allowance is Allowance.GRANTED:
            allowance, budget = self._domains.allow(head, config.limits, queue)
        if allowance is Allowance.UNDECIDED:
            return None
        entry = queue.take()
        is_trap = self._sets_aside(entry, queue)
        if is_trap or allowance is Allowance.EXHAUSTED:
            if not is_trap:
                self._hold_back(entry, queue, budget)
            self._starved = self._starved or not queue.has_entries
            self._ready_queues.schedule(queue)
            return None
        queue.in_flight += 1
        server.in_flight += 1
        server.served += 1
        server.connections = config.politeness.connections
        # With one connection the delay starts when the fetch ends. With more, starts are spaced.
        if server.in_flight < server.connections:
            server.due = now + config.politeness.min_delay
        if host.delay < config.politeness.min_delay:
            host.delay = config.politeness.min_delay
            self._leases.touch(queue)
        self._in_flight += 1
        self._connected[id(entry)] = server
        self._budgets.handed_out(entry)
        self._domains.handed_out(entry, queue)
        self.bounces.handed_out(entry)
        self._ready_queues.schedule(queue)
        return entry

    def _sets_aside(self, entry: Entry, queue: HostQueue) -> bool:
        """Gives the entry back to the store if it is to be left or demoted."""
        changes, rule = self._leases.changes, self.traps.judge(entry, queue)
        if rule == DEMOTED:
            changes.requeued.append(self._demoted(entry))
        elif rule:
            changes.left.append(self._demoted(entry))
            # A better link may yet bring it in: an embed, or a link on a page with new content.
            self._recent.discard(entry.url)
            self._report_left(entry, rule)
        return bool(rule)

    def _demoted(self, entry: Entry) -> Entry:
        priority = entry.priority - self._order.demotion
        return replace(entry, priority=priority, due=0, is_demoted=True)

    def _hold_back(self, entry: Entry, queue: HostQueue, budget: str) -> None:
        """Gives an over-budget entry back to the store. `budget` is a domain's key, or empty."""
        self._leases.changes.requeued.append(replace(entry, due=NEVER, held_back_by=budget))
        if budget:
            self._domains.hold_back(entry, self._job.config_for(entry.url).limits, queue, budget)
        if queue.host.held_back_by != budget:
            queue.host.held_back_by = budget
            self._leases.touch(queue)

    def _disconnect(self, capture: Capture, queue: HostQueue) -> None:
        if server := self._connected.pop(id(capture.entry), None):
            server.in_flight -= 1
            if capture.started and not capture.is_lookup:
                _start_delay(capture, queue, server)
                if self._gate:
                    self._gate.record(capture)
            self._ready_queues.schedule_server(server)

    def _reopen(self, keys: Iterable[str]) -> None:
        self._leases.changes.reopened += keys

    def _work_off_backlog(self, pace: Pace) -> None:
        while self._backlog:
            for _ in self._backlog[0]:
                if pace.is_due():
                    return
            self._backlog.popleft()

    def _add_links(self, capture: Capture, *, is_bounce: bool) -> Iterator[None]:
        """Queues a capture's links, one at each step."""
        if self._cash:
            self._cash.split(capture)
        if capture.urgent:
            self.add(capture.urgent)
            self._leases.changes.raised += [(each.key, each.priority) for each in capture.urgent]
        unknown = self._recent.unknown([link.url for link in capture.accepted])
        # Only the store knows whether a redirect to a URL already seen is a bounce.
        redirect = Hop.REDIRECT
        links = [
            link
            for link in capture.accepted
            if link.url in unknown or link.hop is redirect or link.variant
        ]
        for link in links:
            if self.traps.would_leave_again(link, capture):
                continue
            # A guess or a provisional link is remembered apart, so that it hides no real link.
            is_apart = link.hop is Hop.SPECULATIVE or link.is_provisional
            name = f"?{link.url}" if is_apart else link.variant + link.url
            if self._recent.add(name) or link.hop is redirect:
                self.add([entry := capture.follow(link)])
                if is_bounce and link.hop is redirect:
                    entry.priority = max(entry.priority, capture.entry.priority) + 1
            yield


def _can_release_host(capture: Capture) -> bool:
    """Whether the host may be fetched from again now, as finishing this capture changes nothing."""
    limits = capture.config.limits
    counts_bytes = limits.bytes or limits.bytes_per_host or limits.bytes_per_seed
    counts_bytes = counts_bytes or limits.bytes_per_domain
    is_plain = 200 <= capture.status < 400 and not capture.entry.is_prerequisite
    may_bounce = capture.status in TEMPORARY_REDIRECTS
    return is_plain and not (capture.host_data_updates or counts_bytes or may_bounce)


def _start_delay(capture: Capture, queue: HostQueue, server: Server) -> None:
    """Starts the waits that follow a fetch."""
    host, delay = queue.host, delays.delay_after(capture)
    server.due = max(server.due, capture.ended + delay)
    host.crawl_delay = capture.crawl_delay
    host.last_ended, host.last_took = capture.ended, delays.load_of(capture)
    host.delay = max(delay, host.crawl_delay)
    if asked := delays.retry_after(capture):
        host.closed_until = max(host.closed_until, capture.ended + asked)
    host.due = max(host.due, capture.ended + host.delay, host.closed_until)
