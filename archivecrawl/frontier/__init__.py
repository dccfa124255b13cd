"""Stage 1: the scheduler. It knows which URLs are seen, queued and done, and which is next."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from archivecrawl.frontier.order import Order
from archivecrawl.frontier.protocol import Frontier, FrontierStatus

if TYPE_CHECKING:
    from archivecrawl.frontier.scheduler import Scheduler

__all__ = ["Frontier", "FrontierStatus", "Order", "Scheduler"]


def __getattr__(name: str) -> Any:
    # Reports and the console look into queues without waiting for Scrapy to be imported.
    if name == "Scheduler":
        return import_module("archivecrawl.frontier.scheduler").Scheduler
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
