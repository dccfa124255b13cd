"""A worker's calls to each shard. They go on in the background, so that none waits for another."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable, Coroutine, Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple, TypeVar
from uuid import uuid4
from zlib import crc32

import msgspec

from archivecrawl.frontier.stores.protocol import DOUBLING, MAX_BOUNCES
from archivecrawl.job.state.redis_run import (
    RETRY_SECONDS,
    Place,
    RedisRun,
    Unavailable,
    lua,
    place_script,
)

_T = TypeVar("_T")

#: How long a checkpoint waits for a shard that has been prompt, if others have answered.
PATIENCE_SECONDS = 0.5
#: The bytes of confirmed changes that are kept, in case a server restarts without its last writes.
_KEPT_BYTES = 16_000_000
_BYTES_AT_ONCE = 1_000_000
_LIBRARIES = ("common", "records", "pages", "queues", "domains", "journals")
#: These change nothing that a failover must keep.
_UNREPLICATED = ("version", "sample")


class Part(NamedTuple):
    """One shard's part of a checkpoint's changes, as apply.lua reads it."""

    number: int
    body: bytes


class Shard:
    """Runs scripts in one place, in the order of the calls, and retries each until it succeeds.

    Every script sees all the parts that were submitted before it was called.
    """

    def __init__(self, shards: "Shards", index: int, place: Place) -> None:
        self.index, self.place = index, place
        #: The number of the last part, and of the last that the shard and its replicas have.
        self.submitted = self.confirmed = 0
        self.unconfirmed: deque[Part] = deque()
        self.unconfirmed_bytes = 0
        #: Why the last attempt failed, if it did; and when one last failed.
        self.trouble, self.troubled_at = "", -math.inf
        #: Nobody waits for it until it has answered in time again.
        self.is_slow = False
        #: The least and the most seconds by which its clock is ahead of ours. Each conversion
        #: takes the one that makes a host wait longer.
        self.ahead = (0.0, 0.0)
        #: What is under way, and since when.
        self.tasks: dict[asyncio.Task[Any], float] = {}
        self._shards = shards
        self._rules = {"shard": index, "max_bounces": MAX_BOUNCES, "doubling": DOUBLING}
        self._turn = asyncio.Lock()
        self._kept: deque[Part] = deque()
        self._kept_bytes = 0
        #: The number of the last confirmed part that is no longer kept.
        self._forgotten = 0
        self._delivery: asyncio.Task[None] | None = None

    @property
    def address(self) -> str:
        return self._shards.run.address_of(self.place.marker)

    def resume_from(self, number: int) -> None:
        self.submitted = self.confirmed = self._forgotten = number

    def submit(self, part: Part) -> None:
        self.submitted = part.number
        self.unconfirmed.append(part)
        self.unconfirmed_bytes += len(part.body)
        if not self._delivery or self._delivery.done():
            self._delivery = self.start(self._deliver_all())

    def start(self, work: Coroutine[Any, Any, _T]) -> asyncio.Task[_T]:
        """If the work fails, `Shards.wait` raises its error."""
        task = asyncio.create_task(work)
        self.tasks[task] = time.monotonic()
        task.add_done_callback(self._ended)
        return task

    async def call(self, script: str, given: dict[str, Any], kind: Any, *more: bytes) -> Any:
        """The script's answer as a `kind`, or its plain reply if that is None."""
        async with self._turn:
            while True:
                await self._deliver()
                if reply := await self._run(script, given, kind, more):
                    return reply[0]

    async def apply(self, bodies: Sequence[bytes]) -> None:
        """Applies the parts from a journal, which may be another worker's."""
        await self.call("apply", self._rules, int, *bodies)

    def _ended(self, task: asyncio.Task[Any]) -> None:
        self.is_slow = time.monotonic() - self.tasks.pop(task) > self._shards.patience
        self._shards.ended(task)

    async def _deliver_all(self) -> None:
        while self.unconfirmed:
            async with self._turn:
                await self._deliver()

    async def _deliver(self) -> None:
        last = self.submitted
        while self.unconfirmed and self.unconfirmed[0].number <= last:
            bodies, size = [], 0
            for part in self.unconfirmed:
                bodies.append(part.body)
                if (size := size + len(part.body)) > _BYTES_AT_ONCE:
                    break
            if await self._run("apply", self._rules, int, bodies):
                for _ in bodies:
                    self._confirm(self.unconfirmed.popleft())

    def _confirm(self, part: Part) -> None:
        self.confirmed = part.number
        self._kept.append(part)
        self._kept_bytes += len(part.body)
        self.unconfirmed_bytes -= len(part.body)
        while self._kept_bytes > _KEPT_BYTES / len(self._shards.all):
            self._forgotten, body = self._kept.popleft()
            self._kept_bytes -= len(body)

    def _go_back(self, applied: int) -> None:
        """Has the parts after the last one that the shard still has applied again."""
        self._shards.rewound = True
        self._shards.has_gap |= applied < self._forgotten
        self.confirmed, self._forgotten = applied, min(applied, self._forgotten)
        while self._kept and self._kept[-1].number > applied:
            self.unconfirmed.appendleft(part := self._kept.pop())
            self._kept_bytes -= len(part.body)
            self.unconfirmed_bytes += len(part.body)

    async def _run(
        self, script: str, given: dict[str, Any], kind: Any, more: Sequence[bytes]
    ) -> tuple[Any] | None:
        """None if the script was not run, because the shard has lost changes."""
        shards = self._shards
        while True:
            before = time.time()
            is_after_outage = time.monotonic() < self.troubled_at + shards.lease / 2
            common = {"lease": shards.lease, "after_outage": is_after_outage}
            arguments = shards.run.run_id, shards.worker, shards.token, self.confirmed
            command = self.place.script(
                _source(script),
                *(*arguments, msgspec.msgpack.encode(given | common), *more),
                is_replicated=script not in _UNREPLICATED,
            )
            try:
                reply = await shards.run.attempt(command)
                break
            except Unavailable as error:
                self.trouble, self.troubled_at = error.trouble, time.monotonic()
                shards.changed.set()
                await asyncio.sleep(RETRY_SECONDS)
        self.trouble = ""
        if isinstance(reply, int):
            self._go_back(reply)
            return None
        if kind is None:
            return (reply,)
        now, answer = _decoder(kind).decode(reply)
        self.ahead = (now - time.time(), now - before)
        return (answer,)


