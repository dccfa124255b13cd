"""Reads seeds, from a list or a file."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from archivecrawl.job.text import open_text
from archivecrawl.urls import resolve

#: Told of each line that is no seed, with its place and the cause.
Complain = Callable[[str], None]

_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(/|$))", re.IGNORECASE)


def read_seeds(lines: Iterable[str], source: str, complain: Complain) -> Iterator[str]:
    """The good lines, each in the one form that a run's own seeds.txt has."""
    for number, line in enumerate(lines, start=1):
        text = re.split(r"(?:^|\s)#", line)[0].strip()
        if not text:
            continue
        url = resolve(text if _SCHEME.match(text) else f"http://{text}")
        if url and url.startswith(("http://", "https://")):
            yield url
        else:
            complain(f"{source}, line {number}: {text[:200]!r} is not an http or https URL")


def read_seeds_file(path: Path, complain: Complain) -> Iterator[str]:
    with open_text(path) as file:
        yield from read_seeds(file, str(path), complain)


def seed_urls(lines: Iterable[str]) -> Iterator[str]:
    """The URLs to queue, from lines that `read_seeds` has returned."""
    return iter(lines)
