"""The parts of a resolved URL, cut out without parsing it again; and registered domains."""

from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tldextract import TLDExtract


@lru_cache(maxsize=512)  # most stages call this for each URL
def authority(url: str) -> str:
    """The host, with its port unless that is the scheme's own: what a queue is named after."""
    parts = url.split("/", 3)
    return parts[2].rpartition("@")[2] if len(parts) > 2 else ""


def hostname(url: str) -> str:
    """The host's name or address, without port or brackets."""
    host = authority(url)
    return host[1 : host.index("]")] if host.startswith("[") else host.partition(":")[0]


def origin(url: str) -> str:
    return f"{url.partition(':')[0]}://{authority(url)}"


def target(url: str) -> str:
    """The path and the query: what goes on the request line."""
    parts = url.split("/", 3)
    return "/" + parts[3] if len(parts) > 3 else "/"


def userinfo(url: str) -> str:
    """The user's name and any password that are written before the host."""
    parts = url.split("/", 3) if "@" in url else ()
    return parts[2].rpartition("@")[0] if len(parts) > 2 else ""


def without_userinfo(url: str) -> str:
    return url.replace(f"//{written}@", "//", 1) if (written := userinfo(url)) else url


@lru_cache(maxsize=4096)
def registered_domain(name: str) -> str:
    """`example.co.uk` for `www.example.co.uk`. An address, or a public suffix, is its own."""
    name = name.rstrip(".")
    if ":" in name or name.rpartition(".")[2].isdecimal():
        return name
    # A suffix that the list does not know counts as one label.
    labels = suffix_list()(name).suffix.count(".") + 2
    return ".".join(name.split(".")[-labels:])


@cache
def suffix_list() -> "TLDExtract":
    """The packaged Public Suffix List, so that nothing is downloaded."""
    from tldextract import TLDExtract  # slow to import

    # With the private suffixes, so that one blog does not stand for all others on its service.
    return TLDExtract(cache_dir=None, suffix_list_urls=(), include_psl_private_domains=True)
