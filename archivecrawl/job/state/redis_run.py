"""A run that workers share through Redis: where its keys are, and how workers join it.

The hash `JOB:run` names the run. The run's own keys start with `JOB:RUN:` and a hash tag, which
keeps a place's keys in one slot of a cluster. There is a place for each shard, and one for what
belongs to the whole run: its workers, seeds, amendments and claims.
"""

import asyncio
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib.resources import files
from itertools import count
from typing import Any, NamedTuple

from redis import exceptions
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot
from scrapy.settings import BaseSettings

from archivecrawl.common.errors import JobError
from archivecrawl.common.iterables import batched
from archivecrawl.job.job import Job
from archivecrawl.job.state.layout import FORMAT
from archivecrawl.job.state.redis_nodes import Command, Nodes, is_temporary

RETRY_SECONDS = 0.25
_BATCH = 5000
#: So that a cluster can grow to eight times its size, and still spread a run over every primary.
_SHARDS_PER_PRIMARY = 8

# Counts the run's other active workers. Workers in `absent` are dead, whatever their leases.
_COUNT_WORKERS = """
local job, absent = ARGV[1], cjson.decode(ARGV[2])
local now = tonumber(redis.call('TIME')[1])
local id, finished = unpack(redis.call('HMGET', KEYS[1], 'id', 'finished'))
local function workers() return job .. ':' .. id .. ':{' .. KEYS[1] .. '}:workers' end
local others = 0
for _, other in ipairs(id and redis.call('ZRANGEBYSCORE', workers(), now, '+inf') or {}) do
  others = others + (absent[other] and 0 or 1)
end
"""
_STATE = _COUNT_WORKERS + "return { id or '', finished or '1', others }"
# Returns the run that was replaced, and the number of other active workers.
_JOIN_OR_CREATE = f"""{_COUNT_WORKERS}
local wanted, proposed, worker, lease, shards, format = unpack(ARGV, 3)
if not id and wanted == 'resume' then
  return redis.error_reply('GONE')
end
local replaced = ''
if not id or (others == 0 and (wanted == 'new' or (wanted == '' and finished == '1'))) then
  replaced = id or ''
  id = proposed > replaced and proposed or string.format('%.0f', replaced + 1)
  redis.call('HSET', KEYS[1], 'shards', shards, 'format', format, 'ready', 0)
end
redis.call('HSET', KEYS[1], 'id', id, 'finished', 0)
redis.call('ZADD', workers(), now + lease, worker)
return {{ replaced, others }}
"""
_SET_FLAG = """
if redis.call('HGET', KEYS[1], 'id') == ARGV[1] then redis.call('HSET', KEYS[1], ARGV[2], 1) end
"""


class Place(NamedTuple):
    """Keys in one slot, which a script can change atomically."""

    #: A hash with the run's id. Without it the place's data is lost.
    marker: str
    prefix: str

    def script(self, source: str, *arguments: Any, is_replicated: bool = True) -> Command:
        """The prefix is declared as a key, which never exists.

        So Redis refuses the whole script while the slot moves, and does not fail it half-way.
        """
        words = ("EVAL", source, 2, self.marker, self.prefix, *arguments)
        return Command(self.marker, words, is_replicated)


class RedisRunState(NamedTuple):
    """The run that Redis has under a job's name."""

    #: Empty if there is none.
    run: str
    is_finished: bool
    #: The run is unfinished, and has no active worker.
    is_idle: bool


class Unavailable(JobError):
    """A server cannot serve just now, but soon may."""

    def __init__(self, trouble: str) -> None:
        super().__init__(f"Cannot use {trouble}")
        self.trouble = trouble


