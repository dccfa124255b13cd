"""Joins our own middlewares' hooks, since Scrapy's care for each costs more than most of them do.

Ours can be trusted: no `process_request` returns anything, and no `process_response` a request.
"""

import inspect
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any

from scrapy import Request
from scrapy.http import Response

Hook = Callable[..., Any]
_Steps = list[tuple[Hook, bool]]


def joined(hooks: Iterable[Hook | None], join: Callable[[_Steps], Hook]) -> Iterator[Hook]:
    """The same hooks in the same order, with each run of ours made into one."""
    for is_ours, run in groupby(filter(None, hooks), _is_ours):
        if is_ours:
            yield join([(hook, inspect.iscoroutinefunction(hook)) for hook in run])
        else:
            yield from run


def one_process_request(steps: _Steps) -> Hook:
    async def process_request(request: Request) -> None:
        for hook, waits in steps:
            if waits:
                await hook(request)
            else:
                hook(request)

    return process_request


def one_process_response(steps: _Steps) -> Hook:
    async def process_response(request: Request, response: Response) -> Response:
        for hook, waits in steps:
            response = await hook(request, response) if waits else hook(request, response)
        return response

    return process_response


def _is_ours(hook: Hook) -> bool:
    """One that has been given a filter is no longer a method, and so is left alone."""
    return inspect.ismethod(hook) and type(hook.__self__).__module__.startswith("archivecrawl.")
