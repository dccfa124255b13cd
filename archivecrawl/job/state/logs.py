"""The lines of crawl.log and scope.log: how text is made fit for them, and how they are read."""

import re
import time
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct

from archivecrawl.common.status import TAKEN_DOWN
from archivecrawl.job.secrets import hide_passwords
from archivecrawl.job.state.runs import Run

_BREAKS_COLUMNS = re.compile(r"[^!-~]+")

LOCATION = "location:"
#: Starts the rule, in scope.log, of a URL that the frontier left as a trap or a tool.
LEFT = "left:"
#: These annotate an outside page with the language of its text, or say that it showed none.
IN_LANGUAGE, OTHER_LANGUAGE, NO_LANGUAGE = "inLanguage:", "otherLanguage:", "noLanguage"
#: Starts an annotation with a SURT prefix that the scope gained, as a national site moved there.
MOVED = "moved:"
#: The rule that refuses a URL whose host has had too few pages in `scope.languages`.
FOREIGN = "scope.languages:foreign"


class CrawlLine(Struct, gc=False):
    """A finished URL. What the log shows as `-` is empty or zero here."""

    #: As in `2026-03-01T10:00:05.120Z`, so that text sorts as time does.
    time: str
    status: int
    size: int
    url: str
    hops: str
    via: str
    mime: str
    #: When the fetch began and how many milliseconds it took, as in `20260301100004870+231`.
    fetch: str
    digest: str
    seed: str
    #: Separated by commas.
    annotations: str

    @property
    def is_taken_down(self) -> bool:
        """Whether a take-down kept the crawl off the URL."""
        return TAKEN_DOWN in self.annotations.split(",")

    @property
    def location(self) -> str:
        """The target of a seed's redirect or a temporary redirect; otherwise empty."""
        words = (word for word in self.annotations.split(",") if word.startswith(LOCATION))
        return next(words, "").removeprefix(LOCATION).replace("%2C", ",")


class ScopeLine(Struct, gc=False):
    """A link that the scope kept out."""

    time: str
    url: str
    hops: str
    via: str
    rule: str


def column(text: str) -> str:
    """Text from the web, made unable to leave its column or to steer a terminal."""
    if text.isascii() and text.isprintable() and " " not in text and "@" not in text:
        return text or "-"
    return _BREAKS_COLUMNS.sub(_escape, hide_passwords(text)) or "-"


def _escape(match: re.Match[str]) -> str:
    return quote(match[0], errors="backslashreplace")


def log_time(when: float, layout: str = "%Y-%m-%dT%H:%M:%S.", zone: str = "Z") -> str:
    """A time in UTC, to the millisecond."""
    return f"{_second(int(when), layout)}{int(when % 1 * 1000):03}{zone}"


@lru_cache(maxsize=16)
def _second(when: int, layout: str) -> str:
    return time.strftime(layout, time.gmtime(when))


def parse_crawl_line(text: str) -> CrawlLine | None:
    try:
        when, status, size, url, hops, via, mime, _, fetch, digest, seed, words = text.split()
        return CrawlLine(
            when,
            int(status),
            0 if size == "-" else int(size),
            url,
            "" if hops == "-" else hops,
            "" if via == "-" else via,
            mime,
            "" if fetch == "-" else fetch,
            "" if digest == "-" else digest,
            "" if seed == "-" else seed,
            "" if words == "-" else words,
        )
    except ValueError:
        return None


def parse_scope_line(text: str) -> ScopeLine | None:
    try:
        when, url, hops, via, rule = text.rstrip().split(" ", 4)
    except ValueError:
        return None
    return ScopeLine(when, url, "" if hops == "-" else hops, "" if via == "-" else via, rule)


def crawl_lines(run: Run, containing: str = "") -> Iterator[CrawlLine]:
    """crawl.log, worker by worker. Lines without `containing` are skipped unparsed."""
    return filter(None, map(parse_crawl_line, whole_lines(run.log_files("crawl"), containing)))


def scope_lines(run: Run, containing: str = "") -> Iterator[ScopeLine]:
    return filter(None, map(parse_scope_line, whole_lines(run.log_files("scope"), containing)))


def whole_lines(paths: list[Path], containing: str = "") -> Iterator[str]:
    for path in paths:
        with path.open(encoding="utf-8", errors="replace", newline="\n") as file:
            for line in file:
                # The line is being written, and reading on would take its rest for another line.
                if line[-1] != "\n":
                    break
                if containing in line:
                    yield line
