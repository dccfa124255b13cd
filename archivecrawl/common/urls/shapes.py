"""URL shapes, such as `/doku.php?do=edit&id=*`: the URLs that one part of a site makes.

A shape keeps a URL's path, its parameters' names and one parameter's value. `{n}` stands for a
number, `{date}` for a date, and `*` for a value in a place that has had many.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from archivecrawl.common.urls.parts import target

#: A place with more values than this holds the names of pages, and not of kinds of page.
_FEW = 16
#: A path's further sets of one parameter share a shape; and so do those of two, and of more.
_SETS_OF_PARAMETERS = 32
#: Queries with this many parameters or more are not told apart by their number.
_MANY_PARAMETERS = 3
_ANY = "*"
_LONGEST_WORD = 40
_DATE = re.compile(r"(?:19|20)\d\d[-_./]?[01]\d(?:[-_./]?[0-3]\d)?")
_NUMBER = re.compile(r"%[0-9A-Fa-f]{2}|(\d+)")
_PARAMETER = re.compile(r"([^&;=]++)=?([^&;]*+)")


class UrlShapes:
    """Gives one host's URLs their shapes, and learns from them which places have many values."""

    def __init__(self, varied: Iterable[str] = ()) -> None:
        #: The places with many values. When one is added, earlier URLs may have another shape.
        self.varied = set(varied)
        self._values: dict[str, set[str]] = {}

    def shape_of(self, url: str) -> str:
        path, _, query = target(url).partition("?")
        segments, shape = path.split("/")[1:], ""
        for segment in segments:
            shape += "/" + self._value(f"{len(segments)} {shape}/", segment)
        if not (values := _parameters(query)):
            return shape
        several = _several(values)
        # The first sets of parameters keep their own shapes: the site's pages are among them.
        known, names = self._values.setdefault(f"{shape}?{several}", set()), "&".join(values)
        if len(known) < _SETS_OF_PARAMETERS:
            known.add(names)
        if names not in known:
            return f"{shape}?{several}"
        parts, has_word = [], False
        for name, written in values.items():
            value = self._value(f"{shape}?{name}=", written)
            # With more than one word, a shop's facets would have as many shapes as URLs.
            is_word = value not in ("", _ANY) and not _is_numeric(value)
            parts.append(f"{name}={_ANY if is_word and has_word else value}")
            has_word |= is_word
        return f"{shape}?{'&'.join(parts)}"

    def _value(self, place: str, written: str) -> str:
        value = _template(written)
        if not value or value == _ANY or _is_numeric(value):
            return value
        if place not in self.varied:
            values = self._values.setdefault(place, set())
            values.add(value)
            if len(values) <= _FEW:
                return value
            self.varied.add(place)
            del self._values[place]
        return _ANY


def has_shape(url: str, shape: str) -> bool:
    """Whether a URL fits a shape, whatever has been learned since the shape was named."""
    (path, _, query), (its_path, _, its_query) = target(url).partition("?"), shape.partition("?")
    segments, its_segments = path.split("/"), its_path.split("/")
    if len(segments) != len(its_segments) or not all(map(_fits, segments, its_segments)):
        return False
    values, its_values = _parameters(query), dict(_PARAMETER.findall(its_query))
    return bool(values and _several(values) == its_query) or (
        values.keys() == its_values.keys()
        and all(_fits(value, its_values[name]) for name, value in values.items())
    )


def _fits(written: str, part: str) -> bool:
    value = _template(written)
    return value == part or (part == _ANY and bool(value) and not _is_numeric(value))


def _parameters(query: str) -> dict[str, str]:
    """By name, in order."""
    if not query:
        return {}
    return dict(sorted((_template(name), value) for name, value in _PARAMETER.findall(query)))


def _several(parameters: dict[str, str]) -> str:
    count = len(parameters)
    if count >= _MANY_PARAMETERS:
        return f"{{{_MANY_PARAMETERS}+ parameters}}"
    return "{1 parameter}" if count == 1 else f"{{{count} parameters}}"


def _is_numeric(value: str) -> bool:
    return value in ("{n}", "{date}")


@lru_cache(maxsize=4096)
def _template(written: str) -> str:
    """A value with `{n}` for its numbers; `*` if it has so many that it is a hash or the like."""
    if written.isdecimal():
        return "{n}"
    if len(written) > _LONGEST_WORD:
        return _ANY
    if written.isalpha():
        return written
    if _DATE.fullmatch(written):
        return "{date}"
    value = _NUMBER.sub(lambda found: "{n}" if found[1] else found[0], written)
    return _ANY if value.count("{n}") > 3 else value
