"""The names by which robots.txt, robots meta tags and X-Robots-Tag may address the crawler."""

from functools import lru_cache


@lru_cache(maxsize=16)
def robots_names(setting: str) -> tuple[str, ...]:
    """In lower case, from `operator.robots_name`, which has commas between them."""
    return tuple(filter(None, map(str.strip, setting.lower().split(","))))
