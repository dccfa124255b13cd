"""A limit on the processor time that reading a run may take."""

import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

_T = TypeVar("_T")

_LOOK_EVERY = 1000


class TakesTooLong(Exception):
    pass


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._end = time.thread_time() + seconds

    def watch(self, items: Iterable[_T]) -> Iterator[_T]:
        for count, item in enumerate(items, start=1):
            if not count % _LOOK_EVERY and time.thread_time() > self._end:
                raise TakesTooLong
            yield item
