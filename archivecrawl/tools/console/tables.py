"""Tables that are sorted and paged here, so that an order holds for all rows and not for a page."""

from collections.abc import Sequence
from dataclasses import dataclass
from heapq import nlargest, nsmallest
from operator import attrgetter
from typing import Any, NamedTuple
from urllib.parse import urlencode

from archivecrawl.tools.console.request import PageRequest

_ROWS = 200


class TableColumn(NamedTuple):
    """One column of a `PagedTable`."""

    label: str
    #: The attribute of a row that it shows and is sorted by; empty if it shows the whole row.
    attribute: str
    #: How templates/table.html shows it.
    kind: str = "text"

    @property
    def is_figure(self) -> bool:
        return self.kind in ("number", "size", "amount")

    @property
    def is_sortable(self) -> bool:
        return bool(self.attribute) and self.kind not in ("examples", "replay")

    def of(self, row: Any) -> Any:
        return attrgetter(self.attribute)(row) if self.attribute else row


@dataclass
class PagedTable:
    """One page of a table's rows, with its sorting and paging links."""

    columns: Sequence[TableColumn]
    rows: Sequence[Any]
    #: The place of the first of `rows`, among `count`.
    start: int
    count: int
    query: dict[str, str]

    def link(self, **changes: object) -> str:
        return "?" + urlencode(self.query | changes)

    def order(self, column: TableColumn) -> str:
        """In the words of `aria-sort`."""
        orders = {column.attribute: "ascending", f"-{column.attribute}": "descending"}
        return orders.get(self.query.get("sort", ""), "")

    def sorting_link(self, column: TableColumn) -> str:
        order = self.order(column)
        descending = order == "ascending" if order else column.is_figure
        return self.link(sort="-" * descending + column.attribute, start=0)

    @property
    def neighbours(self) -> dict[str, str]:
        """Links to the pages before and after; empty where there is none."""
        end = self.start + len(self.rows)
        return {
            "Previous": self.link(start=max(0, self.start - _ROWS)) if self.start else "",
            "Next": self.link(start=end) if end < self.count else "",
        }


def table_of(
    request: PageRequest, columns: Sequence[TableColumn], rows: Sequence[Any]
) -> PagedTable:
    wanted = request.text("sort")
    start = min(request.number("start") or 0, max(0, len(rows) - 1))
    first = rows
    for column in columns:
        if column.is_sortable and column.attribute == wanted.removeprefix("-"):
            # A report's rows may be too many to sort in memory.
            leading = nlargest if wanted.startswith("-") else nsmallest
            first = leading(start + _ROWS, rows, key=column.of)
    return PagedTable(
        columns, first[start : start + _ROWS], start, len(rows), dict(request.http.query)
    )
