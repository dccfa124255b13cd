"""The values that travel between the stages: `Link`, `Entry` and `Capture`.

An extractor finds a `Link`. If the scope accepts it, the frontier queues an `Entry` for it. When
the entry is handed out, a `Capture` follows that attempt through every stage.
"""

from __future__ import annotations

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from functools import lru_cache
from ipaddress import ip_address
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from msgspec import Struct

from archivecrawl.common.http.exchange import Exchange, RecordLocation
from archivecrawl.common.main_content import MainContent
from archivecrawl.common.status import REDIRECTS, Status
from archivecrawl.common.urls import authority, seen_key
from archivecrawl.common.urls.keys import without_session
from archivecrawl.job.secrets import hide_passwords

if TYPE_CHECKING:
    from scrapy import Request

    from archivecrawl.job.config.model import JobConfig

__all__ = ["Capture", "Entry", "Exchange", "Hop", "Link", "Status", "capture_of"]

logger = logging.getLogger(__name__)

#: The meta key under which a request carries its capture.
CAPTURE = "archive_capture"
#: The meta key under which a subclass's request keeps its own callback and errback.
CALLBACKS = "archive_callbacks"
#: The key in `host_data` of the time until which the host's URLs fail without being tried.
DEAD_UNTIL = "dead-until"
#: The key in `host_data` of the cookies that go with the host to another worker.
COOKIES = "cookies"
#: Before a page's URL, it makes the URL of the task to open that page in a browser.
RENDER = "render:"

#: Ends the context of a link that its page marks as an action, and of one with the page's token.
MARKED, WITH_TOKEN = "[action]", "[token]"
#: The hint of a link that is `nofollow`, or on a page that is `noindex` or not the canonical one.
MINOR = "minor"
#: These start the hints of links to a known program's tools, and to old versions of its pages.
TOOL, HISTORY = "tool:", "history:"
#: The hint of a link that only a browser found.
RENDERED = "rendered"
#: The hint of a URL that has failed, and that a patch asks for again.
RETRIED = "retried"
#: These start the `text_blocks` that are an inline script, the URL of a picture or the like, and
#: what the page's title or main heading says that it is about.
SCRIPT_BLOCK, MEDIA_BLOCK, SUBJECT_BLOCK = b"<script>", b"<media>", b"<subject>"
#: The hint of a link whose id is no session's, though it looks like one. Its URL is its own key.
OWN_ID = "own-id"
#: The contexts of the /sitemap.xml that nothing names, and of a sitemap in an index.
GUESSED_SITEMAP, LISTED_SITEMAP = "sitemap/guess", "sitemap/sitemap"
#: The contexts of a page in a sitemap, in a feed, and in either if `scope.lastmod_since` bars it.
IN_SITEMAP, IN_FEED, TOO_OLD = "sitemap/url", "feed/entry", "lastmod"
LISTED_PAGES = (IN_SITEMAP, IN_FEED)
#: The purpose of the prerequisites that make up a form login.
LOGIN = "login"
#: The most that one fetch needs: DNS, robots.txt with its redirects, and a login with its own.
MAX_PREREQUISITES = 30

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
    #: The link will be refused for how or where it was found. So it is queued under a key of its
    #: own, and its URL does not count as seen, since another link may rightly lead there.
    is_provisional: bool = False
    #: What its page says of it: `MINOR`, or `TOOL` or `HISTORY` with the software's name.
    hint: str = ""
    #: The URL yields other links when it is reached in this way. So it is fetched once for each
    #: variant, though it has been seen. The variant starts its seen key.
    variant: str = ""
    #: For a script: what it needs of its page's import map, as `ImportMap.as_text` gives it.
    import_map: str = ""


