"""Millions of queued URLs, 50 to a host: `python -m benchmarks.frontier_scale [MILLIONS]`.

The embedded frontier is driven with no network. Hosts gain their URLs in interleaved handfuls, as
they do in a crawl. Then a new process resumes, and works through part of the queue.
"""

import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import measure
from benchmarks.speed import Figure, report
from benchmarks.workloads import articles
from tests.support.frontier_driver import Driver, host_frontier, make_job

_PER_HOST = 50
_HANDFUL = 10
_WORKED = 50_000


def _driver(path):
    job = make_job(path)
    return Driver(host_frontier(job), job)


def fill(path, hosts):
    driver, started = _driver(path), time.perf_counter()
    for first in range(0, _PER_HOST, _HANDFUL):
        for host in range(hosts):
            driver.frontier.add(articles(host * 7919 % hosts, range(first, first + _HANDFUL)))
            if host % 500 == 0:
                driver.sync()
    driver.sync()
    assert driver.frontier.status().queued == hosts * _PER_HOST
    # Left without closing, as a crash would leave it.
    return (time.perf_counter() - started) / (hosts * _PER_HOST)


def resume(path, hosts):
    return _driver(path).take().url


def work(path, hosts):
    driver, started = _driver(path), time.perf_counter()
    for count in range(_WORKED):
        entry = driver.take()
        driver.finish(entry, links=[f"{entry.url}?more", entry.via])
        if count % 250 == 0:
            driver.sync()
    return (time.perf_counter() - started) / _WORKED


def _measure(hosts):
    """Each step's own answer, and the measurement of its process."""
    results = {}
    with TemporaryDirectory() as path:
        for step in ("fill", "resume", "work"):
            command = [sys.executable, "-m", __spec__.name, step, path, str(hosts)]
            measured = measure(command, Path(path, step))
            results[step] = json.loads(Path(path, step, "output.txt").read_text()), measured
        return results, Path(path, "frontier.db").stat().st_size


def figures(millions):
    hosts = millions * 1_000_000 // _PER_HOST
    (tenth, _), (whole, size) = _measure(hosts // 10), _measure(hosts)
    memory = max(measured.memory for _, measured in whole.values())
    yield Figure(f"{millions} million URLs queued: memory, MB", memory / 1e6, at_most=400)
    yield Figure("Seconds to resume", whole["resume"][1].seconds, at_most=10)
    for step, words in (("fill", "queue a URL"), ("work", "hand out and finish one")):
        large, small = whole[step][0], tenth[step][0]
        detail = f"{large * 1e6:.0f} µs against {small * 1e6:.0f} µs"
        yield Figure(
            f"Time to {words}, to that at a tenth of the size", large / small, None, 2, detail
        )
    yield Figure("Bytes on disk per queued URL", size / hosts / _PER_HOST)


if __name__ == "__main__":
    if len(sys.argv) > 2:
        step = {"fill": fill, "resume": resume, "work": work}[sys.argv[1]]
        print(json.dumps(step(Path(sys.argv[2]), int(sys.argv[3]))))
    else:
        report(figures(int(sys.argv[1]) if sys.argv[1:] else 5))
