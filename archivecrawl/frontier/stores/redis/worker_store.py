"""The Redis store as a crawl uses it."""

import time
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from typing import Any

import msgspec
from msgspec.structs import replace
from redis import Redis
from scrapy.settings import BaseSettings

from archivecrawl.common.errors import JobError
from archivecrawl.frontier.queue_view import Snapshot, save_snapshot
from archivecrawl.frontier.stores.protocol import Changes, HostState, LeaseGrant, LeaseRequest
from archivecrawl.frontier.stores.redis.relay import Relay
from archivecrawl.frontier.stores.redis.store import RedisStore
from archivecrawl.frontier.traps.shapes import SHAPES
from archivecrawl.items import Entry
from archivecrawl.job.state.redis_run import RedisRun
from archivecrawl.runtime.context import CrawlContext

_MAX_HOSTS = 2000
_MAX_ENTRIES = 2000
_MAX_SHAPED = 200
_SNAPSHOT_SECONDS = 5


def take_snapshot(shared: RedisRun, client: Redis) -> Snapshot:
    """Samples the queues for the reports and the console, which read only the job's folder."""
    queued = dict(islice(client.hscan_iter(shared.key("queued"), count=1000), _MAX_HOSTS))
    with client.pipeline(transaction=False) as pipeline:
        for column in ("hosts", "due", "held", "shelved") if queued else ():
            pipeline.hmget(shared.key(column), list(queued))
        for name in queued:
            pipeline.zcard(shared.key(f"queue:{name}"))
        answers: list[Any] = pipeline.execute()
    hosts = []
    for name, saved, due, held, shelved, ready in zip(
        queued, *answers[:4], answers[4:], strict=True
    ):
        host = msgspec.json.decode(saved, type=HostState) if saved else HostState(name)
        host = replace(host, due=float(due or 0), held=held or "")
        hosts.append((host, int(queued[name]), ready, int(shelved or 0), 0.0))
    stored = islice(client.hscan_iter(shared.key("entries"), count=1000), _MAX_ENTRIES)
    entries = [msgspec.json.decode(value.split(" ", 3)[3], type=Entry) for _, value in stored]
    return Snapshot(hosts, entries, _shapes(shared, client))


def _shapes(shared: RedisRun, client: Redis) -> dict[str, str]:
    """Those of the hosts with left URLs first."""
    others = (name for name, _ in client.hscan_iter(shared.key("hosts")))
    names = list(islice(chain(client.sscan_iter(shared.key("hosts_left")), others), _MAX_SHAPED))
    with client.pipeline(transaction=False) as pipeline:
        for name in names:
            pipeline.hget(shared.key(f"notes:{name}"), SHAPES)
        return {name: saved for name, saved in zip(names, pipeline.execute(), strict=True) if saved}


class WorkerStore(RedisStore):
    """A `RedisStore` that also relays amendments, and saves snapshots of the queues."""

    def __init__(self, context: CrawlContext, shared: RedisRun, settings: BaseSettings) -> None:
        super().__init__(shared, context.worker.name, context.job.config.frontier.lease)
        self._local_run, self._alert = context.worker.run, context.control.alert
        self._relay = Relay(context, shared, settings)
        self._snapshot_due = time.monotonic() + 1

    async def apply(self, changes: Changes) -> None:
        # A scope is widened before the links that it lets in can reach another worker.
        await self._relay.publish()
        await super().apply(changes)

    async def renew_leases(self, request: LeaseRequest) -> LeaseGrant:
        await self._relay.publish()
        if time.monotonic() > self._snapshot_due:
            await self._save_snapshot()
        grant = await super().renew_leases(request)
        grant.pending |= await self._relay.receive()
        if grant.rewound:
            self._alert("Redis has lost its latest changes. Those URLs will be fetched again.")
        if grant.lost:
            self._alert(f"This worker's lease ran out, on {len(grant.lost)} hosts.")
        return grant

    async def close(self) -> None:
        # Whatever is wrong with Redis has been reported by the checkpoint before this.
        with suppress(JobError):
            await self._save_snapshot()
            await super().close()

    async def _save_snapshot(self) -> None:
        snapshot = await self._shared.call(partial(take_snapshot, self._shared))
        with suppress(OSError):
            save_snapshot(self._local_run, self._worker, snapshot)
        self._snapshot_due = time.monotonic() + _SNAPSHOT_SECONDS
