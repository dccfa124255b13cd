"""Our frontier: politeness and an ordering policy, over a store."""

import logging
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from archivecrawl.frontier import health, politeness
from archivecrawl.frontier.budgets import Allowance, Budgets
from archivecrawl.frontier.host_queue import HostQueue
from archivecrawl.frontier.leases import Leases
from archivecrawl.frontier.order import Order
from archivecrawl.frontier.protocol import Frontier, FrontierStatus
from archivecrawl.frontier.store import BY_OPERATOR, NEVER, Store
from archivecrawl.frontier.workbench import Server, Workbench
from archivecrawl.items import Capture, Entry, Hop, Status
from archivecrawl.items.notes import DEAD_UNTIL, noted_addresses
from archivecrawl.items.status import REDIRECTS, UNANSWERED
from archivecrawl.job.job import Job
from archivecrawl.recent import RecentSet
from archivecrawl.urls import authority, hostname

logger = logging.getLogger(__name__)

#: While the network is away, each host is tried at least this often.
_OUTAGE_RETRY = 30
#: More prerequisites in a row than this, and a plug-in must be keeping them from being met.
_MAX_DETOURS = 50


class PoliteFrontier(Frontier):
    def __init__(
        self,
        job: Job,
        store: Store,
        order: Order,
        alert: Callable[[str], None] = logger.warning,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._job = job
        self._store = store
        self._order = order
        self._alert = alert
        self._clock = clock
        self._leases = Leases(store)
        self._workbench = Workbench(self._server_name)
        self._budgets = Budgets(job)
        self._budgets_as_stored = ""
        self._network = health.Network()
        self._in_flight: dict[int, Server] = {}
        self._on_hold: set[str] = set()
        # Most links have been seen a moment ago, and need not trouble the store.
        self._recent = RecentSet()
        self._starved = False
        self._hungry = False

    def add(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            entry.priority += self._ask_order(self._order.priority, entry) or 0
            self._leases.changes.added.append(entry)
            self._starved = self._starved or entry.host not in self._leases.queues

    def next(self) -> Entry | None:
        now = self._clock()
        while turn := self._workbench.next(now):
            queue, server = turn
            entry = self._hand_out(queue, server, now)
            self._workbench.place_server(server)
            if entry:
                return entry
        self._hungry = True
        return None

    def finished(self, capture: Capture) -> bool:
        entry = capture.entry
        queue, server = self._leases.queues[entry.host], self._in_flight.pop(id(entry))
        queue.in_flight -= 1
        server.in_flight -= 1
        if capture.started:
            self._wait_after(capture, queue, server)
        if capture.prerequisite and queue.detours > _MAX_DETOURS:
            capture.status = Status.OTHER_PREREQUISITE_FAILED
        if capture.status == Status.DEFERRED:
            capture.requeued = True
            queue.put_back(entry)
            if capture.prerequisite:
                queue.require(capture.prerequisite)
        elif capture.started:
            self._judge(capture, queue)
        else:
            self._complete(capture, queue)
        self._budgets.came_back(capture, queue.host, self._leases.changes.spent)
        self._add_links(capture)
        self._leases.touch(queue)
        self._workbench.place(queue)
        self._workbench.place_server(server)
        self._starved = self._starved or not queue.has_entries
        return not capture.requeued

    def status(self) -> FrontierStatus:
        offer = self._leases.offer
        pending = (
            offer.pending
            or BY_OPERATOR in offer.held.values()
            or not self._leases.is_settled
            or any(not queue.is_idle for queue in self._leases.queues.values())
        )
        refusing = tuple(host for host, why in offer.held.items() if why == health.REFUSING)
        return FrontierStatus(offer.queued, pending, refusing)

    def notes(self, host: str) -> Mapping[str, Any]:
        return self._leases.queues[host].notes

    def note(self, host: str, learned: Mapping[str, Any]) -> None:
        self._leases.queues[host].notes.update(learned)
        self._leases.changes.notes += [(host, name, value) for name, value in learned.items()]

    def hold(self, host: str) -> None:
        """Fetches nothing more from a host, and keeps its queue, until it is released."""
        self._on_hold.add(host)

    def release(self, host: str) -> None:
        self._on_hold.discard(host)
        self._leases.changes.released.append(host)
        if (queue := self._leases.queues.get(host)) and queue.host.held:
            queue.host.held, queue.host.due = "", self._clock()
            self._leases.touch(queue)

    def next_due(self) -> float | None:
        return self._workbench.next_due()

    def is_starved(self) -> bool:
        return self._starved

    async def open(self) -> None:
        await self._leases.open(self._clock())

    def checkpoint(self) -> bytes:
        self._starved = False
        return self._leases.checkpoint()

    async def acknowledge(self, changes: bytes) -> None:
        if changes:
            await self._leases.apply(changes)
        if (budgets := self._budgets.fingerprint) != self._budgets_as_stored:
            await self._store.reconsider(budgets, health.REFUSING)
            self._budgets_as_stored = budgets
        hungry, self._hungry = self._hungry, False
        await self._leases.renew(self._clock(), hungry=hungry)
        self._budgets.learn(self._leases.offer.spent, self._leases.changes.spent)
        self._workbench.forget_idle_servers(self._clock())
        for queue in self._leases.queues.values():
            self._workbench.place(queue)

    async def close(self) -> None:
        try:
            if self._leases.is_settled:
                await self._leases.give_back(self._clock())
        finally:
            await self._store.close()

    def _server_name(self, queue: HostQueue, entry: Entry) -> str:
        if entry.url.startswith("dns:"):
            return entry.url
        if self._job.config_for(entry.url).politeness.per_address:
            for address in noted_addresses(queue.notes, hostname(entry.url)):
                return address
        return authority(entry.url)

    def _hand_out(self, queue: HostQueue, server: Server, now: float) -> Entry | None:
        """The queue's head, unless a hold or a budget stands in its way."""
        host, head = queue.host, queue.head()
        assert head
        if host.name in self._on_hold:
            self._hold(queue, BY_OPERATOR, NEVER)
            return None
        if host.crawl_delay and queue.in_flight:
            return None
        config = self._job.config_for(head.url)
        allowance = self._budgets.allow(head, config.limits, host, queue.in_flight)
        if allowance is Allowance.UNDECIDED:
            return None
        entry = queue.take()
        if allowance is Allowance.EXHAUSTED:
            self._leases.changes.requeued.append(replace(entry, due=NEVER))
            self._starved = self._starved or not queue.has_entries
            self._workbench.place(queue)
            return None
        queue.in_flight += 1
        server.in_flight += 1
        server.connections = config.politeness.connections
        # With one connection the delay starts when the fetch ends. With more, starts are spaced.
        if server.in_flight < server.connections:
            server.due = now + config.politeness.min_delay
        self._in_flight[id(entry)] = server
        self._budgets.handed_out(entry)
        self._workbench.place(queue)
        return entry

    def _wait_after(self, capture: Capture, queue: HostQueue, server: Server) -> None:
        if capture.url.startswith("dns:"):
            return
        host, delay = queue.host, politeness.delay_after(capture)
        server.due = max(server.due, capture.ended + delay)
        host.crawl_delay = capture.crawl_delay
        host.delay = max(delay, host.crawl_delay)
        host.due = max(host.due, capture.ended + max(host.delay, politeness.retry_after(capture)))

    def _judge(self, capture: Capture, queue: HostQueue) -> None:
        """Decides what an attempt means for its URL, its host and the network."""
        entry, host, rules = capture.entry, queue.host, capture.config.retry
        is_lookup, is_probe = capture.url.startswith("dns:"), entry is queue.probe
        was_away = self._network.is_away(capture.ended, rules.outage)
        if not is_lookup:
            self._network.observe(host, capture)
        if capture.status in UNANSWERED and self._network.is_away(capture.ended, rules.outage):
            if not was_away:
                self._alert("Many hosts fell silent at once. Waiting for the network to return.")
            capture.requeued = True
            queue.put_back(entry)
            host.due = max(host.due, capture.ended + min(rules.delay * 2 + 1, _OUTAGE_RETRY))
            return
        entry.attempts += 1
        retry = politeness.is_worth_retrying(capture) or (is_probe and health.is_bad(capture))
        if retry and entry.attempts < rules.attempts:
            self._retry(capture, queue)
        else:
            self._complete(capture, queue)
        if is_probe:
            capture.annotations.append("probe")
            if not capture.requeued:
                self._conclude_probe(capture, queue)
        elif not is_lookup and (probe := health.observe(host, capture)) and not queue.probe:
            queue.probe = probe
            queue.prerequisites.append(probe)

    def _retry(self, capture: Capture, queue: HostQueue) -> None:
        entry = capture.entry
        capture.requeued = True
        due = capture.ended + politeness.backoff(entry.attempts, capture.config.retry)
        if politeness.holds_up_host(capture):
            queue.host.due = max(queue.host.due, due)
        if not entry.is_prerequisite:
            self._leases.changes.requeued.append(replace(entry, due=due))

    def _complete(self, capture: Capture, queue: HostQueue) -> None:
        entry, changes = capture.entry, self._leases.changes
        if not entry.is_prerequisite and not capture.prerequisite:
            queue.detours = 0
        if entry.is_prerequisite:
            queue.prerequisites = [other for other in queue.prerequisites if other is not entry]
            if entry is queue.probe and not capture.started:
                queue.probe = None
        elif (wait := self._ask_order(self._order.revisit, capture)) is not None:
            changes.requeued.append(replace(entry, attempts=0, due=self._clock() + wait))
            return
        if entry.key:
            changes.done.append((entry.key, entry.host, capture.status in REDIRECTS))

    def _conclude_probe(self, capture: Capture, queue: HostQueue) -> None:
        host, queue.probe = queue.host, None
        if capture.status in UNANSWERED:
            self.note(host.name, {DEAD_UNTIL: capture.ended + health.DEAD_WAIT})
            self._alert(f"{host.name} has stopped answering. Its queue fails untried.")
        elif capture.status in health.REFUSALS or capture.entry.attempts > 1:
            # The host was at fault, so what it refused deserves another chance.
            self._leases.changes.requeued += [replace(e, attempts=0, due=0) for e in host.suspects]
        else:
            host.false_alarms += 1
        host.streak, host.suspects = 0, []
        if capture.status in health.REFUSALS:
            self._hold(queue, health.REFUSING, capture.ended + health.REFUSING_WAIT)
            self._alert(f"{host.name} has begun refusing us ({capture.status}). Its queue is kept.")

    def _hold(self, queue: HostQueue, reason: str, until: float) -> None:
        queue.host.held, queue.host.due = reason, max(queue.host.due, until)
        queue.drop_entries()
        if not queue.in_flight:
            queue.prerequisites, queue.probe = [], None
        self._leases.touch(queue)

    def _add_links(self, capture: Capture) -> None:
        recent, follow = self._recent, capture.entry.follow
        # Only the store knows whether a redirect to a URL already seen is a bounce.
        self.add(
            follow(link)
            for link in capture.accepted
            if recent.add(link.url) or link.hop is Hop.REDIRECT
        )

    def _ask_order(self, method: Callable[[Any], Any], subject: Entry | Capture) -> Any:
        """The policy may be a user's, and a fault in it must not lose the URL."""
        try:
            return method(subject)
        except Exception:
            logger.exception("The ordering policy failed on %s", subject.url)
            return None
