"""A cookie jar for each site."""

import json
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from hashlib import sha256
from http.cookiejar import Cookie

from scrapy import Request
from scrapy.http import Response
from scrapy.http.cookies import CookieJar
from scrapy.utils.httpobj import urlparse_cached

from archivecrawl.common.urls.parts import suffix_list
from archivecrawl.fetch.cookies.cookie_file import read_cookie_file
from archivecrawl.fetch.cookies.set_cookie import as_sent, cookie_host, parse_set_cookie
from archivecrawl.items import is_address
from archivecrawl.runtime.context import CrawlContext

_JARS_IN_MEMORY = 2000
#: About what browsers keep.
_COOKIES_PER_SITE = 180
_WORD = re.compile("[A-Za-z]+")

_Key = tuple[str, str, str]


@lru_cache(maxsize=4096)
def site_of(host: str) -> str:
    """The widest domain that a host can share cookies with. It is part of a jar's stored name."""
    if is_address(host):
        return host
    parts = suffix_list()(host)
    if parts.suffix:
        return parts.top_domain_under_public_suffix or host
    return ".".join(host.removesuffix(".local").split(".")[-2:])


class Jar(CookieJar):
    """One site's cookies, stored and sent by RFC 6265, for Scrapy's middleware to use."""

    def __init__(self, name: str, cookies: list[Cookie]) -> None:
        super().__init__()
        self.name = name
        self.is_changed = False
        #: The cookies in the order of their creation.
        self._by_key = {_key(cookie): cookie for cookie in cookies}
        #: When each cookie was last set or sent, by a clock that counts those occasions.
        self._used = {_key(c): int(c.get_nonstandard_attr("used", "0")) for c in cookies}
        self._clock = max(self._used.values(), default=0)

    def __iter__(self) -> Iterator[Cookie]:
        return iter(self._by_key.values())

    def __len__(self) -> int:
        return len(self._by_key)

    def make_cookies(self, response: Response, request: Request) -> Sequence[Cookie]:
        host, path = _host_and_path(request)
        now = int(time.time())
        self._clock += 1
        lines = response.headers.getlist(b"Set-Cookie")
        return [cookie for line in lines if (cookie := parse_set_cookie(line, host, path, now))]

    def set_cookie_if_ok(self, cookie: Cookie, request: Request) -> None:
        self._by_key[_key(cookie)] = cookie
        self._used[_key(cookie)] = self._clock
        self.is_changed = True

    def add_cookie_header(self, request: Request) -> None:
        host, path = _host_and_path(request)
        host, now = cookie_host(host), int(time.time())
        is_secure = urlparse_cached(request).scheme == "https"
        cookies = [
            cookie
            for cookie in self
            if _goes_to(cookie, host, path)
            and (is_secure or not cookie.secure)
            and not cookie.is_expired(now)
        ]
        if cookies:
            self._mark_used(set(map(_key, cookies)))
            cookies.sort(key=lambda cookie: -len(cookie.path))
            pairs = (c.name if c.value is None else f"{c.name}={c.value}" for c in cookies)
            request.headers[b"Cookie"] = as_sent("; ".join(pairs))

    def for_host(self, host: str) -> list[Cookie]:
        """The cookies that go to any path of a host."""
        return [cookie for cookie in self if _goes_to_host(cookie, cookie_host(host))]

    def take_over(self, host: str, cookies: list[Cookie]) -> None:
        """Replaces a host's own cookies, and sets those that it shares with its site."""
        for key in [key for key in self._by_key if key[0] == cookie_host(host)]:
            del self._by_key[key], self._used[key]
        self._by_key |= {_key(cookie): cookie for cookie in cookies}
        self._used |= dict.fromkeys(map(_key, cookies), self._clock)
        self.is_changed = True

    def trim(self) -> None:
        """Drops expired cookies, and the least recently used past the most that a site may have.

        Cookies that are sent together are equally recent. Of those, the oldest with the commonest
        kind of name goes, so that `viewed_1`, `viewed_2` and so on never push out `session`.
        """
        now = int(time.time())
        live = [cookie for cookie in self if not cookie.is_expired(now)]
        if len(live) > _COOKIES_PER_SITE:
            kinds = Counter(map(_kind, live))
            live.sort(key=lambda cookie: (self._used[_key(cookie)], -kinds[_kind(cookie)]))
        for key in self._by_key.keys() - map(_key, live[-_COOKIES_PER_SITE:]):
            del self._by_key[key], self._used[key]

    def encode(self) -> bytes:
        return json.dumps([_fields(c, used=str(self._used[_key(c)])) for c in self]).encode()

    def _mark_used(self, keys: set[_Key]) -> None:
        """Sending the same cookies as last time changes nothing, so the jar needs no saving."""
        if keys != {key for key, used in self._used.items() if used == self._clock}:
            self._clock += 1
            self._used.update(dict.fromkeys(keys, self._clock))
            self.is_changed = True


class Jars:
    """Keeps every jar in the ledger, and the recently used in memory."""

    def __init__(self, context: CrawlContext) -> None:
        self._context = context
        self._load = lru_cache(_JARS_IN_MEMORY)(self._read_jar)
        self._given = cache(self._read_file)

    def get(self, host: str, label: object, file: str) -> Jar:
        """`label` is Scrapy's `cookiejar` meta key, and `file` has the cookies to begin with."""
        return self._load(site_of(host), label, file)

    def save(self, jar: Jar) -> None:
        jar.trim()
        self._context.store.put_state(jar.name, jar.encode())
        jar.is_changed = False

    def _read_jar(self, site: str, label: object, file: str) -> Jar:
        given = self._given(file).get(site, []) if file else []
        # With the digest in the name, a changed cookie file wins over the saved cookies.
        digest = sha256(json.dumps([_fields(cookie) for cookie in given]).encode()).hexdigest()
        name = f"cookies/{site}/{label}/{digest[:16]}"
        saved = self._context.store.get_state(name)
        return Jar(name, [Cookie(**fields) for fields in json.loads(saved)] if saved else given)

    def _read_file(self, file: str) -> dict[str, list[Cookie]]:
        by_site = defaultdict(list)
        for cookie in read_cookie_file(self._context.job.folder.path / file):
            by_site[site_of(cookie.domain.lstrip("."))].append(cookie)
        return by_site


def _key(cookie: Cookie) -> _Key:
    return cookie.domain, cookie.path, cookie.name


def _kind(cookie: Cookie) -> str:
    """The first word of a cookie's name."""
    word = _WORD.search(cookie.name)
    return word[0] if word else ""


def _host_and_path(request: Request) -> tuple[str, str]:
    url = urlparse_cached(request)
    return url.hostname or "", f"{url.path};{url.params}" if url.params else url.path or "/"


def _goes_to_host(cookie: Cookie, host: str) -> bool:
    is_shared = cookie.domain.startswith(".")
    return f".{host}".endswith(cookie.domain) if is_shared else host == cookie.domain


def _goes_to(cookie: Cookie, host: str, path: str) -> bool:
    if not _goes_to_host(cookie, host):
        return False
    return path == cookie.path or path.startswith(cookie.path.removesuffix("/") + "/")


def _fields(cookie: Cookie, **rest: str) -> dict[str, object]:
    """The arguments that make the cookie again."""
    return {name: value for name, value in vars(cookie).items() if name != "_rest"} | {"rest": rest}
