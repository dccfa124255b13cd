"""A run's progress: its timeline, joined with the samples of what no other log tells."""

import time
from collections.abc import Iterable, Iterator
from contextlib import suppress

import msgspec

from archivecrawl.frontier.queue_view import QueueTotals
from archivecrawl.job.state.logs import whole_lines
from archivecrawl.job.state.runs import Run
from archivecrawl.job.state.status import JobStatus
from archivecrawl.postprocess.reports.model import ProgressRow
from archivecrawl.postprocess.reports.timeline import PERIOD, Slice, Timeline

LOG = "samples"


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
