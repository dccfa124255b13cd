"""Builds a processor behind a `ProcessorWrapper`, which filters it and catches its faults."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.utils.misc import build_from_crawler

from archivecrawl import signals
from archivecrawl.crawl.processors.wrapper import ProcessorWrapper, cannot_start
from archivecrawl.runtime import scrapy_internals
from archivecrawl.runtime.context import job_of

#: The methods that are called on the members of each dictionary.
HOOKS = {
    "DOWNLOADER_MIDDLEWARES": ("process_request", "process_response", "process_exception"),
    "ARCHIVE_EXTRACTORS": ("extract",),
    "ITEM_PIPELINES": ("process_item", "open_spider", "close_spider"),
    "EXTENSIONS": (),
}


class Processor(NamedTuple):
    """A user's or a built-in component, and where it stands in its stage."""

    #: What `[filters]` and the log call it.
    name: str
    stage: str
    component: Any
    #: The dictionary that it belongs in, and its place there.
    setting: str
    order: float
    options: Mapping[str, Any] = {}
    builtin: bool = False

    @property
    def filters(self) -> list[str]:
        """The names in `[filters]` that bind it. The fetch stage's binds the fetch itself."""
        return [self.name.lower()] if self.stage == "fetch" else [self.stage, self.name.lower()]


class Adapter:
    """Takes a processor class's place in a Scrapy dictionary, and builds it wrapped."""

    def __init__(self, processor: Processor) -> None:
        self._processor = processor
        # Scrapy tells the members of a dictionary apart by this.
        self.__qualname__ = (
            f"{scrapy_internals.global_object_name(processor.component)}:{processor.name}"
        )

    def __repr__(self) -> str:
        return f"<{self.__qualname__}>"

    def __call__(self, crawler: Crawler) -> Any:
        processor = self._processor
        folder = job_of(crawler).folder
        wrapper = ProcessorWrapper(
            processor.name, processor.filters, folder, builtin=processor.builtin
        )
        earlier = scrapy_internals.receivers(crawler, signals.url_finished)
        instance = _build(processor, crawler)
        methods = {
            hook: getattr(wrapper, hook)(getattr(instance, hook))
            for hook in HOOKS[processor.setting]
            if hasattr(instance, hook)
        }
        connected = scrapy_internals.receivers(crawler, signals.url_finished)
        receivers = [receiver for receiver in connected if receiver not in earlier]
        for receiver in receivers:
            crawler.signals.disconnect(receiver, signals.url_finished)
        if processor.stage == "postprocess" and not receivers and hasattr(instance, "url_finished"):
            receivers = [instance.url_finished]
        wrapped = [wrapper.url_finished(receiver) for receiver in receivers]
        for receiver in wrapped:
            crawler.signals.connect(receiver, signals.url_finished)
        # Signals hold their receivers weakly.
        return _Adapted(instance, methods | {"_wrapped_receivers": wrapped})

    from_crawler = __call__


def _build(processor: Processor, crawler: Crawler) -> Any:
    try:
        return build_from_crawler(processor.component, crawler, **processor.options)
    except Exception as error:
        if processor.builtin or isinstance(error, NotConfigured):
            raise
        raise cannot_start(processor.name, error) from error


class _Adapted:
    """Passes for the processor, to `isinstance` too: `crawler.get_item_pipeline` finds it."""

    def __init__(self, processor: Any, attributes: Mapping[str, Any]) -> None:
        vars(self).update(attributes, _adapted_processor=processor)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return type(self._adapted_processor)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._adapted_processor, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._adapted_processor, name, value)
