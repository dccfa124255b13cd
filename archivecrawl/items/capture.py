"""The one item of a crawl: an attempt at a URL, and all that came of it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from archivecrawl.common.http.exchange import Exchange, RecordLocation
from archivecrawl.common.status import REDIRECTS, Status
from archivecrawl.items.entry import Entry, Hop, Link
from archivecrawl.job.secrets import hide_passwords

if TYPE_CHECKING:
    from scrapy import Request

    from archivecrawl.job.config.model import JobConfig

#: The meta key under which a request carries its capture.
CAPTURE = "archive_capture"


class Rejection(NamedTuple):
    """A link that the scope kept out, and the rule that did."""

    link: Link
    rule: str


class Refusal(Exception):
    """Raised by a prefetch or fetch processor to end an attempt with a status of its choice."""

    def __init__(self, status: int, annotation: str = "") -> None:
        super().__init__(annotation or str(status))
        self.status = status
        self.annotation = annotation


@dataclass(init=False, eq=False)
class Capture:
    """Made when the frontier hands a URL out, filled in by each stage, and handed back once.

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
        self, entry: Entry, config: JobConfig, notes: Mapping[str, Any] | None = None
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

        #: What earlier captures learned about the host: its addresses, its robots.txt.
        self.notes: Mapping[str, Any] = notes or {}
        #: Joins `notes` if this attempt is the URL's last. Values must suit JSON.
        self.learned: dict[str, Any] = {}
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
        self.host_went_on = False

        #: For a script: the page that runs it, and so loads whatever it names.
        self.page = ""
        #: Every link found; then those that the scope accepted, and those that it did not.
        self.links: list[Link] = []
        self.accepted: list[Link] = []
        self.rejected: list[Rejection] = []

        #: Such as "nofollow", from a robots meta tag or an X-Robots-Tag header.
        self.robots_directives: frozenset[str] = frozenset()

        #: The profile of its revisit record, as in "identical-payload-digest", if it is one.
        self.duplicate = ""
        self.record: RecordLocation | None = None
        #: The writers are done with it; and the frontier will hand its URL out again.
        self.processed = False
        self.requeued = False
        #: It turned out to need no attempt, so it leaves the frontier without being reported.
        self.needless = False

    def __repr__(self) -> str:
        return f"<Capture {int(self.status)} {hide_passwords(self.url)}>"

    def receive(self, exchange: Exchange) -> None:
        self.exchange = exchange
        self.status = exchange.status
        self.mime = exchange.mime
        self.size = exchange.body.size
        self.digest = exchange.payload.digest

    @property
    def is_lookup(self) -> bool:
        return self.url.startswith("dns:")

    @property
    def is_answered(self) -> bool:
        return self.status > 0

    @property
    def settles_seed(self) -> bool:
        """Whether it is the last word on a seed: its own answer, or the end of its redirects."""
        return not self.entry.hops.strip(Hop.REDIRECT) and self.status not in REDIRECTS

    def outlinks(self) -> list[Entry]:
        """The accepted links, as entries for a frontier."""
        return [self.follow(link) for link in self.accepted]

    def follow(self, link: Link) -> Entry:
        entry = self.entry.follow(link)
        if self.page and link.hop is not Hop.LINK:
            entry.page = self.page
        return entry

    def fail(self, status: int, annotation: str = "") -> None:
        """Records what went wrong. A response that was received keeps its status, and is stored."""
        if self.exchange is None:
            self.status = status
        if annotation:
            self.annotations.append(annotation)

    def put_back(self) -> None:
        """Makes as if nothing had been received, so that the URL is fetched again."""
        self.exchange = self.original = None
        self.size, self.status = 0, Status.DEFERRED

    def defer(self, prerequisite: Entry | None = None) -> Refusal:
        """The exception that puts this URL back in its queue without counting an attempt."""
        self.prerequisite = prerequisite
        return Refusal(Status.DEFERRED)


def capture_of(request: Request) -> Capture | None:
    """The capture that a request is for; None if the frontier did not hand the request out."""
    capture: Capture | None = request.meta.get(CAPTURE)
    # A plug-in may have copied the meta onto a request of its own.
    is_own = capture and not capture.processed and capture.request_url == request.url
    return capture if is_own else None
