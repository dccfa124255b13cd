"""Shares originals between the machines of a Redis run.

They expire with the run, because no worker can see whether another machine still has its WARCs.
"""

import asyncio
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from archivecrawl.job.state.database import as_json
from archivecrawl.write.dedup.digest_index import read_original
from archivecrawl.write.dedup.original import Original

if TYPE_CHECKING:
    from archivecrawl.job.state.redis_run import RedisRun


class RedisOriginals:
    """The latest committed original for each digest. Losing one costs only a second copy."""

    def __init__(self, run: "RedisRun") -> None:
        self._run = run
        self._key = run.key("originals")
        self._wanted: list[str] = []
        self._batch: asyncio.Task[dict[str, Any]] | None = None
        self._lock = asyncio.Lock()

    async def find(self, digest: str) -> Sequence[Original]:
        self._wanted.append(digest)
        self._batch = self._batch or asyncio.create_task(self._find_wanted())
        found = (await asyncio.shield(self._batch))[digest]
        return [read_original(found)] if found else []

    async def add(self, originals: Sequence[Original]) -> None:
        fields: Any = {original.digest: as_json(original) for original in originals}
        await self._run.call(lambda client: client.hset(self._key, mapping=fields))

    async def _find_wanted(self) -> dict[str, Any]:
        """Looks up, in one round trip, all the digests that were wanted during the last."""
        async with self._lock:
            digests, self._wanted, self._batch = self._wanted, [], None
            found: Any = await self._run.call(lambda client: client.hmget(self._key, digests))
        return dict(zip(digests, found, strict=True))
