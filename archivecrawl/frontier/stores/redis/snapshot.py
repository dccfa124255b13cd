"""Copies a view of the queues into the job's folder, where reports and the console can see it."""

from itertools import islice
from typing import Any

import msgspec
from msgspec.structs import replace
from redis import Redis

from archivecrawl.frontier.queue_view import Snapshot
from archivecrawl.frontier.stores.protocol import Host
from archivecrawl.items import Entry
from archivecrawl.job.state.redis_run import SharedRun

_HOSTS = 2000
_ENTRIES = 2000


def take_snapshot(shared: SharedRun, client: Redis) -> Snapshot:
    queued = dict(islice(client.hscan_iter(shared.key("queued"), count=1000), _HOSTS))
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
        host = msgspec.json.decode(saved, type=Host) if saved else Host(name)
        host = replace(host, due=float(due or 0), held=held or "")
        hosts.append((host, int(queued[name]), ready, int(shelved or 0), 0.0))
    stored = islice(client.hscan_iter(shared.key("entries"), count=1000), _ENTRIES)
    entries = [msgspec.json.decode(value.split(" ", 3)[3], type=Entry) for _, value in stored]
    return Snapshot(hosts, entries)
