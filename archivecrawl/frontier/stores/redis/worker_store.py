"""The Redis store as a crawl uses it."""

import asyncio
import math
import time
from contextlib import suppress

from scrapy.settings import BaseSettings

from archivecrawl.common.errors import JobError
from archivecrawl.frontier.queue_view import Snapshot, save_snapshot
from archivecrawl.frontier.stores.protocol import Changes, LeaseGrant, LeaseRequest
from archivecrawl.frontier.stores.redis.relay import Relay
from archivecrawl.frontier.stores.redis.replies import Sample
from archivecrawl.frontier.stores.redis.shard import Question, Shard
from archivecrawl.frontier.stores.redis.store import RedisStore
from archivecrawl.frontier.traps.shapes import SHAPES
from archivecrawl.job.state.redis_run import RedisRun
from archivecrawl.runtime.context import CrawlContext

_MAX_QUEUED = 2000
_MAX_SHAPED = 200
_SNAPSHOT_SECONDS = 5


class WorkerStore(RedisStore):
    """A `RedisStore` that also relays amendments, and saves snapshots of the queues."""

    def __init__(self, context: CrawlContext, shared: RedisRun, settings: BaseSettings) -> None:
        super().__init__(shared, context.worker.name, context.job.config.frontier.lease)
        self._local_run, self._alert = context.worker.run, context.control.alert
        self._relay = Relay(context, shared, settings)
        self._receiving: asyncio.Task[bool] | None = None
        self._sample = Question("sample", Sample)
        self._samples: dict[Shard, Sample] = {}
        self._snapshot_due = time.monotonic() + 1

    async def apply(self, changes: Changes) -> None:
        # A scope is widened before the links that it lets in can reach another worker.
        await self._relay.publish()
        self._amendments = self._relay.known
        await super().apply(changes)

    async def renew_leases(self, request: LeaseRequest) -> LeaseGrant:
        await self._relay.publish()
        if time.monotonic() > self._snapshot_due:
            await self._save_snapshot()
        grant = await super().renew_leases(request)
        grant.pending |= await self._receive()
        if grant.rewound and self.shards.has_gap and len(self.shards.all) > 1:
            self._alert(
                "Redis has lost more changes than this worker had kept. Some links may be missing."
            )
        elif grant.rewound:
            self._alert("Redis has lost its latest changes. Some URLs may be fetched again.")
        if grant.lost:
            self._alert(f"This worker's lease ran out, on {len(grant.lost)} hosts.")
        return grant

    async def close(self) -> None:
        if self._receiving:
            self._receiving.cancel()
        # Whatever is wrong with Redis has been reported by the checkpoint before this.
        with suppress(JobError):
            await self._save_snapshot()
        with suppress(JobError):
            await super().close()

    async def _receive(self) -> bool:
        """Whether amendments or seeds have come, or may have.

        The crawl goes on while their server is down, unless its entries may depend on them.
        """
        relay, is_late = self._relay, bool(self._receiving)
        task = self._receiving = self._receiving or asyncio.create_task(relay.receive())
        is_needed = relay.is_joining or len(self.shards.all) == 1
        if is_needed or relay.received < self._leasing.amendments:
            await asyncio.wait([task])
        elif not is_late:
            await asyncio.wait([task], timeout=self.shards.patience)
        if not task.done():
            return True
        self._receiving = None
        has_news = task.result()
        # A late answer may be older than the entries.
        if is_late and relay.received < self._leasing.amendments:
            await self._receive()
        return has_news or is_late

    async def _save_snapshot(self) -> None:
        """Samples the queues for the reports and the console, which read only the job's folder."""
        shards = self.shards
        total = sum(map(self._leasing.queued, shards.all))
        shaped = math.ceil(_MAX_SHAPED / len(shards.all))
        for shard in shards.all:
            share = self._leasing.queued(shard) / total if total > _MAX_QUEUED else 1
            most = math.ceil(_MAX_QUEUED * max(share, 1 / len(shards.all)))
            self._sample.ask(shard, {"most": most, "shaped": shaped, "shapes": SHAPES})
        await shards.settle()
        self._samples |= self._sample.answers()
        snapshot = Snapshot()
        for hosts, entries, shapes in self._samples.values():
            for host, queued, ready, over_budget in hosts:
                snapshot.hosts.append((host.state(), queued, ready, over_budget, 0.0))
            snapshot.entries += [stored.entry() for stored in entries]
            snapshot.shapes.update(shapes)
        with suppress(OSError):
            save_snapshot(self._local_run, shards.worker, snapshot)
        self._snapshot_due = time.monotonic() + _SNAPSHOT_SECONDS
