"""What has been learned of one host: its URL shapes, each with its yield."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any
from zlib import crc32

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from archivecrawl.common.urls import target
from archivecrawl.common.urls.shapes import UrlShapes
from archivecrawl.frontier.traps.patience import Account

#: The key in `host_data` of a host's `Learned`.
SHAPES = "shapes"

#: Past either number, the less important half is forgotten.
_MAX_SHAPES, _MAX_PLACES = 300, 500
_LONGEST_EXAMPLE = 500
_TOOLS_OF_A_SHAPE = 3
#: After these new pages in a row at one depth, and in a shape, one page in so many is checked.
_STREAK, _SHAPE_STREAK, _SPOT_CHECKS = 16, 4, 32
_MAX_PRESUMED = 64
_NUMBER = re.compile(r"(?<![^/])\d|\d\d")


class Referrer(Struct, array_like=True):
    """A page, by the checksum of its URL, and how many links of one shape it has had in a row."""

    checksum: int = 0
    links: int = 0
    #: Whether one of them was left, before it was known how many there are.
    has_left: bool = False

    def is_list(self, via: str) -> bool:
        """Counts one more link. A page with more than a few lists things, and offers no tool."""
        earlier, self.checksum = self.checksum, crc32(via.encode())
        self.links = self.links + 1 if earlier == self.checksum else 1
        self.has_left &= self.links > 1
        return self.links > _TOOLS_OF_A_SHAPE


class Shape(Struct, omit_defaults=True):
    """The pages of one URL shape."""

    example: str
    fetched: int = 0
    #: Those that had new content.
    new: int = 0
    #: Whether any page but the first, whose template was new too, has had or led to new content.
    has_yielded: bool = False
    #: New pages in a row.
    streak: int = 0
    #: Counts every barren page. It decides on the links that were found on barren pages.
    pages: Account = field(default_factory=Account)
    #: Counts the barren pages that pages with new content lead to, a few each, as to their tools.
    #: It decides on the links that are found on such pages.
    referrers: Account = field(default_factory=Account)
    #: The latest such pages to have had a link counted, and judged.
    counted: Referrer = field(default_factory=Referrer)
    judged: Referrer = field(default_factory=Referrer)
    #: Set for a calendar's days, once its months are known to show their events. It counts the
    #: barren days that were found on barren pages.
    days_of_empty_months: Account | None = None
    #: Whether a URL was left since the host's left URLs were last recalled.
    has_left: bool = False
    #: For the reports, which take them from the logs: how many URLs are left, and the first one
    #: with its rule.
    left: int = 0
    first_left: tuple[str, str] | None = None

    @property
    def size(self) -> int:
        return self.fetched + self.left

    def absorb(self, other: "Shape") -> None:
        self.fetched += other.fetched
        self.new += other.new
        self.left += other.left
        self.first_left = self.first_left or other.first_left
        self.has_yielded |= other.has_yielded or self.new > 1
        self.has_left |= other.has_left
        self.pages.debt += other.pages.debt
        self.referrers.debt += other.referrers.debt


class Learned(Struct, omit_defaults=True):
    """What is saved with a host."""

    shapes: dict[str, Shape] = {}
    #: `UrlShapes.varied`.
    varied: list[str] = []
    #: By `Patience.account`: the barren pages of all shapes together.
    accounts: dict[str, Account] = {}
    #: By a parameter's name: the pages that came again when only its token had changed.
    sessions: dict[str, Account] = {}
    #: Checksums of the text that its pages share.
    template: bytes = b""


class HostShapes:
    """Finds a URL's `Shape`, and merges shapes as more places prove to have many values."""

    def __init__(self, host_data: Mapping[str, Any]) -> None:
        self.learned = msgspec.convert(host_data.get(SHAPES, {}), Learned)
        self._urls = UrlShapes(self.learned.varied)
        #: The new pages since the host's last barren one, by the slashes in their URLs.
        self._streaks: Counter[int] = Counter()
        self._unchecked = 0
        #: The shapes of the presumed pages in flight, so as not to work them out twice.
        self._presumed: dict[str, Shape] = {}
        self._regroup()

    def count_in_streak(self, url: str, *, is_new: bool) -> None:
        if is_new:
            self._streaks[url.count("/")] += 1
        else:
            self._streaks.clear()

    def presumes_new(self, url: str) -> bool:
        """Spares a static site the reading of most pages' text, while all that are read are new."""
        if self._streaks[url.count("/")] < _STREAK or "?" in url:
            return False
        self._unchecked = (self._unchecked + 1) % _SPOT_CHECKS
        if not self._unchecked:
            return False
        shape = self.shape(url)[1]
        # Numbers are what makes a path endless, so their own shape must have been tried.
        if shape.streak < _SHAPE_STREAK and _NUMBER.search(target(url)):
            return False
        if len(self._presumed) >= _MAX_PRESUMED:
            self._presumed.clear()
        self._presumed[url] = shape
        return True

    def count_presumed(self, url: str) -> None:
        shape = self._presumed.pop(url, None) or self.shape(url)[1]
        shape.fetched, shape.new = shape.fetched + 1, shape.new + 1

    def shape(self, url: str) -> tuple[str, Shape]:
        """The shape's name, and the shape."""
        name = self._urls.shape_of(url)
        if len(self._urls.varied) > self._places or len(self.learned.shapes) > _MAX_SHAPES:
            self._forget()
            self._regroup()
            name = self._urls.shape_of(url)
        shapes = self.learned.shapes
        return name, shapes.get(name) or shapes.setdefault(name, Shape(url[:_LONGEST_EXAMPLE]))

    def as_host_data(self) -> dict[str, Any]:
        self.learned.varied = sorted(self._urls.varied)
        # Most hosts are done without one barren page, and their templates would fill the store.
        learned = self.learned if self.learned.accounts else replace(self.learned, template=b"")
        return {SHAPES: msgspec.to_builtins(learned)}

    def _regroup(self) -> None:
        self._presumed.clear()
        self._places = -1
        while self._places < len(self._urls.varied):
            self._places = len(self._urls.varied)
            merged: dict[str, Shape] = {}
            for shape in self.learned.shapes.values():
                first = merged.setdefault(self._urls.shape_of(shape.example), shape)
                if first is not shape:
                    first.absorb(shape)
            self.learned.shapes = merged

    def _forget(self) -> None:
        shapes, varied = self.learned.shapes, self._urls.varied
        if len(shapes) > _MAX_SHAPES:
            largest = sorted(shapes.items(), key=lambda item: -item[1].size)
            self.learned.shapes = dict(largest[: _MAX_SHAPES // 2])
            self._urls = UrlShapes(varied)
        if len(varied) > _MAX_PLACES:
            self._urls = UrlShapes(sorted(varied, key=len)[: _MAX_PLACES // 2])
