"""Chooses the column that holds a table's seeds, or asks the operator to."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from archivecrawl.common.errors import JobError
from archivecrawl.job.seeds.table import Address, Table, address_in, letters, names_urls, title_of

_SHOWN = 20


@dataclass(eq=False)
class Column:
    """A column of a table, with a count of its filled cells by the kind of address in them."""

    table: Table
    index: int
    cells: Counter[Address | None] = field(default_factory=Counter)
    example: str = ""

    @property
    def title(self) -> str:
        return self.table.title(self.index)

    @property
    def full(self) -> int:
        return self.cells[Address.FULL]

    @property
    def addresses(self) -> int:
        return self.full + self.cells[Address.BARE]

    @property
    def is_named(self) -> bool:
        return names_urls(self.title)

    @property
    def holds_addresses(self) -> bool:
        """Tells a column of addresses from one of names or notes with an address here and there."""
        return self.addresses > (0 if self.is_named else self.cells[None])

    @property
    def reference(self) -> str:
        """What the operator writes to choose this column."""
        sheet = self.table.sheet
        return f"{sheet}!{letters(self.index)}" if sheet else letters(self.index)

    def is_called(self, name: str) -> bool:
        sheet, _, own = name.rpartition("!")
        names = (letters(self.index).lower(), str(self.index + 1), title_of(self.title))
        return sheet.lower() in ("", self.table.sheet.lower()) and title_of(own) in names

    def __str__(self) -> str:
        sheet = f'sheet "{self.table.sheet}", ' if self.table.sheet else ""
        title = f' ("{self.title[:60]}")' if self.title else ""
        return f"{sheet}column {letters(self.index)}{title}"


def columns_of(table: Table) -> list[Column]:
    """The columns that have a title or any content, counted over the whole table."""
    cells: defaultdict[int, Counter[Address | None]] = defaultdict(Counter)
    examples: dict[int, str] = {}
    # A cell beyond the header's last is the rest of a cell that lacks its quotes.
    width = len(table.header.cells) if table.header else None
    for row in filter(table.is_data, table.rows()):
        for index, cell in enumerate(() if table.scope_line(row) else row.cells[:width]):
            if cell.strip():
                cells[index][kind := address_in(cell)] += 1
                if kind:
                    examples.setdefault(index, repr(cell.strip()))
    indexes = sorted({*cells, *filter(table.title, range(width or 0))})
    return [Column(table, index, cells[index], examples.get(index, "")) for index in indexes]


def choose_columns(columns: list[Column], wanted: str, source: str) -> list[Column]:
    """The columns that `wanted` names or, if it is empty, the only one that can be meant."""
    if not wanted.strip():
        return _only(_candidates(columns), source)
    chosen = _called(columns, wanted, source)
    for name in [] if chosen else filter(str.strip, wanted.split(",")):
        if not (called := _called(columns, name, source)):
            listed = "".join(f"\n  {column}" for column in columns[:_SHOWN])
            raise JobError(f"{source} has no column {name.strip()!r}. It has:{listed}")
        chosen += called
    return [column for column in columns if column in chosen]


def _called(columns: list[Column], name: str, source: str) -> list[Column]:
    """A title goes before a sheet's name, and that before a column's letter or number."""
    name = name.strip()
    titled = [column for column in columns if title_of(column.title) == title_of(name) != ""]
    in_sheet = [column for column in columns if column.table.sheet.lower() == name.lower()]
    lettered = [column for column in columns if column.is_called(name)]
    return titled or _only(_candidates(in_sheet), source) or lettered


def _only(candidates: list[Column], source: str) -> list[Column]:
    if len(candidates) < 2:
        return candidates
    listed = "".join(
        f"\n  {each}: {each.example[:80] or 'no address'}" for each in candidates[:_SHOWN]
    )
    first = candidates[0].reference
    word = first if re.fullmatch(r"\w+", first) else repr(first)
    raise JobError(
        f"{source}: more than one column could hold the seeds:{listed}\n"
        f"Choose one, or several with commas between: --seeds-column {word} on the command line, "
        f'seeds_column = "{first}" in job.toml or the API, or Column in the console.'
    )


def _candidates(columns: list[Column]) -> list[Column]:
    tables = dict.fromkeys(column.table for column in columns)
    found = [c for table in tables for c in _of_one_table([c for c in columns if c.table is table])]
    # With no address anywhere, the rows of a column called URL are still reported as bad.
    return found or [column for column in columns if column.is_named][:1]


def _of_one_table(columns: list[Column]) -> list[Column]:
    """Full URLs win over a title, unless they are too few to be the list. Then both remain."""
    holding = [column for column in columns if column.holds_addresses]
    if not any(column.full or column.is_named for column in holding):
        holding = [column for column in columns if column.full or column in holding]
    if most := max((column.addresses for column in holding if column.full), default=0):
        return [column for column in holding if column.full or column.addresses > 2 * most]
    if named := [column for column in holding if column.is_named]:
        return named
    if holding:
        # These may be names, beside a column called URL that was left empty.
        return [column for column in columns if column.is_named or column in holding]
    return [column for column in columns if column.addresses and len(columns) == 1]
