"""Heritrix's action directory: a file that is put in `action/` adds URLs to the running crawl."""

import gzip
import re
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

from archivecrawl.common.errors import JobError
from archivecrawl.common.units import counted
from archivecrawl.items import Hop
from archivecrawl.job.seeds.reader import Complain, ignore, read_seeds, seed_urls
from archivecrawl.job.state.lock import file_lock
from archivecrawl.job.state.logs import log_time
from archivecrawl.job.text import decode
from archivecrawl.tools.client import JobClient
from archivecrawl.tools.console.engine.job_log import JobLog
from archivecrawl.tools.console.jobs import files_in

ACTION, DONE = "action", "actions-done"

#: A file that has changed within this long may still be being written.
_SETTLING_SECONDS = 2
_MAX_SIZE = 100_000_000
_BAD_LINES_LOGGED = 20
#: In a recovery journal, the tag of a URL that was queued, and those of the other events.
_QUEUED = "F+"
_OTHER_TAGS = ("Fe", "Fs", "Ff", "Fd", "Fr", "Fi")
_HOPS = re.compile(rf"-?|(?:\d{{1,9}}\+)?[{''.join(Hop)}]{{1,50}}")


def require_supported(name: str) -> None:
    if not name.removesuffix(".gz").endswith((".seeds", ".schedule")):
        raise JobError(
            f"{name}: the action directory takes only .seeds and .schedule files. It runs no "
            "scripts, and has no .force, .include or .recover."
        )


def take_files(job: JobClient, *, at_once: bool = False) -> None:
    """Gives a live crawl the waiting files, and moves each to `actions-done/`, refused or not."""
    folder, log = job.folder, JobLog(job.folder)
    has_link = any((folder.path / name).is_symlink() for name in (ACTION, DONE))
    if has_link or not (folder.path / ACTION).is_dir():
        return
    with file_lock(folder.state / "action.lock"):
        for path in files_in(folder, folder.path / ACTION, "[!.]*"):
            if not at_once and 0 <= time.time() - path.stat().st_mtime < _SETTLING_SECONDS:
                continue
            done = folder.path / DONE / f"{log_time(time.time(), '%Y%m%d%H%M%S', '')}.{path.name}"
            problems: list[str] = []
            try:
                log.write("INFO", f"{ACTION}/{path.name}: {_add(job, path, problems.append)}")
            except JobError as error:
                log.write("SEVERE", str(error))
                done = done.with_name(f"{done.name}.refused")
            for problem in problems[:_BAD_LINES_LOGGED]:
                log.write("WARNING", f"Left out: {problem}")
            # Moved last: after a crash the URLs are added again, and count as seen.
            done.parent.mkdir(exist_ok=True)
            path.rename(done)


def _add(job: JobClient, path: Path, complain: Complain) -> str:
    require_supported(path.name)
    lines = _lines(path)
    if path.name.removesuffix(".gz").endswith(".seeds"):
        seeds = list(read_seeds(lines, path.name, complain))
        job.add_read(seeds, path.name)
        return f"added {counted(len(seeds), 'seed line')}"
    if links := list(_links(lines, path.name, complain)):
        job.queue_links(links)
    return f"scheduled {counted(len(links), 'URL')}"


def _lines(path: Path) -> list[str]:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            content = file.read(_MAX_SIZE + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise JobError(f"{path.name}: {error}") from None
    if len(content) > _MAX_SIZE:
        raise JobError(f"{path.name}: larger than {_MAX_SIZE // 10**6} MB. Split it.")
    return decode(content, path.name).splitlines()


def _links(
    lines: list[str], source: str, complain: Complain
) -> Iterator[tuple[str, str, str, str]]:
    """From lines of a URL and perhaps its hops and referrer, with or without a journal's tag."""
    for number, line in enumerate(lines, start=1):
        words = line.removeprefix(f"{_QUEUED} ").split()
        written, hops, via = (*words, "", "", "")[:3]
        is_other = written in _OTHER_TAGS or written.startswith("#")
        # The crawl asks for its own prerequisites, and checks them against no rule.
        if not words or is_other or hops.endswith(Hop.PREREQUISITE):
            continue
        if (url := _url(written)) and _HOPS.fullmatch(hops):
            # A URL with no hops would count as a seed.
            yield url, hops.strip("-") or Hop.LINK, _url(via), ""
        else:
            complain(f"{source}, line {number}: expected a URL, its hops and its referrer")


def _url(word: str) -> str:
    """As a seed would be read; empty if it is no URL."""
    return next(seed_urls(read_seeds([word], "", ignore)), "")
