"""Stands between a stage and one processor's methods.

A processor that is filtered out, or that fails, is passed over as if it were not there.
"""

import logging
from collections.abc import Callable
from functools import wraps
from typing import Any

from scrapy import Request
from scrapy.exceptions import CloseSpider, DropItem, IgnoreRequest
from scrapy.http import Response
from scrapy.utils.defer import ensure_awaitable

from archivecrawl.common.errors import JobError
from archivecrawl.crawl.processors.filters import Filter, before_response
from archivecrawl.items import AttemptAborted, Capture, Status, capture_of
from archivecrawl.job.config.rule import RuleTable
from archivecrawl.job.folder import JobFolder
from archivecrawl.runtime.scrapy_internals import robustApply

logger = logging.getLogger(__name__)

Method = Callable[..., Any]

_REJECT_ALL = (RuleTable(reject="all"),)


class ProcessorWrapper:
    """Each public method takes the processor's method of that name, and gives its stand-in."""

    def __init__(self, name: str, filters: list[str], folder: JobFolder, *, builtin: bool) -> None:
        self._name = name
        self._early = Filter(filters, folder, before_response)
        self._filter = Filter(filters, folder)
        # A built-in deals with its own faults. To go on without it might be to lose a record.
        self._builtin = builtin

    def process_request(self, method: Method) -> Method:
        return self._in_downloader(method, self._early)

    def process_response(self, method: Method) -> Method:
        return self._in_downloader(method, self._filter)

    def process_exception(self, method: Method) -> Method:
        return self._in_downloader(method, self._early)

    def extract(self, method: Method) -> Method:
        name = self._name.lower()

        def wrapped(document: Any) -> None:
            # An extractor that is switched off would otherwise be noted on every line of crawl.log.
            is_off = document.capture.config.filters.get(name) == _REJECT_ALL
            if not (is_off or self._filter.rejects(document.capture)):
                try:
                    method(document)
                except Exception as error:
                    self._failed(document.capture, error)

        return wrapped

    def process_item(self, method: Method) -> Method:
        @wraps(method)
        async def wrapped(item: Any, *spider: Any) -> Any:
            if not isinstance(item, Capture):
                return await ensure_awaitable(method(item, *spider))
            if item.status == Status.DEFERRED:
                return item
            if self._filter.rejects(item):
                if self._name == "warc" and item.exchange:
                    item.annotations.append("unwritten:filter")
                return item
            try:
                await ensure_awaitable(method(item, *spider))
            except Exception as error:
                if self._builtin or isinstance(error, DropItem):
                    raise
                self._failed(item, error)
            return item

        return wrapped

    def url_finished(self, receiver: Method) -> Method:
        def wrapped(capture: Capture, **details: Any) -> None:
            if not self._filter.rejects(capture):
                try:
                    robustApply(receiver, capture=capture, **details)
                except Exception as error:
                    self._failed(capture, error)

        return wrapped

    def open_spider(self, method: Method) -> Method:
        @wraps(method)
        async def wrapped(*spider: Any) -> None:
            try:
                await ensure_awaitable(method(*spider))
            except Exception as error:
                if self._builtin or isinstance(error, CloseSpider):
                    raise
                raise cannot_start(self._name, error) from error

        return wrapped

    def close_spider(self, method: Method) -> Method:
        # Scrapy stops waiting for the other writers when one fails, and the WARC's must finish.
        @wraps(method)
        async def wrapped(*spider: Any) -> None:
            try:
                await ensure_awaitable(method(*spider))
            except Exception:
                logger.exception("The processor %s failed to close", self._name)

        return wrapped

    def _in_downloader(self, method: Method, by: Filter) -> Method:
        @wraps(method)
        async def wrapped(request: Request, **arguments: Any) -> Any:
            capture, unchanged = capture_of(request), arguments.get("response")
            if capture is None:
                return await ensure_awaitable(method(request=request, **arguments))
            if by.rejects(capture) or self._is_internal(capture, arguments.get("exception")):
                return unchanged
            try:
                result = await ensure_awaitable(method(request=request, **arguments))
                if result is not unchanged and not isinstance(result, Request | Response):
                    raise TypeError(f"{method.__name__} returned {type(result).__name__}")
            except Exception as error:
                if self._builtin:
                    raise
                if not isinstance(error, IgnoreRequest | AttemptAborted):
                    self._failed(capture, error)
                elif not capture.entry.is_prerequisite:
                    capture.annotations.append(f"blockedBy:{self._name}")
                    raise
                return unchanged
            # A prerequisite that was sent round again would come back as an ordinary URL.
            is_detour = isinstance(result, Request) and capture.entry.is_prerequisite
            return unchanged if is_detour else result

        return wrapped

    def _is_internal(self, capture: Capture, exception: Exception | None) -> bool:
        """Name lookups and deferrals are nothing that a Scrapy middleware expects to see."""
        is_deferral = isinstance(exception, AttemptAborted) and exception.status == Status.DEFERRED
        return not self._builtin and (is_deferral or capture.url.startswith("dns:"))

    def _failed(self, capture: Capture, error: Exception) -> None:
        logger.error("The processor %s failed on %s", self._name, capture.url, exc_info=error)
        capture.annotations.append(f"err={self._name}:{type(error).__name__}")


def cannot_start(name: str, error: Exception) -> JobError:
    return JobError(f"The processor {name} cannot start: {type(error).__name__}: {error}")
