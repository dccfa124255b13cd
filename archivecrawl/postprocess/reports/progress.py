"""A run's progress over time, from crawl.log and from the samples in samples.log."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime

import msgspec
from msgspec import Struct

from archivecrawl.common.status import DISREGARDED
from archivecrawl.frontier.queue_view import QueueTotals
from archivecrawl.job.state.logs import CrawlLine, whole_lines
from archivecrawl.job.state.runs import Run
from archivecrawl.job.state.status import JobStatus
from archivecrawl.postprocess.reports.model import Interval, ProgressRow

#: The seconds between the lines of progress-statistics.log.
PERIOD = 20

_MAX_INTERVALS = 100
_STEP_SECONDS = (1, 2, 5, 10, 20, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400)
LOG = "samples"


class Slice(Struct, gc=False):
    """The counts of the URLs that were finished in one span of time."""

    processed: int = 0
    answered: int = 0
    failed: int = 0
    errors: int = 0
    bytes: int = 0

    def include(self, other: "Slice") -> None:
        for name in self.__struct_fields__:
            setattr(self, name, getattr(self, name) + getattr(other, name))


class Timeline:
    """Counts finished URLs by the second or, once a run is too long for that, by `PERIOD`."""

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
        """The non-empty slices of `step` seconds, by start time."""
        merged: dict[int, Slice] = {}
        for start, counts in self._slices.items():
            merged.setdefault(start - start % step, Slice()).include(counts)
        return merged

    def intervals(self) -> tuple[list[Interval], int]:
        """Returns at most a hundred intervals with no gaps, and their length in seconds."""
        least = max(self._step, (self.last - self.first) / (_MAX_INTERVALS - 2))
        step = next(
            (step for step in _STEP_SECONDS if step >= least), int(least // 86400 + 1) * 86400
        )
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
        if self._step < PERIOD and self.last - self.first > PERIOD * _MAX_INTERVALS:
            self._slices, self._step = self.slices(PERIOD), PERIOD
        self._slice = self._slices.setdefault(when - when % self._step, Slice())


class Sample(msgspec.Struct, gc=False):
    """A line of samples.log, as JSON: a worker's state at the end of a period."""

    time: int
    queued: int
    connections: int
    memory: int
    queues: int
    #: The queues that are being fetched from or wait for their delay, and not for a connection.
    served: int
    max_depth: int


def sample(when: int, status: JobStatus, totals: QueueTotals) -> Sample:
    queued = totals.queued or status.queued
    served = min(status.connections + totals.queues - totals.ready, totals.queues)
    connections, memory = status.connections, status.memory
    return Sample(when, queued, connections, memory, totals.queues, served, totals.longest)


def read_samples(run: Run) -> Iterator[Sample]:
    decoder = msgspec.json.Decoder(Sample)
    for line in whole_lines(run.log_files(LOG)):
        with suppress(msgspec.DecodeError):
            yield decoder.decode(line)


def progress_rows(timeline: Timeline, taken: Iterable[Sample], last: Sample) -> list[ProgressRow]:
    """A row for each time that was sampled, and one for how things stand now."""
    samples = _by_time(taken)
    slices = timeline.slices(PERIOD)
    # A period with neither a sample nor a line is one in which the crawl was not running.
    ends = sorted({*samples, *(start + PERIOD for start in slices)})
    rows: list[ProgressRow] = []
    total, seconds, peak = Slice(), 0, 0

    def add_row(state: Sample, counts: Slice, span: int) -> None:
        rows.append(
            ProgressRow(
                time=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(state.time)),
                discovered=total.processed + state.queued,
                queued=state.queued,
                downloaded=total.answered,
                urls_per_second=round(counts.answered / span, 2),
                average_urls_per_second=round(total.answered / max(seconds, 1), 2),
                bytes_per_second=round(counts.bytes / span),
                average_bytes_per_second=round(total.bytes / max(seconds, 1)),
                failures=total.failed,
                connections=state.connections,
                memory=state.memory,
                peak_memory=max(peak, state.memory),
                congestion=round(state.queues / max(state.served, 1), 2),
                max_depth=state.max_depth,
                average_depth=state.queued // max(state.queues, 1),
            )
        )

    counts, span = Slice(), 1
    for end in ends:
        counts = slices.get(end - PERIOD, Slice())
        until = end if end in samples else min(end, timeline.last)
        span = max(until - max(end - PERIOD, timeline.first), 1)
        total.include(counts)
        seconds += span
        if end in samples:
            peak = max(peak, samples[end].memory)
            add_row(samples[end], counts, span)
    last.time = max(last.time, timeline.last, *samples)
    add_row(last, counts, span)
    return rows


def _by_time(samples: Iterable[Sample]) -> dict[int, Sample]:
    """Workers share their queues, but each has its own connections and memory."""
    merged: dict[int, Sample] = {}
    for one in samples:
        if (first := merged.setdefault(one.time, one)) is not one:
            first.connections += one.connections
            first.memory += one.memory
    return merged
