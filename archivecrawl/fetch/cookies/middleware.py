"""The cookies middleware, which costs a crawl nothing until it has a cookie."""

import os
from functools import cached_property
from typing import TYPE_CHECKING

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from scrapy.utils.httpobj import urlparse_cached

from archivecrawl.items import capture_of
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.context import CrawlContext

if TYPE_CHECKING:
    from scrapy.downloadermiddlewares import cookies

    from archivecrawl.fetch.cookies.jars import Jar, Jars

_HAS_COOKIES = "has-cookies"
#: Of a response's cookies, only the last so many are read. They would push the others out of a jar.
_MAX_COOKIES = 1000


class CookiesMiddleware(Component):
    """Runs Scrapy's own middleware on our jars, which are kept for the whole run."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not crawler.settings.getbool("COOKIES_ENABLED"):
            raise NotConfigured
        self._context = CrawlContext.of(crawler)
        self._has_cookies = bool(self._context.store.get_state(_HAS_COOKIES))

    def process_request(self, request: Request) -> None:
        if not (self._has_cookies or request.cookies or _cookie_file(request)):
            return
        jar = self._select_jar(request)
        if (len(jar) or request.cookies) and not _has_operators_header(request):
            self._stock.process_request(request)
            self._save(jar)

    def process_response(self, request: Request, response: Response) -> Response:
        if b"Set-Cookie" in response.headers:
            jar = self._select_jar(request)
            latest = {"Set-Cookie": response.headers.getlist("Set-Cookie")[-_MAX_COOKIES:]}
            self._stock.process_response(request, Response(response.url, headers=latest))
            self._save(jar)
        return response

    def _select_jar(self, request: Request) -> "Jar":
        label = request.meta.get("cookiejar")
        jar = self._jars.get(urlparse_cached(request).hostname or "", label, _cookie_file(request))
        self._stock.jars.clear()
        self._stock.jars[label] = jar
        return jar

    def _save(self, jar: "Jar") -> None:
        if not jar.is_changed:
            return
        self._jars.save(jar)
        if not self._has_cookies:
            self._has_cookies = True
            self._context.store.put_state(_HAS_COOKIES, b"1")

    @cached_property
    def _jars(self) -> "Jars":
        from archivecrawl.fetch.cookies.jars import Jars

        return Jars(self._context)

    @cached_property
    def _stock(self) -> "cookies.CookiesMiddleware":
        # tldextract would download the Public Suffix List; a crawl contacts only what it crawls.
        os.environ.setdefault("TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS", "")
        from scrapy.downloadermiddlewares import cookies

        return cookies.CookiesMiddleware.from_crawler(self._crawler)


def _cookie_file(request: Request) -> str:
    capture = capture_of(request)
    return capture.config.fetch.cookie_file if capture else ""


def _has_operators_header(request: Request) -> bool:
    """Whether the job sets a Cookie header, which Scrapy's middleware would replace."""
    capture = capture_of(request)
    return bool(capture and "cookie" in map(str.lower, capture.config.fetch.headers))
