"""A real redis-server, or a cluster of them, on loopback."""

import subprocess
from contextlib import contextmanager, suppress
from itertools import chain

import redis
from redis.crc import key_slot

from tests.support.crawling import wait_until
from tests.support.needs import free_port, program


class RedisServer:
    def __init__(self, directory, *options):
        directory.mkdir(exist_ok=True)
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis("127.0.0.1", self.port, decode_responses=True, retry=None)
        self._raw = redis.Redis("127.0.0.1", self.port, retry=None)
        self._command = [
            *(program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port)),
            *("--dir", directory, "--logfile", "redis.log", "--save", "", *options),
        ]
        self.start()

    def __enter__(self):
        return self

    def __exit__(self, *details):
        self.kill()

    def start(self):
        self._process = subprocess.Popen(self._command)
        wait_until(self._answers)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def is_running(self):
        return self._process.poll() is None

    def is_primary(self):
        return self.is_running() and self.client.role()[0] == "master"

    def flush(self):
        self.client.flushall()

    def save(self):
        return {key: self._raw.dump(key) for key in self._raw.scan_iter()}

    def as_commands(self):
        """The commands that make its data again, which any version of Redis can run."""
        raw = self._raw
        for key in sorted(raw.scan_iter()):
            match raw.type(key):
                case b"string":
                    yield b"SET", key, raw.get(key)
                case b"list":
                    yield b"RPUSH", key, *raw.lrange(key, 0, -1)
                case b"set":
                    yield b"SADD", key, *raw.smembers(key)
                case b"hash":
                    yield b"HSET", key, *chain(*raw.hgetall(key).items())
                case b"zset":
                    rows = raw.zrange(key, 0, -1, withscores=True)
                    yield b"ZADD", key, *chain(*((b"%r" % score, name) for name, score in rows))

    def go_back_to(self, saved):
        """As a restart does that loses the latest writes."""
        self.flush()
        for key, value in saved.items():
            self._raw.restore(key, 0, value)

    def cluster(self, *words):
        return self.client.execute_command("CLUSTER", *words)

    @contextmanager
    def paused(self):
        """It runs no script, but still tells the cluster that it is well."""
        self.client.execute_command("CLIENT", "PAUSE", 600_000, "WRITE")
        try:
            yield
        finally:
            self.client.execute_command("CLIENT", "UNPAUSE")

    def _answers(self):
        with suppress(redis.ConnectionError):
            try:
                return self.client.ping()
            except redis.AuthenticationError:
                return True


class RedisCluster:
    """Three primaries with a replica each. `url` names a replica, since any node will do."""

    def __init__(self, directory):
        self.servers, self._moved = [], []
        try:
            self._form(directory)
        except BaseException:
            self.__exit__()
            raise
        self.url = self.servers[-1].url

    def __enter__(self):
        return self

    def __exit__(self, *details):
        for server in self.servers:
            server.kill()

    def primaries(self):
        return [server for server in self.servers if server.is_primary()]

    def primary_of(self, key):
        return self._owner(key_slot(key.encode()))

    def _owner(self, slot):
        slots = self.primaries()[0].cluster("SLOTS")
        (port,) = (row[2][1] for row in slots if row[0] <= slot <= row[1])
        return next(server for server in self.servers if server.port == port)

    def flush(self):
        for server in self.primaries():
            server.flush()

    def heal(self):
        """Starts the servers that were killed, and waits until each primary has a replica."""
        for server in self.servers:
            if not server.is_running():
                server.start()
        wait_until(lambda: all(map(self._sees_all, self.servers)), 60)
        while self._moved:
            slot = self._moved.pop()
            with self._moving(slot, self._owner(slot + 1)):
                pass

    @contextmanager
    def moving_slot(self, key):
        """Inside, a key's slot is half-way to another primary. `heal` moves it back."""
        slot = key_slot(key.encode())
        self._moved.append(slot)
        target = next(server for server in self.primaries() if server is not self._owner(slot))
        with self._moving(slot, target):
            yield

    @contextmanager
    def _moving(self, slot, target):
        """As redis-cli does it."""
        source = self._owner(slot)
        target.cluster("SETSLOT", slot, "IMPORTING", source.cluster("MYID"))
        source.cluster("SETSLOT", slot, "MIGRATING", target.cluster("MYID"))

        def move(count):
            if keys := source.cluster("GETKEYSINSLOT", slot, count):
                source.client.migrate("127.0.0.1", target.port, keys, 0, 20_000)
            return keys

        move(source.cluster("COUNTKEYSINSLOT", slot) // 2)
        try:
            yield
        finally:
            while move(1000):
                pass
            for server in dict.fromkeys([target, source, *self.primaries()]):
                server.cluster("SETSLOT", slot, "NODE", target.cluster("MYID"))

    def _form(self, directory):
        options = "--cluster-enabled yes --cluster-node-timeout 2000 --repl-diskless-sync-delay 0"
        options += " --repl-ping-replica-period 1 --cluster-allow-replica-migration no"
        options += " --cluster-require-full-coverage no"
        buses = []
        for n in range(6):
            buses.append(free_port())
            given = *options.split(), "--cluster-port", str(buses[n])
            self.servers.append(RedisServer(directory / f"node-{n}", *given))
        first = self.servers[0]
        for n, server in enumerate(self.servers):
            server.cluster("SET-CONFIG-EPOCH", n + 1)
        for n, server in enumerate(self.servers[:3]):
            server.cluster("ADDSLOTS", *range(16384 * n // 3, 16384 * (n + 1) // 3))
        for server, bus in zip(self.servers[1:], buses[1:], strict=True):
            first.cluster("MEET", "127.0.0.1", server.port, bus)
        for primary, replica in zip(self.servers[:3], self.servers[3:], strict=True):
            wait_until(lambda r=replica: len(r.cluster("SLOTS")) == 3, 60)
            replica.cluster("REPLICATE", primary.cluster("MYID"))
        self.heal()

    def _sees_all(self, server):
        is_up = "cluster_state:ok" in server.cluster("INFO")
        slots = server.cluster("SLOTS")
        has_replicas = len({node[1] for row in slots for node in row[2:]}) == len(self.servers)
        link = server.client.info("replication").get("master_link_status", "up")
        return is_up and has_replicas and link == "up"