class Entry(Struct, array_like=True, omit_defaults=True):
    """A URL in the frontier. Stored as an array, so new fields go last and have a default."""

    #: Its key in the seen-set. Empty for a prerequisite that says nothing of its URL's place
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
    request_data: dict[str, Any] | None = None
    #: Whatever the ordering policy remembers from one visit to the next.
    history: dict[str, Any] | None = None
    #: The page that loads it, when `via` is a script or a redirect.
    page: str = ""
    #: The page that led here came from a private address, so this URL may lead to one too.
    from_private: bool = False
    #: How many pages in a row with nothing new led here. An exact copy counts as many.
    barren_hops: int = 0
    hint: str = ""
    #: It was sent to the back of its queue, as its URL's shape has been barren.
    is_demoted: bool = False
    #: Pages like it have all been new, so it is taken as new too unless it has links with queries.
    is_presumed_new: bool = False
    #: The key of the domain's budget that last held it back.
    held_back_by: str = ""
    #: What the pages that link to it have given it, in the `importance` order.
    cash: float = 0
    #: These two are its link's.
    variant: str = ""
    import_map: str = ""

    @classmethod
    def for_seed(cls, url: str) -> Self:
        return cls(seen_key(url), authority(url), 0, 0, url, seed=url)

    def hops_to(self, link: Link) -> str:
        return _extend(self.hops, link.hop)

    def key_for(self, link: Link) -> str:
        """A link's seen key. A redirect that only adds or drops a session id stays the same URL.

        A spider's own request may have a key that is not its URL's, so it passes none on.
        """
        is_plain_redirect = link.hop is Hop.REDIRECT and self.request_data is None
        if is_plain_redirect and without_session(link.url) == without_session(self.url):
            return self.key or seen_key(link.url)
        return link.url if link.hint == OWN_ID else seen_key(link.url)

    def follow(self, link: Link) -> Entry:
        """The entry for a link that was found at this one."""
        url, hops = link.url, self.hops_to(link)
        entry = Entry(self.key_for(link), authority(url), 0, 0, url, hops, self.url, self.seed)
        entry.context, entry.sitemap_priority = link.context, link.sitemap_priority
        entry.from_private, entry.hint = self.from_private, link.hint
        entry.barren_hops = self.barren_hops
        if link.variant or link.import_map:
            entry.variant, entry.import_map = link.variant, link.import_map
            entry.key = link.variant + entry.key.removeprefix(link.variant)
        if link.is_provisional:
            entry.key = f"provisional:{entry.key}"
        if link.hop is Hop.REDIRECT:
            entry.page = self.loaded_by
        return entry

    def prerequisite(self, url: str, purpose: str, *, key: str = "") -> Entry:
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


def is_from_seed(hops: str) -> bool:
    """Whether the path is a seed's own, or that of its redirects."""
    return not hops.strip("R")


def is_embed(hops: str) -> bool:
    """Whether a page embeds the URL. Here and below, redirects at the end do not count."""
    return hops.rstrip("R").endswith("E")


def is_unconfirmed(hops: str) -> bool:
    """Whether nothing surely links to the URL: it is speculative or inferred."""
    return hops.rstrip("R").endswith(("X", "I"))


def is_frame(link: Link | Entry) -> bool:
    """Whether it was found in a frameset. An `iframe` is no such frame."""
    return link.context.startswith("frame/")


def is_part_of_page(hops: str) -> bool:
    return hops.rstrip("R").endswith(("E", "X", "I"))


def _extend(hops: str, hop: Hop) -> str:
    if len(hops) < _HOPS_SPELLED_OUT:
        return hops + hop
    return f"{hop_count(hops) + 1 - _HOPS_SPELLED_OUT}+{(hops + hop)[-_HOPS_SPELLED_OUT:]}"


class Rejection(NamedTuple):
    """A link that the scope kept out, and the rule that did."""

    link: Link
    rule: str


class AttemptAborted(Exception):
    """Raised by a prefetch or fetch processor to end an attempt with a status of its choice."""

    def __init__(self, status: int, annotation: str = "") -> None:
        super().__init__(annotation or str(status))
        self.status = status
        self.annotation = annotation


class Disposition(Enum):
    """What becomes of a URL once an attempt is over."""

    #: It will not be tried again, and gets its line in crawl.log.
    DONE = auto()
    #: It will be tried again.
    REQUEUED = auto()
    #: It turned out to need no attempt, or none that should be logged.
    SKIPPED = auto()


