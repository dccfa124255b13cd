"""The last minutes of each running job's rates, and their shape as a chart."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from archivecrawl.job.state.status import JobStatus
from archivecrawl.tools.client import LIVE, JobClient

_MAX_SAMPLES = 600
_MIN_SECONDS = 30
#: The size of the drawing, which the page stretches to fit.
_WIDTH, _HEIGHT = 600, 100


class _Sample(NamedTuple):
    time: float
    urls: float
    bytes: float


class Chart(NamedTuple):
    """One rate over time, ready to draw."""

    #: For an SVG polyline, and for the polygon below it.
    line: str
    area: str
    peak: float
    seconds: float


class Rates:
    """Recent samples of each running job's rates."""

    def __init__(self) -> None:
        self._samples: dict[tuple[Path, str], deque[_Sample]] = {}

    def sample(self, jobs: Sequence[tuple[JobClient, JobStatus]]) -> None:
        kept = {}
        for job, status in jobs:
            if status.state in LIVE:
                key = (job.folder.path, status.run)
                kept[key] = self._samples.get(key, deque(maxlen=_MAX_SAMPLES))
                kept[key].append(
                    _Sample(status.updated, status.urls_per_second, status.bytes_per_second)
                )
        self._samples = kept

    def charts(self, job: JobClient, status: JobStatus) -> tuple[Chart, Chart]:
        """The charts of URLs and of bytes per second."""
        samples = list(self._samples.get((job.folder.path, status.run), ()))
        return (
            _chart([(sample.time, sample.urls) for sample in samples]),
            _chart([(sample.time, sample.bytes) for sample in samples]),
        )


def _chart(points: list[tuple[float, float]]) -> Chart:
    if not points:
        return Chart("", "", 0, _MIN_SECONDS)
    end = points[-1][0]
    span, peak = max(end - points[0][0], _MIN_SECONDS), max(value for _, value in points)
    places = [
        (_WIDTH * (1 - (end - time) / span), _HEIGHT * (1 - 0.9 * value / (peak or 1)))
        for time, value in points
    ]
    line = " ".join(f"{x:.1f},{y:.1f}" for x, y in places)
    return Chart(line, f"{places[0][0]:.1f},{_HEIGHT} {line} {_WIDTH},{_HEIGHT}", peak, span)
