"""What some tests need that Python's packages do not bring."""

import os
import shutil
import socket

import pytest


def lacking(what):
    """Skips for a user. In CI everything is meant to be there, so it fails."""
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or lacking(f"{name} on PATH")


def free_port():
    """A closed port for a server to bind, which the system gives to nobody else for a minute."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        # The side that closes a connection first stays in TIME_WAIT, which holds the port.
        with socket.create_connection(server.getsockname()):
            server.accept()[0].close()
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
