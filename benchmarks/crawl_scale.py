"""Whole crawls that are wide, not deep: `python -m benchmarks.crawl_scale seeds|slow`.

`seeds` takes a million seeds from the start to the report, with the delays off. `slow` crawls
10,000 hosts that take five seconds over each answer, with the default delays.
"""

import argparse
import asyncio
import json
import resource
import socket
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from benchmarks.measure import archivecrawl, measure
from benchmarks.speed import Figure, report
from tests.support.web import NOT_FOUND, page

RESOLVE = 'fetch.resolve={"*.test":"127.0.0.1"}'
_SLOW_SECONDS, _SLOW_PAGES = 5, 5


class Server:
    """Answers for every host after a wait. Each page links to `links`."""

    def __init__(self, wait=0, links=()):
        self.requests = self.pages = self.waiting = self.most_waiting = 0
        self.first = self.last = 0
        self._wait, self._links = wait, links

    async def serve(self, reader, writer):
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := (await reader.readuntil(b"\r\n\r\n")).decode("latin-1"):
                self.first, self.waiting = self.first or time.time(), self.waiting + 1
                self.most_waiting = max(self.most_waiting, self.waiting)
                await asyncio.sleep(self._wait)
                self.last, self.waiting = time.time(), self.waiting - 1
                path = head.split(" ", 2)[1]
                host = head.lower().partition("\r\nhost: ")[2].partition(":")[0]
                self.requests += 1
                self.pages += (is_page := "." not in path)
                writer.write(page(*self._links, text=host + path) if is_page else NOT_FOUND)
        writer.close()


@contextmanager
def running(server):
    """Yields its port."""
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    loop, listener = asyncio.new_event_loop(), socket.create_server(("127.0.0.1", 0))
    loop.run_until_complete(asyncio.start_server(server.serve, sock=listener, backlog=4096))
    Thread(target=loop.run_forever, daemon=True).start()
    yield listener.getsockname()[1]
    loop.call_soon_threadsafe(loop.stop)


def crawl(directory, urls, options, *, delays):
    """Returns the measurement, and the report's totals."""
    with (directory / "seeds.txt").open("w") as file:
        file.writelines(f"{url}\n" for url in urls)
    command = archivecrawl([], RESOLVE, *options.settings, delays=delays)
    command += ["--seeds", directory / "seeds.txt", "--workers", str(options.workers)]
    measured = measure(command, directory / "crawl")
    (saved,) = directory.glob("crawl/jobs/job/runs/*/reports/report.json")
    return measured, json.loads(saved.read_text())["totals"]


def seeds(directory, options):
    count, hosts = options.seeds, options.hosts
    with running(server := Server()) as port:
        urls = (f"http://h{n % hosts}.test:{port}/{n // hosts}/" for n in range(count))
        measured, totals = crawl(directory, urls, options, delays=False)
    name, end = f"{count:,} seeds on {hosts:,} hosts", measured.started + measured.seconds
    yield Figure(f"{name}: share fetched", server.pages / count, 1)
    yield Figure("Share that the report counts", totals["ok"] / count, 1)
    yield Figure("Seconds to the first request", server.first - measured.started)
    yield Figure("Seconds of crawling", server.last - server.first)
    yield Figure("Seconds from the last answer until the report is written", end - server.last)
    yield Figure("Memory of the largest process, MB", measured.memory / 1e6, at_most=400)


def slow(directory, options):
    hosts, links = options.hosts, [f"/{n}" for n in range(1, _SLOW_PAGES)]
    with running(server := Server(_SLOW_SECONDS, links)) as port:
        urls = (f"http://h{n}.test:{port}/" for n in range(hosts))
        measured, _ = crawl(directory, urls, options, delays=True)
    share = server.pages / hosts / _SLOW_PAGES
    yield Figure(f"{hosts:,} slow hosts: share of pages fetched", share, 1)
    # The default delay is five times as long as the answer took.
    least = server.requests / hosts * 6 * _SLOW_SECONDS - 5 * _SLOW_SECONDS
    yield Figure("Share of the rate that politeness allows", least / (server.last - server.first))
    yield Figure("The most requests open at once", server.most_waiting)
    yield Figure("Seconds of crawling", server.last - server.first)
    yield Figure("Memory of the largest process, MB", measured.memory / 1e6)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=("seeds", "slow"))
    parser.add_argument("--seeds", type=int, default=1_000_000)
    parser.add_argument("--hosts", type=int, default=10_000)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("-s", dest="settings", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        report({"seeds": seeds, "slow": slow}[options.name](Path(scratch), options))
