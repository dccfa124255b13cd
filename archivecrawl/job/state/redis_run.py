"""A run that workers share through Redis: how they join it, and wait out an outage."""

import asyncio
import json
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from redis import Redis, exceptions
from redis.backoff import NoBackoff
from redis.retry import Retry
from scrapy.settings import BaseSettings
from scrapy_redis.connection import get_redis_from_settings

from archivecrawl.common.errors import JobError
from archivecrawl.job.job import Job

_T = TypeVar("_T")

_BATCH = 5000
_RETRY_SECONDS = 0.5
_PARAMETERS = {
    "decode_responses": True,
    "encoding_errors": "surrogateescape",
    "retry": Retry(NoBackoff(), 0),
    "retry_on_timeout": False,
    "socket_connect_timeout": 5,
    "socket_timeout": 10,
}
#: What a Redis answers while it cannot serve, but soon may.
_TEMPORARY_ERRORS = ("BUSY", "MISCONF", "OOM", "READONLY", "MASTERDOWN")

# Counts the run's other active workers. Workers in `absent` are dead, whatever their leases.
_COUNT_WORKERS = """
local job, absent = ARGV[1], cjson.decode(ARGV[2])
local now = tonumber(redis.call('TIME')[1])
local id, finished = unpack(redis.call('HMGET', KEYS[1], 'id', 'finished'))
local others = 0
if id then
  local workers = job .. ':' .. id .. ':workers'
  for _, other in ipairs(redis.call('ZRANGEBYSCORE', workers, now, '+inf')) do
    others = others + (absent[other] and 0 or 1)
  end
end
"""
_STATE = _COUNT_WORKERS + "return { id or '', finished or '1', others }"
# Returns the run to crawl, the run that it replaces, and the number of other active workers.
_JOIN_OR_CREATE = f"""{_COUNT_WORKERS}
local wanted, proposed, worker, lease = unpack(ARGV, 3)
if not id and wanted == 'resume' then
  return redis.error_reply('GONE')
end
local replaced = ''
if not id or (others == 0 and (wanted == 'new' or (wanted == '' and finished == '1'))) then
  replaced = id or ''
  id = proposed > replaced and proposed or string.format('%.0f', replaced + 1)
end
redis.call('HSET', KEYS[1], 'id', id, 'finished', 0)
redis.call('ZADD', job .. ':' .. id .. ':workers', now + lease, worker)
return {{ id, replaced, others }}
"""
_FINISH = """
if redis.call('HGET', KEYS[1], 'id') == ARGV[1] then redis.call('HSET', KEYS[1], 'finished', 1) end
"""


class RedisRunState(NamedTuple):
    """The run that Redis has under a job's name."""

    #: Empty if there is none.
    run: str
    is_finished: bool
    #: The run is unfinished, and has no active worker.
    is_idle: bool


