"""Runs `python -m MODULE` by forking a process that has already imported the crawler.

Imports take most of a small crawl's time, and the tests run many hundreds. This is the server's
side, and `forked.py` is the client's. The server ends when its last client does.
"""

import atexit
import fcntl
import gc
import json
import os
import runpy
import signal
import socket
import subprocess
import sys
from importlib import import_module

from tests.support import forked

#: Modules that many commands import as they run, beside the components.
_OWN_MODULES = [
    *("crawl.addon", "crawl.browser.renderer", "crawl.process", "fetch.cookies.jars"),
    *("fetch.downloader", "fetch.ftp.handler", "fetch.http.handler", "frontier.stores.redis.store"),
    *("tools.cli.crawling", "tools.cli.supervisor", "tools.console.server", "tools.patch"),
]
#: Above the number of any descriptor that a client passes on.
_SPARE_DESCRIPTORS = 200


def _import_crawler():
    from scrapy.settings import default_settings

    from archivecrawl import components

    tables = components.as_settings(components.ARCHIVE_SPIDER).values()
    paths = [path for table in tables if isinstance(table, dict) for path in table if "." in path]
    paths += [*default_settings.EXTENSIONS_BASE, *default_settings.SPIDER_MIDDLEWARES_BASE]
    paths += default_settings.DOWNLOADER_MIDDLEWARES_BASE
    for name in [path.rpartition(".")[0] for path in paths]:
        import_module(name)
    for name in _OWN_MODULES:
        import_module(f"archivecrawl.{name}")
    for name in ("scrapy.cmdline", "scrapy.core.engine", "uvloop"):
        import_module(name)
    import_module("archivecrawl.postprocess.reports.page").template()


def _fork_for_requests(clients):
    """Returns a request and its descriptors, in the process that is to run it."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while True:
        message, descriptors, _, _ = socket.recv_fds(clients, 1 << 20, 16)
        if not message:
            sys.exit()
        answers, *passed = descriptors
        if os.fork():
            _close(descriptors)
            continue
        # This process waits for the program, and tells the client its id and then its exit code.
        clients.close()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        if not (pid := os.fork()):
            os.close(answers)
            return json.loads(message), passed
        try:
            _close(passed)
            os.write(answers, forked.NUMBER.pack(pid))
            code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
            os.write(answers, forked.NUMBER.pack(code))
        finally:
            os._exit(0)


def _close(descriptors):
    for descriptor in descriptors:
        os.close(descriptor)


def _become(request, passed):
    """Takes on what a process would have inherited from the client."""
    lowest = max(_SPARE_DESCRIPTORS, *request["descriptors"]) + 1
    server, *files = (fcntl.fcntl(each, fcntl.F_DUPFD_CLOEXEC, lowest) for each in passed)
    _close(passed)
    for file, number in zip(files, request["descriptors"], strict=True):
        os.dup2(file, number)
    _close(files)
    os.environ.clear()
    os.environ.update(request["env"])
    os.chdir(request["cwd"])
    if not request["safe_path"]:
        sys.path.insert(0, request["cwd"])
    signal.pthread_sigmask(signal.SIG_SETMASK, request["blocked"])
    if request["new_session"]:
        # Its children must be in its process group, which those of the server are not.
        os.setsid()
        os.close(server)
    else:
        subprocess.Popen = forked.popen_by(socket.socket(fileno=server))


def _exit_at_once(codes):
    """Leaves out only the unloading of modules, which would copy all of the server's memory."""
    if codes:
        gc.collect()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(codes[0] or 0)


def _main():
    # The first function to be registered is the last to be called.
    atexit.register(_exit_at_once, codes := [])
    clients = socket.socket(fileno=int(sys.argv[1]))
    gc.disable()
    _import_crawler()
    gc.freeze()
    gc.enable()
    request, passed = _fork_for_requests(clients)
    _become(request, passed)
    module, *sys.argv[1:] = request["arguments"]
    try:
        runpy.run_module(module, run_name="__main__", alter_sys=True)
    except SystemExit as end:
        if isinstance(end.code, int | None):
            codes.append(end.code)
        raise


if __name__ == "__main__":
    _main()
