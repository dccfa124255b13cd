"""Tells a table that was saved as text from a plain list of seeds, and finds its separator."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice

from archivecrawl.job.seeds.line import is_one_url
from archivecrawl.job.seeds.table import Address, Row, Table, address_in, is_url_title, names_urls

#: The likeliest first, for when two fit equally well.
SEPARATORS = "\t;|,"

#: Excel's way to name the separator, on a line of its own.
_DECLARED = re.compile(r'"?sep=([^\w\r\n"])"?[\s,;]*', re.IGNORECASE)

#: Gives a text's lines from the start, each time that it is called.
Lines = Callable[[], Iterable[str]]


def table_in(lines: Lines, *, is_csv: bool) -> Table | None:
    """None for a plain list. `is_csv` says that the file's name promises a table."""
    if declared := _DECLARED.fullmatch(next(iter(lines()), "")):
        return Table(partial(_rows, lines, declared[1], skip=1), declared[1])
    tables = {each: Table(partial(_rows, lines, each), each) for each in SEPARATORS}
    column = Table(partial(_rows, lines, "\t"), "\t")
    has_one_title = bool(column.header and _is_one_title(column.header))
    # Below the header of a single column, a comma is part of the URL.
    fitting = [t for each, t in tables.items() if _fits(t, each, is_csv and not has_one_title)]
    if fitting:
        return max(fitting, key=_fitness)
    return column if has_one_title or (is_csv and column.header) else None


def _rows(lines: Lines, separator: str, skip: int = 0) -> Iterator[Row]:
    trimmed = (_trimmed(line) for line in islice(lines(), skip, None))
    reader = csv.reader(trimmed, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        number = skip + reader.line_num + 1
        try:
            yield Row(number, next(reader))
        except StopIteration:
            return
        except csv.Error as error:
            last = skip + reader.line_num
            yield Row(number, [], f"a quote is astray, up to line {last} ({error})")


def _trimmed(line: str) -> str:
    """Without the spaces after a closing quote, which the csv module refuses."""
    line = line.rstrip(" \r\n") + "\n"
    return re.sub(r'(?<=[^\s,;|])" ++(?=[\t,;|])', '"', line) if '" ' in line else line


def _is_one_title(row: Row) -> bool:
    title = row.filled[0]
    return len(row.filled) == 1 and names_urls(title) and not re.search("[,;|]", title)


def _data(table: Table) -> list[Row]:
    """The first rows that have an address, but for scope lines."""
    rows = filter(table.is_data, table.head)
    return [row for row in rows if row.has_address and not table.scope_line(row)]


def _has_named_header(table: Table) -> bool:
    header = table.header
    return bool(header and len(header.cells) > 1 and any(map(names_urls, header.cells)))


def _fits(table: Table, separator: str, is_csv: bool) -> bool:
    """Whether the separator divides a table's cells, and is not just part of URLs or notes."""
    header = table.header if table.header and not table.header.is_comment else None
    rows = _data(table)
    width = len(header.cells) if header else 0
    # A title may be "Our URLs, by topic", so only a header's usual words are proof enough.
    if header and width > 1 and any(map(is_url_title if rows else names_urls, header.cells)):
        return True
    if all(row.filled[0].startswith("#") for row in rows) and width < 2:
        return False
    split = [
        row
        for row in rows
        if len(row.cells) > 1
        and (is_csv or len(row.cells) == width or not is_one_url(table.shown(row)))
    ]
    if 2 * len(split) <= len(rows):
        return False
    return bool(header) or not _is_list(split, is_typed=not is_csv and separator != "\t")


def _is_list(rows: list[Row], *, is_typed: bool) -> bool:
    """Whether rows without a header have URLs that stand in no columns."""
    kinds = [list(map(address_in, row.cells)) for row in rows]
    places = [[n for n, kind in enumerate(row) if kind is Address.FULL] for row in kinds]
    is_ragged = len(set(map(len, kinds))) > 1 and all(len(row) == 1 for row in places)
    if is_ragged and len({row[0] for row in places}) > 1:
        return True
    found = {address_in(cell) for row in rows for cell in row.filled}
    return found in ({Address.FULL}, {Address.BARE}) and (is_typed or len(rows) == 1)


def _fitness(table: Table) -> tuple[int, bool]:
    """Counts the rows that are split, and twice those split into as many cells as the header."""
    width = len(table.header.cells) if table.header else 0
    split = [row for row in _data(table) if len(row.cells) > 1]
    return len(split) + sum(len(row.cells) == width for row in split), _has_named_header(table)
