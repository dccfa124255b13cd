"""How many barren pages a kind of URL may have, and the account that counts them."""

import math
import re
from typing import NamedTuple

from msgspec import Struct

from archivecrawl.common.urls import target
from archivecrawl.items import Entry

_NUMBER = re.compile(r"%[0-9A-Fa-f]{2}|(\d{1,18})")
_TOKEN = re.compile(r"(?<![0-9a-zA-Z%])(?=\d*+[a-zA-Z])[0-9a-zA-Z]{16,}+")
#: As `20310305`, or as the Unix time of a whole hour, in seconds or milliseconds.
_COMPACT_DAY = re.compile(r"[12]\d{3}[01]\d[0-3]\d|(?:[12]\d|[3-9])\d{6}00(?:000)?")
_COMPACT_MONTH = re.compile(r"(?:19|20)\d\d[01]\d")
_YEAR = re.compile(r"(?:1[5-9]|2[01])\d\d")
#: A site's own pages are seldom deeper than this, so only a maze goes on being barren beyond it.
_SHALLOW = 12
#: A path with more segments than this may be a choice of facets.
_SHORT_PATH = 3
#: Each sample passes over twice as many URLs as the last.
_SAMPLES = 10


class Patience(NamedTuple):
    """The barren pages that are allowed, as multiples of `scope.max_identical_pages`."""

    #: For each shape.
    shape: float
    #: For all of a host's shapes that have never yielded.
    host: float
    #: For each shape, where pages with new content link to it and the host's patience is spent.
    listed: float = math.inf
    #: The host's account that they count in.
    account: str = "links"


#: Numbered pages may differ in ways that are not measured, and static sites end by themselves.
NUMBERED = Patience(80, 80)
#: A listing may repeat another for many pages, and then go on alone.
NEXT_PAGE = Patience(10, 40)
#: An archive has gaps.
DAY, MONTH = Patience(8, 12, account="dates"), Patience(2, 12, account="dates")
USUAL = Patience(2, 8, listed=4)
#: Parameters multiply each other.
COMBINED = Patience(0.5, 8, listed=1)


def patience_for(entry: Entry) -> Patience:
    written, earlier = target(entry.url), target(entry.via)
    numbers = list(filter(None, _NUMBER.findall(written)))
    if dated := _dated(written):
        return dated
    is_sibling = bool(numbers) and _NUMBER.sub("", written) == _NUMBER.sub("", earlier)
    if "?" not in written:
        is_short = written.rstrip("/").count("/") <= _SHORT_PATH
        most_numbers = 2 if is_sibling or (is_short and entry.barren_hops <= 1) else int(is_short)
        if 0 < len(numbers) <= most_numbers and entry.barren_hops <= _SHALLOW:
            return NUMBERED
    if is_sibling and _is_next(numbers, earlier, entry.barren_hops):
        return NEXT_PAGE
    return COMBINED if written.count("=") > 1 else USUAL


def is_dated(written: str) -> bool:
    return _dated(written) is not None


def _dated(written: str) -> Patience | None:
    numbers = list(filter(None, _NUMBER.findall(_TOKEN.sub("", written))))
    if any(map(_COMPACT_DAY.fullmatch, numbers)):
        return DAY
    small = sum(len(number) <= 2 and int(number) <= 31 for number in numbers)
    if small and any(map(_YEAR.fullmatch, numbers)):
        return DAY if small > 1 else MONTH
    return MONTH if any(map(_COMPACT_MONTH.fullmatch, numbers)) else None


def _is_next(numbers: list[str], earlier: str, barren_hops: int) -> bool:
    """Whether one number has grown, in a series that began on or beside a page with new content."""
    pairs = zip(map(int, numbers), map(int, filter(None, _NUMBER.findall(earlier))), strict=False)
    changed = [(now, before) for now, before in pairs if now != before]
    return len(changed) == 1 and changed[0][0] > max(changed[0][1], barren_hops - 1)


class Account(Struct, array_like=True):
    """Barren pages, less what the pages that yielded have earned; and the samples taken since."""

    debt: float = 0
    samples: int = 0
    skipped: int = 0

    def allows(self, patience: float, *, longest_gap: int = 0) -> bool:
        """True within the patience, and past it for a sample. With no `longest_gap` those end."""
        if self.debt < patience:
            return True
        if self.samples >= _SAMPLES and not longest_gap:
            return False
        self.skipped += 1
        if self.skipped < min(2 ** min(self.samples, _SAMPLES), longest_gap or 2**_SAMPLES):
            return False
        self.samples, self.skipped = self.samples + 1, 0
        return True

    def earn(self, amount: float, patience: float, most_saved: float) -> None:
        """Counts a page that yielded, which always ends the sampling."""
        self.debt = max(min(self.debt, patience) - amount, min(self.debt, -most_saved))
        self.samples = self.skipped = 0
