"""Makes a checkpoint's changes to several shards all happen, whichever worker or server dies.

A page is done in one shard and its links are added in others. So the parts are first written
together to one shard that is well, and are dropped there once their own shards have confirmed them.
Any worker delivers the journal of one that has died.
"""

import asyncio
from collections.abc import Iterable, Mapping

from archivecrawl.frontier.stores.redis.shard import Part, Shard, Shards


class Journal:
    """One worker's journal. Each shard that it has used has all that was unconfirmed then."""

    def __init__(self, shards: Shards) -> None:
        self._shards = shards
        self._keeper = shards.of(shards.worker)
        #: By keeper, the names of this worker's journals there.
        self._names: dict[Shard, set[str]] = {shard: set() for shard in shards.all}
        self._adopting: dict[tuple[Shard, str], asyncio.Task[None]] = {}

    async def write(self, parts: Mapping[Shard, Part]) -> None:
        """Returns once some shard and its replicas have these parts, and all before them."""
        shards, rows = self._shards, list(parts.items())
        attempts: dict[asyncio.Task[int], Shard] = {}
        while not (written := [task for task in attempts if task.done()]):
            others = [each for each in (self._keeper, *shards.all) if each not in attempts.values()]
            if not others:
                await shards.wait(lambda: any(task.done() for task in attempts))
                continue
            tried = {shard.address for shard in attempts.values()}
            keeper = min(others, key=lambda s: (bool(s.trouble), s.address in tried, s.is_slow))
            earlier = [] if keeper is self._keeper else self._unconfirmed()
            attempts[self._write_to(keeper, earlier + rows)] = keeper
            # If every shard is busy, more copies would only make it worse.
            await shards.wait(
                lambda: (
                    any(task.done() for task in attempts)
                    or all(shard.trouble for shard in attempts.values())
                ),
                shards.patience * 2 ** (len(attempts) - 1),
            )
        written[0].result()
        self._keeper = attempts[written[0]]

    def delivered(self, keeper: Shard) -> list[tuple[str, int]]:
        """For `trim_journals`."""
        return [(name, self._target(name).confirmed) for name in self._names[keeper]]

    def learn(self, keeper: Shard, names: Iterable[str]) -> None:
        """Takes the names of the journals that a shard still has."""
        self._names[keeper] = set(names)

    def adopt(self, keeper: Shard, names: Iterable[str]) -> list[asyncio.Task[None]]:
        """Starts to deliver journals that a worker has left behind."""
        self._adopting = {key: task for key, task in self._adopting.items() if not task.done()}
        for name in names:
            if (keeper, name) not in self._adopting:
                self._adopting[keeper, name] = self._target(name).start(self._deliver(keeper, name))
        return list(self._adopting.values())

    def _unconfirmed(self) -> list[tuple[Shard, Part]]:
        return [(shard, part) for shard in self._shards.all for part in shard.unconfirmed]

    def _write_to(self, keeper: Shard, rows: list[tuple[Shard, Part]]) -> asyncio.Task[int]:
        named = [(f"{shard.index} {self._shards.worker}", part.number) for shard, part in rows]
        self._names[keeper].update(name for name, _ in named)
        bodies = (part.body for _, part in rows)
        return keeper.start(keeper.call("write_journal", {"parts": named}, int, *bodies))

    async def _deliver(self, keeper: Shard, name: str) -> None:
        target, given = self._target(name), {"name": name, "delivered": 0}
        while rows := await keeper.call("read_journal", given, None):
            await target.apply(rows[1::2])
            given["delivered"] = int(rows[-2])

    def _target(self, name: str) -> Shard:
        return self._shards.all[int(name.partition(" ")[0])]
