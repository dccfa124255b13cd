"""Takes entries past the fetch: renders, and what the browser has fetched already."""

from functools import cached_property
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler

from archivecrawl.crawl.browser.renderer import Renderer
from archivecrawl.items import Refusal, Status, capture_of


class Shortcuts:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        # Only what the frontier handed out has a slot.
        if (capture := capture_of(request)) and capture.slot:
            capture.needless = self._renderer.is_needless(capture)
            if capture.needless or capture.entry.is_render:
                raise Refusal(Status.NOT_ATTEMPTED)

    @cached_property
    def _renderer(self) -> Renderer:
        renderer = self._crawler.get_item_pipeline(Renderer)
        assert renderer
        return renderer
