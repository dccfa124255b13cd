"""Gives a subclass's own callbacks what they would get in any Scrapy project.

The archive spider's responses are as the server sent them: compressed, redirects and errors
included, and once for each attempt.
"""

import asyncio
import inspect
from collections.abc import AsyncIterator
from contextvars import ContextVar
from typing import Any
from weakref import WeakValueDictionary

from scrapy import Request, Spider
from scrapy.http import Response
from scrapy.spidermiddlewares.httperror import HttpError
from twisted.python.failure import Failure

from archivecrawl.common.status import REDIRECTS
from archivecrawl.common.urls import resolve_header
from archivecrawl.frontier.politeness.delays import is_worth_retrying
from archivecrawl.items import CALLBACKS, CAPTURE, Capture, Exchange, Status
from archivecrawl.runtime.scrapy_internals import arg_to_iter, responsetypes

_work: ContextVar[tuple[Capture, asyncio.Task[Any]] | None] = ContextVar("source", default=None)
#: The page that each item came from, by the item's identity, until it reaches the pipelines.
_sources: WeakValueDictionary[int, Capture] = WeakValueDictionary()
#: The key for the latest item's page, which serves for an item that a middleware replaced.
_LATEST = 0
#: Nothing else ends a loop of requests that have `dont_filter`.
_MAX_REDIRECTS = 20


def work_on(source: Capture | None) -> None:
    """Names the page that any download in the rest of the current task is made for."""
    task = asyncio.current_task() if source else None
    _work.set((source, task) if source and task else None)


def current_source() -> Capture | None:
    """The page that `work_on` named, while its task lasts: timers inherit a context too."""
    work = _work.get()
    return work[0] if work and not work[1].done() else None


def note_item(item: object, source: Capture) -> None:
    _sources[id(item)] = _sources[_LATEST] = source


class SourcePipeline:
    """The first item pipeline, which names the item's page for the downloads of the others."""

    def process_item(self, item: Any) -> Any:
        # Each download makes a capture, so one that is made for a capture could go on without end.
        is_own = not isinstance(item, Capture)
        work_on((_sources.pop(id(item), None) or _sources.get(_LATEST)) if is_own else None)
        return item


async def on_response(spider: Spider, response: Response, capture: Capture) -> AsyncIterator[Any]:
    request, exchange = response.request, capture.original or capture.exchange
    if request is None or exchange is None or not _is_last_attempt(capture):
        return
    callback, errback = request.meta.get(CALLBACKS, (None, None))
    result, limit = None, capture.config.extract.max_size
    if is_wanted(spider, request.meta, exchange.status):
        result = (callback or spider.parse)(decoded(response, exchange, limit), **request.cb_kwargs)
    elif CALLBACKS in request.meta and (again := redirect(request, capture, exchange)):
        result = again
    elif errback:
        error = HttpError(decoded(response, exchange, limit), "Ignoring non-200 response")
        failure: Any = Failure(error)  # type: ignore[no-untyped-call]
        failure.request = request
        result = errback(failure)
    async for output in _outputs(result, capture):
        yield output


async def on_failure(failure: Failure, request: Request, capture: Capture) -> AsyncIterator[Any]:
    """Ends with the capture, as an errback's output passes through no spider middleware."""
    _, errback = request.meta[CALLBACKS]
    if errback and _is_last_attempt(capture):
        async for output in _outputs(errback(failure), capture):
            yield output
    yield capture


def _is_last_attempt(capture: Capture) -> bool:
    if capture.entry.is_prerequisite or capture.status == Status.DEFERRED:
        return False
    return not (capture.started and capture.has_attempts_left and is_worth_retrying(capture))


def is_wanted(spider: Spider | None, meta: dict[str, Any], status: int) -> bool:
    listed = getattr(spider, "handle_httpstatus_list", ())
    listed = meta.get("handle_httpstatus_list", listed)
    return 200 <= status < 300 or status in listed or bool(meta.get("handle_httpstatus_all"))


def decoded(response: Response, exchange: Exchange, limit: int) -> Response:
    body = exchange.content(limit)
    headers = response.headers.copy()
    headers.pop(b"Content-Encoding", None)
    kind = responsetypes.from_args(headers=headers, url=response.url, body=body)
    plain: Response = kind(
        response.url,
        status=response.status,
        headers=headers,
        body=body,
        request=response.request,
        ip_address=response.ip_address,
    )
    return plain


def redirect(request: Request, capture: Capture, exchange: Exchange) -> Request | None:
    """Carries the callbacks on. Headers and cookies stay behind: it may be another host."""
    location = exchange.header(b"location") if capture.status in REDIRECTS else b""
    url = resolve_header(location, capture.url) if location else None
    times = request.meta.get("redirect_times", 0) + 1
    if not url or not url.startswith(("http:", "https:")) or times > _MAX_REDIRECTS:
        return None
    meta = request.meta | {"redirect_times": times}
    again = request.replace(url=url, headers=None, cookies=None, meta=meta)
    if capture.status not in (307, 308):
        return again.replace(method="GET", body=b"")
    again.headers.setlist(b"Content-Type", request.headers.getlist(b"Content-Type"))
    return again


async def _outputs(result: Any, parent: Capture) -> AsyncIterator[Any]:
    work_on(parent)
    if inspect.isawaitable(result):
        result = await result
    if isinstance(result, AsyncIterator):
        async for output in result:
            yield _descending(output, parent)
            work_on(parent)  # each step runs in a task of its own
    else:
        for output in arg_to_iter(result):
            yield _descending(output, parent)


def _descending(output: Any, parent: Capture) -> Any:
    if isinstance(output, Request):
        output.meta[CAPTURE] = parent
    else:
        note_item(output, parent)
    return output
