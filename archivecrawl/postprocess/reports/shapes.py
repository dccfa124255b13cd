"""Each host's largest URL shapes: what they yielded, and how many of their URLs were left."""

import heapq
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import msgspec
from msgspec import Struct

from archivecrawl.common.overflow import SpillingDict, listed
from archivecrawl.common.urls import authority
from archivecrawl.common.urls.shapes import has_shape
from archivecrawl.frontier.queue_view import learned_shapes
from archivecrawl.frontier.traps.shapes import SHAPES, HostShapes
from archivecrawl.job.state.amendments import Amendments, BringBack, Leave
from archivecrawl.job.state.logs import LEFT, ScopeLine, column
from archivecrawl.job.state.runs import Run
from archivecrawl.postprocess.reports.model import ShapeRow

_SHAPES_PER_HOST = 25
_REASONS = {
    "barren": "nothing new",
    "session": "only the session id differs",
    "tool": "a tool of {}",
    "history": "old versions in {}",
    "operator": "by the operator",
}


class _Left(Struct, gc=False, array_like=True):
    url: str
    #: Empty once the URL has been brought back.
    rule: str


class LeftUrls:
    """The URLs that the frontier left, without those that it queued or fetched later."""

    def __init__(self) -> None:
        self._by_url = SpillingDict(_Left)

    def add(self, line: ScopeLine) -> None:
        self._by_url.put(line.url, _Left(line.url, line.rule))

    def discard(self, url: str) -> None:
        if left := self._by_url.get(url):
            left.rule = ""

    def __iter__(self) -> Iterator[_Left]:
        return (left for left in self._by_url if left.rule)


def shape_rows(run: Run, left: LeftUrls, is_wanted: Callable[[str], bool]) -> Sequence[ShapeRow]:
    """By host, the largest first. A host with nothing left or overruled must be `is_wanted`."""
    rulings = [a for a in Amendments(run).read_new() if isinstance(a, Leave | BringBack)]
    saved: Iterator[tuple[str, Any]] = learned_shapes(run)
    urls = ((authority(each.url), each) for each in listed(left, lambda u: (authority(u.url),)))
    by_host = groupby(heapq.merge(saved, urls, key=itemgetter(0)), itemgetter(0))
    return listed(
        row
        for host, group in by_host
        for row in _rows(host, map(itemgetter(1), group), is_wanted(host), rulings)
    )


def _rows(
    name: str, parts: Iterable[str | _Left], is_wanted: bool, rulings: list[Leave | BringBack]
) -> list[ShapeRow]:
    """`parts` are the host's saved shapes as JSON, if it has any, and then its left URLs."""
    host, saved = None, "{}"
    for part in parts:
        if isinstance(part, str):
            saved = part
            continue
        host = host or _decoded(saved)
        shape = host.shape(part.url)[1]
        shape.left += 1
        shape.first_left = shape.first_left or (part.url, part.rule)
    if not (host or is_wanted or any(ruling.host == name for ruling in rulings)):
        return []
    shapes = (host or _decoded(saved)).learned.shapes
    rows: list[ShapeRow] = []
    for text, shape in sorted(shapes.items(), key=lambda each: (-each[1].size, each[0])):
        url, rule = shape.first_left or (shape.example, "")
        row = ShapeRow(name, column(text), shape.fetched, shape.new, shape.left, _reason(rule))
        row.example, row.left_example = column(shape.example), column(url) if rule else ""
        for ruling in rulings:
            if ruling.host == name and has_shape(url, ruling.shape):
                row.ruling = "left" if isinstance(ruling, Leave) else "brought back"
        if shape.size and (len(rows) < _SHAPES_PER_HOST or row.ruling):
            rows.append(row)
    return rows


def _decoded(saved: str) -> HostShapes:
    return HostShapes({SHAPES: msgspec.json.decode(saved)})


def _reason(rule: str) -> str:
    kind, _, detail = rule.removeprefix(LEFT).partition(":")
    return _REASONS.get(kind, "").format(detail)
