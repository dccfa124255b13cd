"""Stores Scrapy requests as JSON, without pickle.

Loading imports nothing and calls nothing that the stored data chooses, except the constructor of an
item class that the process has already loaded.
"""

import inspect
import logging
import math
import sys
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID, uuid4

from itemadapter import ItemAdapter
from scrapy import Request
from scrapy.crawler import Crawler

from archivecrawl.items import CAPTURE, Entry

logger = logging.getLogger(__name__)

_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}
#: For each type that JSON lacks, how it is written and how it is read.
_SCALARS: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    bytes: (lambda data: b64encode(data).decode(), b64decode),
    date: (date.isoformat, date.fromisoformat),
    datetime: (datetime.isoformat, datetime.fromisoformat),
    time: (time.isoformat, time.fromisoformat),
    timedelta: (lambda d: [d.days, d.seconds, d.microseconds], lambda parts: timedelta(*parts)),
    Decimal: (str, Decimal),
    UUID: (str, UUID),
    float: (repr, float),
    int: (hex, lambda digits: int(digits, 16)),
}
_READERS = {kind.__name__: read for kind, (_, read) in _SCALARS.items()}


class UnserializableRequest(ValueError):
    """A value cannot be stored, or what was stored no longer fits the code."""


class RequestCodec:
    """Turns values into JSON and back. A list, or a type that JSON lacks, is `[kind, ...]`."""

    def __init__(self, spider: Any) -> None:
        functions = inspect.getmembers(type(spider), inspect.isfunction)
        self._spider = spider
        self._names: dict[object, str] = {function: name for name, function in functions}
        self._methods = {name for name, _ in functions}

    def dump(self, value: Any) -> Any:
        kind = type(value)
        if _suits_json(value):
            return value
        if isinstance(value, str) and kind.__module__ == "lxml.etree":
            return self.dump(str(value))  # as a CrawlSpider's `link_text` is
        if kind in _SCALARS:
            return [kind.__name__, _SCALARS[kind][0](value)]
        if kind in (list, tuple, set, frozenset):
            return [kind.__name__, *map(self.dump, value)]
        if kind is dict:
            if all(type(key) is str and _suits_json(key) for key in value):
                return {key: self.dump(item) for key, item in value.items()}
            return ["dict", *map(self.dump, value.items())]
        if inspect.ismethod(value) and value.__self__ is self._spider:
            if name := self._names.get(value.__func__):
                return ["method", name]
        elif _is_item_class(kind) and _find_class(class_name(kind)) is kind:
            fields = dict(ItemAdapter(value))
            with suppress(TypeError):  # it has fields that its constructor does not take
                inspect.signature(kind).bind(**fields)
                return ["item", class_name(kind), self.dump(fields)]
        raise UnserializableRequest(f"a {kind.__name__} cannot be stored")

    def load(self, plain: Any) -> Any:
        match plain:
            case dict():
                return {key: self.load(item) for key, item in plain.items()}
            case ["list", *items]:
                return [*map(self.load, items)]
            case ["dict", *pairs]:
                return dict(map(self.load, pairs))
            case [kind, *items] if kind in _COLLECTIONS:
                return _COLLECTIONS[kind](map(self.load, items))
            case [kind, written] if kind in _READERS:
                return _READERS[kind](written)
            case ["method", name] if name in self._methods:
                return getattr(self._spider, name)
            case ["item", name, fields] if _is_item_class(kind := _find_class(name)):
                return kind(**self.load(fields))
            case [kind, name, *_]:
                raise UnserializableRequest(f"the spider's code has no {kind} {name}")
        return plain


def class_name(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def loaded_subclass(name: str, base: type) -> Any:
    kind = _find_class(name)
    if not (isinstance(kind, type) and issubclass(kind, base)):
        raise UnserializableRequest(f"the spider's code has no {base.__name__} class {name}")
    return kind


def _find_class(name: str) -> Any:
    module, _, path = name.partition(":")
    found: Any = sys.modules.get(module)
    for step in path.split("."):
        found = getattr(found, "__dict__", {}).get(step)
    return found


def _is_item_class(kind: Any) -> bool:
    # A defaultdict, say, passes for an item but cannot be built from its keys.
    return isinstance(kind, type) and ItemAdapter.is_item_class(kind) and not issubclass(kind, dict)


def _suits_json(value: Any) -> bool:
    kind = type(value)
    if kind is str:
        return bool(value.isascii() or value == value.encode(errors="replace").decode())
    if kind is int:
        return bool(abs(value) < 2**53)
    return value is None or kind is bool or (kind is float and math.isfinite(value))


class StoredRequests:
    """Turns all of a request but its URL into `Entry.request_data`, and back."""

    def __init__(self, crawler: Crawler) -> None:
        self._stats = crawler.stats
        self._codec = RequestCodec(crawler.spider)
        #: The requests that could not be stored. As with Scrapy's JOBDIR, a stop loses them.
        self._in_memory: dict[str, Request] = {}

    def dump(self, request: Request) -> dict[str, Any]:
        arguments = {name: getattr(request, name) for name in request.attributes if name != "url"}
        arguments["headers"] = dict(request.headers)
        arguments["meta"] = {key: value for key, value in request.meta.items() if key != CAPTURE}
        if type(request) is Request:  # whose defaults are all empty
            arguments = {name: value for name, value in arguments.items() if value}
        kind = class_name(type(request))
        try:
            loaded_subclass(kind, Request)
            return {"class": kind, "arguments": self._codec.dump(arguments)}
        except (UnserializableRequest, RecursionError) as error:
            if not self._stats.get_value("scheduler/unserializable"):
                logger.warning("%s, and any like it, will not outlive a stop: %s", request, error)
            self._stats.inc_value("scheduler/unserializable")
            self._in_memory[token := uuid4().hex] = request
            return {"memory": token}

    def load(self, entry: Entry, url: str) -> Request | None:
        """None, with an error in the log, if the request cannot be had again."""
        data = entry.request_data or {}
        try:
            if "memory" in data:
                if request := self._in_memory.get(data["memory"]):
                    return request.replace(url=url)
                raise UnserializableRequest("it could not be stored before the crawl stopped")
            kind: type[Request] = loaded_subclass(data["class"], Request)
            return kind(url=url, **self._codec.load(data["arguments"]))
        except Exception as error:
            logger.error("Cannot restore the request for %s: %s", entry.url, error)
            return None

    def forget(self, entry: Entry) -> None:
        if entry.request_data:
            self._in_memory.pop(entry.request_data.get("memory", ""), None)


def unique_key() -> str:
    """For a request with `dont_filter`."""
    return uuid4().hex