class RedisRun:
    """One worker's connection to its job's run in Redis."""

    def __init__(self, job: Job, settings: BaseSettings) -> None:
        self.run_id = ""
        #: Whether other workers were active when this worker joined.
        self.joined = False
        #: Called with the error while Redis is unavailable. Returns whether to go on waiting.
        self.keep_waiting: Callable[[str], bool] = lambda trouble: False
        self._job = job.folder.name
        self._lease = job.config.frontier.lease
        given = BaseSettings({name: settings[name] for name in settings if "REDIS_" in str(name)})
        given["REDIS_PARAMS"] = _PARAMETERS | settings.getdict("REDIS_PARAMS")
        given["REDIS_URL"] = job.config.frontier.redis or settings.get("REDIS_URL")
        try:
            self._client: Redis = get_redis_from_settings(given)
        except (ValueError, TypeError) as error:
            raise JobError(f"The Redis URL or its parameters are not usable: {error}") from None
        where = self._client.connection_pool.connection_kwargs
        place = where.get("path") or f"{where.get('host', 'localhost')}:{where.get('port', 6379)}"
        self._name = f"Redis at {place}"
        self._script = lru_cache(self._client.register_script)
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="redis")

    def key(self, name: str) -> str:
        return f"{self._job}:{self.run_id}:{name}"

    def state(self, absent: list[str]) -> RedisRunState:
        with self._explained():
            run, finished, others = self._run(_STATE, self._job, _as_set(absent))
        return RedisRunState(run, finished == "1", finished != "1" and not others)

    def seeds_of(self, run: str) -> set[str]:
        with self._explained():
            return set(self._client.sscan_iter(f"{self._job}:{run}:seeds", count=_BATCH))

    def checkpoints_of(self, run: str, worker: str) -> int:
        """How many of a worker's checkpoints have reached Redis."""
        with self._explained():
            count: Any = self._client.hget(f"{self._job}:{run}:applied", worker)
        return int(count or 0)

    def join_or_create(self, worker: str, wanted: str, proposed: str, absent: list[str]) -> None:
        """Joins the run that is under way, or begins one."""
        with self._explained():
            self.run_id, replaced, others = self._run(
                _JOIN_OR_CREATE, self._job, _as_set(absent), wanted, proposed, worker, self._lease
            )
            self.joined = bool(others)
            if replaced:
                pattern = re.sub(r"[\\*?\[\]]", r"\\\g<0>", f"{self._job}:{replaced}:") + "*"
                for keys in _batches(self._client.scan_iter(pattern, count=_BATCH)):
                    self._client.unlink(*keys)

    def pool_seeds(self, own: Iterable[str]) -> tuple[list[str], list[str]]:
        """Adds `own` to the run's seeds. Returns all, and those that are new to active workers."""
        key, fresh = self.key("seeds"), []
        with self._explained():
            for lines in _batches(own):
                known: Any = self._client.smismember(key, lines) if self.joined else ()
                fresh += [line for line, had in zip(lines, known, strict=False) if not had]
                self._client.sadd(key, *lines)
            return list(self._client.sscan_iter(key, count=_BATCH)), fresh

    async def call(self, work: Callable[[Redis], _T]) -> _T:
        """Runs `work` on a thread, and retries until Redis is back, so it must be idempotent."""
        while True:
            with self._explained():
                try:
                    return await asyncio.wrap_future(self._thread.submit(work, self._client))
                except exceptions.RedisError as error:
                    if not (_is_temporary(error) and self.keep_waiting(f"{self._name}: {error}")):
                        raise
            await asyncio.sleep(_RETRY_SECONDS)

    async def run_script(self, source: str, *arguments: Any) -> Any:
        """The script's keys are the job's `run` hash, and the prefix of the run's own keys."""
        return await self.call(lambda client: self._run(source, *arguments))

    async def finish(self) -> None:
        await self.run_script(_FINISH, self.run_id)

    async def leave(self, worker: str) -> None:
        """Ends a worker's leases now, in case it has not given its hosts back."""
        await self.call(lambda client: client.zadd(self.key("workers"), {worker: 0}))

    def gone(self) -> JobError:
        return JobError(
            f"{self._name} does not have this run of {self._job}: it has lost its data, another "
            "run has replaced it, or the job had another name. The WARCs are unharmed. Restore "
            "Redis's data or the name, or begin again with --new."
        )

    def _run(self, source: str, *arguments: Any) -> Any:
        return self._script(source)(keys=[f"{self._job}:run", self.key("")], args=arguments)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except exceptions.AuthenticationError:
            raise JobError(
                f"{self._name} wants a password, or another than it was given."
            ) from None
        except exceptions.RedisError as error:
            raise JobError(self._explanation(error)) from None

    def _explanation(self, error: exceptions.RedisError) -> str:
        if "GONE" in str(error):
            return str(self.gone())
        if "REPLACED" in str(error):
            return "Another process has taken this worker's name. Was its job folder copied?"
        return f"Cannot use {self._name}: {error}"


def _is_temporary(error: exceptions.RedisError) -> bool:
    if isinstance(error, exceptions.AuthenticationError):
        return False
    away = exceptions.ConnectionError | exceptions.TimeoutError
    full = exceptions.OutOfMemoryError | exceptions.ReadOnlyError
    return isinstance(error, away | full) or str(error).startswith(_TEMPORARY_ERRORS)


def _as_set(names: list[str]) -> str:
    return json.dumps(dict.fromkeys(names, True))


def _batches(items: Iterable[str]) -> Iterator[list[str]]:
    rest = iter(items)
    while batch := list(islice(rest, _BATCH)):
        yield batch
