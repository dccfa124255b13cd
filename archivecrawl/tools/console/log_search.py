"""Pages through and searches a log by byte offset, so that no log is ever read whole."""

import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

_BLOCK = 1 << 20
#: A search shows what it has after this many seconds, and offers to go on.
_TIME_LIMIT = 3

#: No status is further into its line than this.
_STATUS_ENDS = 40
#: Classes of crawl.log's lines, by the status that follows the time.
OUTCOMES = {
    "captured": re.compile(rb"Z +2\d\d "),
    "redirected": re.compile(rb"Z +3\d\d "),
    "HTTP errors": re.compile(rb"Z +[45]\d\d "),
    "failed": re.compile(rb"Z +-\d{1,3} "),
    "left out": re.compile(rb"Z +-\d{4} "),
}


class LogPage(NamedTuple):
    """One page of matching lines."""

    #: The oldest first.
    lines: list[str]
    #: The part of the log that was looked through.
    start: int
    end: int
    #: Where the last whole line ends.
    size: int


@dataclass(frozen=True)
class Search:
    """A filter on a log's lines."""

    #: Looked for anywhere in a line, in either case.
    text: str = ""
    outcome: str = ""

    def lines_in(self, block: bytes) -> Iterator[tuple[int, int]]:
        """Where each matching line starts and ends. Other lines cost no Python."""
        pattern = OUTCOMES.get(self.outcome)
        needle = self.text.encode(errors="replace").lower()
        lowered = block.lower() if needle else block
        end = 0
        while end < len(block):
            if needle or not pattern:
                found = lowered.find(needle, end)
            else:
                found = match.start() if (match := pattern.search(block, end)) else -1
            if found < 0:
                return
            start = block.rfind(b"\n", 0, found) + 1
            end = block.find(b"\n", found) + 1 or len(block)
            if not pattern or pattern.search(block, start, min(end, start + _STATUS_ENDS)):
                yield start, end


def read_page(
    path: Path, search: Search, count: int, *, before: int | None = None, after: int | None = None
) -> LogPage:
    """The first matching lines from `after` on; or the last ones up to `before`, or the end."""
    deadline = time.monotonic() + _TIME_LIMIT
    with path.open("rb") as file:
        size = _whole_size(file)
        forwards = after is not None
        origin = min(size, after if after is not None else size if before is None else before)
        blocks = _forwards(file, origin, size) if forwards else _backwards(file, origin)
        lines: list[str] = []
        reached = origin
        for offset, block in blocks:
            found = list(search.lines_in(block))
            found = (found if forwards else found[::-1])[: count - len(lines)]
            lines += [block[a:b].decode(errors="replace").rstrip("\n") for a, b in found]
            if len(lines) == count:
                reached = offset + found[-1][forwards]
                break
            reached = offset + len(block) * forwards
            if time.monotonic() > deadline:
                break
    if forwards:
        return LogPage(lines, origin, reached, size)
    return LogPage(lines[::-1], reached, origin, size)


def _whole_size(file: BinaryIO) -> int:
    start = file.seek(max(0, file.seek(0, os.SEEK_END) - _BLOCK))
    return start + file.read(_BLOCK).rfind(b"\n") + 1


# Both give blocks of whole lines with their offsets. A line longer than a block comes in pieces.
def _forwards(file: BinaryIO, start: int, size: int) -> Iterator[tuple[int, bytes]]:
    while block := os.pread(file.fileno(), min(_BLOCK, size - start), start):
        block = block[: block.rfind(b"\n") + 1 or None]
        yield start, block
        start += len(block)


def _backwards(file: BinaryIO, end: int) -> Iterator[tuple[int, bytes]]:
    while end > 0:
        start = max(0, end - _BLOCK)
        block = os.pread(file.fileno(), end - start, start)
        partial = block.find(b"\n", 0, -1) + 1 if start else 0
        end = start + partial
        yield end, block[partial:]
