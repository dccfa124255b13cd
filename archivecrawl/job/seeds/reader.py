"""Reads seeds from a list, a table or a workbook, in the form that `line.py` describes."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, starmap
from pathlib import Path
from typing import NamedTuple

from archivecrawl.common.errors import JobError
from archivecrawl.common.units import counted
from archivecrawl.job.seeds.columns import Column, choose_columns, columns_of
from archivecrawl.job.seeds.line import (
    bare,
    cut_path_warning,
    directive,
    mark_schemeless,
    seed_line,
    tidy_seed,
)
from archivecrawl.job.seeds.separators import SEPARATORS, table_in
from archivecrawl.job.seeds.table import Row, Table
from archivecrawl.job.seeds.workbook import is_workbook, read_sheets
from archivecrawl.job.text import decode, open_text, read_bytes

MAX_LINE = 100_000

_LINE = re.compile(r"([^\r\n]*+)(?:\r\n?|\n|\Z)")
_PROBLEMS_SHOWN = 20


class Notice(NamedTuple):
    """A report of what was read, or a warning of a line that may not do what its writer meant."""

    text: str
    is_warning: bool = False

    def __str__(self) -> str:
        return f"Warning: {self.text}" if self.is_warning else self.text


#: Called for each line that is no seed, with its place and the cause.
Complain = Callable[[str], None]
Tell = Callable[[Notice], None]


def ignore(message: object) -> None:
    """Stands for `complain` or `tell` where nobody listens."""


def read_seeds(
    lines: Iterable[str], source: str, complain: Complain, tell: Tell = ignore
) -> Iterator[str]:
    """The seeds in a plain list, a line at a time."""
    reader = _SourceReader(source, complain, tell)
    for number, line in enumerate(lines, start=1):
        if seed := tidy_seed(line):
            yield mark_schemeless(seed, line)
        elif (text := bare(line)).strip(SEPARATORS + '" '):
            try:
                yield from reader.seeds(text, f"line {number}")
            except ValueError as error:
                reader.refuse(f"line {number}", text, error)


def read_seed_list(
    content: bytes | str, source: str, complain: Complain, tell: Tell = ignore, column: str = ""
) -> Iterator[str]:
    """The seeds in a file's content or in pasted text, be it a list, a table or a workbook.

    `column` chooses among a table's columns. Raises JobError if that choice is not clear.
    """
    if isinstance(content, bytes) and is_workbook(content):
        tables = _tables_of_workbook(content, source, tell)
    else:
        lines = partial(_lines, content if isinstance(content, str) else decode(content, source))
        is_csv = source.lower().endswith((".csv", ".tsv"))
        if not (table := table_in(lines, is_csv=is_csv)):
            yield from _counted(read_seeds(lines(), source, complain, tell), source, tell)
            return
        tables = [table]
    columns = [each for table in tables for each in columns_of(table)]
    chosen = choose_columns(columns, column if len(columns) > 1 else "", source)
    reader = _SourceReader(source, complain, tell)
    seeds = chain.from_iterable(reader.table(table, chosen) for table in tables)
    yield from _counted(seeds, ", ".join([source, *map(str, chosen)]), tell)
    for other in () if column else columns:
        if other not in chosen and other.addresses and (other.full or other.is_named):
            tell(Notice(f"{source}, {other} was not used, though it has addresses too."))


def read_seeds_file(
    path: Path, complain: Complain, tell: Tell = ignore, column: str = ""
) -> Iterator[str]:
    """The seeds in a file given with `--seeds`. Complains if the file has none."""
    problems = 0

    def count(problem: str) -> None:
        nonlocal problems
        problems += 1
        complain(problem)

    seeds = read_seed_list(read_bytes(path), str(path), count, tell, column)
    if first := next(seeds, None):
        yield first
        yield from seeds
    elif not problems:
        complain(f"{path} has no seeds")


def read_prefix_file(path: Path, complain: Complain) -> Iterator[str]:
    """Heritrix's SURT prefix file, in which every line is a directive. Warnings are complaints."""
    reader = _SourceReader(str(path), complain, lambda notice: complain(notice.text))
    with open_text(path) as file:
        for number, line in enumerate(file, start=1):
            try:
                yield from reader.directive(text, f"line {number}") if (text := bare(line)) else ()
            except ValueError as error:
                reader.refuse(f"line {number}", text, error)


