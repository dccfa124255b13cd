"""Pages through and searches a log by byte offset, so that no log is ever read whole."""

import os
import re
import time
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from http import HTTPStatus
from pathlib import Path
from typing import BinaryIO, NamedTuple
from urllib.parse import quote

from archivecrawl.common.status import TRY_LATER, Status
from archivecrawl.job.state.logs import parse_crawl_line
from archivecrawl.postprocess.reports.causes import meaning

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
    "failed": re.compile(rb"Z +(?:-\d{1,3}|0|%s) " % b"|".join(b"%d" % s for s in TRY_LATER)),
    "left out": re.compile(rb"Z +-\d{4} "),
}
_CODE = re.compile(r"-?[0-9]{1,4}")
_TIME_OR_DIGEST = re.compile(r"\d\d[:-]\d\d|\w{16}")
_HOST = re.compile(r"[\w.-]++(?![\w.-]*+:/)")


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

    #: Looked for in either case, and as a URL would have it escaped.
    text: str = ""
    outcome: str = ""
    #: In crawl.log, the text is looked for in what the page shows of a line.
    is_crawl_log: bool = False

    def lines_in(self, block: bytes) -> Iterator[tuple[int, int]]:
        """Where each matching line starts and ends. Most other lines cost no Python."""
        outcome = OUTCOMES.get(self.outcome)
        sieve = self._sieve if self.text or not outcome else outcome
        searched = block.lower() if self.text else block
        end = 0
        while end < len(block) and (found := sieve.search(searched, end)):
            start = block.rfind(b"\n", 0, found.start()) + 1
            end = block.find(b"\n", found.start()) + 1 or len(block)
            if outcome and not outcome.search(block, start, min(end, start + _STATUS_ENDS)):
                continue
            if not (self.text and self.is_crawl_log) or self._is_shown_in(searched[start:end]):
                yield start, end

    def _is_shown_in(self, lowered: bytes) -> bool:
        if not (line := parse_crawl_line(lowered.decode(errors="replace"))):
            return True
        shown = [line.url, line.mime, line.annotations]
        if _TIME_OR_DIGEST.search(self.text):
            shown += [line.time, line.time.replace("t", " "), line.digest]
        return line.status in self._statuses or bool(self._words.search(" ".join(shown).encode()))

    @cached_property
    def _statuses(self) -> set[int]:
        """The statuses that the text names, by number or by meaning."""
        wanted = f" {self.text.lower()} "
        codes = map(int, (*Status, *HTTPStatus) if self.is_crawl_log else ())
        named = {code for code in codes if wanted in f" {code} {meaning(code).lower()} "}
        is_code = self.is_crawl_log and _CODE.fullmatch(self.text)
        return named | {int(self.text)} if is_code else named

    @cached_property
    def _words(self) -> re.Pattern[bytes]:
        text = unicodedata.normalize("NFC", self.text)
        pattern = b"".join(map(_spellings, text))
        if _CODE.fullmatch(text):
            return re.compile(rb"%s(?<![\d.:]%s)(?!\d)" % (pattern, pattern))
        with suppress(UnicodeError):
            if not text.isascii():
                host = _HOST.sub(lambda name: name[0].encode("idna").decode(), text, count=1)
                pattern += b"|" + b"".join(map(_spellings, host))
        return re.compile(pattern)

    @cached_property
    def _sieve(self) -> re.Pattern[bytes]:
        """Finds, in a block in lower case, every line that may match."""
        others = [rb"z +%d " % status for status in self._statuses]
        if self.is_crawl_log and " " in self.text and _TIME_OR_DIGEST.search(self.text):
            others.append(re.escape(self.text.replace(" ", "t").encode(errors="replace")))
        return re.compile(b"|".join([self._words.pattern, *others]))


def _spellings(character: str) -> bytes:
    """A pattern for a character in a log that is in lower case: as it is, or percent-encoded."""
    if character.isascii() and character not in ' "<>':
        return re.escape(character.lower().encode())
    cases = {character, character.lower(), character.upper()}
    forms = {unicodedata.normalize(form, case) for case in cases for form in ("NFC", "NFD")}
    plain = {form.encode(errors="replace").lower() for form in forms}
    escaped = {quote(form).lower().encode() for form in plain}
    return b"(?:%s)" % b"|".join(map(re.escape, plain | escaped))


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
