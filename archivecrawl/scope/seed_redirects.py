"""What a seed that redirects adds to the scope, as `+` lines, and what the operator is told."""

from archivecrawl.common.urls import hostname, scope_surt, target
from archivecrawl.common.urls.parts import registered_domain
from archivecrawl.job.config.scope import ScopeConfig
from archivecrawl.scope.prefixes import SurtPrefixes, line_prefixes, seed_prefix

PERMANENT_REDIRECTS = (301, 308)
#: Heritrix's limit, which keeps an endless chain from widening the scope without end.
_MAX_REDIRECTS_TO_A_SEED = 4


def is_same_site(seed: str, url: str) -> bool:
    old, new = _name(seed), _name(url)
    return old == new or registered_domain(old) == registered_domain(new)


def is_respelling(old: str, new: str) -> bool:
    """Whether two URLs differ only in scheme, port, `www.` or a final slash."""
    return _name(old) == _name(new) and target(old).rstrip("/") == target(new).rstrip("/")


def stays_within_seed(seed: str, url: str, prefixes: SurtPrefixes) -> bool:
    """Whether a URL is in the seed's part of its host, by any scheme and port, `www.` or not."""
    if _name(seed) != _name(url):
        return False
    if prefixes.mode_of(seed) in ("host", "domain") or is_respelling(seed, url):
        return True
    return _path(scope_surt(url)).startswith(_path(seed_prefix(seed, "prefix")))


def is_above(seed: str, url: str, prefixes: SurtPrefixes) -> bool:
    """Whether moving the seed there, on whatever host, would give it a shallower path.

    That is where a site sends its visitors while a section is closed. Many sites answer 302 for a
    real move, as from `/news/` to `/en/news/`, so a move that is no wider is followed.
    """
    if prefixes.mode_of(seed) in ("host", "domain") or stays_within_seed(seed, url, prefixes):
        return False
    new = seed_prefix(url, "prefix") if is_same_site(seed, url) else prefixes_under(url)[0]
    return _path(new).count("/") < _path(seed_prefix(seed, "prefix")).count("/")


def moved_along(seed: str, url: str, prefixes: SurtPrefixes) -> list[str]:
    """The lines to add for a redirect within the seed's registered domain."""
    mode = prefixes.mode_of(seed)
    if mode == "page" or prefixes.accepting_prefix(url):
        return []
    prefix = seed_prefix(url, mode)
    if mode == "prefix":
        # `example.is/` that leads to `www.example.is/en/` still means the whole site, and `/news/`
        # that leads to `/news` still means the news.
        same_path = f"{prefix.partition(')')[0]}){_path(seed_prefix(seed, mode))}"
        prefix = same_path if prefix.startswith(same_path) or is_respelling(seed, url) else prefix
    return [f"+{prefix}"]


def landed_elsewhere(seed: str, url: str, prefixes: SurtPrefixes) -> list[str]:
    """What is under the landing URL: for `/club`, that is `/club/photos` and not `/clubhouse`."""
    if prefixes.mode_of(seed) == "page":
        return []
    return [f"+{prefix}" for prefix in prefixes_under(url)]


def as_seed(
    seed: str, url: str, redirects: int, prefixes: SurtPrefixes, config: ScopeConfig
) -> list[str]:
    """What the URL would bring in as a seed, if so many redirects lead to it from a real one."""
    if redirects > _MAX_REDIRECTS_TO_A_SEED:
        return []
    rules = (rule for rule in config.rules if rule.accept == "seeds" and not rule.where)
    named = {part for rule in rules for part in rule.values}
    wider = next((part for part in ("subdomains", "host") if part in named), "")
    part, mode = wider or "mode", prefixes.mode_of(seed)
    new = set(line_prefixes(url, part, mode)).difference(line_prefixes(seed, part, mode))
    return [f"+{prefix}" for prefix in sorted(new) if wider or not prefixes.accepting_prefix(url)]


def diverted_notice(seed: str, url: str) -> str:
    return (
        f"The seed {seed} redirects temporarily to {url}, which is outside the scope. The scope "
        "was not widened. To crawl from there, add that URL as a seed; otherwise try again later."
    )


def moved_notice(seed: str, url: str) -> str:
    return (
        f"The seed {seed} redirects to {url}, and the scope now takes in that place too. "
        "If that is not the site you meant, stop the crawl and change the seed."
    )


def elsewhere_notice(seed: str, url: str) -> str:
    return (
        f"The seed {seed} redirects to another site: {url}. The scope was not widened beyond "
        "that URL. To crawl more of the site, add it as a seed."
    )


def prefixes_under(url: str) -> list[str]:
    surt = scope_surt(url)
    endings = ("&",) if "?" in surt else ("",) if surt.endswith("/") else ("/", "?")
    return [surt + ending for ending in endings]


def _name(url: str) -> str:
    return hostname(url).removeprefix("www.")


def _path(surt: str) -> str:
    return surt.partition(")")[2]
