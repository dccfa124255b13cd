"""Reads seeds, from a list, a file or a table, a line at a time."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from archivecrawl.errors import did_you_mean
from archivecrawl.job.seed_line import (
    MODES,
    bare,
    directive,
    seed_line,
    seed_url,
    tidy_seed,
    urls_among,
)
from archivecrawl.job.text import open_text

#: Told of each line that is no seed, with its place and the cause.
Complain = Callable[[str], None]

MAX_LINE = 100_000

_TITLE_LINES = 20
_SEPARATORS = ",;\t|"
_MENTIONS_URL = re.compile(r"([\w ]*[ _-])?ur[li]s?([ _-][\w ]*)?")
#: What the column of URLs may be called, the surest first.
_URL_TITLES = (
    re.compile(r"(seed[ _-]?)?ur[li]s?|seeds?"),
    _MENTIONS_URL,
    re.compile(r"web ?sites?|home ?page|links?|web address|vefsl[oó][dð]|sl[oó][dð]|veffang"),
    re.compile(r"domains?|hosts?|sites?|address"),
)


class _Header(NamedTuple):
    separator: str
    url: int
    mode: int | None
    width: int


def read_seeds(lines: Iterable[str], source: str, complain: Complain) -> Iterator[str]:
    """The good lines, each in the one form that a run's own seeds.txt has.

    That is `URL`, `URL MODE`, `+SURT` or `-SURT`. A header row makes the rest a table.
    """
    lines = iter(lines)
    is_table = source.lower().endswith((".csv", ".tsv"))
    # What comes before the first seed may turn out to be the title above a header.
    held: list[str] | None = []
    for number, line in enumerate(lines, start=1):
        if held is None and (seed := tidy_seed(line)):
            yield seed
            continue
        if not (text := bare(line)).strip(_SEPARATORS + '" '):
            continue
        if held is not None and (header := _header(line)):
            yield from _rows(lines, header, source, number, complain)
            return
        try:
            seeds = _line(line, text, is_table)
        except ValueError as error:
            seeds = []
            (complain if held is None else held.append)(_problem(source, number, text, error))
        if held is not None and (seeds or len(held) > _TITLE_LINES):
            for problem in held:
                complain(problem)
            held = None
        yield from seeds
    for problem in held or ():
        complain(problem)


def read_seeds_file(path: Path, complain: Complain) -> Iterator[str]:
    with open_text(path) as file:
        yield from read_seeds(file, str(path), complain)


def read_prefix_file(path: Path, complain: Complain) -> Iterator[str]:
    """Heritrix's SURT prefix file, in which every line is a directive."""
    with open_text(path) as file:
        for number, line in enumerate(file, start=1):
            try:
                yield from directive(text) if (text := bare(line)) else ()
            except ValueError as error:
                complain(_problem(str(path), number, text, error))


def seed_urls(lines: Iterable[str]) -> Iterator[str]:
    """The URLs to queue, from lines that `read_seeds` has returned."""
    return (line.partition(" ")[0] for line in lines if line and line[0] not in "+-")


def _problem(source: str, number: int, text: str, cause: object) -> str:
    return f"{source}, line {number}: {text[:200]!r} {cause}"


def _line(line: str, text: str, is_table: bool) -> list[str]:
    if len(line) > MAX_LINE:
        raise ValueError(f"is longer than {MAX_LINE:,} characters")
    if is_table and text[0] not in "+-" and "(" not in text:
        cells = _cells(line, max(_SEPARATORS, key=line.count))
        if len(cells) > 1 and (urls := urls_among(cells)):
            return urls
    return seed_line(text)


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _header(line: str) -> _Header | None:
    separator = max(_SEPARATORS, key=line.count)
    titles = [bare(cell).lower().rstrip(":") for cell in _cells(line[:MAX_LINE], separator)]
    if any("://" in title or ("." in title and seed_url(title)) for title in titles):
        return None
    mode = next((n for n, title in enumerate(titles) if title in ("mode", "scope")), None)
    # A title above the header may speak of URLs too, but it stands alone in its row.
    is_alone = sum(map(bool, titles)) == 1
    for pattern in _URL_TITLES:
        for column, title in enumerate(titles):
            if pattern.fullmatch(title[:40]) and not (is_alone and pattern is _MENTIONS_URL):
                return _Header(separator, column, mode, len(titles))
    return None


def _rows(
    lines: Iterator[str], header: _Header, source: str, above: int, complain: Complain
) -> Iterator[str]:
    # With one column, a comma is part of the URL.
    separator = header.separator if header.width > 1 else "\t"
    trimmed = (line.rstrip(" \r\n") + "\n" for line in lines)
    rows = csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        number = above + rows.line_num + 1
        try:
            if (row := next(rows, None)) is None:
                return
        except csv.Error as error:
            last = above + rows.line_num
            complain(f"{source}, line {number}: a quote is astray, up to line {last} ({error})")
            continue
        text = separator.join(row).strip()
        try:
            if any(map(bare, row)) and not re.match(r"#(?!\d)", text):
                yield from _row(row, header)
        except ValueError as error:
            complain(_problem(source, number, text, error))


def _row(row: list[str], header: _Header) -> list[str]:
    cells = dict(enumerate(map(bare, row)))
    text, mode = cells.get(header.url), "" if header.mode is None else cells.get(header.mode, "")
    if not text:
        raise ValueError(f"has no URL in column {header.url + 1}")
    if any(row[header.width :]) and header.url == header.width - 1:
        raise ValueError("has more cells than the header. Put quotes around a cell with a comma")
    if mode and mode.lower() not in MODES:
        advice = did_you_mean(mode.lower(), MODES)
        raise ValueError(f"has the mode {mode!r}, not one of {', '.join(MODES)}.{advice}")
    seeds = seed_line(text)
    urls = list(seed_urls(seeds))
    return [f"{url} {mode.lower()}" for url in urls] if mode and urls else seeds
