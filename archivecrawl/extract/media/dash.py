"""Links in DASH manifests."""

import math
import re
import sys
from collections import ChainMap, defaultdict
from collections.abc import Iterator, Mapping
from itertools import islice

from archivecrawl.common.urls import resolve
from archivecrawl.extract.document import Document
from archivecrawl.extract.sniff import Format
from archivecrawl.extract.xml.elements import Element, elements
from archivecrawl.items import Hop

_MAX_ELEMENTS = 100_000
#: The longest template or base URL.
_MAX_LENGTH = 2048
_VARIABLE = re.compile(r"\$(\w*)(?:%0(\d\d?)d)?\$")
_NUMBER = re.compile(r"(-?\d{1,20})(?:\.0*)?", re.ASCII)
_PART = r"(\d{1,10}(?:\.\d+)?)"
_DURATION = re.compile(rf"P(?:0Y)?(?:0M)?(?:{_PART}D)?T?(?:{_PART}H)?(?:{_PART}M)?(?:{_PART}S)?")


class DashExtractor:
    """Finds a stream's segments. Most are not listed, but follow from a template."""

    def extract(self, document: Document) -> None:
        if document.format is not Format.DASH:
            return
        segments = _Presentation(document).segments()
        # A template can give the same URL for ever, so it is the attempts that are counted.
        for reference, base in islice(segments, document.capture.config.extract.max_links):
            document.add(reference, Hop.EMBED, "dash", base=base)
        if next(segments, None):
            document.cut_short("links")


class _Presentation:
    def __init__(self, document: Document) -> None:
        self._url = document.url
        self._children: dict[tuple[Element | None, str], list[Element]] = defaultdict(list)
        found = elements(document)
        for element in islice(found, _MAX_ELEMENTS):
            self._children[element.parent, element.name].append(element)
        if next(found, None):
            document.cut_short("size")

    def segments(self) -> Iterator[tuple[str, str]]:
        """Each reference, with its base."""
        for mpd in self._under(None, "mpd"):
            periods = self._under(mpd, "period")
            total = _seconds(mpd.attributes.get("mediapresentationduration"))
            start = 0.0
            for period, following in zip(periods, [*periods[1:], None], strict=False):
                start = _seconds(period.attributes.get("start")) or start
                end = _seconds(following.attributes.get("start")) if following else total
                seconds = _seconds(period.attributes.get("duration")) or max(end - start, 0)
                start += seconds
                for group in self._under(period, "adaptationset"):
                    for version in self._under(group, "representation"):
                        yield from self._representation([version, group, period, mpd], seconds)

    def _under(self, parent: Element | None, name: str) -> list[Element]:
        return self._children.get((parent, name), [])

    def _nearest(self, levels: list[Element], name: str) -> list[Element]:
        """The first child of this name at each level, from the innermost out."""
        return [child for level in levels for child in self._under(level, name)[:1]]

    def _representation(self, levels: list[Element], seconds: float) -> Iterator[tuple[str, str]]:
        base = self._url
        for element in reversed(self._nearest(levels, "baseurl")):
            base = resolve(element.text[:_MAX_LENGTH], base) or base
        templates = self._nearest(levels, "segmenttemplate")
        lists = self._nearest(levels, "segmentlist")
        holders = templates + lists + self._nearest(levels, "segmentbase")
        for name in ("initialization", "representationindex"):
            for element in self._nearest(holders, name)[:1]:
                yield element.attributes.get("sourceurl", base), base
        if templates:
            yield from ((each, base) for each in self._filled(templates, levels[0], seconds))
        elif lists:
            for segment in self._under(lists[0], "segmenturl"):
                yield segment.attributes.get("media", base), base
        elif base != self._url and not base.endswith("/"):
            yield base, base

    def _filled(self, templates: list[Element], version: Element, seconds: float) -> Iterator[str]:
        template = ChainMap(*(each.attributes for each in templates))
        values = {
            "": "$",
            "RepresentationID": version.attributes.get("id", "")[:200],
            "Bandwidth": str(_number(version.attributes, "bandwidth", 0)),
        }
        yield _fill(template.get("initialization", ""), values)
        times = self._times(templates, template, seconds)
        last = _number(template, "endnumber", sys.maxsize)
        for number, time in enumerate(times, _number(template, "startnumber", 1)):
            if number > last:
                return
            values |= {"Number": str(number), "Time": str(time)}
            yield _fill(template.get("media", ""), values)

    def _times(
        self, templates: list[Element], template: Mapping[str, str], seconds: float
    ) -> Iterator[int]:
        """When each segment starts."""
        time = _number(template, "presentationtimeoffset", 0)
        end = time + math.ceil(seconds * _number(template, "timescale", 1))
        if timelines := self._nearest(templates, "segmenttimeline"):
            runs = self._under(timelines[0], "s")
            for index, run in enumerate(runs, start=1):
                time = _number(run.attributes, "t", time)
                step = max(_number(run.attributes, "d", 1), 1)
                stop = time + step * (_number(run.attributes, "r", 0) + 1)
                if stop <= time:
                    stop = _number(runs[index].attributes, "t", end) if index < len(runs) else end
                yield from range(time, max(stop, time + 1), step)
                time = stop
        elif (step := _number(template, "duration", 0)) > 0:
            yield from range(time, end, step)


def _fill(template: str, values: Mapping[str, str]) -> str:
    return _VARIABLE.sub(
        lambda variable: values.get(variable[1], "").zfill(int(variable[2] or 0)),
        template[:_MAX_LENGTH],
    )


def _number(attributes: Mapping[str, str], name: str, default: int) -> int:
    match = _NUMBER.fullmatch(attributes.get(name, ""))
    return int(match[1]) if match else default


def _seconds(duration: str | None) -> float:
    parts = match.groups("0") if (match := _DURATION.fullmatch(duration or "")) else ()
    return sum(float(n) * unit for n, unit in zip(parts, (86400, 3600, 60, 1), strict=False))
