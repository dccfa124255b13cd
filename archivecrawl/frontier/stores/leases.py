"""A worker's side of the store."""

import gzip
import heapq
import io
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from archivecrawl.frontier.stores.host_queue import FIRST_BATCH, HostQueue
from archivecrawl.frontier.stores.protocol import Changes, LeaseGrant, LeaseRequest, Store
from archivecrawl.items import Entry

#: How many hosts are leased as a rule, and at most while connections are idle.
_USUAL_HOSTS = 1000
_MOST_HOSTS = 20_000
_LEASE_STEP = 500
#: While other hosts wait, a host is given back after this many URLs, or if not due this soon.
_FETCHES_PER_LEASE = 100
_HORIZON_SECONDS = 5
#: How many hosts are exchanged at each renewal, for better ones that may be waiting.
_EXCHANGED_HOSTS = 50
#: The part of a lease in which fetches may start. The rest is for them to reach their server.
_SAFE_FRACTION = 0.8
#: A checkpoint with more new entries than this keeps them compressed.
_MANY_LINKS = 20_000


class Leases:
    """The queues of the leased hosts, and the changes that the store has yet to get."""

    def __init__(self, store: Store) -> None:
        self.queues: dict[str, HostQueue] = {}
        self.changes = Changes()
        self.grant = LeaseGrant()
        #: After this time another worker may have been given the hosts.
        self.valid_until = 0.0
        self._store = store
        self._number = 0
        #: The last checkpoint's added entries, if there were many, until the store has them.
        self._many_links: list[Entry] = []
        self._touched: dict[str, HostQueue] = {}
        #: `grant` is out of date from a checkpoint until the next renewal.
        self._awaiting_grant = True

    @property
    def is_settled(self) -> bool:
        """Whether `grant` takes account of every change."""
        return not (self._awaiting_grant or self._touched or self.changes != Changes())

    async def open(self, now: float) -> None:
        self._number = await self._store.open(now)

    def touch(self, queue: HostQueue) -> None:
        """Has the host's state saved with the next changes."""
        self._touched[queue.host.name] = queue

    def update_host_data(self, queue: HostQueue, updates: Mapping[str, Any]) -> None:
        queue.host_data.update(updates)
        self.changes.notes += [(queue.host.name, name, value) for name, value in updates.items()]

    def hold(self, queue: HostQueue, reason: str, until: float) -> None:
        queue.host.held, queue.host.due = reason, max(queue.host.due, until)
        queue.leave()
        self.touch(queue)

    def release(self, host: str, now: float) -> None:
        self.changes.released.append(host)
        if (queue := self.queues.get(host)) and queue.host.held:
            queue.host.held, queue.host.due = "", now + queue.host.delay
            self.touch(queue)

    def checkpoint(self) -> bytes:
        self.changes.hosts = [queue.host for queue in self._touched.values()]
        self._touched.clear()
        changes, self.changes = self.changes, Changes()
        if changes == self.changes:
            return b""
        self._awaiting_grant = True
        changes.number = self._number = self._number + 1
        if len(changes.added) <= _MANY_LINKS:
            return msgspec.json.encode(changes)
        # The ledger would copy these bytes twice, and decoding them would unshare their strings.
        self._many_links = changes.added
        links = _compressed(changes.added)
        return b"%s\n%s" % (msgspec.json.encode(replace(changes, added=[])), links)

    async def apply(self, data: bytes) -> None:
        head, _, links = data.partition(b"\n")
        changes = msgspec.json.decode(head, type=Changes)
        if links:
            changes.added = self._many_links or _decompressed(links)
        await self._store.apply(changes)
        self._many_links = []
        self._number = max(self._number, changes.number)
        settled = [(key, host) for key, host, _ in (*changes.done, *changes.dismissed)]
        settled += [(entry.key, entry.host) for entry in (*changes.requeued, *changes.left)]
        for key, host in settled:
            if queue := self.queues.get(host):
                queue.unacknowledged.discard(key)

    async def renew(self, now: float, claims: list[str], *, has_idle_connections: bool) -> None:
        """Gives back some hosts, leases others, and refills the queues."""
        self._release_hosts(now)
        for name, queue in list(self.queues.items()):
            if queue.is_idle and name not in self._touched:
                del self.queues[name]
        keep = {
            name: queue.refill_wanted() for name, queue in self.queues.items() if not queue.is_lost
        }
        room = (_MOST_HOSTS if has_idle_connections else _USUAL_HOSTS) - len(self.queues)
        # A lost host must not come back while its old queue still has a fetch to account for.
        lease = max(0, min(room, _LEASE_STEP)) if len(keep) == len(self.queues) else 0
        request = LeaseRequest(now, keep, lease, now + _HORIZON_SECONDS, FIRST_BATCH, claims)
        self.grant = await self._store.renew_leases(request)
        self._awaiting_grant = False
        self.valid_until = now - self.grant.age + self._store.lease * _SAFE_FRACTION
        for name in self.grant.lost:
            self.queues[name].lose()
        for host, host_data in self.grant.leased:
            host.due = max(host.due, host.closed_until)
            self.queues[host.name] = HostQueue(host, host_data)
        for name, front in self.grant.fronts.items():
            self.queues[name].refill(front, keep[name].size if name in keep else FIRST_BATCH)
        if self.grant.workers > 1 and len(self.queues) > self.grant.share:
            # Another worker is short of hosts, and the next renewal can already free them.
            self._release_hosts(now)

    def make_room_for_better(self) -> None:
        """Gives back the hosts whose turn is furthest off, if others wait in the store.

        They may not be fetched from for minutes, and would keep out hosts that have gained links.
        """
        if self.grant.crowded and len(self.queues) > _USUAL_HOSTS - _EXCHANGED_HOSTS:
            waiting = [queue for queue in self.queues.values() if not queue.prerequisites]
            for queue in heapq.nlargest(_EXCHANGED_HOSTS, waiting, _rank):
                queue.leave()

    async def give_back(self, now: float) -> None:
        self.queues.clear()
        await self._store.renew_leases(LeaseRequest(now, {}, 0, now, FIRST_BATCH))

    def _release_hosts(self, now: float) -> None:
        """Picks the queues to give back, once what they have in flight is acknowledged."""
        staying = 0
        for queue in self.queues.values():
            snoozed = queue.host.due > now + _HORIZON_SECONDS
            makes_room = self.grant.crowded and (snoozed or queue.served >= _FETCHES_PER_LEASE)
            over_share = self.grant.workers > 1 and staying >= self.grant.share
            # A held host that is being tried again stays, unless it has just refused once more.
            if makes_room or over_share or (snoozed and queue.host.held and queue.host.streak):
                queue.leave()
            staying += not queue.is_leaving


def _rank(queue: HostQueue) -> float:
    """As the stores rank the hosts that they offer: the lowest first."""
    return queue.host.due - queue.priority


def _compressed(entries: list[Entry]) -> bytes:
    packed, encoder = io.BytesIO(), msgspec.json.Encoder()
    with gzip.open(packed, "wb", compresslevel=1) as file:
        for start in range(0, len(entries), 1000):
            file.write(encoder.encode_lines(entries[start : start + 1000]))
    return packed.getvalue()


def _decompressed(data: bytes) -> list[Entry]:
    return msgspec.json.Decoder(Entry).decode_lines(gzip.decompress(data))
