"""A `subprocess.Popen` that has our own programs forked by `fork_server.py`.

A forked program gets it too, for the workers and crawls that it starts. Any command that a fork
would not run faithfully is started in the ordinary way.
"""

import json
import os
import signal
import socket
import struct
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from functools import cache
from multiprocessing import connection
from pathlib import Path

ROOT = Path(__file__).parents[2]
#: How the server sends a process id and an exit code.
NUMBER = struct.Struct("i")

_PACKAGES = ("archivecrawl", "scrapy")
_OPTIONS = {"cwd", "env", "stdin", "stdout", "stderr", "pass_fds", "start_new_session"}
#: Variables with these beginnings are read as Python starts, or as libraries are imported.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "LD_", "TZ", "SSL", "OPENSSL")
_SERVER_ENV = os.environ | {"PYTHONPATH": str(ROOT)}


class Forked:
    """The part of `subprocess.Popen` that the tests and the crawler use."""

    def __init__(self, server, command, options):
        self.args, self.returncode, self.stdin = command, None, None
        self._reading = threading.Lock()
        self._answers, theirs = socket.socketpair()
        with theirs, ExitStack() as opened:
            files = {number: number for number in options.get("pass_fds", ())}
            for number, name in enumerate(("stdin", "stdout", "stderr")):
                files[number] = self._descriptor(options.get(name), number, opened)
            request = {
                "arguments": command[command.index("-m") + 1 :],
                "safe_path": command[1] == "-P",
                "cwd": str(Path(options.get("cwd") or ".").absolute()),
                "env": dict(options.get("env") or os.environ),
                "descriptors": list(files),
                "blocked": list(signal.pthread_sigmask(signal.SIG_BLOCK, ())),
                "new_session": options.get("start_new_session"),
            }
            descriptors = [theirs.fileno(), server.fileno(), *files.values()]
            socket.send_fds(server, [json.dumps(request).encode()], descriptors)
        self.pid = self._read()

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def wait(self, timeout=None):
        # One thread may poll or kill while another waits, as with `Popen`.
        if not self._reading.acquire(timeout=-1 if timeout is None else timeout):
            raise subprocess.TimeoutExpired(self.args, timeout)
        try:
            if self.returncode is None:
                if not connection.wait([self._answers], timeout):
                    raise subprocess.TimeoutExpired(self.args, timeout)
                with self._answers:
                    self.returncode = self._read()
        finally:
            self._reading.release()
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def _descriptor(self, given, inherited, opened):
        if given == subprocess.DEVNULL:
            given = os.open(os.devnull, os.O_RDWR)
            opened.callback(os.close, given)
        elif given == subprocess.PIPE:
            given, writing = os.pipe()
            opened.callback(os.close, given)
            self.stdin = os.fdopen(writing, "wb")
        if given is None:
            return inherited
        return given if isinstance(given, int) else given.fileno()

    def _read(self):
        answer = self._answers.recv(NUMBER.size, socket.MSG_WAITALL)
        assert answer, "the fork server has ended"
        return NUMBER.unpack(answer)[0]


def popen_by(server):
    """A class to use in place of `subprocess.Popen`."""

    class Popen(subprocess.Popen):
        def __new__(cls, args, *more, **options):
            command = [str(part) for part in args]
            if not more and _can_fork(command, options):
                return Forked(server, command, options)
            return super().__new__(cls)

    return Popen


@cache
def servers():
    """The sockets of two servers. They take turns, so that a resume has another seed for `hash`."""
    return _start_server(), _start_server()


def _start_server():
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        command = [sys.executable, "-P", "-m", "tests.support.fork_server", str(theirs.fileno())]
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        process = subprocess.Popen(command, env=_SERVER_ENV, pass_fds=[theirs.fileno()], **quiet)
    threading.Thread(target=process.wait, daemon=True).start()
    return ours


def _can_fork(command, options):
    program = [part for part in command[:4] if part != "-P"]
    if program[:2] != [sys.executable, "-m"] or program[2].partition(".")[0] not in _PACKAGES:
        return False
    outputs = {options.get("stdout"), options.get("stderr")}
    differing = (options.get("env") or os.environ).items() ^ _SERVER_ENV.items()
    return (
        options.keys() <= _OPTIONS
        and not outputs & {subprocess.PIPE, subprocess.STDOUT}
        and not any(name.startswith(_READ_AT_START) for name, _ in differing)
    )
