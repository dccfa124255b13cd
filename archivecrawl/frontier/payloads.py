"""A spider's request as an entry's payload: all of it but the URL, and without pickle."""

import logging
from typing import Any
from uuid import uuid4

from scrapy import Request
from scrapy.crawler import Crawler

from archivecrawl.frontier.serialize import NotPlain, Plain, class_name, loaded_subclass
from archivecrawl.items import CAPTURE, Entry

logger = logging.getLogger(__name__)


class Payloads:
    def __init__(self, crawler: Crawler) -> None:
        self._stats = crawler.stats
        self._plain = Plain(crawler.spider)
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
            return {"class": kind, "arguments": self._plain.dump(arguments)}
        except (NotPlain, RecursionError) as error:
            if not self._stats.get_value("scheduler/unserializable"):
                logger.warning("%s, and any like it, will not outlive a stop: %s", request, error)
            self._stats.inc_value("scheduler/unserializable")
            self._in_memory[token := uuid4().hex] = request
            return {"memory": token}

    def load(self, entry: Entry, url: str) -> Request | None:
        """None, with an error in the log, if the request cannot be had again."""
        payload = entry.payload or {}
        try:
            if "memory" in payload:
                if request := self._in_memory.get(payload["memory"]):
                    return request.replace(url=url)
                raise NotPlain("it could not be stored before the crawl stopped")
            kind: type[Request] = loaded_subclass(payload["class"], Request)
            return kind(url=url, **self._plain.load(payload["arguments"]))
        except Exception as error:
            logger.error("Cannot restore the request for %s: %s", entry.url, error)
            return None

    def forget(self, entry: Entry) -> None:
        if entry.payload:
            self._in_memory.pop(entry.payload.get("memory", ""), None)


def unique_key() -> str:
    """For a request with `dont_filter`."""
    return uuid4().hex
