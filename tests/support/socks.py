"""A real SOCKS5 server on loopback."""

import subprocess
from contextlib import contextmanager
from typing import NamedTuple

from tests.support.crawling import wait_until
from tests.support.needs import free_port, is_listening, program

#: Where its connections come from, by which a server can tell them from direct ones.
EXIT_ADDRESS = "127.0.0.3"


class Socks(NamedTuple):
    port: int
    log: object

    def destinations(self):
        """Each `host:port` that it has connected to, spelled as it was asked for."""
        lines = self.log.read_text().splitlines()
        return {line.rpartition(" ")[2] for line in lines if "connected to" in line}


@contextmanager
def microsocks(directory, user=None, password=None):
    """It resolves names as this machine does, so give it none but `localhost`."""
    socks = Socks(port := free_port(), directory / f"socks-{port}.log")
    command = [program("microsocks"), "-i", "127.0.0.1", "-p", str(port), "-b", EXIT_ADDRESS]
    with socks.log.open("w") as log:
        process = subprocess.Popen(command + ["-u", user, "-P", password] * bool(user), stderr=log)
    try:
        wait_until(lambda: is_listening(port), 10)
        yield socks
    finally:
        process.kill()
        process.wait()
