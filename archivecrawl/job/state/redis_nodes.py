"""The connections to one Redis server, or to each primary of a Redis Cluster.

redis-py's cluster client waits for every node of a pipeline, and cannot follow a write with WAIT.
Here each node has a thread of its own, and the commands of one step share a round trip.
"""

import asyncio
import random
import re
import time
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from hashlib import sha1
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from redis import Redis, exceptions
from redis.backoff import NoBackoff
from redis.crc import key_slot
from redis.retry import Retry
from scrapy.settings import BaseSettings
from scrapy_redis.connection import get_redis_from_settings

_PARAMETERS = {
    "retry": Retry(NoBackoff(), 0),
    "retry_on_timeout": False,
    "socket_connect_timeout": 5,
    "socket_timeout": 10,
}
_REPLICA_MILLISECONDS = 2000
#: How often a cluster is asked which node has each slot: as a rule, and after an error.
_MAP_SECONDS, _MAP_SECONDS_AFTER_ERROR = 5, 0.2
#: What a Redis answers while it cannot serve, but soon may. redis-py has classes for only some.
_TEMPORARY_CODES = re.compile("BUSY|MISCONF|OOM|READONLY|MASTERDOWN|CLUSTERDOWN|MOVED|ASK|TRYAGAIN")
_TEMPORARY_ERRORS = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.OutOfMemoryError,
    exceptions.ReadOnlyError,
    exceptions.ClusterDownError,
    exceptions.AskError,
    exceptions.TryAgainError,
)


class Command(NamedTuple):
    """A Redis command. A script is given as EVAL, and is sent by its digest."""

    #: Decides which node gets it.
    key: str
    words: Sequence[Any]
    #: It succeeds only once the node's replicas have it, so that no failover undoes it.
    is_replicated: bool = False


class Node:
    """One server."""

    def __init__(self, client: Redis) -> None:
        self.client = client
        where = client.connection_pool.connection_kwargs
        self.host = where.get("host", "localhost")
        self.address = where.get("path") or f"{self.host}:{where.get('port', 6379)}"
        self.replicas = 0
        self.is_failing = False
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="redis")
        self._waiting: list[tuple[Command, asyncio.Future[Any]]] = []
        self._sending: asyncio.Task[None] | None = None

    def execute(self, commands: Sequence[Command]) -> list[Any]:
        """Blocks. Returns each command's reply, or its error."""
        try:
            replies = self._round_trip(commands, as_digests=True)
            unknown = [n for n, r in enumerate(replies) if isinstance(r, exceptions.NoScriptError)]
            again = self._round_trip([commands[n] for n in unknown], as_digests=False)
            for n, reply in zip(unknown, again, strict=True):
                replies[n] = reply
        except exceptions.RedisError as error:
            self.is_failing = True
            return [error] * len(commands)
        self.is_failing = False
        return replies

    async def send(self, command: Command) -> Any:
        reply = asyncio.get_running_loop().create_future()
        self._waiting.append((command, reply))
        self._sending = self._sending or asyncio.create_task(self._send_waiting())
        return await reply

    async def _send_waiting(self) -> None:
        while self._waiting:
            sent, self._waiting = self._waiting, []
            work = self._thread.submit(self.execute, [command for command, _ in sent])
            try:
                replies = await asyncio.wrap_future(work)
            except Exception as error:
                replies = [error] * len(sent)
            if self.is_failing:
                # What has waited meanwhile may by now be another node's.
                replies += replies[:1] * len(self._waiting)
                sent, self._waiting = sent + self._waiting, []
            for (_, future), reply in zip(sent, replies, strict=True):
                if not future.done():
                    future.set_result(reply)
        self._sending = None

    def _round_trip(self, commands: Sequence[Command], *, as_digests: bool) -> list[Any]:
        replicas = self.replicas if any(command.is_replicated for command in commands) else 0
        pipeline: Any = self.client.pipeline(transaction=False)
        for _, words, _ in commands:
            if as_digests and words[0] == "EVAL":
                words = ("EVALSHA", _digest(words[1]), *words[2:])
            pipeline.execute_command(*words)
        if replicas:
            pipeline.execute_command("WAIT", replicas, _REPLICA_MILLISECONDS)
        replies: list[Any] = pipeline.execute(raise_on_error=False)
        if replicas and not (isinstance(count := replies.pop(), int) and count >= replicas):
            error = exceptions.TimeoutError(f"a replica of {self.address} is not keeping up")
            pairs = zip(commands, replies, strict=True)
            return [error if command.is_replicated else reply for command, reply in pairs]
        return replies


