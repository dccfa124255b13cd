"""The operator's patterns, which may spell a URL as a browser shows it."""

import re
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import unquote

from archivecrawl.urls.parts import hostname


class UrlPattern:
    """No resolved URL has a space or a letter beyond ASCII, so `/fréttir/` would never be found."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        search = re.compile(pattern).search
        self.search: Callable[[str], object] = search
        if " " in pattern or not pattern.isascii():
            self.search = lambda url: search(url) or search(_as_shown(url))


def _as_shown(url: str) -> str:
    if "xn--" in url:
        with suppress(ValueError):
            host = hostname(url) or url
            url = url.replace(host, host.encode().decode("idna"), 1)
    return unquote(url)
