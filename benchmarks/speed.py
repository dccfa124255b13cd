"""Whole crawls, timed beside a peer: `python -m benchmarks.speed [NAME...]`."""

import argparse
import subprocess
import sys
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks import workloads
from benchmarks.measure import (
    Measurement,
    archivecrawl,
    first_request,
    measure,
    side_by_side,
    wget,
)
from tests.support.archive import successes
from tests.support.crawling import ROOT
from tests.support.redis import RedisServer
from tests.support.tls import bad_certificate
from tests.support.web import Web, page, slowly

MAX_MEMORY = 200
FIRST_RELEASE = "2f99ce4"


class Figure(NamedTuple):
    what: str
    value: float
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""

    @property
    def is_met(self):
        return (self.at_least or 0) <= self.value <= (self.at_most or self.value)


def as_fast(what, ours, theirs, target=None):
    detail = f"{ours.seconds:.2f} s against {theirs.seconds:.2f} s"
    return Figure(what, theirs.seconds / ours.seconds, target, detail=detail)


def compare(commands, directory, repeats):
    """Times the commands, and checks that each archived all that the first one did."""
    results = side_by_side(commands, directory, repeats)
    first, *others = (successes((directory / name).rglob("*.warc.gz")) for name in commands)
    assert first
    assert all(first.keys() <= other.keys() for other in others), "a crawl missed something"
    return results.values()


def beside_wget(name, ours, theirs, target):
    yield as_fast(f"{name}: times as fast as wget", ours, theirs, target)
    yield Figure(f"{name}: WARC size to wget's", ours.written / theirs.written, at_most=1.15)
    yield Figure(f"{name}: memory, MB", ours.memory / 1e6, at_most=MAX_MEMORY)


def python(directory, repeats):
    with workloads.python_docs(directory) as seeds:
        theirs, ours = compare(
            {"wget": wget(seeds), "ours": archivecrawl(seeds)}, directory, repeats
        )
    yield from beside_wget("Python docs", ours, theirs, 3)


def postgresql(directory, repeats):
    with workloads.postgresql_docs(directory) as seeds:
        commands = {"wget": wget(seeds), "ours": archivecrawl(seeds)}
        theirs, ours = compare(commands, directory, repeats)
    yield from beside_wget("PostgreSQL docs", ours, theirs, None)


def web(directory, repeats):
    with workloads.synthetic_web(directory) as seeds:
        commands = {"wget": wget(seeds), "one": archivecrawl(seeds)}
        commands["two"] = [*archivecrawl(seeds), "--workers", "2"]
        theirs, one, two = compare(commands, directory, repeats)
    yield from beside_wget("40 hosts", one, theirs, 1.2)
    yield as_fast("40 hosts, two workers: times as fast as wget", two, theirs, 2)
    yield as_fast("40 hosts, two workers: times as fast as one", two, one, 1.6)


def processor(directory, repeats):
    """Against the first release, which is taken from the repository's history."""
    archive = subprocess.check_output(["git", "archive", FIRST_RELEASE, "archivecrawl"], cwd=ROOT)
    subprocess.run(["tar", "-x"], input=archive, cwd=directory, check=True)
    # The one library that it needs and today's code does not.
    install = [sys.executable, "-m", "pip", "install", "-q", "--target", directory, "tomli-w"]
    subprocess.run(install, check=True)
    with workloads.synthetic_web(directory) as seeds:
        ours = archivecrawl(seeds)
        commands = {"release": ["env", f"PYTHONPATH={directory}", *ours], "ours": ours}
        then, now = compare(commands, directory, repeats)
    detail = f"{now.processor:.1f} s against {then.processor:.1f} s"
    ratio = now.processor / then.processor
    yield Figure("40 hosts: processor time to the first release's", ratio, None, 1.1, detail)


def redis(directory, repeats):
    with (
        workloads.synthetic_web(directory) as seeds,
        RedisServer(directory / "server", "--appendonly", "yes") as server,
    ):
        shared = archivecrawl(seeds, f"frontier.redis={server.url}")
        server.client.config_set("latency-tracking", "no")  # it takes 24 kB for each command
        before = server.client.info()["used_memory"]
        alone, worker = compare({"alone": archivecrawl(seeds), "redis": shared}, directory, repeats)
        info = server.client.info()
    urls = len(successes((directory / "redis").rglob("*.warc.gz")))
    cpu = info["used_cpu_user"] + info["used_cpu_sys"]
    yield as_fast("40 hosts: a Redis worker's speed to an embedded one's", worker, alone, 0.7)
    yield Figure("Redis: bytes kept per finished URL", (info["used_memory"] - before) / urls)
    yield Figure("Redis: commands per URL", info["total_commands_processed"] / urls / repeats)
    yield Figure("Redis: CPU microseconds per URL", cpu * 1e6 / urls / repeats)


