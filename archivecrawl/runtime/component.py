"""How components are built from a crawler, and how they share an object with each other."""

from collections.abc import Callable
from typing import Any, Self, TypeVar

from scrapy.crawler import Crawler

_T = TypeVar("_T")


class Component:
    """A Scrapy component whose constructor takes the crawler."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)


class Shared(Component):
    """An object that a crawler has one of, built when a component first asks for it."""

    @classmethod
    def of(cls, crawler: Crawler) -> Self:
        return shared(crawler, cls)


def shared(crawler: Crawler, build: Callable[[Crawler], _T]) -> _T:
    """Returns `build(crawler)`, which is called once. The crawler holds the result."""
    built: dict[object, Any] = vars(crawler).setdefault("archivecrawl", {})
    if build not in built:
        built[build] = build(crawler)
    result: _T = built[build]
    return result
