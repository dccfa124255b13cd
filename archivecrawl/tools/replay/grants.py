"""Replay's own credential: a random key in the path, which opens one job's archive and no more.

A cookie would not do, since a browser sends none from a sandboxed frame.
"""

import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from urllib.parse import urlencode

from archivecrawl.job.folder import JobFolder

#: Every address of replay starts with this.
ROOT = "/replay/"

_LOOPBACK = re.compile(r"(?:localhost|127\.0\.0\.1|\[::1\])(:\d+)?")


@dataclass
class Grant:
    """Leave to replay one job."""

    folder: JobFolder
    #: The URL, from its `//` on or whole, of the page that frames the replay.
    #: It takes `url` and `at` as a query.
    viewer: str = ""
    is_valid: Callable[[], bool] = lambda: True
    key: str = field(default_factory=lambda: secrets.token_hex(16))
    #: The host name that is this replay's alone. Browsers take every `.localhost` for loopback.
    own_name: str = field(default_factory=lambda: f"replay-{secrets.token_hex(4)}.localhost")

    @property
    def prefix(self) -> str:
        return f"{ROOT}{self.key}"

    def capture_path(self, url: str, timestamp: str = "") -> str:
        """The path of a capture's content, as pywb rewrites it for a frame."""
        return f"{self.prefix}/web/{timestamp}mp_/{url}"

    def is_own_host(self, host: str) -> bool:
        return host.partition(":")[0] == self.own_name

    def own_host(self, host: str) -> str:
        """The replay's own name, with the port of `host`. Empty unless `host` is loopback."""
        loopback = _LOOPBACK.fullmatch(host)
        return f"{self.own_name}{loopback[1] or ''}" if loopback else ""

    def source(self, host: str) -> str:
        """The replay's addresses at a host, as a source of a Content-Security-Policy."""
        # A policy cannot name an IPv6 address, and a Host header may hold anything.
        return f"{host}{self.prefix}/" if re.fullmatch(r"[\w.-]+(:\d+)?", host) else "'self'"

    def link(self, url: str, timestamp: str = "") -> str:
        """Where a reader sees a capture: the one nearest to a time, or else the latest."""
        query = {"url": url} | ({"at": timestamp} if timestamp else {})
        return f"{self.viewer}?{urlencode(query, safe=':/', errors='replace')}"