def all_or_none(read: Callable[[Complain], Iterable[str]]) -> list[str]:
    """The seeds that `read` gives. Raises JobError, with the bad lines, if it complains of any."""
    problems: list[str] = []
    seeds = list(read(problems.append))
    if problems:
        more = len(problems) - _PROBLEMS_SHOWN
        lines = problems[:_PROBLEMS_SHOWN] + [f"and {more:,} more"] * (more > 0)
        raise JobError("\n".join(lines), code="bad_seeds")
    return seeds


def seed_urls(lines: Iterable[str]) -> Iterator[str]:
    """The URLs to queue, from lines that `read_seeds` has returned."""
    return (line.partition(" ")[0] for line in lines if line and line[0] not in "+-")


class _SourceReader(NamedTuple):
    """Turns the lines or rows of one source into seeds, and names the place of each bad one."""

    source: str
    complain: Complain
    tell: Tell

    def seeds(self, text: str, place: str) -> list[str]:
        if seed := tidy_seed(text):
            return [mark_schemeless(seed, text)]
        if len(text) > MAX_LINE:
            raise ValueError(f"is longer than {MAX_LINE:,} characters")
        if text[0] in "+-":
            return self.directive(text, place)
        return [mark_schemeless(seed, text) for seed in seed_line(text)]

    def directive(self, text: str, place: str) -> list[str]:
        prefixes = directive(text)
        if effect := cut_path_warning(text):
            self.tell(Notice(self._about(place, text, effect), is_warning=True))
        return prefixes

    def table(self, table: Table, chosen: list[Column]) -> Iterator[str]:
        columns = [column.index for column in chosen if column.table is table]
        unit = f'sheet "{table.sheet}", row' if table.sheet else "line"
        for row in table.rows() if columns else ():
            place = f"{unit} {row.number}"
            try:
                yield from self._row(table, row, columns, place)
            except ValueError as error:
                self.refuse(place, table.shown(row), error)

    def refuse(self, place: str, text: str, cause: object) -> None:
        self.complain(self._about(place, text, cause))

    def _row(self, table: Table, row: Row, columns: list[int], place: str) -> Iterator[str]:
        if row.fault:
            self.complain(f"{self.source}, {place}: {row.fault}")
        elif table.is_data(row):
            mode = table.mode(row)
            for text in table.seed_cells(row, columns):
                for seed in self.seeds(text, place):
                    has_mode = mode and seed[0] not in "+-"
                    yield mark_schemeless(f"{seed.split()[0]} {mode}", text) if has_mode else seed
        elif row.is_comment:
            if any("://" in bare(row.cell(column)) for column in columns):
                effect = "is a comment. To crawl it, remove the # or the space after it."
                self.tell(Notice(self._about(place, table.shown(row), effect), is_warning=True))
        elif row.has_address:
            raise ValueError("is above the header")

    def _about(self, place: str, text: str, cause: object) -> str:
        return f"{self.source}, {place}: {text[:200]!r} {cause}"


def _lines(text: str) -> Iterator[str]:
    return (line[1] for line in _LINE.finditer(text))


def _tables_of_workbook(content: bytes, source: str, tell: Tell) -> list[Table]:
    tables = []
    for name, is_hidden, cells in read_sheets(content, source):
        if is_hidden:
            tell(Notice(f'{source}, sheet "{name}" is hidden, and was not read.'))
        else:
            tables.append(Table(partial(_sheet_rows, cells), sheet=name))
    return tables


def _sheet_rows(cells: list[list[str]]) -> Iterator[Row]:
    return starmap(Row, enumerate(cells, start=1))


def _counted(lines: Iterable[str], origin: str, tell: Tell) -> Iterator[str]:
    """Passes the lines on, and then tells how many there were."""
    total = scope_lines = 0
    for line in lines:
        total += 1
        scope_lines += line[0] in "+-"
        yield line
    also = f" and {counted(scope_lines, 'scope line')}" if scope_lines else ""
    tell(Notice(f"Read {counted(total - scope_lines, 'seed')}{also} from {origin}."))
