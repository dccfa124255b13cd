"""Renews a worker's leases in every shard, and joins their answers into one grant."""

import heapq
import math
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import msgspec

from archivecrawl.frontier.stores.protocol import Changes, LeaseGrant, LeaseRequest, Refill
from archivecrawl.frontier.stores.redis.journal import Journal
from archivecrawl.frontier.stores.redis.parts import shifted
from archivecrawl.frontier.stores.redis.replies import Claims, Leased, Renewal, StoredEntry
from archivecrawl.frontier.stores.redis.shard import Question, Shard, Shards

#: The part of a lease after which a worker gives up its hosts in a shard that does not answer.
_SILENT_FRACTION = 0.5


@dataclass
class _Known:
    """What a worker knows of a shard."""

    latest: Renewal = field(default_factory=Renewal)
    #: When the open renewal was asked for, and when the last answered one was.
    asked_at: float = 0
    renewed_at: float = -math.inf
    #: The hosts with entries finished since then, which a late answer would show as queued.
    changed: set[str] = field(default_factory=set)
    #: An answer was lost or late, and with it the news of which hosts have gained entries.
    has_missed_fronts: bool = False
    #: Other shards' notices for this one: still to be sent, and sent with the open renewal.
    notices: set[tuple[Shard, str]] = field(default_factory=set)
    sent_notices: set[tuple[Shard, str]] = field(default_factory=set)
    #: Its own notices that have arrived.
    passed_on: set[str] = field(default_factory=set)