def https(directory, repeats):
    key = bad_certificate(directory)
    tls = f"ssl_certificate {key}; ssl_certificate_key {key};"
    with (
        workloads.synthetic_web(directory) as plain,
        workloads.synthetic_web(directory, scheme="https", directives=tls) as secure,
    ):
        commands = {"http": archivecrawl(plain), "https": archivecrawl(secure)}
        over_http, over_https = side_by_side(commands, directory, repeats).values()
    assert len(successes((directory / "https").rglob("*.warc.gz"))) == 20_000
    yield as_fast("40 hosts: speed over HTTPS to that over HTTP", over_https, over_http, 0.75)


def scale(directory, repeats):
    """The small crawl runs before and after the large one, since the machine's speed drifts."""
    with (
        workloads.synthetic_web(directory) as few,
        workloads.synthetic_web(directory, pages=5000) as many,
    ):
        smalls = [measure(archivecrawl(few), directory / "small") for _ in range(repeats)]
        large = measure(archivecrawl(many), directory / "large")
        smalls += [measure(archivecrawl(few), directory / "small") for _ in range(repeats)]
    for name, urls in ("small", 20_000), ("large", 200_000):
        assert len(successes((directory / name).rglob("*.warc.gz"))) == urls
    small = Measurement(*map(mean, zip(*smalls, strict=True)))
    times = f"{large.seconds:.1f} s against {small.seconds:.1f} s"
    sizes = f"{large.memory / 1e6:.0f} MB against {small.memory / 1e6:.0f} MB"
    name = "200,000 URLs to 20,000"
    yield Figure(f"{name}: time per URL", large.seconds / small.seconds / 10, None, 1.15, times)
    yield Figure(f"{name}: memory", large.memory / small.memory, None, 1.5, sizes)


def polite(directory, repeats):
    """Default politeness allows a request every 0.1 + 0.5 seconds on each host."""
    hosts, pages, server = 300, 40, Web()
    links = [f"/{n}" for n in range(pages)]
    server.default = slowly(lambda hit: page(*links, text=hit.host + hit.path), 0.1)
    seeds = [server.url(host=f"h{n}.test") for n in range(hosts)]
    measure(
        archivecrawl(seeds, 'fetch.resolve={"*.test":"127.0.0.1"}', delays=True), directory / "c"
    )
    server.stop()
    assert len(server.hits) > hosts * pages
    span = server.hits[-1].started - server.hits[0].started
    share = (len(server.hits) / hosts - 1) * 0.6 / span
    detail = f"{len(server.hits):,} requests in {span:.1f} s"
    yield Figure(
        "300 slow hosts: share of the rate that politeness allows", share, 0.9, None, detail
    )


def start(directory, repeats):
    command, tries = [sys.executable, "-m", "archivecrawl", "--help"], range(3 * repeats)
    helps = (measure(command, directory / "help").seconds for _ in tries)
    yield Figure("Seconds for --help", median(helps), at_most=0.3)
    starts = (first_request(directory / "start") for _ in tries)
    yield Figure("Seconds from start to the first request", median(starts), at_most=1.2)


BENCHMARKS = {
    f.__name__: f for f in (python, postgresql, web, processor, redis, https, scale, polite, start)
}


def report(figures):
    """Prints a table as the figures come, and exits with a failure if a target is missed."""
    print("| Measure | Result | Target | Met | From |\n|---|---|---|---|---|")
    missed = False
    for figure in figures:
        bounds = {"≥": figure.at_least, "≤": figure.at_most}
        target = "".join(f"{sign} {bound}" for sign, bound in bounds.items() if bound)
        met = ("yes" if figure.is_met else "no") if target else ""
        print(
            f"| {figure.what} | {figure.value:.2f} | {target} | {met} | {figure.detail} |",
            flush=True,
        )
        missed |= not figure.is_met
    sys.exit("A target was missed." if missed else 0)


def _figures(names, repeats):
    for name in names:
        with TemporaryDirectory() as directory:
            yield from BENCHMARKS[name](Path(directory), repeats)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(BENCHMARKS), help=", ".join(BENCHMARKS))
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    report(_figures(options.names, options.repeats))
