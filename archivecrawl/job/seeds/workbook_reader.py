"""A program that takes a workbook on its standard input, and prints its sheets as JSON.

It is a process of its own because calamine allocates every cell up to the farthest one in use, and
aborts if it cannot: a file of one kilobyte can ask for gigabytes.
"""

import io
import json
import resource
import sys
from contextlib import suppress

MAX_CELLS = 5_000_000
_MAX_MEMORY = 1_500_000_000


def _print_sheets() -> None:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    sheets, cells = [], 0
    for about in book.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = book.get_sheet_by_name(about.name)
        last_row, last_column = sheet.end or (0, 0)
        if (cells := cells + (last_row + 1) * (last_column + 1)) > MAX_CELLS:
            raise MemoryError
        rows = [list(map(str, row)) for row in sheet.to_python(skip_empty_area=False)]
        sheets.append((about.name, about.visible != SheetVisibleEnum.Visible, rows))
    print(json.dumps(sheets))


if __name__ == "__main__":
    with suppress(ValueError, OSError):  # a lower limit holds already, or the system has none
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_AS, (_MAX_MEMORY, _MAX_MEMORY))
    _print_sheets()
