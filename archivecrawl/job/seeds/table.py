"""A table of seeds: which of its rows is the header, and what the rows below it give."""

import re
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from archivecrawl.common.errors import did_you_mean
from archivecrawl.common.urls.surt import literal_prefix
from archivecrawl.job.seeds.line import MODES, bare

#: How many rows are looked at to find the header, and in text the separator.
HEAD = 200
#: Rows with an address that may stand above the header, such as one that names the list's source.
_MAX_ADDRESSES_ABOVE = 3

_FULL = re.compile(r"[+-]?\w+://")
_HOST_AND_PATH = re.compile(
    r"(?:[+-]|//)?(?:(?:[\w-]{1,63}\.){1,20}(?:[^\W\d_]{2,63}|xn--[\w-]+)\.?|[\d.]{7,15}(?<=\d)"
    rf"(?<!\d{{4}})|localhost|\[[\da-f:]+\])(?::\d+)?(?:[/?].*| (?:{'|'.join(MODES)}))?",
    re.IGNORECASE,
)
_MENTIONS_URL = re.compile(r"(?:.*[\W_])?ur[li]s?(?:[\W_].*)?")
_URL_TITLE = re.compile(
    r"(seed[ _-]?)?ur[li]s?|seeds?|web ?sites?|home ?page|links?|(web )?address|domains?|hosts?"
    r"|sites?|vefsl[oó][dð]|sl[oó][dð]|veffang"
)


class Address(Enum):
    """How a cell writes an address. Without its scheme, it may be a name, as `Mbl.is` is."""

    FULL = auto()
    BARE = auto()


def address_in(cell: str) -> Address | None:
    if _FULL.match(text := bare(cell)):
        return Address.FULL
    return Address.BARE if _HOST_AND_PATH.fullmatch(text) else None


def title_of(cell: str) -> str:
    """A cell of the header, in the form in which titles are compared."""
    return " ".join(bare(cell[:100].lstrip("# ")).lower().split()).rstrip(":")


def is_url_title(cell: str) -> bool:
    """Whether a title is one that people give to a column of URLs."""
    return bool(_URL_TITLE.fullmatch(title_of(cell)))


def names_urls(cell: str) -> bool:
    """As `is_url_title`, and also true of a title such as "Start URL"."""
    return is_url_title(cell) or bool(_MENTIONS_URL.fullmatch(title_of(cell)))


class Row(NamedTuple):
    """A row's cells, and the number of its line or of its row in a sheet."""

    number: int
    cells: list[str]
    #: Why the line could not be split into cells.
    fault: str = ""

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def filled(self) -> list[str]:
        return [text for cell in self.cells if (text := cell.strip())]

    @property
    def has_address(self) -> bool:
        return any(map(address_in, self.cells))

    @property
    def is_comment(self) -> bool:
        """A name may begin with a hash sign, as `#tag` and `#1` do, if a URL stands beside it."""
        first = next(filter(None, map(str.strip, self.cells)), "")
        if not first.startswith("#"):
            return False
        return first[1:2].isspace() or bool(address_in(first.lstrip("#"))) or not self.has_address


def find_header(head: list[Row]) -> Row | None:
    """The header among a table's first rows. Titles and notes may stand above it."""
    addressed = [row for row in head if row.has_address and not row.is_comment]
    # A title stands alone in its row, and so does the header of a single column.
    least = min(2, max((len(row.filled) for row in addressed), default=1))
    ranked = []
    for row in head:
        above = sum(other.number < row.number for other in addressed[: _MAX_ADDRESSES_ABOVE + 1])
        if above > _MAX_ADDRESSES_ABOVE:
            break
        if len(row.filled) < least or row.has_address:
            continue
        is_wide = len(row.filled) > 1
        # Titles and comments speak of URLs too, so only a header's usual words count in them.
        is_named = any(
            map(names_urls if is_wide and not row.is_comment else is_url_title, row.cells)
        )
        if (is_named and is_wide) or not (above or row.is_comment):
            ranked.append((is_named, -above, row.number, row))
    return max(ranked)[-1] if ranked else None


def letters(column: int) -> str:
    """A column's name in a spreadsheet, where the first is A."""
    return (letters(column // 26 - 1) if column >= 26 else "") + chr(ord("A") + column % 26)


class Table:
    """The rows of a sheet, or of text with a separator. They are read twice, and never all kept."""

    def __init__(
        self, rows: Callable[[], Iterable[Row]], separator: str = ";", sheet: str = ""
    ) -> None:
        self._rows = rows
        self._separator = separator
        self.sheet = sheet
        self.head = list(islice(self.rows(), HEAD))
        self.header = find_header(self.head)
        self._first_address = next((row.number for row in self.head if row.has_address), 0)
        self._mode_column = self._find_mode_column()

    def rows(self) -> Iterator[Row]:
        """The rows that are not blank."""
        return (row for row in self._rows() if row.fault or any(map(str.strip, row.cells)))

    def is_data(self, row: Row) -> bool:
        if self.header and (row.number <= self.header.number or row.cells == self.header.cells):
            return False
        return not row.is_comment

    def title(self, column: int) -> str:
        return " ".join(self.header.cell(column).split()) if self.header else ""

    def shown(self, row: Row) -> str:
        return self._separator.join(row.filled if self.sheet else row.cells).strip()

    def scope_line(self, row: Row) -> str | None:
        """The text of a row that is a `+` or `-` line or a SURT, whose commas divide no cells."""
        if not row.cells or not ("(" in row.cells[0] or row.cells[0].startswith(("+", "-"))):
            return None
        text = bare(self._separator.join(row.cells))
        if literal_prefix(text.lstrip("+-")):
            return text
        is_signed = text.startswith(("+", "-")) and len(row.filled) == 1
        return bare(row.cells[0]) if is_signed and address_in(row.cells[0]) else None

    def seed_cells(self, row: Row, columns: list[int]) -> list[str]:
        """The text in the chosen columns of a row of data. Raises ValueError for a bad row."""
        if line := self.scope_line(row):
            return [line]
        texts = [text for column in columns if (text := bare(row.cell(column)))]
        if not self.header and len(row.filled) == 1 and row.number < self._first_address:
            return []  # a title
        if not texts:
            raise ValueError(f"has no URL in column {' or '.join(map(letters, columns))}")
        if self.header and any(map(str.strip, row.cells[len(self.header.cells) :])):
            is_last = len(self.header.cells) - 1 in columns
            if is_last or any(address_in(text) is not Address.FULL for text in texts):
                raise ValueError(
                    "has more cells than the header. Put quotes around a cell with a comma"
                )
        return texts

    def mode(self, row: Row) -> str:
        mode = "" if self._mode_column is None else bare(row.cell(self._mode_column))
        if mode and mode.lower() not in MODES:
            advice = did_you_mean(mode.lower(), MODES)
            raise ValueError(f"has the mode {mode!r}, not one of {', '.join(MODES)}.{advice}")
        return mode.lower()

    def _find_mode_column(self) -> int | None:
        """The column titled "mode" or "scope"; without a header, a column of nothing but modes."""
        if self.header:
            titles = map(title_of, self.header.cells)
            return next((n for n, title in enumerate(titles) if title in ("mode", "scope")), None)
        rows = [row for row in self.head if row.has_address]
        for column in range(max((len(row.cells) for row in rows), default=0)):
            values = {title_of(row.cell(column)) for row in rows} - {""}
            if values and values <= {*MODES}:
                return column
        return None
