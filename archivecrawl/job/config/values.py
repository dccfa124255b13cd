"""The kinds of value that a job's keys take.

A key is annotated with its help, as a string, and with any functions that read it from the way
people write it. Such a function raises ValueError with a message for the operator.
"""

import re
from typing import Annotated, Any

from msgspec import Meta, Struct

from archivecrawl.common.urls import site_prefixes

BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True)
BOOLEANS |= dict.fromkeys(("false", "no", "off", "0"), False)

_CENTURY = 100 * 365 * 86400
_QUANTITY = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*([a-z]*)\s*")
_SECONDS = {"": 1, "ms": 0.001, "s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 604800}
_BYTES = {"": 1, "b": 1} | {
    letter + suffix: base**power
    for power, letter in enumerate("kmgt", start=1)
    for suffix, base in (("", 1000), ("b", 1000), ("ib", 1024))
}


class Section(Struct, frozen=True, kw_only=True):
    """A table of job.toml."""


def _quantity(value: Any, units: dict[str, Any], example: str) -> Any:
    if not isinstance(value, str):
        return value
    match = _QUANTITY.fullmatch(value.lower())
    if not match or match[2] not in units:
        raise ValueError(f"expected {example}, not {value!r}")
    return float(match[1]) * units[match[2]]


def seconds(value: Any) -> Any:
    return _quantity(value, _SECONDS, 'a time such as 30, "90s", "15m", "2h" or "7d"')


def size(value: Any) -> Any:
    count = _quantity(value, _BYTES, 'a size such as 1000, "500kB", "20MB" or "1GB"')
    if isinstance(value, str) and re.fullmatch(r"[\s\d]*\.[\s\d]*[bB]?\s*", value):
        raise ValueError(f'{value!r} is no whole number of bytes. Write 1500, or a unit: "1.5MB"')
    return round(count) if isinstance(value, str) else count


def pattern(value: Any) -> Any:
    try:
        re.compile(value)
    except (re.error, TypeError, RecursionError, OverflowError) as error:
        raise ValueError(f"{value!r} is not a regular expression: {error}") from None
    return value


def site(value: Any) -> Any:
    if isinstance(value, str) and not site_prefixes(value):
        raise ValueError(f"{value!r} is not a host, a domain or a URL prefix")
    return value


def true_false_or_auto(value: Any) -> Any:
    word = str(value).strip().lower()
    if word != "auto" and word not in BOOLEANS:
        raise ValueError(f'expected true, false or "auto", not {value!r}')
    return BOOLEANS.get(word, word)


def import_path(value: Any) -> Any:
    if isinstance(value, str) and value and not re.fullmatch(r"\w+(\.\w+)+", value):
        raise ValueError(f'expected an import path such as "mylibrary.MyClass", not {value!r}')
    return value


def single_line(value: Any) -> Any:
    # Joiners and no-break spaces are not "printable", and yet they belong to people's names.
    if isinstance(value, str) and re.search(
        r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]", value
    ):
        raise ValueError(f"{value!r} has a line break or another control character")
    return value


Seconds = Annotated[float, Meta(ge=0, le=_CENTURY), seconds]
PositiveSeconds = Annotated[float, Meta(gt=0, le=_CENTURY), seconds]
Size = Annotated[int, Meta(ge=0), size]
Count = Annotated[int, Meta(ge=0)]
PositiveCount = Annotated[int, Meta(ge=1)]
Pattern = Annotated[str, pattern]
ImportPath = Annotated[str, import_path]
#: Text that goes into a header.
Line = Annotated[str, single_line]
