"""The parts of a resolved URL, cut out without parsing it again."""

from functools import lru_cache


@lru_cache(maxsize=512)  # most stages ask it of each URL that passes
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
