"""Times `qa` and `patch` with the default browser settings. Each should do a page a second.

The times are of whole commands. Processor time includes Chromium's, and says more on a busy
machine. The sites are the Python documentation, whose pages are long, and a real MediaWiki.
"""

import argparse
import ctypes
import json
import os
import resource
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.dynamic_sites import installed
from benchmarks.measure import archivecrawl, environment
from benchmarks.workloads import python_docs

TARGET = 1
_PR_SET_CHILD_SUBREAPER = 36
_ROW = "{:13}{:17}{:>6}{:>9}{:>9}{:>16}{:>6}"


@contextmanager
def _mediawiki(folder):
    with installed("mediawiki") as site:
        yield [site.url]


SITES = {"python-docs": python_docs, "mediawiki": _mediawiki}


def timed(folder, *arguments):
    """A command's output, its seconds, and the processor seconds of all that it started."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    command = [sys.executable, "-m", "archivecrawl", *arguments]
    done = subprocess.run(command, cwd=folder, env=environment(), capture_output=True, text=True)
    seconds = time.monotonic() - started
    assert done.returncode == 0, done.stderr
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return done.stdout, seconds, sum(after[:2]) - sum(before[:2])


def trial(name, folder, urls):
    """Prints a row for each command, and gives their pages per second."""

    def row(command, pages, seconds, processor):
        figures = (f"{seconds:.1f}", f"{pages / seconds:.2f}", f"{processor / pages:.2f}")
        print(_ROW.format(name, command, pages, *figures, f"{os.getloadavg()[0]:.1f}"), flush=True)
        return pages / seconds

    def qa(label):
        output, *times = timed(folder, "qa", "job", "--json")
        return row(label, len(json.loads(output)["pages"]), *times)

    with SITES[name](folder) as seeds:
        crawl = archivecrawl(seeds, f"limits.urls={urls}")[3:]
        timed(folder, *crawl)
        rates = [qa("qa")]
        output, *times = timed(folder, "patch", "job")
        [state] = folder.glob("jobs/job/runs/*/patch.json")
        rates.append(row("patch", json.loads(state.read_text())["after"]["pages"], *times))
        print(*(f"  {line}" for line in output.splitlines() if line.startswith("Pages that")))
        timed(folder, *crawl)
        return [*rates, qa("qa of a recrawl")]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--site", choices=SITES, help="only this one")
    parser.add_argument("--urls", type=int, default=150, help="limit each crawl (default: 150)")
    options = parser.parse_args()
    # Chromium's processes that outlive their parents become ours, so that their time is counted.
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    print(_ROW.format("site", "command", "pages", "seconds", "pages/s", "processor/page", "load"))
    rates = []
    for name in [options.site] if options.site else SITES:
        with TemporaryDirectory() as folder:
            rates += trial(name, Path(folder), options.urls)
    return min(rates) < TARGET


if __name__ == "__main__":
    sys.exit(main())
