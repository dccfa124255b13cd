"""`[fetch]`: how the bytes are got."""

import re
from ipaddress import ip_address
from typing import Annotated, Any, Literal

from msgspec import field

from archivecrawl.common.urls import origin, resolve, target
from archivecrawl.job.config.values import (
    Line,
    Pattern,
    PositiveSeconds,
    Section,
    Size,
    true_false_or_auto,
)


def address(value: Any) -> str:
    return str(ip_address(str(value).strip("[] ")))


def nameserver(value: Any) -> str:
    host, _, port = str(value).partition("#")
    if port and not (port.isdecimal() and 0 < int(port) < 65536):
        raise ValueError(f"{port!r} is not a port")
    return f"{address(host)}#{port or 53}"


def site_url(value: Any) -> Any:
    if not isinstance(value, str) or not value:
        return value
    url = resolve(value)
    if not url or not url.startswith(("http://", "https://", "ftp://")):
        raise ValueError('expected a URL with its scheme, such as "https://example.is/"')
    return origin(url) + target(url)


def required(value: Any) -> Any:
    if value == "":
        raise ValueError("cannot be empty")
    return value


def header_names(headers: dict[str, Any]) -> dict[str, Any]:
    for name in headers:
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
            raise ValueError(f"{name!r} cannot be the name of a header")
        if name.lower() in ("content-length", "transfer-encoding", "proxy-authorization"):
            raise ValueError(f"{name} is not for a job to set")
    return headers


class Credential(Section):
    """For HTTP's Basic and Digest authentication, and for FTP."""

    site: Annotated[str, required, site_url, "Only URLs that start with this one get it."]
    user: Annotated[Line, "The user's name."]
    password: Annotated[Line, "Best written as `${NAME}`, an environment variable."]


class Login(Section):
    """A form to submit before the first URL of its site."""

    url: Annotated[str, required, site_url, "The page with the form."]
    fields: Annotated[dict[str, str], "What to fill in. `${NAME}` is an environment variable."]
    site: Annotated[
        str, site_url, "URLs that start with this one need the login. If empty, the form's host."
    ] = ""
    logout: Annotated[
        str, site_url, "Asked for when the crawl ends. If empty, the site's own link or form."
    ] = ""

    @property
    def prefix(self) -> str:
        """What the URLs that need this login start with."""
        return self.site or f"{origin(self.url)}/"


class FetchConfig(Section):
    """How names are resolved and responses received."""

    timeout: Annotated[PositiveSeconds, "The longest wait for a connection or for a byte."] = 30
    max_time: Annotated[PositiveSeconds, "For one whole response. What came is kept."] = 1200
    stream_time: Annotated[
        PositiveSeconds, "How much is kept of a live stream, such as a radio's or a camera's."
    ] = 10
    max_size: Annotated[Size, "For one body; 0 for no cap. What came is kept."] = 0
    accept_encoding: Annotated[Line, "The Accept-Encoding header."] = "identity"
    headers: Annotated[
        dict[str, Line],
        header_names,
        "More request headers. Secret ones, with `${NAME}` for an environment variable, belong "
        "in an override for their site.",
    ] = field(default_factory=dict)
    proxy: Annotated[
        Line,
        "A proxy, as `http://user:${NAME}@host:port`, or with `https`, `socks5` or `socks5h`. All "
        "but `socks5` resolve the names.",
    ] = ""
    http2: Annotated[
        bool | Literal["auto"],
        true_false_or_auto,
        "Whether to use HTTP/2. `auto`: with a server that refuses HTTP/1.1. `true`: with every "
        "server that speaks it.",
    ] = "auto"
    credentials: Annotated[
        tuple[Credential, ...], "Users and passwords for Basic and Digest authentication and FTP."
    ] = ()
    logins: Annotated[tuple[Login, ...], "Login forms to submit."] = ()
    cookie_file: Annotated[
        Line, "Cookies to begin with, in Netscape's format. A path from the job's folder."
    ] = ""
    allow_actions: Annotated[
        tuple[Pattern, ...],
        "Patterns for URLs to fetch on a site that the crawl is logged in to, though they look as "
        "if they would change something there.",
    ] = ()
    ca_file: Annotated[
        Line,
        "Certificates to trust with secrets, besides the system's: a private authority's or a "
        "site's own, in PEM format. A path from the job's folder.",
    ] = ""
    request_records: Annotated[bool, "Whether requests are archived."] = True
    private_addresses: Annotated[
        Literal["auto", "allow", "deny"],
        "Whether loopback and private networks may be reached. `auto`: only by a seed that is "
        "written as such an address, and from pages that came from one.",
    ] = "auto"
    resolve: Annotated[
        dict[str, Annotated[str, address]],
        "Addresses for host names, as curl's `--resolve`. A name may contain `*`.",
    ] = field(default_factory=dict)
    nameservers: Annotated[
        tuple[Annotated[str, nameserver], ...],
        "DNS servers, as `address` or `address#port`, instead of the system's.",
    ] = ()
