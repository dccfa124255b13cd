"""Charts as inline SVG. They need `charts.css`, and no script or style attribute."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from importlib.resources import files
from typing import NamedTuple

from archivecrawl.common.units import size
from archivecrawl.postprocess.reports.markup import Html, join, tag
from archivecrawl.postprocess.reports.model import Interval, Report

Figure = Callable[[int], str]

_HEIGHT = 140
_UNITS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}


class Part(NamedTuple):
    label: str
    value: int
    #: A colour of `charts.css`: main, good, calm, doubtful, bad, worst, muted or faint.
    tone: str = "main"


def stylesheet(name: str = "charts.css") -> str:
    return files("archivecrawl.postprocess.reports").joinpath(name).read_text(encoding="utf-8")


def number(value: int) -> str:
    return f"{value:,}"


def outcomes(report: Report) -> Html:
    """What came of every URL that was queued."""

    def between(low: int, high: int) -> int:
        return sum(r.urls - r.superseded for r in report.statuses if low <= r.status < high)

    unchanged = between(304, 305)
    return shares(
        [
            Part("Captured", between(1, 300) + unchanged, "good"),
            Part("Redirects", between(300, 400) - unchanged, "calm"),
            Part("4xx", between(400, 500), "doubtful"),
            Part("5xx", between(500, 1000), "bad"),
            Part("Failed", report.totals.failed, "worst"),
            Part("Left out", report.totals.disregarded, "muted"),
            Part("Queued", report.totals.remaining, "faint"),
        ]
    )


def shares(parts: Iterable[Part]) -> Html:
    """One bar, divided among the parts, and its legend."""
    shown = [part for part in parts if part.value]
    total, left, pieces = sum(part.value for part in shown), 0.0, []
    for label, value, tone in shown:
        width = value / total * 100
        title = tag("title", f"{label}: {value:,}")
        pieces.append(_rect(title, tone, left, width, 0, "100%"))
        left += width
    legend = (tag("li", f"{p.label} ", tag("b", number(p.value)), class_=p.tone) for p in shown)
    bar = tag("svg", *pieces, height=22, aria_hidden="true")
    return tag("div", bar, tag("ul", *legend), class_="chart shares")


def bars(parts: Sequence[Part], figure: Figure = number) -> Html:
    """A labelled bar for each part."""
    most = max((part.value for part in parts), default=0) or 1
    rows = []
    for label, value, tone in parts:
        rect = _rect("", tone, 0, max(value / most * 100, 0.5), 0, "100%")
        bar = tag("svg", rect, height=12, aria_hidden="true")
        rows += [tag("span", label, title=label), bar, tag("b", figure(value))]
    return tag("div", *rows, class_="chart bars")


def timeline(report: Report, *, in_bytes: bool = False) -> Html:
    """The URLs finished in each interval, with the errors among them; or their bytes."""
    intervals, step = report.timeline, report.timeline_step
    if not intervals:
        return tag("p", "Nothing yet.", class_="chart")
    figure = size if in_bytes else number
    values = [interval.bytes if in_bytes else interval.urls for interval in intervals]
    top = _round_up(max(values))
    width = 100 / max(len(intervals), 12)
    span = len(intervals) * step
    layout = "%d %b %H:%M" if span > 43200 else "%H:%M:%S" if step < 60 else "%H:%M"

    def clock(when: float) -> str:
        return time.strftime(layout, time.gmtime(when))

    def stack(place: int, interval: Interval, value: int) -> Html:
        errors = 0 if in_bytes else interval.errors
        words = f"{clock(interval.start)}: {figure(value)}" + (
            f", errors: {errors:,}" if errors else ""
        )
        layers = [("calm" if in_bytes else "main", value), ("bad", errors)]
        heights = [(tone, round(max(n / top * _HEIGHT, 1), 1)) for tone, n in layers if n]
        left = (place + 0.1) * width
        rects = (_rect("", tone, left, width * 0.8, _HEIGHT - h, h) for tone, h in heights)
        return tag("g", tag("title", words), *rects)

    grid = (tag("line", x1=0, x2="100%", y1=y, y2=y) for y in (0.5, _HEIGHT / 2, _HEIGHT))
    stacks = join(map(stack, range(len(values)), intervals, values))
    label = f"{'Bytes' if in_bytes else 'URLs'} per {_length(step)}"
    plot = tag("svg", *grid, stacks, height=_HEIGHT, role="img", aria_label=label)
    scale = tag("div", *(tag("span", figure(n)) for n in (top, top // 2, 0)), class_="scale")
    start = intervals[0].start
    ends = (clock(start), label, f"{clock(start + max(span, 12 * step))} UTC")
    axis = tag("div", *(tag("span", text) for text in ends), class_="axis")
    return tag("div", scale, plot, axis, class_="chart timeline")


def _rect(child: str, tone: str, left: float, width: float, top: float, height: object) -> Html:
    across = {"x": f"{left:.2f}%", "width": f"{width:.2f}%"}
    return tag("rect", child, class_=tone, y=f"{top:g}", height=height, **across)


def _length(seconds: int) -> str:
    count, unit = next((seconds // n, unit) for unit, n in _UNITS.items() if seconds % n == 0)
    return unit if count == 1 else f"{count} {unit}s"


def _round_up(value: int) -> int:
    """To a figure whose half is round too."""
    power: int = 10 ** int(math.log10(max(value, 1)))
    return next(n * power for n in (2, 3, 4, 6, 8, 10) if n * power % 2 == 0 and n * power >= value)
