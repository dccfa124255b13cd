"""A URL before it is fetched: a link as found, and an entry as queued."""

from enum import StrEnum
from typing import Any, Self

from msgspec import Struct

from archivecrawl.common.urls import authority, seen_key
from archivecrawl.common.urls.keys import without_session

#: The meta key under which a subclass's request keeps its own callback and errback.
CALLBACKS = "archive_callbacks"

#: Before a page's URL, it makes the URL of the task to open that page in a browser.
RENDER = "render:"

#: Ends the context of a link that its page marks as an action, and of one with the page's token.
MARKED, WITH_TOKEN = "[action]", "[token]"
#: The purpose of the prerequisites that make up a form login.
LOGIN = "login"

_HOPS_SPELLED_OUT = 50


class Hop(StrEnum):
    """How one URL led to another, in Heritrix's letters."""

    LINK = "L"
    EMBED = "E"
    SPECULATIVE = "X"
    REDIRECT = "R"
    PREREQUISITE = "P"
    INFERRED = "I"
    MANIFEST = "M"
    SUBMISSION = "S"


class Link(Struct, frozen=True, gc=False):
    """An absolute URL found in a response. `context` says where, as in `img/@src`."""

    url: str
    hop: Hop
    context: str = ""
    sitemap_priority: float | None = None
    #: It will be refused for how or where it was found. So it is queued under a key of its own, and
    #: does not make its URL count as seen, as another link may rightly lead there.
    is_provisional: bool = False


class Entry(Struct, array_like=True, omit_defaults=True):
    """A URL in the frontier. Stored as an array, so new fields go last and have a default."""

    #: What the seen-set knows it by. Empty for a prerequisite that says nothing of its URL's place
    #: in the crawl, such as the page that a robots.txt redirects to.
    key: str
    #: The queue it waits in: its host and port, or for a prerequisite its dependant's.
    host: str
    priority: int
    #: Not before this time, in seconds since the epoch.
    due: float
    url: str
    hops: str = ""
    via: str = ""
    seed: str = ""
    #: Where in `via` it was found; for a prerequisite, what it is for.
    context: str = ""
    attempts: int = 0
    sitemap_priority: float | None = None
    #: The rest of a Scrapy request, when a spider made one.
    payload: dict[str, Any] | None = None
    #: Whatever the ordering policy remembers from one visit to the next.
    history: dict[str, Any] | None = None
    #: The page that loads it, when `via` is a script or a redirect.
    page: str = ""
    #: The page that led here came from a private address, so this URL may lead to one too.
    from_private: bool = False

    @classmethod
    def for_seed(cls, url: str) -> Self:
        return cls(seen_key(url), authority(url), 0, 0, url, seed=url)

    def hops_to(self, link: Link) -> str:
        return _extend(self.hops, link.hop)

    def key_for(self, link: Link) -> str:
        """A link's seen key. A redirect that only adds or drops a session id stays the same URL.

        A spider's own request may have a key that is not its URL's, so it passes none on.
        """
        is_plain_redirect = link.hop is Hop.REDIRECT and self.payload is None
        if is_plain_redirect and without_session(link.url) == without_session(self.url):
            return self.key or seen_key(link.url)
        return seen_key(link.url)

    def follow(self, link: Link) -> "Entry":
        """The entry for a link that was found at this one."""
        url, hops = link.url, self.hops_to(link)
        entry = Entry(self.key_for(link), authority(url), 0, 0, url, hops, self.url, self.seed)
        entry.context, entry.sitemap_priority = link.context, link.sitemap_priority
        entry.from_private = self.from_private
        if link.is_provisional:
            entry.key = f"provisional:{entry.key}"
        if link.hop is Hop.REDIRECT:
            entry.page = self.loaded_by
        return entry

    def prerequisite(self, url: str, purpose: str, *, key: str = "") -> "Entry":
        """The entry for something that must be fetched before this one."""
        hops = _extend(self.hops, Hop.PREREQUISITE)
        entry = Entry(key, self.host, 0, 0, url, hops, self.url, self.seed, purpose)
        entry.from_private = self.from_private
        return entry

    @property
    def loaded_by(self) -> str:
        """The page that it is a part of; empty if it was reached as a page of its own."""
        return self.page or (self.via if self.hops.endswith(("E", "X")) else "")

    @property
    def is_seed(self) -> bool:
        return not self.hops

    @property
    def is_prerequisite(self) -> bool:
        return self.hops.endswith("P")

    @property
    def is_login_step(self) -> bool:
        return self.context == LOGIN and self.is_prerequisite

    @property
    def is_render(self) -> bool:
        return self.url.startswith(RENDER)


def hop_count(hops: str) -> int:
    """The length of a hop path, whose oldest hops may have become a count, as in `12+LLE`."""
    older, _, letters = hops.rpartition("+")
    return int(older or 0) + len(letters)


def _extend(hops: str, hop: Hop) -> str:
    if len(hops) < _HOPS_SPELLED_OUT:
        return hops + hop
    return f"{hop_count(hops) + 1 - _HOPS_SPELLED_OUT}+{(hops + hop)[-_HOPS_SPELLED_OUT:]}"