@dataclass(init=False, eq=False)
class Capture:
    """One attempt at a URL, which each stage fills in. Heritrix calls it a CrawlURI.

    The dataclass fields are plain values, and are what a feed export shows.
    """

    url: str
    hops: str
    via: str
    #: The HTTP status, or one of `Status`.
    status: int = Status.NOT_ATTEMPTED
    mime: str = ""
    #: Of the body as sent, without the headers.
    size: int = 0
    digest: str = ""
    title: str = ""
    language: str = ""
    record_id: str = ""
    #: Words for the last column of crawl.log.
    annotations: list[str] = field(default_factory=list)

    def __init__(
        self, entry: Entry, config: JobConfig, host_data: Mapping[str, Any] | None = None
    ) -> None:
        self.url, self.hops, self.via = entry.url, entry.hops, entry.via
        self.seed = entry.seed
        self.annotations = []
        self.entry = entry
        #: The URL as Scrapy needs it: it takes none without two slashes, as `dns:` ones are.
        self.request_url = self.url if "://" in self.url else self.url.replace(":", "://", 1)
        #: The job's settings for this URL, overrides applied.
        self.config = config
        #: Numbers the attempts in flight, as Heritrix's threads do.
        self.slot = 0
        #: False for what the browser, a media pipeline or another project's spider fetches.
        self.from_frontier = False

        #: What earlier captures learned about the host: its addresses, its robots.txt.
        self.host_data: Mapping[str, Any] = host_data or {}
        #: Merged into `host_data` if this attempt is the URL's last. Values must suit JSON.
        self.host_data_updates: dict[str, Any] = {}
        #: What must be fetched first, when the status is `DEFERRED`.
        self.prerequisite: Entry | None = None
        #: The only addresses that the fetch may connect to.
        self.addresses: list[str] = []
        self.crawl_delay = 0.0
        #: Its request holds a password, a key or a session, so a TLS certificate must be verified.
        self.sends_secret = False

        #: When the network was first used and when it was left; zero if it never was.
        self.started = 0.0
        self.ended = 0.0
        self.exchange: Exchange | None = None
        #: When a conditional request got a 304: the archived response that still holds.
        self.original: Exchange | None = None

        #: Its host need not wait for it to be finished before the next fetch.
        self.host_released = False

        #: For a script: the page that runs it, and so loads whatever it names.
        self.page = ""
        #: Every link found; then those that the scope accepted, and those that it did not.
        self.links: list[Link] = []
        self.accepted: list[Link] = []
        self.rejected: list[Rejection] = []

        #: Each piece of its text, by a checksum. Empty if it is presumed new, and None if it is no
        #: text or once it is finished.
        self.text_blocks: dict[int, bytes] | None = None
        #: Read only in a crawl that revisits.
        self.main_content: MainContent | None = None
        #: The entries that the order wants fetched first, even if they are queued already.
        self.urgent: list[Entry] = []
        #: The `barren_hops` of its links.
        self.barren_hops = entry.barren_hops
        #: The URL that a page names as its own, if it does.
        self.canonical = ""

        #: Such as "nofollow", from a robots meta tag or an X-Robots-Tag header.
        self.robots_directives: frozenset[str] = frozenset()
        #: The kind of page that stood in for the site, such as "parked"; empty for the site's own.
        self.stand_in = ""

        #: With `scope.languages`: whether it is outside the rest of the scope; whether it is
        #: fetched only for its language; and whether it then proved to be no page of a wanted site.
        self.is_outside = self.is_language_probe = self.is_foreign = False
        #: For such a page: the language of its text, and its `hreflang` link to a wanted language.
        self.text_language = self.translation = ""

        #: The profile of its revisit record, as in "identical-payload-digest", if it is one.
        self.duplicate = ""
        self.record: RecordLocation | None = None
        #: Whether `Finisher.finish` has had it.
        self.processed = False
        self.disposition = Disposition.DONE

    def __repr__(self) -> str:
        return f"<Capture {int(self.status)} {hide_passwords(self.url)}>"

    def request_meta(self) -> dict[str, Any]:
        """The meta of the Scrapy request that carries this capture."""
        return {CAPTURE: self, "verbatim_url": True, "download_slot": self.entry.host}

    def receive(self, exchange: Exchange) -> None:
        self.exchange = exchange
        self.status = exchange.status
        self.mime = exchange.mime
        self.size = exchange.body.size
        self.digest = exchange.payload.digest

    @property
    def was_presumed_new(self) -> bool:
        """Whether its text was not read, as its host's pages have all been new."""
        return self.text_blocks == {}

    @property
    def requeued(self) -> bool:
        return self.disposition is Disposition.REQUEUED

    @property
    def has_attempts_left(self) -> bool:
        """Whether another attempt may follow this one, which the entry has yet to count."""
        return self.entry.attempts + 1 < self.config.retry.attempts

    @property
    def is_lookup(self) -> bool:
        return self.url.startswith("dns:")

    @property
    def is_answered(self) -> bool:
        return self.status > 0

    @property
    def settles_seed(self) -> bool:
        """Whether it is the last word on a seed: its own answer, or the end of its redirects."""
        return is_from_seed(self.entry.hops) and self.status not in REDIRECTS

    def links_to_pages(self, count: int) -> bool:
        """Whether its anchors lead to at least so many other URLs of its host."""
        host, found = authority(self.url), 0
        # A page's anchors are the last of its links.
        for link in reversed(self.links):
            found += (
                link.context == "a/@href" and link.url != self.url and authority(link.url) == host
            )
            if found >= count:
                return True
        return False

    def outlinks(self) -> list[Entry]:
        """The accepted links, as entries for a frontier."""
        return [self.follow(link) for link in self.accepted]

    def follow(self, link: Link) -> Entry:
        entry = self.entry.follow(link)
        # A sitemap lists its site's pages, whether or not it has anything new itself.
        entry.barren_hops = 0 if link.hop is Hop.MANIFEST else self.barren_hops
        if self.page and link.hop is not Hop.LINK:
            entry.page = self.page
        return entry

    def fail(self, status: int, annotation: str = "") -> None:
        """Records what went wrong. A response that was received keeps its status, and is stored."""
        if self.exchange is None:
            self.status = status
        if annotation:
            self.annotations.append(annotation)

    def fail_with(self, error: BaseException | None) -> None:
        """Records the exception that ended the download."""
        from scrapy.exceptions import IgnoreRequest  # most commands never import Scrapy

        if isinstance(error, AttemptAborted):
            self.fail(error.status, error.annotation)
        elif isinstance(error, IgnoreRequest):
            self.fail(Status.BLOCKED_BY_PROCESSOR)
        else:
            logger.error("Fetching %s failed", self.url, exc_info=error)
            self.fail(Status.RUNTIME_EXCEPTION, f"err={type(error).__name__}")

    def put_back(self) -> None:
        """Makes as if nothing had been received, so that the URL is fetched again."""
        self.exchange = self.original = None
        self.size, self.status = 0, Status.DEFERRED

    def defer(self, prerequisite: Entry | None = None) -> AttemptAborted:
        """The exception that puts this URL back in its queue without counting an attempt."""
        self.prerequisite = prerequisite
        return AttemptAborted(Status.DEFERRED)


def capture_of(request: Request) -> Capture | None:
    """The capture that a request is for; None if the frontier did not hand the request out."""
    capture: Capture | None = request.meta.get(CAPTURE)
    # A plug-in may have copied the meta onto a request of its own.
    is_own = capture and not capture.processed and capture.request_url == request.url
    return capture if is_own else None


@lru_cache(maxsize=4096)
def is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


def known_addresses(host_data: Mapping[str, Any], name: str) -> list[str]:
    """What a name resolved to, however long ago. Its key is the URL of its `dns:` record."""
    if note := host_data.get(f"dns:{name}"):
        return list(note["addresses"])
    return [name] if is_address(name) else []
