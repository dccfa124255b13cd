"""Works through an iterable of any length in bounded memory."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

_T = TypeVar("_T")


def batched(items: Iterable[_T], size: int) -> Iterator[list[_T]]:
    """Lists of up to `size` items. Python has `itertools.batched` only from 3.12 on."""
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch
