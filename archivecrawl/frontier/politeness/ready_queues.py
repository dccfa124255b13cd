"""Picks the queue to fetch from next, as Heritrix's ready and snoozed queues do.

A queue is snoozed until its host is due, and then waits at the server of its next entry. A server
is snoozed until its own delay is over and it has a free connection. It is then ready, and the
server that has waited longest goes first.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from heapq import heapify, heappop, heappush
from itertools import count

from archivecrawl.frontier.stores.host_queue import HostQueue
from archivecrawl.items import Entry

#: Marks a server that is an IP address, shared by hosts that any worker may have.
ADDRESS = "address:"

#: A worker lets others have an address after this many fetches.
_FETCHES_PER_LEASE = 100


@dataclass(slots=True, eq=False)
class Server:
    """What a delay and a connection limit apply to: usually one host, with one queue.

    Queues share one if politeness goes by address, or a robots.txt redirects to another host.
    """

    #: A host comes with its lease, but an address has to be claimed.
    is_ours: bool
    served: int = 0
    queues: deque[HostQueue] = field(default_factory=deque)
    due: float = 0
    ready_since: float = 0
    connections: int = 1
    in_flight: int = 0
    is_scheduled: bool = False


class ReadyQueues:
    """Keeps queues and servers in heaps, so that a waiting host costs the others nothing."""

    def __init__(
        self, server_name: Callable[[HostQueue, Entry], str], min_delay: Callable[[Entry], float]
    ) -> None:
        self._server_name = server_name
        self._min_delay = min_delay
        #: The latest time at which another process, earlier or running, may have used an address.
        self._shared_at = 0.0
        self._servers: dict[str, Server] = {}
        self._snoozed: list[tuple[float, int, HostQueue | Server]] = []
        self._ready: list[tuple[float, int, Server]] = []
        self._sequence = count()

    def schedule(self, queue: HostQueue) -> None:
        """Call whenever a queue may have gained something to hand out."""
        if not queue.is_scheduled and queue.head():
            queue.is_scheduled = True
            heappush(self._snoozed, (queue.host.due, next(self._sequence), queue))

    def next(self, now: float) -> tuple[HostQueue, Server] | None:
        """A queue whose head may be fetched now. The caller must schedule it again."""
        self._wake(now)
        while self._ready:
            server = heappop(self._ready)[2]
            server.is_scheduled = False
            if server.due <= now and server.is_ours:
                queue = server.queues.popleft()
                queue.is_scheduled = False
                if queue.host.due <= now and self._server_for(queue) is server:
                    return queue, server
                self.schedule(queue)
            self.schedule_server(server)
            self._wake(now)
        return None

    def next_due(self) -> float | None:
        return self._snoozed[0][0] if self._snoozed else None

    def schedule_server(self, server: Server) -> None:
        """Call after `next` has returned a server, or when it may have a free connection."""
        is_free = server.is_ours and server.in_flight < server.connections
        if is_free and server.queues and not server.is_scheduled:
            server.is_scheduled = True
            heappush(self._snoozed, (server.due, next(self._sequence), server))

    def reschedule(self, now: float, min_delay: float) -> None:
        """Cuts each server's wait to its shortest delay, and follows the hosts' new due times."""
        for server in self._servers.values():
            server.due = min(server.due, now + max(self._delay_at(server), min_delay))
        self._snoozed = [
            (each.due if isinstance(each, Server) else each.host.due, number, each)
            for _, number, each in self._snoozed
        ]
        heapify(self._snoozed)

    def rank_again(self) -> None:
        """Follows priorities that have changed, and puts each address's best queue first."""
        for server in self._servers.values():
            if len(server.queues) > 1:
                server.queues = deque(sorted(server.queues, key=lambda queue: -queue.priority))
        self._ready = [
            (server.ready_since - server.queues[0].priority, number, server)
            for _, number, server in self._ready
        ]
        heapify(self._ready)

    def claims(self, now: float, *, alone: bool) -> list[str]:
        """The addresses to claim. A much-used one is left out once, so others can have it."""
        self._forget_idle_servers(now)
        if not (alone and self._shared_at):
            self._shared_at = now
        claims = []
        for name, server in self._servers.items():
            if not name.startswith(ADDRESS):
                continue
            if server.served >= _FETCHES_PER_LEASE and not alone:
                server.is_ours = False
                if not server.in_flight and server.due <= now:
                    server.served = 0
                    continue
            claims.append(name)
        return claims

    def grant(self, claims: list[str], granted: list[str], *, alone: bool) -> None:
        ours = set(granted)
        for name in claims:
            server = self._servers[name]
            was_ours = server.is_ours
            server.is_ours = name in ours and (alone or server.served < _FETCHES_PER_LEASE)
            if server.is_ours and not was_ours:
                self._restart_delay(server)
            self.schedule_server(server)

    def _restart_delay(self, server: Server) -> None:
        """Starts an address's delay afresh, since the store keeps only the delays of hosts."""
        server.due = max(server.due, self._shared_at + self._delay_at(server))

    def _delay_at(self, server: Server) -> float:
        heads = filter(None, (queue.head() for queue in server.queues))
        return max(map(self._min_delay, heads), default=0)

    def _forget_idle_servers(self, now: float) -> None:
        self._servers = {
            name: server
            for name, server in self._servers.items()
            if server.queues or server.in_flight or server.due > now
        }

    def _wake(self, now: float) -> None:
        while self._snoozed and self._snoozed[0][0] <= now:
            woken = heappop(self._snoozed)[2]
            if isinstance(woken, Server):
                woken.ready_since = now
                rank = now - woken.queues[0].priority
                heappush(self._ready, (rank, next(self._sequence), woken))
            elif server := self._server_for(woken):
                server.queues.append(woken)
                self.schedule_server(server)
            else:
                woken.is_scheduled = False

    def _server_for(self, queue: HostQueue) -> Server | None:
        head = queue.head()
        if head is None:
            return None
        name = self._server_name(queue, head)
        if name not in self._servers:
            self._servers[name] = Server(is_ours=not name.startswith(ADDRESS))
        return self._servers[name]
