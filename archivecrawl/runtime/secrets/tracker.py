"""Follows a crawl's traffic, to know which sites it is logged in to and with what."""

from collections.abc import Mapping, Sequence
from urllib.parse import unquote, urlsplit

import msgspec
from scrapy import Request
from scrapy.crawler import Crawler

from archivecrawl.common.urls import authority
from archivecrawl.common.urls.parts import userinfo
from archivecrawl.items import Entry
from archivecrawl.job.secrets import is_secret_header
from archivecrawl.runtime.component import Shared
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.runtime.secrets.sites import KnownSites, SecretSites
from archivecrawl.runtime.secrets.values import (
    SecretValues,
    looks_like_session,
    passwords_in_body,
    passwords_in_query,
)

_STATE_KEY = "secret-sites"


class Secrets(Shared):
    """A crawl's secret sites and values. The fetch stage shows it each request and response."""

    def __init__(self, crawler: Crawler) -> None:
        self._context = context = CrawlContext.of(crawler)
        self.sites = SecretSites(context.job)
        self.values = SecretValues(context.job.config)
        if saved := context.store.get_state(_STATE_KEY):
            self.sites.restore(msgspec.json.decode(saved, type=KnownSites))

    def find_in(self, request: Request, entry: Entry, *, is_spiders: bool) -> bool:
        """Whether the operator's code or seed gave the request a secret, which logs its site in.

        Only a request that a spider made is searched beyond its headers. In a link, a key is one
        that its page shows to everybody.
        """
        url, headers = entry.url, request.headers
        found = [
            (name.decode("latin-1"), value.decode("latin-1"))
            for name, values in dict.items(headers)
            if is_secret_header(name) and name != b"Proxy-Authorization"
            for value in values
        ]
        if userinfo(url) and not (is_spiders or userinfo(url) == userinfo(entry.seed)):
            return False  # a page gave this password, so it says nothing of the crawl
        for name, value in found:
            self.values.add_header(url, name, value)
        fields = passwords_in_query(url) + passwords_in_body(request.body) if is_spiders else []
        if userinfo(url):
            fields.append(("userinfo", unquote(urlsplit(url).password or userinfo(url))))
        for name, value in fields:
            self.values.add(url, name, value)
        if is_secret := bool(
            found or fields or any(map(looks_like_session, _own_cookies(request)))
        ):
            self.add_site(url)
        return is_secret

    def add_site(self, url: str) -> None:
        if authority(url) and self.sites.add(url):
            self._save()

    def allow_in_clear(self, url: str) -> None:
        if self.sites.allow_in_clear(url):
            self._save()

    def sending(self, request: Request) -> None:
        """Takes note of the cookies in a request to a secret site."""
        for header in request.headers.getlist(b"Cookie"):
            for cookie in header.decode("latin-1").split(";"):
                self.values.add_cookie(request.url, cookie)

    def received(self, url: str, headers: Mapping[bytes, Sequence[bytes]]) -> None:
        """Takes note of the cookies and keys from a secret site, given by lower-case name."""
        cookies = headers.get(b"set-cookie", ())
        if url in self.sites and self.sites.share_cookies(url, cookies):
            self._save()
        for cookie in (each.decode("latin-1") for each in cookies):
            pair, _, attributes = cookie.partition(";")
            self.values.add_cookie(url, pair, is_http_only="httponly" in attributes.lower())
        for name in filter(is_secret_header, headers):
            for value in headers[name]:
                self.values.add_header(url, name.decode("latin-1"), value.decode("latin-1"))

    def _save(self) -> None:
        self._context.store.put_state(_STATE_KEY, msgspec.json.encode(self.sites.known))


def _own_cookies(request: Request) -> list[str]:
    """The cookies that a spider gave the request, each as `name=value`."""
    if isinstance(request.cookies, dict):
        return [f"{name!s}={value!s}" for name, value in request.cookies.items()]
    return [f"{cookie['name']!s}={cookie['value']!s}" for cookie in request.cookies]