class Nodes:
    """Sends each command to the node that has its key. A single server has them all."""

    def __init__(self, url: str, settings: BaseSettings) -> None:
        self._settings = {name: settings[name] for name in settings if "REDIS_" in str(name)}
        self._settings["REDIS_PARAMS"] = _PARAMETERS | settings.getdict("REDIS_PARAMS")
        self._url = url or settings.get("REDIS_URL")
        self.first = self._connect({"REDIS_URL": self._url})
        self.is_cluster = False
        self._by_address: dict[tuple[str, int], Node] = {}
        #: The first slot of each range, in order, and the node that has it.
        self._starts, self._owners = [0], [self.first]
        self._mapped_at = 0.0
        self._mapping: set[asyncio.Task[None]] = set()

    @property
    def primaries(self) -> list[Node]:
        return list(dict.fromkeys(self._owners))

    def discover(self) -> None:
        """Blocks, to find out whether the server is part of a cluster."""
        (slots,) = self.first.execute([_SLOTS])
        self.is_cluster = isinstance(slots, list)
        if self.is_cluster:
            self._read_map(slots, self.first)
        elif self.first.is_failing:
            raise slots

    def node_for(self, key: str) -> Node:
        if not self.is_cluster:
            return self.first
        return self._owners[bisect_right(self._starts, key_slot(key.encode())) - 1]

    def execute(self, command: Command) -> Any:
        """Blocks: for start-up."""
        return _unless_error(*self.node_for(command.key).execute([command]))

    async def send(self, command: Command) -> Any:
        reply = await (node := self.node_for(command.key)).send(command)
        if _is_redirect(reply):
            await self._map_again(node)
            reply = await self.node_for(command.key).send(command)
        if _is_redirect(reply):
            reply = exceptions.TryAgainError("a slot is moving")
        if self.is_cluster:
            age = _MAP_SECONDS_AFTER_ERROR if isinstance(reply, Exception) else _MAP_SECONDS
            if time.monotonic() > self._mapped_at + age:
                self._mapped_at = time.monotonic()
                self._mapping.add(task := asyncio.create_task(self._map_again(self._any_node())))
                task.add_done_callback(self._mapping.discard)
        return _unless_error(reply)

    def scan(self, prefix: str) -> Iterator[tuple[Node, list[bytes]]]:
        """Blocks. Gives the keys that start with a prefix, some at a time."""
        pattern = re.sub(r"[\\*?\[\]]", r"\\\g<0>", prefix) + "*"
        for node in self.primaries:
            cursor = None
            while cursor != 0:
                found: Any = node.client.scan(cursor or 0, pattern, count=5000)
                cursor, keys = found
                yield node, keys

    def _any_node(self) -> Node:
        nodes = [self.first, *self._by_address.values()]
        return random.choice([node for node in nodes if not node.is_failing] or nodes)

    async def _map_again(self, node: Node) -> None:
        if isinstance(slots := await node.send(_SLOTS), list):
            self._read_map(slots, node)

    def _read_map(self, slots: list[Any], asked: Node) -> None:
        """Redis lists only the replicas that are in working order."""
        starts, owners = [], []
        for start, _, primary, *replicas in sorted(slots, key=lambda row: row[0]):
            node, *_ = [self._at(row[0], row[1], asked) for row in (primary, *replicas)]
            node.replicas = len(replicas)
            starts.append(start)
            owners.append(node)
        if starts:
            self._starts, self._owners = starts, owners

    def _at(self, name: bytes | None, port: int, asked: Node) -> Node:
        """Another node, which is given the same password and other settings as the first."""
        host = name.decode() if name else asked.host
        if (host, port) not in self._by_address:
            where: dict[str, Any] = {"REDIS_HOST": host, "REDIS_PORT": port}
            if self._url:
                parts = urlsplit(self._url)
                login = "".join(parts.netloc.rpartition("@")[:2])
                netloc = f"{login}[{host}]:{port}" if ":" in host else f"{login}{host}:{port}"
                scheme = parts.scheme.replace("unix", "redis")
                where = {"REDIS_URL": f"{scheme}://{netloc}?{parts.query}"}
            self._by_address[host, port] = self._connect(where)
        return self._by_address[host, port]

    def _connect(self, where: dict[str, Any]) -> Node:
        given = BaseSettings(self._settings | where | {"REDIS_DECODE_RESPONSES": False})
        given["REDIS_PARAMS"] = given.getdict("REDIS_PARAMS") | {"decode_responses": False}
        return Node(get_redis_from_settings(given))


_SLOTS = Command("", ("CLUSTER", "SLOTS"))


def is_temporary(error: exceptions.RedisError) -> bool:
    """While a slot moves, its commands get ASK or TRYAGAIN, and wait until it has moved."""
    if isinstance(error, exceptions.AuthenticationError):
        return False
    return isinstance(error, _TEMPORARY_ERRORS) or bool(_TEMPORARY_CODES.match(str(error)))


def _is_redirect(reply: Any) -> bool:
    is_error = isinstance(reply, exceptions.ResponseError)
    return is_error and (isinstance(reply, exceptions.AskError) or str(reply).startswith("MOVED"))


def _unless_error(reply: Any) -> Any:
    if isinstance(reply, Exception):
        raise reply
    return reply


@cache
def _digest(script: str) -> str:
    return sha1(script.encode(), usedforsecurity=False).hexdigest()