class Leasing:
    """A shard that is slow or down counts as it last was, and keeps the crawl from ending."""

    def __init__(self, shards: Shards, journal: Journal) -> None:
        #: How many of the run's amendments the worker must know before it judges its entries.
        self.amendments = 0
        self._shards, self._journal = shards, journal
        self._known = {shard: _Known() for shard in shards.places}
        self._renew, self._lease = Question("renew", Renewal), Question("lease", Leased)
        self._claim, self._version = Question("claim", Claims), Question("version", int)
        self._claims = Claims(1, [])

    def queued(self, shard: Shard) -> int:
        return self._known[shard].latest.queued

    def note(self, changes: Changes) -> None:
        hosts = {host for _, host, _ in (*changes.done, *changes.dismissed)}
        for host in hosts.union(entry.host for entry in (*changes.requeued, *changes.left)):
            self._known[self._shards.of(host)].changed.add(host)

    async def renew(self, request: LeaseRequest) -> LeaseGrant:
        shards, grant, now = self._shards, LeaseGrant(), time.monotonic()
        kept: defaultdict[Shard, dict[str, Refill]] = defaultdict(dict)
        for host, refill in request.keep.items():
            kept[shards.of(host)][host] = refill
        for shard in shards.all:
            if not (self._renew.is_open(shard) or self._lease.is_open(shard)):
                self._ask_to_renew(shard, request, kept[shard], now)
        if not self._claim.is_open(shards.own):
            self._known[shards.own].asked_at = now
            self._claim.ask(shards.own, {"claims": list(request.claims)})
        await shards.settle(lambda: self._renew.has_answer() or self._lease.has_answer())

        renewed = self._renew.answers()
        for shard, renewal in renewed.items():
            self._take_renewal(shard, renewal, request, grant, now)
        self._take_claims(request, grant, now)
        for shard, hosts in kept.items():
            if hosts and not self._is_held(shard, grant, now):
                grant.lost += hosts
        grant.lost = list(dict.fromkeys(grant.lost))
        self._add_up(request, grant)
        if not grant.lost and self._ask_for_best(renewed, request, grant):
            await shards.settle()
        for shard, leased in self._lease.answers().items():
            self._take_leased(shard, leased, request, grant, now)
        is_current = all(self._known[shard].renewed_at == now for shard in shards.all)
        grant.pending = grant.pending or not is_current or await self._has_changed()
        grant.rewound, shards.rewound = shards.rewound, False
        return grant

    def _ask_to_renew(
        self, shard: Shard, request: LeaseRequest, kept: dict[str, Refill], now: float
    ) -> None:
        known = self._known[shard]
        notices = [notice.split(" ") for _, notice in known.notices]
        # The best hosts of all are spread over the shards, so each need offer only some.
        offers = min(request.lease, 2 * request.lease // len(self._shards.all) + 8)
        given = {
            "keep": [
                (host, size, anyway or known.has_missed_fronts)
                for host, (size, anyway) in kept.items()
            ],
            "offers": offers,
            "horizon": request.horizon - request.now,
            "version": known.latest.version,
            "delivered": self._journal.delivered(shard),
            "notices": [(domain, int(links)) for _, links, domain in notices],
            "passed_on": list(known.passed_on),
        }
        known.asked_at, known.has_missed_fronts = now, False
        known.sent_notices, known.notices = known.notices, set()
        known.changed, known.passed_on = set(), set()
        self._renew.ask(shard, given)

    def _take_renewal(
        self, shard: Shard, renewal: Renewal, request: LeaseRequest, grant: LeaseGrant, now: float
    ) -> None:
        known = self._known[shard]
        known.latest, known.renewed_at = renewal, known.asked_at
        known.has_missed_fronts = known.asked_at != now or shard.troubled_at > known.asked_at
        grant.lost += [host for host in renewal.lost if host in request.keep]
        for host, front in renewal.fronts:
            if host in request.keep and host not in known.changed:
                grant.fronts[host] = [*map(StoredEntry.entry, front)]
        grant.spent |= {name: (urls, size) for name, urls, size in renewal.spent}
        renewal.fronts = []
        self.amendments = max(self.amendments, renewal.amendments)
        self._journal.learn(shard, renewal.journals)
        self._journal.adopt(shard, renewal.abandoned)
        for source, notice in known.sent_notices:
            self._known[source].passed_on.add(notice)
        for notice in renewal.notices:
            target = self._shards.all[int(notice.partition(" ")[0])]
            self._known[target].notices.add((shard, notice))

    def _take_claims(self, request: LeaseRequest, grant: LeaseGrant, now: float) -> None:
        own = self._shards.own
        if claims := self._claim.answers().get(own):
            self._claims, self._known[own].renewed_at = claims, self._known[own].asked_at
        grant.workers = self._claims.workers
        granted = set(self._claims.granted).intersection(request.claims)
        if granted and self._is_held(own, grant, now):
            grant.granted = list(granted)

    def _is_held(self, shard: Shard, grant: LeaseGrant, now: float) -> bool:
        """Whether the lease in a shard is still good. If so, the grant lasts no longer than it."""
        age = now - self._known[shard].renewed_at
        if age > self._shards.lease * _SILENT_FRACTION:
            return False
        grant.age = max(grant.age, age)
        return True

    def _add_up(self, request: LeaseRequest, grant: LeaseGrant) -> None:
        latest = [self._known[shard].latest for shard in self._shards.all]
        free = sum(each.free for each in latest)
        grant.queued = sum(each.queued for each in latest)
        grant.held = {host: why for each in latest for host, why in each.held}
        grant.crowded = free > request.lease * grant.workers
        grant.share = math.ceil((free + sum(each.leased for each in latest)) / grant.workers)
        # A crawl that has never had a seed waits for one.
        is_seeded = any(each.has_had_entries for each in latest)
        grant.pending = any(each.pending for each in latest) or not is_seeded

    def _ask_for_best(
        self, renewed: dict[Shard, Renewal], request: LeaseRequest, grant: LeaseGrant
    ) -> bool:
        wanted = min(request.lease, grant.share - len(request.keep))
        offers = ((rank, shard.index) for shard, each in renewed.items() for rank in each.offers)
        counts = Counter(index for _, index in heapq.nsmallest(wanted, offers))
        for index, count in counts.items():
            self._lease.ask(self._shards.all[index], {"count": count, "size": request.size})
        return bool(counts)

    def _take_leased(
        self, shard: Shard, leased: Leased, request: LeaseRequest, grant: LeaseGrant, now: float
    ) -> None:
        """Hosts that come too late are not taken, and so are free again at the next renewal."""
        if not (request.lease and self._is_held(shard, grant, now)):
            return
        self.amendments = max(self.amendments, leased.amendments)
        for (stored, notes), (name, front) in zip(leased.hosts, leased.fronts, strict=True):
            if name not in request.keep:
                host = shifted(stored.state(), -shard.ahead[0])
                host.due -= shard.ahead[0]
                values: Any = map(msgspec.json.decode, notes[1::2])
                grant.leased.append((host, dict(zip(notes[::2], values, strict=True))))
                grant.fronts[name] = [*map(StoredEntry.entry, front)]

    async def _has_changed(self) -> bool:
        """Whether any shard has changed since it said that it had nothing to do.

        The shards answered at different moments, between which links may have gone from one to
        another. If none has changed since, there was one moment at which all had nothing to do.
        """
        shards = self._shards
        if len(shards.all) == 1:
            return False
        self._version.answers()
        if any(shard.tasks for shard in shards.all):
            return True
        for shard in shards.all:
            self._version.ask(shard, {})
        await shards.settle()
        return self._version.answers() != {s: self._known[s].latest.version for s in shards.all}
