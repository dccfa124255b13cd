"""The Redis store: a fixed number of shards, on one server or over a cluster.

A host's queue, seen-set and state are in the shard of its name, whose keys common.lua lists.
"""

from collections import defaultdict
from typing import Any

from archivecrawl.frontier.stores.protocol import (
    Changes,
    DomainGrant,
    DomainRequest,
    LeaseGrant,
    LeaseRequest,
)
from archivecrawl.frontier.stores.redis.journal import Journal
from archivecrawl.frontier.stores.redis.leasing import Leasing
from archivecrawl.frontier.stores.redis.parts import split
from archivecrawl.frontier.stores.redis.replies import Domains
from archivecrawl.frontier.stores.redis.shard import Question, Shard, Shards
from archivecrawl.job.state.redis_run import RedisRun

#: With more bytes of changes than this waiting for their shards, the worker waits too.
_MAX_UNCONFIRMED = 64_000_000


class RedisStore:
    """Each call to a shard is one Lua script, and so is atomic. `Journal` ties shards together."""

    def __init__(self, shared: RedisRun, worker: str, lease: float) -> None:
        self.lease = lease
        self.shards = Shards(shared, worker, lease)
        self._journal = Journal(self.shards)
        self._leasing = Leasing(self.shards, self._journal)
        self._count_domains = Question("count_domains", Domains)
        #: How many of the run's amendments this worker knows of.
        self._amendments = 0
        self._number = 0

    async def open(self, now: float) -> int:
        """Waits for every shard, since any may have a journal from this worker's last process."""
        shards = self.shards
        if shards.run.format == 1:
            (only,) = shards.all
            await shards.finish([only.start(_repeat(only, "upgrade", opening=True))])
        opened = await self._open_shards()
        if any(journals for _, journals in opened):
            for shard, (_, journals) in zip(shards.all, opened, strict=False):
                await shards.finish(self._journal.adopt(shard, journals))
            opened = await self._open_shards()
        for shard, (applied, _) in zip(shards.all, opened, strict=False):
            shard.resume_from(applied)
        self._number = max(applied for applied, _ in opened)
        return self._number

    async def wake_blocked(self, budgets: str, held: str) -> None:
        await self._in_every_shard("wake_blocked", budgets=budgets, held=held)

    async def shorten_delays(self, now: float, longest: float) -> None:
        await self._in_every_shard("shorten_delays", longest=longest)

    async def apply(self, changes: Changes) -> None:
        """Returns once Redis has the changes: in their shards, or in the journal."""
        shards = self.shards
        parts = split(changes, shards, self._amendments)
        parts = {shard: part for shard, part in parts.items() if part.number > shard.submitted}
        if parts and len(shards.all) > 1:
            await self._journal.write(parts)
        for shard, part in parts.items():
            shard.submit(part)
        shards.rewound |= changes.number > self._number + 1
        self._number = max(self._number, changes.number)
        self._leasing.note(changes)
        await shards.settle(lambda: self._unconfirmed_bytes() <= _MAX_UNCONFIRMED)

    async def renew_leases(self, request: LeaseRequest) -> LeaseGrant:
        return await self._leasing.renew(request)

    async def count_domains(self, request: DomainRequest) -> DomainGrant:
        shards = self.shards
        asked: defaultdict[Shard, DomainRequest] = defaultdict(lambda: DomainRequest([], [], []))
        for domain in request.domains:
            asked[shards.of(domain)].domains.append(domain)
        for host, domain in request.hosts:
            asked[shards.of(domain)].hosts.append((host, domain))
        for domain in request.spent:
            asked[shards.of(domain)].spent.append(domain)
        for shard, part in asked.items():
            self._count_domains.ask(shard, part._asdict())
        await shards.settle()
        answers: list[Domains] = list(self._count_domains.answers().values())
        counts = {domain: counts for each in answers for domain, counts in each.counts}
        numbers = {host: number for each in answers for host, number in each.numbers}
        return DomainGrant(
            [counts.get(domain) for domain in request.domains],
            [numbers.get(host, 0) for host, _ in request.hosts],
            [domain for each in answers for domain in each.unreported if domain in request.spent],
        )

    async def close(self) -> None:
        """What a shard that is down has yet to get stays in the journal, for the next worker."""
        shards = self.shards
        try:
            for shard in shards.places:
                shard.start(shard.call("leave", {}, int))
            await shards.settle()
        finally:
            shards.cancel()

    async def _open_shards(self) -> list[tuple[int, list[str]]]:
        kind, places = tuple[int, list[str]], self.shards.places
        calls = (shard.start(shard.call("open", {"opening": True}, kind)) for shard in places)
        return await self.shards.finish(calls)

    async def _in_every_shard(self, script: str, **given: Any) -> None:
        for shard in self.shards.all:
            shard.start(_repeat(shard, script, **given))
        await self.shards.settle()

    def _unconfirmed_bytes(self) -> int:
        return sum(shard.unconfirmed_bytes for shard in self.shards.all)


async def _repeat(shard: Shard, script: str, **given: Any) -> None:
    """Calls a script that does a little at a time, with the cursor that it last answered."""
    cursor = "0"
    while cursor:
        cursor = await shard.call(script, given | {"cursor": cursor}, str | bool)
