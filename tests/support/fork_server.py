"""Starts `python -m MODULE` by forking a process that has already imported the crawler.

Imports take most of a small crawl's time, and the tests run many hundreds. Each still has a process
of its own, which ends as any Python program does.
"""

import gc
import json
import os
import runpy
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path


class Forked:
    """The part of `subprocess.Popen` that the tests use."""

    def __init__(self, arguments, cwd, env, output):
        self.args, self.returncode = arguments, None
        self._exit_file = Path(f"{output}.exit")
        self._exit_file.unlink(missing_ok=True)
        server, lock = _server(env["PYTHONPATH"])
        with lock:
            request = [arguments, str(cwd), str(output), env]
            print(json.dumps(request), file=server.stdin, flush=True)
            self.pid = int(server.stdout.readline())

    def poll(self):
        with suppress(FileNotFoundError, ValueError):
            self.returncode = int(self._exit_file.read_text())
        return self.returncode

    def wait(self, timeout=None):
        deadline = time.monotonic() + (timeout or 600)
        while self.returncode is None and self.poll() is None:
            if time.monotonic() > deadline:
                raise subprocess.TimeoutExpired(self.args, timeout)
            time.sleep(0.005)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None and self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


@cache
def _server(python_path):
    """It ends when its input does, and so with the tests."""
    command = [sys.executable, "-P", __file__]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    return subprocess.Popen(
        command, env=os.environ | {"PYTHONPATH": python_path}, **pipes
    ), threading.Lock()


def _import_crawler():
    from scrapy.settings import default_settings

    from archivecrawl import components

    tables = components.as_settings(components.ARCHIVE_SPIDER).values()
    paths = [path for table in tables if isinstance(table, dict) for path in table if "." in path]
    paths += [*default_settings.EXTENSIONS_BASE, *default_settings.SPIDER_MIDDLEWARES_BASE]
    paths += default_settings.DOWNLOADER_MIDDLEWARES_BASE
    for name in [path.rpartition(".")[0] for path in paths]:
        import_module(name)
    for name in ("tools.cli.crawling", "crawl.process", "crawl.addon", "fetch.http.handler"):
        import_module(f"archivecrawl.{name}")
    for name in ("scrapy.cmdline", "scrapy.core.engine", "uvloop"):
        import_module(name)
    import_module("archivecrawl.postprocess.reports.page").template()
    gc.freeze()


def _fork_for_requests():
    """Returns a request in the process that is to run it, and None once there are no more."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    for line in sys.stdin:
        if os.fork():
            continue
        # This process waits for the program, and leaves its exit code in a file.
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        request = json.loads(line)
        if not (pid := os.fork()):
            return request
        try:
            print(pid, flush=True)
            code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            Path(f"{request[2]}.exit").write_text(str(code))
        finally:
            os._exit(0)
    return None


if __name__ == "__main__":
    _import_crawler()
    if request := _fork_for_requests():
        (module, *sys.argv[1:]), cwd, output, env = request
        os.environ.clear()
        os.environ.update(env)
        os.chdir(cwd)
        sys.path.insert(0, cwd)
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(os.open(output, os.O_WRONLY), 1)
        os.dup2(1, 2)
        runpy.run_module(module, run_name="__main__", alter_sys=True)
