"""SURTs, which sort URLs by domain: Heritrix's for scope, the indexes' own, and prefix sets."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import lru_cache

from archivecrawl.common.urls.parts import authority, target
from archivecrawl.common.urls.resolve import resolve

_IPV4 = re.compile(r"\d+\.\d+\.\d+\.\d+")
_SURT = re.compile(
    r"(?:([a-z]+)://)?(\((?:[\w,.:\[\]-]*|[\w,.:\[\]-]*[,\d\]]\)(?:/\S*)?))", re.IGNORECASE
)
_SITE = re.compile(
    r"(?:(?:https?|ftp)://[\w.-]+|(?:\*?\.[\w-]+|[\w-]+\.[\w-]+)(?:\.[\w-]+)*)"
    r"(?::\d+)?(?:/[^\\^$*+?()\[\]{}|]*)?",
    re.IGNORECASE,
)
# URLs that the `surt` package would only reverse, lower, trim and sort.
_PLAIN = re.compile(
    r"https?://(?:www\d*\.)?+((?:[a-z0-9-]+\.)*[a-z0-9-]+)(:[1-9]\d*)?"
    r"((?:/[\w~,=+@:!-][\w.~,=+@:!-]*)*)/?"
    # Whatever that package takes for a session id has "id" in its name.
    r"(?:\?(?!.*(?i:id\w*=))([\w.~,=+@:!/&-]+))?",
    re.ASCII,
)


@lru_cache(maxsize=4096)
def surt_host(host: str) -> str:
    """`www.example.is:8443` as `is,example,www,:8443`. Addresses keep their order."""
    if host.startswith("["):
        return host
    name, colon, port = host.partition(":")
    if _IPV4.fullmatch(name):
        return host
    return ",".join(reversed(name.rstrip(".").split("."))) + "," + colon + port


def scope_surt(url: str) -> str:
    """The form that scope prefixes are matched against: lower case, with https as http."""
    scheme = url.partition(":")[0]
    scheme = "http" if scheme == "https" else scheme
    # Old pages link to `/~name/` in both spellings.
    path = target(url).lower().replace("%7e", "~")
    return f"{scheme}://({surt_host(authority(url))}){path}"


def implied_prefix(url: str) -> str:
    """A URL's SURT, up to the last slash of its path."""
    path = scope_surt(url).partition("?")[0]
    return path[: path.rindex("/") + 1]


def literal_prefix(text: str) -> str | None:
    """A prefix that is written as a SURT, such as `https://(is,`, in the form of `scope_surt`."""
    if not (surt := _SURT.fullmatch(text.lower())):
        return None
    return f"{'http' if surt[1] in (None, 'https') else surt[1]}://{surt[2].replace('%7e', '~')}"


def reads_as_site(text: str) -> bool:
    """Whether text that may be a pattern is rather a domain, a URL prefix or a SURT prefix."""
    return bool((_SITE.fullmatch(text) or literal_prefix(text)) and site_prefixes(text))


def site_prefixes(site: str) -> list[str]:
    """The SURT prefixes of a URL prefix or, if it has no slash, of a domain with its subdomains.

    A SURT prefix stands for itself. Empty if `site` is none of these.
    """
    site = site.strip().removeprefix("*").removeprefix(".")
    if prefix := literal_prefix(site):
        return [prefix]
    url = resolve(site if "://" in site else f"http://{site}")
    if not url or not authority(url) or "*" in authority(url):
        return []
    surt = scope_surt(url)
    if "/" in site or ":" in authority(url).rpartition("]")[2]:
        return [surt]
    domain = surt.removesuffix(")/")
    # An address has no closing comma to keep 10.0.0.1 from matching 10.0.0.12.
    return [domain] if domain.endswith(",") else [domain + ")", domain + ":"]


def index_key(url: str) -> str:
    """The key of a CDXJ line: always what the `surt` package gives, which replay tools use."""
    if plain := _PLAIN.fullmatch(url):
        host, port, path, query = plain.groups("")
        key = f"{','.join(reversed(host.split('.')))}{port}){path.lower() or '/'}"
        if not query:
            return key
        parameters = sorted(query.lower().split("&"), key=lambda each: each.split("=", 1))
        return f"{key}?{'&'.join(parameters)}"
    from surt import surt  # slow to import, and twenty times slower to run

    try:
        return str(surt(url))
    except ValueError:
        return url


class PrefixSet:
    """A set of string prefixes whose size hardly affects the cost of a look-up.

    The list is sorted, and each prefix knows its parent: the longest other that it starts with. All
    prefixes of a text lie on the chain of parents that starts at the text's predecessor.
    """

    def __init__(self, prefixes: Iterable[str] = ()) -> None:
        self._sorted = sorted(set(prefixes))
        self._parents: dict[str, str] = {}
        self._link(0, len(self._sorted))

    def __len__(self) -> int:
        return len(self._sorted)

    def __iter__(self) -> Iterator[str]:
        return iter(self._sorted)

    def add(self, prefix: str) -> None:
        index = bisect_right(self._sorted, prefix)
        if not index or self._sorted[index - 1] != prefix:
            self._sorted.insert(index, prefix)
            self._link(index, bisect_right(self._sorted, prefix + "\U0010ffff"))

    def longest(self, text: str) -> str | None:
        """The longest prefix that `text` starts with."""
        return self._longest_before(bisect_right(self._sorted, text), text)

    def matches(self, text: str) -> Iterator[str]:
        """Every prefix that `text` starts with, the longest first."""
        prefix = self.longest(text)
        while prefix is not None:
            yield prefix
            prefix = self._parents.get(prefix)

    def _longest_before(self, index: int, text: str) -> str | None:
        prefix = self._sorted[index - 1] if index else None
        while prefix is not None and not text.startswith(prefix):
            prefix = self._parents.get(prefix)
        return prefix

    def _link(self, start: int, stop: int) -> None:
        for index in range(start, stop):
            prefix = self._sorted[index]
            if (parent := self._longest_before(index, prefix)) is not None:
                self._parents[prefix] = parent
