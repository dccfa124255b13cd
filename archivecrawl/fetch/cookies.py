"""Scrapy's cookies, at no cost to a crawl until it is sent one."""

import os
from typing import TYPE_CHECKING, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

if TYPE_CHECKING:
    from scrapy.downloadermiddlewares import cookies


class CookiesMiddleware:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._stock: cookies.CookiesMiddleware | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not crawler.settings.getbool("COOKIES_ENABLED"):
            raise NotConfigured
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        if self._stock or request.cookies:
            self._started().process_request(request)

    def process_response(self, request: Request, response: Response) -> Response:
        if b"Set-Cookie" in response.headers:
            self._started().process_response(request, response)
        return response

    def _started(self) -> "cookies.CookiesMiddleware":
        if self._stock is None:
            # It would download the public suffix list, and a crawl contacts only what it crawls.
            os.environ.setdefault("TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS", "")
            from scrapy.downloadermiddlewares import cookies

            self._stock = cookies.CookiesMiddleware.from_crawler(self._crawler)
        return self._stock