class RedisRun:
    """One worker's connection to its job's run in Redis."""

    def __init__(self, job: Job, settings: BaseSettings) -> None:
        #: These describe the run that Redis had when it was last asked.
        self.run_id, self.format = "", FORMAT
        self.shards: list[Place] = []
        #: Whether other workers were active when this worker joined.
        self.joined = False
        #: Called with the error while Redis is unavailable. Returns whether to go on waiting.
        self.keep_waiting: Callable[[str], bool] = lambda trouble: False
        self._config = job.config.frontier
        try:
            self._nodes = Nodes(self._config.redis, settings)
        except (ValueError, TypeError) as error:
            raise JobError(f"The Redis URL or its parameters are not usable: {error}") from None
        with self._explained():
            self._nodes.discover()
        self._job = job.folder.name
        if self._nodes.is_cluster:
            self._job = self._job.replace("{", "%7B").replace("}", "%7D")

    @property
    def own(self) -> Place:
        """The place of what belongs to the whole run."""
        return Place(f"{self._job}:run", f"{self._job}:{self.run_id}:{{{self._job}:run}}:")

    def state(self, absent: list[str]) -> RedisRunState:
        """Also begins to upgrade a run of format 1, unless an older release is crawling it."""
        self._read_run()
        if self.run_id and not self.shards:
            self._upgrade(absent)
            self._read_run()
        run, finished, others = self._execute(self.own.script(_STATE, self._job, _as_set(absent)))
        return RedisRunState(run.decode(), finished == b"1", finished != b"1" and not others)

    def seed_count(self) -> int:
        return int(self._command("SCARD", self.own.prefix + "seeds"))

    def seeds(self) -> Iterator[str]:
        """The pooled seeds. A few may come twice."""
        cursor = None
        while cursor != 0:
            key = self.own.prefix + "seeds"
            cursor, lines = self._command("SSCAN", key, cursor or 0, "COUNT", _BATCH)
            yield from (line.decode() for line in lines)

    def unknown_seeds(self, seeds: Iterable[str]) -> Iterator[str]:
        for lines in batched(seeds, _BATCH):
            known = self._command("SMISMEMBER", self.own.prefix + "seeds", *lines)
            yield from (line for line, had in zip(lines, known, strict=True) if not had)

    def pool_seeds(self, own: Iterable[str]) -> Iterator[list[str]]:
        """Adds to the run's seeds, and gives each batch of new ones once it has been added."""
        for lines in batched(self.unknown_seeds(own), _BATCH):
            self._command("SADD", self.own.prefix + "seeds", *lines)
            yield lines

    def checkpoints_of(self, worker: str) -> int:
        """How many of a worker's checkpoints have reached Redis."""
        counts = (self._command("HGET", shard.prefix + "applied", worker) for shard in self.shards)
        return max((int(count or 0) for count in counts), default=0)

    def join_or_create(self, worker: str, wanted: str, proposed: str, absent: list[str]) -> None:
        """Joins the run that is under way, or begins one."""
        primaries = len(self._nodes.primaries)
        usual = primaries * _SHARDS_PER_PRIMARY if self._nodes.is_cluster else 1
        given = wanted, proposed, worker, self._config.lease, self._config.shards or usual, FORMAT
        join = self.own.script(_JOIN_OR_CREATE, self._job, _as_set(absent), *given)
        replaced, others = self._execute(join)
        self.joined = bool(others)
        if not self._read_run():
            self._prepare_shards()
        if replaced:
            with self._explained():
                for node, keys in self._nodes.scan(f"{self._job}:{replaced.decode()}:"):
                    node.execute([Command("", ("UNLINK", key)) for key in keys])

    async def attempt(self, command: Command) -> Any:
        with self._explained(command.key):
            return await self._nodes.send(command)

    async def call(self, command: Command) -> Any:
        """Retries until Redis is back, so the command must be idempotent."""
        while True:
            try:
                return await self.attempt(command)
            except Unavailable as error:
                if not self.keep_waiting(error.trouble):
                    raise
            await asyncio.sleep(RETRY_SECONDS)

    def address_of(self, key: str) -> str:
        return self._nodes.node_for(key).address

    async def finish(self) -> None:
        await self.call(self.own.script(_SET_FLAG, self.run_id, "finished"))

    def gone(self, key: str = "") -> JobError:
        return JobError(
            f"{self._name(key)} does not have this run of {self._job}: it has lost its data, "
            "another run has replaced it, or the job had another name. The WARCs are unharmed. "
            "Restore Redis's data or the name, or begin again with --new."
        )

    def _read_run(self) -> bool:
        """Returns whether the run's shards have been prepared."""
        fields = self._command("HMGET", self.own.marker, "id", "format", "shards", "ready")
        run, found, shards, is_ready = fields
        self.run_id, self.format = (run or b"").decode(), int(found or 1)
        if self.format > FORMAT:
            raise JobError(
                f"{self._name()} has a run of {self._job} in format {self.format}, and this "
                f"archivecrawl reads formats up to {FORMAT}. Upgrade archivecrawl."
            )
        self.shards = [self._shard(tag) for tag in _spread_tags(int(shards or 0))]
        return bool(is_ready == b"1")

    def _shard(self, tag: int) -> Place:
        prefix = f"{self._job}:{self.run_id}:{{{tag}}}:"
        return Place(prefix + "run", prefix)

    def _prepare_shards(self) -> None:
        """Any worker may do this, or do it again after a crash, until one has done all of it."""
        if self.format == 1:
            with self._explained():
                for _, keys in self._nodes.scan(f"{self._job}:{self.run_id}:"):
                    self._upgrade([], keys)
        # A release that reads format 1 fails on this, and so cannot join.
        self._command("SET", f"{self._job}:{self.run_id}:workers", "upgraded")
        for shard in self.shards:
            self._command("HSET", shard.marker, "id", self.run_id)
        self._execute(self.own.script(_SET_FLAG, self.run_id, "ready"))

    def _upgrade(self, absent: list[str], keys: Iterable[bytes] = ()) -> None:
        (tag,) = _spread_tags(1)
        prefixes = f"{self._job}:{self.run_id}:", self.own.prefix, self._shard(tag).prefix
        source = lua(__package__, "redis_upgrade")
        self._execute(self.own.script(source, *prefixes, _as_set(absent), *keys))

    def _command(self, name: str, key: str, *arguments: Any) -> Any:
        return self._execute(Command(key, (name, key, *arguments), name in ("SADD", "HSET")))

    def _execute(self, command: Command) -> Any:
        with self._explained(command.key):
            return self._nodes.execute(command)

    def _name(self, key: str = "") -> str:
        return f"Redis at {self.address_of(key) if key else self._nodes.first.address}"

    @contextmanager
    def _explained(self, key: str = "") -> Iterator[None]:
        try:
            yield
        except exceptions.RedisError as error:
            raise self._explanation(error, key) from None

    def _explanation(self, error: exceptions.RedisError, key: str) -> JobError:
        name, code = self._name(key), str(error).removeprefix("ERR ").partition(" ")[0]
        if isinstance(error, exceptions.AuthenticationError):
            return JobError(f"{name} wants a password, or another than it was given.")
        if code == "GONE":
            return self.gone(key)
        if code == "REPLACED":
            return JobError(
                "Another process has taken this worker's name. Was its job folder copied?"
            )
        if code == "OLDER":
            return JobError(
                f"An older archivecrawl is crawling {self._job} through {name}. Stop its workers, "
                "and upgrade them all. If they were killed, wait until frontier.lease has passed."
            )
        if is_temporary(error):
            return Unavailable(f"{name}: {error}")
        return JobError(f"Cannot use {name}: {error}")


@cache
def lua(package: str, *names: str) -> str:
    """The text of some of a package's scripts."""
    parts = (files(package).joinpath(f"{name}.lua") for name in names)
    return "".join(part.read_text(encoding="utf-8") for part in parts)


def place_script(source: str) -> str:
    """A script with the functions for a place. Its first argument is the run's id."""
    return lua(__package__, "redis_place", "redis_buckets") + source


def _spread_tags(shards: int) -> list[int]:
    """The least hash tag in each equal range of slots, so that primaries get equal shares."""
    tags: dict[int, int] = {}
    for tag in count():
        if len(tags) == shards:
            break
        tags.setdefault(key_slot(b"%d" % tag) * shards // REDIS_CLUSTER_HASH_SLOTS, tag)
    return [tags[shard] for shard in range(shards)]


def _as_set(names: list[str]) -> str:
    return json.dumps(dict.fromkeys(names, True))
