"""Charts as inline SVG. They need `charts.css`, and no script or style attribute."""

import math
import time
from collections.abc import Callable, Iterable
from importlib.resources import files
from itertools import islice
from typing import NamedTuple

from markupsafe import Markup

from archivecrawl.common.units import size
from archivecrawl.postprocess.reports.model import Report

BY_STATUS = "Commonest statuses"
BY_HOST = "Hosts with the most URLs"

_HEIGHT = 140
_MAX_BARS = 8
_UNITS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}

_RECT = Markup('<rect class="{}" x="{:.2f}%" width="{:.2f}%" y="{:g}" height="{}">{}</rect>')
_TITLE = Markup("<title>{}</title>")
_SHARES = Markup(
    '<div class="chart shares"><svg height="22" aria-hidden="true">{}</svg><ul>{}</ul></div>'
)
_BAR = Markup('<span title="{0}">{0}</span><svg height="12" aria-hidden="true">{1}</svg><b>{2}</b>')
_GRID_LINE = Markup('<line x1="0" x2="100%" y1="{0}" y2="{0}"></line>')
_TIMELINE = Markup(
    '<div class="chart timeline">'
    '<div class="scale"><span>{top}</span><span>{half}</span><span>{zero}</span></div>'
    '<svg height="{height}" role="img" aria-label="{label}">{plot}</svg>'
    '<div class="axis"><span>{start}</span><span>{label}</span><span>{end} UTC</span></div></div>'
)


class Part(NamedTuple):
    """One bar of a chart, or one section of a bar."""

    label: str
    value: int
    #: A colour of `charts.css`: main, good, calm, doubtful, bad, worst, muted or faint.
    tone: str = "main"


def read_resource(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def number(value: int) -> str:
    return f"{value:,}"


def overview(report: Report, *, without: str) -> dict[str, Markup]:
    """A report's charts by title, except the one titled `without`."""
    if not report.statuses:
        return {}
    statuses = (Part(f"{r.status} {r.meaning}", r.urls, _tone(r.status)) for r in report.statuses)
    types = sorted(report.mimetypes, key=lambda row: -row.bytes)
    charts = {
        "What became of each URL": _outcomes(report),
        "URLs over time, with errors in red": _timeline(report),
        "Bytes over time": _timeline(report, in_bytes=True),
        BY_STATUS: _bars(statuses),
        "Largest types": _bars((Part(row.mime, row.bytes, "calm") for row in types), size),
        BY_HOST: _bars(Part(row.host, row.urls) for row in report.real_hosts()),
    }
    del charts[without]
    return charts


def _tone(status: int) -> str:
    limits = ((-4999, "muted"), (1, "worst"), (300, "good"), (400, "calm"), (500, "doubtful"))
    return next((tone for limit, tone in limits if status < limit), "bad")


def _outcomes(report: Report) -> Markup:
    """What came of every URL that was queued."""

    def between(low: int, high: int) -> int:
        return sum(r.urls - r.superseded for r in report.statuses if low <= r.status < high)

    unchanged = between(304, 305)
    return _shares(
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


def _shares(parts: Iterable[Part]) -> Markup:
    """One bar, divided among the parts, and its legend."""
    shown = [part for part in parts if part.value]
    total, left, bar, legend = sum(part.value for part in shown), 0.0, Markup(), Markup()
    for label, value, tone in shown:
        width = value / total * 100
        bar += _RECT.format(tone, left, width, 0, "100%", _TITLE.format(f"{label}: {value:,}"))
        legend += Markup('<li class="{}">{} <b>{:,}</b></li>').format(tone, label, value)
        left += width
    return _SHARES.format(bar, legend)


def _bars(parts: Iterable[Part], figure: Callable[[int], str] = number) -> Markup:
    """A labelled bar for each of the first parts."""
    shown, rows = list(islice(parts, _MAX_BARS)), Markup()
    most = max((part.value for part in shown), default=0) or 1
    for label, value, tone in shown:
        rect = _RECT.format(tone, 0, max(value / most * 100, 0.5), 0, "100%", "")
        rows += _BAR.format(label, rect, figure(value))
    return Markup('<div class="chart bars">{}</div>').format(rows)


def _timeline(report: Report, *, in_bytes: bool = False) -> Markup:
    """The URLs finished in each interval, with the errors among them; or their bytes."""
    intervals, step = report.timeline, report.timeline_step
    if not intervals:
        return Markup('<p class="chart">Nothing yet.</p>')
    figure = size if in_bytes else number
    values = [interval.bytes if in_bytes else interval.urls for interval in intervals]
    top = _round_up(max(values))
    width = 100 / max(len(intervals), 12)
    span = len(intervals) * step
    layout = "%d %b %H:%M" if span > 43200 else "%H:%M:%S" if step < 60 else "%H:%M"

    def clock(when: float) -> str:
        return time.strftime(layout, time.gmtime(when))

    plot = Markup().join(map(_GRID_LINE.format, (0.5, _HEIGHT / 2, _HEIGHT)))
    for place, (interval, value) in enumerate(zip(intervals, values, strict=True)):
        errors = 0 if in_bytes else interval.errors
        words = f"{clock(interval.start)}: {figure(value)}"
        stack = _TITLE.format(f"{words}, errors: {errors:,}" if errors else words)
        for tone, amount in (("calm" if in_bytes else "main", value), ("bad", errors)):
            if amount:
                left, height = (place + 0.1) * width, round(max(amount / top * _HEIGHT, 1), 1)
                stack += _RECT.format(tone, left, width * 0.8, _HEIGHT - height, height, "")
        plot += Markup("<g>{}</g>").format(stack)
    return _TIMELINE.format(
        top=figure(top),
        half=figure(top // 2),
        zero=figure(0),
        height=_HEIGHT,
        label=f"{'Bytes' if in_bytes else 'URLs'} per {_length(step)}",
        plot=plot,
        start=clock(intervals[0].start),
        end=clock(intervals[0].start + max(span, 12 * step)),
    )


def _length(seconds: int) -> str:
    count, unit = next((seconds // n, unit) for unit, n in _UNITS.items() if seconds % n == 0)
    return unit if count == 1 else f"{count} {unit}s"


def _round_up(value: int) -> int:
    """Rounds up to a figure whose half is round too."""
    power: int = 10 ** int(math.log10(max(value, 1)))
    return next(n * power for n in (2, 3, 4, 6, 8, 10) if n * power % 2 == 0 and n * power >= value)
