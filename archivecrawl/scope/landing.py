"""What a seed that redirects adds to the scope, as `+` lines."""

from archivecrawl.scope.territory import Territory, seed_prefix
from archivecrawl.urls import hostname, scope_surt
from archivecrawl.urls.domains import registered_domain


def is_same_site(seed: str, url: str) -> bool:
    old, new = (hostname(each).removeprefix("www.") for each in (seed, url))
    return old == new or registered_domain(old) == registered_domain(new)


def moved_along(seed: str, url: str, territory: Territory) -> list[str]:
    """For a redirect within the seed's registered domain."""
    mode = territory.mode_of(seed)
    if mode == "page" or territory.covering(url):
        return []
    prefix = seed_prefix(url, mode)
    if mode == "prefix":
        # `example.is/` that leads to `www.example.is/en/` still means the whole site.
        same_path = f"{prefix.partition(')')[0]}){seed_prefix(seed, mode).partition(')')[2]}"
        prefix = same_path if prefix.startswith(same_path) else prefix
    return [f"+{prefix}"]


def landed_elsewhere(seed: str, url: str, territory: Territory) -> list[str]:
    """What is under the landing URL: for `/club`, that is `/club/photos` and not `/clubhouse`."""
    if territory.mode_of(seed) == "page":
        return []
    surt = scope_surt(url)
    endings = ("&",) if "?" in surt else ("",) if surt.endswith("/") else ("/", "?")
    return [f"+{surt}{ending}" for ending in endings]
