"""When the URLs were finished."""

from datetime import datetime

from msgspec import Struct

from archivecrawl.common.status import DISREGARDED
from archivecrawl.job.state.logs import CrawlLine
from archivecrawl.postprocess.reports.model import Interval

#: The seconds between the lines of progress-statistics.log.
PERIOD = 20

_BARS = 100
_STEPS = (1, 2, 5, 10, 20, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400)


class Slice(Struct, gc=False):
    processed: int = 0
    answered: int = 0
    failed: int = 0
    errors: int = 0
    bytes: int = 0

    def include(self, other: "Slice") -> None:
        for name in self.__struct_fields__:
            setattr(self, name, getattr(self, name) + getattr(other, name))


class Timeline:
    """Counts by the second while the run is short enough to chart so, and then by the period."""

    def __init__(self) -> None:
        self.first = self.last = 0
        self._step = 1
        self._slices: dict[int, Slice] = {}
        self._second = ""
        self._slice = Slice()

    def add(self, line: CrawlLine, *, is_error: bool) -> None:
        if line.time[:19] != self._second:
            self._move_to(line.time[:19])
        counts = self._slice
        counts.processed += 1
        counts.errors += is_error
        counts.bytes += line.size
        if line.status > 0:
            counts.answered += 1
        elif line.status not in DISREGARDED:
            counts.failed += 1

    def slices(self, step: int) -> dict[int, Slice]:
        """By their start. Those in which nothing was finished are left out."""
        merged: dict[int, Slice] = {}
        for start, counts in self._slices.items():
            merged.setdefault(start - start % step, Slice()).include(counts)
        return merged

    def intervals(self) -> tuple[list[Interval], int]:
        """At most a hundred, with no gaps; and their length."""
        least = max(self._step, (self.last - self.first) / (_BARS - 2))
        step = next((step for step in _STEPS if step >= least), int(least // 86400 + 1) * 86400)
        slices = self.slices(step)
        starts = range(min(slices), max(slices) + 1, step) if slices else ()
        pairs = ((start, slices.get(start, Slice())) for start in starts)
        return [Interval(start, s.processed, s.bytes, s.errors) for start, s in pairs], step

    def _move_to(self, second: str) -> None:
        try:
            when = int(datetime.fromisoformat(f"{second}Z").timestamp())
        except ValueError:
            return
        self._second = second
        self.first, self.last = min(self.first or when, when), max(self.last, when + 1)
        if self._step < PERIOD and self.last - self.first > PERIOD * _BARS:
            self._slices, self._step = self.slices(PERIOD), PERIOD
        self._slice = self._slices.setdefault(when - when % self._step, Slice())
