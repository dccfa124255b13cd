"""Crawls a synthetic country with the `iceland` profile, two workers and one kill -9.

    python -m benchmarks.country [--hosts 5000] [--pages 10] [--minutes 60] [-s KEY=VALUE]

`country_sites.py` gives the share and size of each kind of host, and says what junk is. The server
counts the junk, of all HTTP requests; a request that it has had before is junk too. What was
captured is read from crawl.log. Only the delays, name resolution and private addresses differ from
the profile. The hosts are spread over 101 loopback addresses. Exits with 1 if a target is missed.
"""

import argparse
import asyncio
import json
import os
import signal
import socket
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from archivecrawl.common.urls import hostname
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.logs import crawl_lines
from archivecrawl.job.state.runs import all_runs
from archivecrawl.job.state.status import read_status
from benchmarks.country_sites import SITEMAP_GUESS, Country
from benchmarks.measure import environment

ADDRESSES = {"*": "127.0.0.1"} | {f"*{n:02}.*": f"127.0.1.{n + 1}" for n in range(100)}
JOB = """profile = "iceland"
operator.contact = "https://library.example/crawler"
politeness = {{ min_delay = 0, delay_factor = 0 }}

[fetch]
private_addresses = "allow"
nameservers = ["127.0.0.1#9"]
resolve = {{ {} }}
""".format(", ".join(f'{json.dumps(name)} = "{address}"' for name, address in ADDRESSES.items()))
MOST_MEMORY = 500_000_000


class Server:
    """Answers for every host, and counts the requests by their kind of junk."""

    def __init__(self, country):
        self.country = country
        self.requests = Counter()
        self._seen = set()

    async def serve(self, reader, writer):
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while head := (await reader.readuntil(b"\r\n\r\n")).decode("latin-1"):
                path = head.split(" ", 2)[1]
                host = head.lower().partition("\r\nhost: ")[2].partition(":")[0]
                answer, junk = self.country.answer(host, path)
                self.requests[junk or ("repeated" if host + path in self._seen else "")] += 1
                self._seen.add(host + path)
                writer.write(answer)
        writer.close()


def workers_of(supervisor):
    """The peak resident bytes of each of its worker processes, by id."""
    peaks = {}
    with suppress(OSError):
        for pid in Path(f"/proc/{supervisor}/task/{supervisor}/children").read_text().split():
            status = Path(f"/proc/{pid}/status").read_text()
            if "VmHWM:" in status and "cli.worker" in Path(f"/proc/{pid}/cmdline").read_text():
                peaks[int(pid)] = int(status.partition("VmHWM:")[2].split()[0]) * 1024
    return peaks


async def crawl(server, folder, options):
    """Returns whether it ended by itself, each worker's peak memory, and the one killed."""
    country = server.country
    listener = await asyncio.start_server(server.serve, list(ADDRESSES.values()), country.port)
    (folder / "job").mkdir(parents=True)
    (folder / "job/job.toml").write_text(JOB)
    (folder / "job/seeds.txt").write_text("\n".join(country.seeds()))
    command = [sys.executable, "-m", "archivecrawl", "crawl", "--job", "./job", "--workers", "2"]
    command += [part for setting in options.settings for part in ("-s", setting)]
    with (folder / "output.txt").open("w") as output:
        process = await asyncio.create_subprocess_exec(
            *command, cwd=folder, env=environment(), stdout=output, stderr=output
        )
    deadline, is_late = time.monotonic() + options.minutes * 60, False
    peaks, killed = {}, None
    all_pages = sum(site.pages for site in country.sites.values())
    while process.returncode is None:
        peaks |= (workers := workers_of(process.pid))
        if not killed and workers and server.requests[""] > all_pages / 2:
            os.kill(killed := min(workers), signal.SIGKILL)
        if not is_late and (is_late := time.monotonic() > deadline):
            process.terminate()
        await asyncio.sleep(0.2)
    listener.close()
    has_finished = read_status(JobFolder(folder / "job")).state == "finished"
    return has_finished and not is_late and process.returncode == 0, peaks, killed


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--hosts", type=int, default=5000)
    parser.add_argument("--pages", type=int, default=10, help="the median size of a site")
    parser.add_argument("--minutes", type=float, default=60, help="stop the crawl after this long")
    parser.add_argument("--folder", type=Path, help="a new folder, in which the job is kept")
    parser.add_argument("-s", dest="settings", action="append", default=[], metavar="KEY=VALUE")
    options = parser.parse_args()
    if options.hosts < 100:
        parser.error("--hosts must be 100 or more, to have a host of each kind")
    with socket.create_server(("127.0.0.1", 0)) as unused:
        country = Country(options.hosts, unused.getsockname()[1], max(options.pages, 1))
    server, started = Server(country), time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.folder or Path(scratch)).absolute()
        has_ended, peaks, killed = asyncio.run(crawl(server, folder, options))
        runs = all_runs(JobFolder(folder / "job"))
        if not (runs and has_ended):
            print((folder / "output.txt").read_text()[-2000:])
        captured = {line.url for run in runs for line in crawl_lines(run) if line.status == 200}
    print(f"{options.hosts:,} hosts, {time.monotonic() - started:.0f} s", *options.settings)
    sys.exit(0 if report(server, captured, has_ended, peaks, killed) else 1)


def report(server, captured, has_ended, peaks, killed):
    """Prints each figure with its target, and returns whether all were met."""
    country, requests = server.country, server.requests
    pages = Counter(hostname(url) for url in captured if "/sida/" in url and "/en/" not in url)
    homes = country.named("site", "calendar", "wiki", "blog", "moved")
    with_home = [name for name in homes if country.url(name) in captured]
    abroad = country.named("abroad")
    whole = [
        name
        for name in abroad
        if pages[name] + (country.url(name) in captured) == country.sites[name].pages
    ]
    guesses = requests.pop(SITEMAP_GUESS, 0)
    total = requests.total()
    junk = total - requests[""]
    memory = ", ".join(f"{n / 1e6:.0f} MB{' (killed)' * (p == killed)}" for p, n in peaks.items())
    checks = {
        "Ended by itself": has_ended,
        "A worker was killed on the way": bool(killed),
        f"Workers under 500 MB: {memory}": max(peaks.values(), default=MOST_MEMORY) < MOST_MEMORY,
        f"99% of home pages: {share(len(with_home), len(homes))}": (
            len(with_home) >= 0.99 * len(homes)
        ),
        f"95% of the sites abroad, with every Icelandic page: {share(len(whole), len(abroad))}": (
            len(whole) >= 0.95 * len(abroad)
        ),
        f"Junk under 20% of requests: {share(junk, total)}": junk < 0.2 * total,
    }
    for text, is_met in checks.items():
        print("met   " if is_met else "MISSED", text)
    print("Junk:", ", ".join(f"{n:,} {kind}" for kind, n in requests.most_common() if kind))
    print("Junk with the requests for /sitemap.xml:", share(junk + guesses, total + guesses))
    own = country.named("site", "calendar", "blog", "moved")
    inner = sum(country.sites[name].pages - 1 for name in own)
    print("Inner pages of national sites:", share(sum(pages[name] for name in own), inner))
    return all(checks.values())


def share(part, whole):
    return f"{part:,} of {whole:,} ({part / max(whole, 1):.1%})"


if __name__ == "__main__":
    main()