class Shards:
    """A worker's view of a run: its shards, and the run's own place."""

    def __init__(self, run: RedisRun, worker: str, lease: float) -> None:
        self.run, self.worker, self.lease = run, worker, lease
        #: Tells this process from any other that has the same worker's name.
        self.token = uuid4().hex
        self.patience = PATIENCE_SECONDS
        self.all = [Shard(self, index, place) for index, place in enumerate(run.shards)]
        self.own = Shard(self, -1, run.own)
        self.places = [*self.all, self.own]
        #: A shard has lost changes that it had confirmed; and some of those are no longer kept.
        self.rewound = self.has_gap = False
        self.changed = asyncio.Event()
        self._error: BaseException | None = None

    def of(self, name: str) -> Shard:
        """The shard of a host, or of the counts of a domain or a seed."""
        return self.all[crc32(name.encode()) % len(self.all)]

    def ended(self, task: asyncio.Task[Any]) -> None:
        if not task.cancelled():
            self._error = task.exception() or self._error
        self.changed.set()

    async def settle(self, needed: Callable[[], bool] = lambda: True) -> None:
        """Waits for the shards that are prompt, and for as long as it takes until `needed`.

        With a single shard there is nothing else to go on with, so it waits for that.
        """
        if len(self.all) == 1:
            await self.wait(lambda: not any(shard.tasks for shard in self.places))
        since = time.monotonic() - self.patience
        recent = [
            (shard, task)
            for shard in self.places
            for task, began in shard.tasks.items()
            if began > since and not shard.is_slow
        ]
        await self.wait(needed)
        await self.wait(lambda: all(task.done() or s.trouble for s, task in recent), self.patience)
        for shard, task in recent:
            shard.is_slow |= not task.done()

    async def wait(self, is_done: Callable[[], bool], seconds: float = math.inf) -> None:
        """Alerts the operator to trouble. A crawl that stops waits only for working shards."""
        deadline = time.monotonic() + seconds
        while True:
            if self._error:
                raise self._error
            troubles = [shard.trouble for shard in self.places if shard.tasks]
            trouble = max(troubles, default="")
            must_end = trouble and not self.run.keep_waiting(trouble) and all(troubles)
            if is_done() or (left := deadline - time.monotonic()) <= 0:
                return
            if must_end and seconds == math.inf:
                raise Unavailable(trouble)
            self.changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(min(left, 1)):
                    await self.changed.wait()

    async def finish(self, tasks: Iterable[asyncio.Task[_T]]) -> list[_T]:
        """Waits for some of the shards' tasks, however long they take."""
        tasks = list(tasks)
        await self.wait(lambda: all(task.done() for task in tasks))
        return [task.result() for task in tasks]

    def cancel(self) -> None:
        for shard in self.places:
            for task in shard.tasks:
                task.cancel()


class Question:
    """A script of which each shard has one call at a time. A late answer is taken later."""

    def __init__(self, script: str, kind: Any) -> None:
        self._script, self._kind = script, kind
        self._asked: dict[Shard, asyncio.Task[Any]] = {}

    def is_open(self, shard: Shard) -> bool:
        return shard in self._asked

    def has_answer(self) -> bool:
        return any(task.done() for task in self._asked.values())

    def ask(self, shard: Shard, given: dict[str, Any]) -> None:
        if shard not in self._asked:
            self._asked[shard] = shard.start(shard.call(self._script, given, self._kind))

    def answers(self) -> dict[Shard, Any]:
        answered = [shard for shard, task in self._asked.items() if task.done()]
        return {shard: self._asked.pop(shard).result() for shard in answered}


@cache
def _source(script: str) -> str:
    return place_script(lua(__package__, *_LIBRARIES, script))


@cache
def _decoder(kind: Any) -> "msgspec.msgpack.Decoder[tuple[float, Any]]":
    return msgspec.msgpack.Decoder(tuple[float, kind])
