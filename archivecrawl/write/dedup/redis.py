"""Shares originals between the machines of a Redis run, in the shard of each one's digest.

They expire with the run, because no worker can see whether another machine still has its WARCs.
"""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from hashlib import blake2b
from typing import Any

from archivecrawl.job.state.redis_run import Place, RedisRun, lua, place_script
from archivecrawl.write.dedup.original import Original
from archivecrawl.write.dedup.packing import pack, unpack

_SCRIPT = place_script(lua(__package__, "redis"))
#: How long the writer waits for a shard, which is then passed over until it has answered.
_PATIENCE_SECONDS = 3
#: An id only finds a candidate, and the SHA-256 decides.
_ID_BYTES = 10


class RedisOriginals:
    """The latest committed original for each digest. Losing one costs only a second copy."""

    def __init__(self, run: RedisRun) -> None:
        self._run = run
        self._wanted: defaultdict[Place, list[str]] = defaultdict(list)
        self._batches: dict[Place, asyncio.Task[dict[str, list[bytes]]]] = {}
        self._locks: defaultdict[Place, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._overdue: dict[Place, asyncio.Task[Any]] = {}

    async def find(self, digest: str, sha256: str) -> Sequence[Original]:
        """`sha256` is that of the payload that is looked for."""
        shard = self._shard_of(digest)
        self._wanted[shard].append(digest)
        if shard not in self._batches:
            self._batches[shard] = asyncio.create_task(self._find_wanted(shard))
        found = (await asyncio.shield(self._batches[shard])).get(digest)
        return [unpack(found[0], found[1], digest, sha256)] if found else []

    async def add(self, originals: Sequence[Original]) -> None:
        rows: defaultdict[Place, list[bytes]] = defaultdict(list)
        for original in originals:
            rows[self._shard_of(original.digest)] += _id(original.digest), *pack(original)
        await asyncio.gather(*(self._call(shard, "add", *row) for shard, row in rows.items()))

    async def _find_wanted(self, shard: Place) -> dict[str, list[bytes]]:
        """Looks up, in one round trip, all the digests that were wanted during the last."""
        async with self._locks[shard]:
            digests = self._wanted.pop(shard)
            del self._batches[shard]
            found = await self._call(shard, "find", *(x for d in digests for x in (_id(d), d)))
        return dict(zip(digests, found or (), strict=False))

    async def _call(self, shard: Place, *arguments: Any) -> Any:
        """None if the shard is down or slow."""
        if (overdue := self._overdue.get(shard)) and not overdue.done():
            return None
        command = shard.script(_SCRIPT, self._run.run_id, *arguments, is_replicated=False)
        task = asyncio.create_task(self._run.attempt(command))
        task.add_done_callback(lambda task: task.cancelled() or task.exception())
        await asyncio.wait([task], timeout=_PATIENCE_SECONDS)
        if task.done():
            return task.result()
        self._overdue[shard] = task
        return None

    def _shard_of(self, digest: str) -> Place:
        shards = self._run.shards
        return shards[int.from_bytes(_id(digest)[-4:]) % len(shards)]


def _id(digest: str) -> bytes:
    return blake2b(digest.encode(), digest_size=_ID_BYTES).digest()
