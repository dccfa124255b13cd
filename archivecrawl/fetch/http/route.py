"""Endpoints, proxies and the routes that are made of them."""

import re
from base64 import b64decode
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote_to_bytes, urlsplit

from w3lib.http import basic_auth_header

from archivecrawl.common.urls import authority, hostname

_PORTS = {"http": 80, "https": 443, "ftp": 21}
_PROXY_PORTS = {"http": 80, "https": 443, "socks5": 1080, "socks5h": 1080}
#: A SOCKS user or password: RFC 1929 limits its length, and python-socks its letters.
_SOCKS_WORD = re.compile(rb"[\0-\x7f]{1,255}")
_HOST = re.compile(r"[\w.:%-]+")


class Endpoint(NamedTuple):
    """A host, a port, and whether it speaks TLS."""

    name: str
    port: int
    tls: bool


class Proxy(NamedTuple):
    """An HTTP or SOCKS5 proxy."""

    endpoint: Endpoint
    scheme: str
    #: Its user and password, if it wants them, as the value of a Proxy-Authorization.
    authorization: bytes = b""

    @property
    def is_socks(self) -> bool:
        return self.scheme.startswith("socks")

    @property
    def resolves_names(self) -> bool:
        return self.scheme != "socks5"

    @property
    def login(self) -> tuple[str, str]:
        """The user and the password; empty if it has none."""
        user, _, password = b64decode(self.authorization[6:]).decode("latin-1").partition(":")
        return user, password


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
    http2: bool = False

    @property
    def forwarder(self) -> Proxy | None:
        """The proxy, if it reads the requests and does not just hold a tunnel open for them."""
        proxy = self.proxy
        return None if proxy is None or proxy.is_socks or self.endpoint.tls else proxy

    @property
    def is_resolved_by_proxy(self) -> bool:
        """Whether the server is asked for by name, so that its address is never known here."""
        return self.proxy is not None and self.proxy.resolves_names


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
        if parts.scheme not in _PROXY_PORTS or not _HOST.fullmatch(name):
            raise ValueError
        port = parts.port or _PROXY_PORTS[parts.scheme]
    except ValueError:
        raise ValueError(
            'expected an HTTP proxy, such as "http://proxy.example.is:3128", or a SOCKS5 proxy, '
            'such as "socks5h://localhost:1080"'
        ) from None
    proxy = Proxy(Endpoint(name, port, parts.scheme == "https"), parts.scheme)
    if not parts.username:
        return proxy
    user, password = map(unquote_to_bytes, (parts.username, parts.password or ""))
    if proxy.is_socks and (b":" in user or not all(map(_SOCKS_WORD.fullmatch, (user, password)))):
        raise ValueError(
            "a SOCKS user and password must each be 1 to 255 ASCII characters, with no colon in "
            "the user"
        )
    return proxy._replace(authorization=basic(user, password))
