"""Tells which page a callback or an item pipeline is working on, for the downloads that it makes.

Scrapy passes neither the response to a pipeline nor the caller to the downloader. But it runs each
item, and each step of a callback, in a task of its own, whose context the download inherits.
"""

import asyncio
from contextvars import ContextVar
from typing import Any
from weakref import WeakValueDictionary

from archivecrawl.items import Capture

_work: ContextVar[tuple[Capture, asyncio.Task[Any]] | None] = ContextVar("source", default=None)
#: By the identity of each item that is on its way to the pipelines.
_sources: WeakValueDictionary[int, Capture] = WeakValueDictionary()
#: Its key for the source of the latest item, which serves for one that a middleware replaced.
_LATEST = 0


def work_on(source: Capture | None) -> None:
    """Says whose work the rest of the current task is."""
    task = asyncio.current_task() if source else None
    _work.set((source, task) if source and task else None)


def current_source() -> Capture | None:
    """The page that is being worked on. Timers inherit a context too, so it ends with its task."""
    work = _work.get()
    return work[0] if work and not work[1].done() else None


def note_item(item: object, source: Capture) -> None:
    _sources[id(item)] = _sources[_LATEST] = source


class SourcePipeline:
    """The first item pipeline, which says whose work the others do."""

    def process_item(self, item: Any) -> Any:
        # Each download makes a capture, so one that is made for a capture could go on without end.
        is_own = not isinstance(item, Capture)
        work_on((_sources.pop(id(item), None) or _sources.get(_LATEST)) if is_own else None)
        return item
