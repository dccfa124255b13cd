"""Times whole processes, side by side."""

import os
import shutil
import subprocess
import sys
import time
from statistics import median
from typing import NamedTuple

from tests.support.crawling import ROOT
from tests.support.web import Web


class Measurement(NamedTuple):
    seconds: float
    #: The peak resident size of the largest process, and the size of the WARCs.
    memory: int
    written: int
    started: float
    #: User and system seconds, of all its processes.
    processor: float


def measure(command, directory):
    """Runs a command in an empty folder, which is left for the caller to look into."""
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir(parents=True)
    os.sync()
    # A child starts with its parent's peak as its own, so `time` is made to stand between.
    timed = ["time", "--format=%M %U %S", f"--output={directory / 'usage.txt'}", *command]
    with (directory / "output.txt").open("w") as output:
        started = time.time()
        code = subprocess.call(
            timed, cwd=directory, stdout=output, stderr=output, env=environment()
        )
        seconds = time.time() - started
    # wget exits with 8 when any URL was a 404.
    assert code in (0, 8), (directory / "output.txt").read_text()
    kilobytes, user, system = (directory / "usage.txt").read_text().split()[-3:]
    written = sum(path.stat().st_size for path in directory.rglob("*.warc.gz"))
    return Measurement(
        seconds, int(kilobytes) * 1024, written, started, float(user) + float(system)
    )


def side_by_side(commands, directory, repeats):
    """The median of each command, by name. They take turns, so that drift falls on all alike."""
    rounds = [
        {name: measure(command, directory / name) for name, command in commands.items()}
        for _ in range(repeats)
    ]
    return {
        name: Measurement(*map(median, zip(*(each[name] for each in rounds), strict=True)))
        for name in commands
    }


def first_request(directory):
    """Seconds from starting a crawl until its server first hears from it."""
    web = Web()
    crawl = measure(archivecrawl([web.url()]), directory)
    web.stop()
    return web.hits[0].started - crawl.started


def archivecrawl(seeds, *settings, delays=False):
    """The default job with its delays off, kept to loopback."""
    if not delays:
        settings = ("politeness.min_delay=0", "politeness.delay_factor=0", *settings)
    settings = (r"scope.exclude=^(?!https?://(127\.|h\d+\.test:))", *settings)
    options = [part for setting in settings for part in ("-s", setting)]
    return [sys.executable, "-m", "archivecrawl", "crawl", "--job", "job", *options, *seeds]


def wget(seeds):
    options = ["-q", "--no-proxy", "-r", "-l", "inf", "-p", "--delete-after", "--warc-file=wget"]
    return ["wget", *options, *seeds]


def environment():
    # As installed, the code would be compiled already.
    inherited = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    return inherited | {"PYTHONPATH": str(ROOT)}
