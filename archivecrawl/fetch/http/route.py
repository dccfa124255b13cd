"""Endpoints, proxies and the routes that are made of them."""

import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote_to_bytes, urlsplit

from w3lib.http import basic_auth_header

from archivecrawl.common.urls import authority, hostname

_PORTS = {"http": 80, "https": 443, "ftp": 21}
_HOST = re.compile(r"[\w.:%-]+")


class Endpoint(NamedTuple):
    """A host, a port, and whether it speaks TLS."""

    name: str
    port: int
    tls: bool


class Proxy(NamedTuple):
    """An HTTP proxy, and the value of any Proxy-Authorization that it wants."""

    endpoint: Endpoint
    authorization: bytes = b""


class TlsVerification(NamedTuple):
    """Whose certificates must be verified, as a secret goes to them."""

    server: bool
    proxy: bool
    #: Has certificates to trust besides the system's.
    ca_file: Path | None


class Route(NamedTuple):
    """The way to a server. Requests share a connection only if their routes are equal."""

    endpoint: Endpoint
    proxy: Proxy | None = None
    local: tuple[str, int] | None = None
    verification: TlsVerification | None = None

    @property
    def forwarder(self) -> Proxy | None:
        """The proxy, if it reads the requests and does not just hold a tunnel open for them."""
        return None if self.endpoint.tls else self.proxy


def endpoint_of(url: str) -> Endpoint:
    scheme = url.partition(":")[0]
    port = authority(url).rpartition("]")[2].partition(":")[2]
    return Endpoint(hostname(url), int(port) if port else _PORTS[scheme], scheme == "https")


def basic(user: bytes, password: bytes) -> bytes:
    # w3lib encodes text as Latin-1, so any bytes come through unchanged.
    return basic_auth_header(user.decode("latin-1"), password.decode("latin-1"))


@lru_cache(maxsize=256)
def proxy_at(url: str) -> Proxy:
    """Raises a ValueError that repeats nothing of the URL, which may hold a password."""
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        name = parts.hostname or ""
        if parts.scheme not in ("http", "https") or not _HOST.fullmatch(name):
            raise ValueError
        port = parts.port or _PORTS[parts.scheme]
    except ValueError:
        raise ValueError('expected an HTTP proxy, such as "http://proxy.example.is:3128"') from None
    endpoint = Endpoint(name, port, parts.scheme == "https")
    if not parts.username:
        return Proxy(endpoint)
    return Proxy(endpoint, basic(*map(unquote_to_bytes, (parts.username, parts.password or ""))))
