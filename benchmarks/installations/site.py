"""What an installation tells a benchmark about itself."""

from collections.abc import Callable
from typing import NamedTuple

USER, PASSWORD = "keeper", "Lundi-og-kria-1874"


class Administration(NamedTuple):
    """How to log in to a site, and how to see whether that changed it."""

    login_url: str
    login_fields: dict[str, str]
    #: Gives the site's data by name, to be compared before and after a crawl.
    data: Callable[[], dict[str, str]]


class Site(NamedTuple):
    """A running installation."""

    #: The seed.
    url: str
    #: The ordinary URL of each page and file, and bytes that its body must have.
    content: dict[str, bytes]
    #: A phrase from each old revision.
    history: tuple[bytes, ...] = ()
    administration: Administration | None = None
