"""A real redis-server on loopback."""

import subprocess
from contextlib import suppress

import redis

from tests.support.crawling import wait_until
from tests.support.needs import free_port, program


class RedisServer:
    def __init__(self, directory, *options):
        directory.mkdir(exist_ok=True)
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis("127.0.0.1", self.port, decode_responses=True, retry=None)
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

    def _answers(self):
        with suppress(redis.ConnectionError):
            try:
                return self.client.ping()
            except redis.AuthenticationError:
                return True
