"""A cookie jar for each site: all of them in the ledger, and the recently used in memory."""

import json
from collections import OrderedDict, defaultdict
from collections.abc import Sequence
from functools import lru_cache
from hashlib import sha256
from http.cookiejar import Cookie, DefaultCookiePolicy

from scrapy import Request
from scrapy.http import Response
from scrapy.http.cookies import CookieJar
from scrapy.utils.httpobj import urlparse_cached
from tldextract import TLDExtract

from archivecrawl.fetch.cookie_file import read_cookie_file
from archivecrawl.fetch.set_cookie import as_sent, tidy
from archivecrawl.items.notes import is_address
from archivecrawl.state.worker import Worker

_JARS_IN_MEMORY = 2000
#: About what browsers keep.
_COOKIES_PER_SITE = 180
_COOKIE_SIZE = 4096

_split = TLDExtract(suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True)


@lru_cache(maxsize=4096)
def site_of(host: str) -> str:
    """The widest domain that a host can share cookies with."""
    if is_address(host):
        return host
    parts = _split(host)
    if parts.suffix:
        return parts.top_domain_under_public_suffix or host
    return ".".join(host.removesuffix(".local").split(".")[-2:])


class Jar(CookieJar):
    def __init__(self, name: str, cookies: list[Cookie]) -> None:
        # By default a cookie that names no domain would go to its host's subdomains too.
        strictness = DefaultCookiePolicy.DomainStrictNonDomain
        super().__init__(DefaultCookiePolicy(strict_ns_domain=strictness))
        self.name = name
        for cookie in cookies:
            self.set_cookie(cookie)

    def make_cookies(self, response: Response, request: Request) -> Sequence[Cookie]:
        host = urlparse_cached(request).hostname or ""
        lines = tidy(response.headers.getlist(b"Set-Cookie"), host)
        return super().make_cookies(Response(response.url, headers={b"Set-Cookie": lines}), request)

    def add_cookie_header(self, request: Request) -> None:
        super().add_cookie_header(request)
        if header := request.headers.get(b"Cookie"):
            request.headers[b"Cookie"] = as_sent(header)

    def trim(self) -> None:
        """Drops the cookies that are too large, and any past the most that a site may have."""
        kept = 0
        for cookie in list(self):
            fits = len(cookie.name) + len(cookie.value or "") + len(cookie.path) <= _COOKIE_SIZE
            if fits and kept < _COOKIES_PER_SITE:
                kept += 1
            else:
                self.clear(cookie.domain, cookie.path, cookie.name)


class Jars:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._recent: OrderedDict[tuple[str, object, str], Jar] = OrderedDict()
        self._files: dict[str, defaultdict[str, list[Cookie]]] = {}

    def get(self, host: str, label: object, file: str) -> Jar:
        """`label` is Scrapy's `cookiejar` meta key, and `file` has the cookies to begin with."""
        key = site_of(host), label, file
        if key not in self._recent:
            self._recent[key] = self._load(*key)
            if len(self._recent) > _JARS_IN_MEMORY:
                self._recent.popitem(last=False)
        self._recent.move_to_end(key)
        return self._recent[key]

    def save(self, jar: Jar) -> None:
        jar.trim()
        self._worker.remember(jar.name, _encode(list(jar)))

    def _load(self, site: str, label: object, file: str) -> Jar:
        given = self._given(file).get(site, []) if file else []
        # So a file with new cookies for the site wins over those that were saved.
        name = f"cookies/{site}/{label}/{sha256(_encode(given)).hexdigest()[:16]}"
        saved = self._worker.recall(name)
        return Jar(name, [Cookie(**fields) for fields in json.loads(saved)] if saved else given)

    def _given(self, file: str) -> dict[str, list[Cookie]]:
        if file not in self._files:
            by_site = defaultdict(list)
            for cookie in read_cookie_file(self._worker.job.folder.path / file):
                by_site[site_of(cookie.domain.lstrip("."))].append(cookie)
            self._files[file] = by_site
        return self._files[file]


def _encode(cookies: list[Cookie]) -> bytes:
    return json.dumps(
        [{k: v for k, v in vars(c).items() if k != "_rest"} | {"rest": {}} for c in cookies]
    ).encode()
