"""A web-archiving crawler: Heritrix's architecture, made of Scrapy's own parts."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from archivecrawl.crawl.addon import Addon as Addon

__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # Scrapy takes most of a second to import, and most commands never need it.
    if name == "Addon":
        return import_module("archivecrawl.crawl.addon").Addon
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
