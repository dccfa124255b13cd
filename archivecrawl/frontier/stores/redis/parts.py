"""Divides a checkpoint's changes among the shards, as the rows that apply.lua reads."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

import msgspec
from msgspec.structs import replace

from archivecrawl.common.urls import authority
from archivecrawl.frontier.stores.packing import pack
from archivecrawl.frontier.stores.protocol import NEVER, Changes, HostState
from archivecrawl.frontier.stores.redis.shard import Part, Shard, Shards
from archivecrawl.items import Entry
from archivecrawl.job.state.database import as_json

#: Starts a MessagePack string of 16 bytes. Redis's Lua reads no binary type.
_SIXTEEN_BYTES = b"\xb0"
#: Lua's numbers are doubles, which hold whole numbers only up to a size.
_EXACT = 2**52


def split(changes: Changes, shards: Shards, amendments: int) -> dict[Shard, Part]:
    """`amendments` is how many of the run's amendments the worker knows of."""
    parts: defaultdict[Shard, defaultdict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for shard, field, row in _rows(changes, shards):
        parts[shard][field].append(row)
    head = {"worker": shards.worker, "number": changes.number, "amendments": amendments}
    return {
        shard: Part(changes.number, msgspec.msgpack.encode(head | rows))
        for shard, rows in parts.items()
    }


def shifted(host: HostState, seconds: float) -> HostState:
    """A host with the times that its waits are worked out from, by another clock."""
    last_ended, backoff_until = (t and t + seconds for t in (host.last_ended, host.backoff_until))
    return replace(host, last_ended=last_ended, backoff_until=backoff_until)


def _rows(changes: Changes, shards: Shards) -> Iterator[tuple[Shard, str, Any]]:
    shard_of, id_of = shards.of, _format_1_id if shards.run.format == 1 else _id
    for field in ("done", "dismissed"):
        for key, host, detail in getattr(changes, field):
            yield shard_of(host), field, (id_of(key), host, detail)
    for field in ("requeued", "left", "added"):
        for entry in getattr(changes, field):
            shard = shard_of(entry.host)
            yield shard, field, (id_of(entry.key), *_entry_row(entry, shard))
    for key in changes.reopened:
        yield from ((shard, "reopened", id_of(key)) for shard in _shards_of_key(key, shards))
    for field, rows in ("credited", changes.credited.items()), ("raised", changes.raised):
        for key, amount in rows:
            yield from ((s, field, (id_of(key), amount)) for s in _shards_of_key(key, shards))
    for state in changes.hosts:
        shard = shard_of(state.name)
        rest = as_json(replace(shifted(state, shard.ahead[1]), name="", due=0, held=""))
        due = _server_time(state.due, shard)
        yield shard, "hosts", (state.name, due, state.delay, state.held, rest)
    for host, name, value in changes.notes:
        yield shard_of(host), "notes", (host, name, as_json(value))
    for field in ("released", "recalled"):
        yield from ((shard_of(host), field, host) for host in getattr(changes, field))
    for field in ("spent", "spent_by_domain"):
        # As text, because Lua would write a large number with an exponent.
        for name, (urls, size) in getattr(changes, field).items():
            yield shard_of(name), field, (name, str(urls), str(size))
    for source, target in changes.domain_links:
        yield shard_of(target), "domain_links", (source, target)
    awaited = set()
    hosts = {entry.key: entry.host for entry in changes.requeued} if changes.held_back else {}
    for key, domain, links in changes.held_back:
        shard = shard_of(hosts.get(key) or authority(key))
        awaited.add((domain, shard.index, links))
        yield shard, "held_back", (id_of(key), domain, links)
    yield from ((shard_of(row[0]), "awaited", row) for row in awaited)


def _entry_row(entry: Entry, shard: Shard) -> tuple[Any, ...]:
    due = _server_time(entry.due, shard)
    priority = max(-_EXACT, min(entry.priority, _EXACT))
    return entry.host, priority, due, pack(entry).decode(), entry.cash, entry.hops[-1:]


def _shards_of_key(key: str, shards: Shards) -> list[Shard]:
    """A key has its URL in it, unless it is a request's fingerprint, which may be in any shard."""
    return [shards.of(host)] if (host := authority(key)) else shards.all


def _server_time(due: float, shard: Shard) -> float:
    return due + shard.ahead[1] if 0 < due < NEVER else due


def _id(key: str) -> msgspec.Raw:
    """128 bits of BLAKE2: at ten billion URLs, the odds of any collision are under 1 in 10^18."""
    return msgspec.Raw(_SIXTEEN_BYTES + blake2b(key.encode(), digest_size=16).digest())


def _format_1_id(key: str) -> msgspec.Raw:
    """A run keeps the ids that it began with, since a finished URL's key is not stored."""
    return msgspec.Raw(_SIXTEEN_BYTES + b64encode(blake2b(key.encode(), digest_size=12).digest()))
