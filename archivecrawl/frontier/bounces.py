"""Gets many pages past a wall: a URL that they all redirect to, such as a consent page.

The store refetches a URL that redirected only `MAX_BOUNCES` times, which ends any loop. A wall that
every page must pass soon uses those up, and leads back to only one of the pages that reach it while
it is queued. So the pages that each wall turned away are remembered. Once a page gets through, the
wall is reopened, which resets its bounce count, and the other pages are queued again.
"""

from collections.abc import Callable, Iterable
from itertools import islice, pairwise

import msgspec
from msgspec import Struct

from archivecrawl.common.recent import RecentSet
from archivecrawl.common.status import REDIRECTS, TEMPORARY_REDIRECTS
from archivecrawl.frontier.order import BOUNCE
from archivecrawl.frontier.stores.protocol import MAX_BOUNCES
from archivecrawl.items import Capture, Entry, Hop, Link, is_from_seed

#: How many redirects are remembered. The oldest is forgotten first.
_MAX_REDIRECTS = 20_000
_LONGEST_CHAIN = 20
#: How many pages try a wall that set a cookie, before any has got through.
_TRIALS = 3


class _Redirect(Struct):
    #: The key of the URL that the redirect leads to.
    target: str
    #: The entry that requeues the page, as if the target had redirected back to it.
    way_back: Entry
    #: How often the page has redirected here. `_retry` puts that back to one.
    count: int = 0
    #: The URL was reopened since it was last handed out.
    is_reopened: bool = False
    #: For a wall: the URL whose redirect reopened it.
    referrer: str = ""


class _Wall(Struct):
    """The target of a redirect, which may yet prove to be a wall."""

    #: The keys of the pages that were turned away and are not yet requeued, oldest first.
    waiting: dict[str, None] = {}
    #: How many remembered redirects lead to it.
    sources: int = 0
    sets_cookie: bool = False
    has_let_through: bool = False
    #: Redirects to it since it was first seen to redirect.
    attempts: int = 0

    @property
    def is_promising(self) -> bool:
        """Whether it has let a page through, or sets a cookie and is still on trial."""
        return self.has_let_through or (self.sets_cookie and self.attempts <= _TRIALS**2)


_State = tuple[dict[str, _Redirect], dict[str, _Wall]]


class Bounces:
    """Tracks recent redirects, and requeues the pages that a wall turned away."""

    def __init__(
        self, add: Callable[[Iterable[Entry]], None], reopen: Callable[[Iterable[str]], None]
    ) -> None:
        """`add` queues entries, and `reopen` has the store count some URLs' bounces afresh."""
        self._add = add
        self._reopen_in_store = reopen
        #: By key: the URLs whose latest answer was a redirect, and the targets of those.
        self._redirects: dict[str, _Redirect] = {}
        self._walls: dict[str, _Wall] = {}
        self._cookies = RecentSet()

    def dump(self) -> bytes:
        return msgspec.json.encode((self._redirects, self._walls))

    def load(self, dumped: bytes | None) -> None:
        if dumped:
            self._redirects, self._walls = msgspec.json.decode(dumped, type=_State)

    def handed_out(self, entry: Entry) -> None:
        """Resets the bounce count of a revisited entry that was reopened.

        The store only makes such an entry due, with the count and the Referer that it had.
        """
        redirect = self._redirects.get(entry.key)
        if redirect and redirect.is_reopened:
            redirect.is_reopened = False
            if bounce := (entry.history or {}).get(BOUNCE):
                bounce["count"] = 0
                entry.via = redirect.referrer or entry.via

    def observe(self, capture: Capture) -> bool:
        """Takes a finished URL. True if its redirect is to be followed before its host goes on.

        A wall may let through only the page that came last, as it would for a browser.
        """
        key, redirects = capture.entry.key, capture.status in REDIRECTS
        if not (redirects or key in self._redirects or key in self._walls):
            return False
        if capture.entry.is_prerequisite or not capture.is_answered:
            return False
        links = (link for link in capture.accepted if link.hop is Hop.REDIRECT)
        link = next(links, None) if redirects else None
        if wall := self._walls.get(key):
            self._wall_answered(wall, capture, link)
        if link:
            return self._redirected(capture, link)
        if key in self._redirects:
            if capture.status < 400 and not redirects:
                self._got_through(key)
            self._forget(key)
        return False

    def _redirected(self, capture: Capture, link: Link) -> bool:
        key, target = capture.entry.key, capture.entry.key_for(link)
        earlier = self._redirects.get(key)
        is_new = earlier is None or earlier.target != target
        onward = self._redirects.get(target)
        is_way_back = is_new and onward is not None and onward.target == key
        if is_new:
            way_back = capture.follow(link).follow(Link(capture.url, Hop.REDIRECT, link.context))
            self._remember(key, _Redirect(target, way_back))
        redirect, wall = self._redirects[key], self._walls[target]
        redirect.count += 1
        is_page = capture.entry.request_data is None and capture.status in TEMPORARY_REDIRECTS
        if is_page and not is_way_back and redirect.count <= MAX_BOUNCES:
            wall.waiting[key] = None
        elif wall.has_let_through or (wall.is_promising and redirect.count > MAX_BOUNCES):
            # This page loops, and the next in line must not wait for it to get through.
            wall.waiting.pop(key, None)
            self._retry(wall, 1)
        if target not in self._redirects:
            return False
        wall.attempts += 1
        if wall.is_promising and redirect.count <= MAX_BOUNCES:
            self._reopen(chain := self._chain(key))
            for source, step in pairwise([key, *chain]):
                self._redirects[step].referrer = self._redirects[source].way_back.url
        return wall.is_promising or wall.attempts <= MAX_BOUNCES

    def _wall_answered(self, wall: _Wall, capture: Capture, link: Link | None) -> None:
        """A new cookie may be all that the pages lacked, even if nothing leads back to them."""
        headers = capture.exchange.headers.get(b"set-cookie", ()) if capture.exchange else ()
        names = [f"{capture.entry.host} {value.partition(b'=')[0]!r}" for value in headers]
        is_new = any([self._cookies.add(name) for name in names])  # noqa: C419
        leads_back = link is not None and capture.entry.key_for(link) in wall.waiting
        if link:
            wall.waiting.pop(capture.entry.key_for(link), None)
        # A seed that redirects to its site's front page, which starts a session, is no wall.
        is_landing = wall.sources == 1 and is_from_seed(capture.hops)
        if is_new and not (wall.sets_cookie or is_landing or (leads_back and wall.sources == 1)):
            self._retry(wall, _TRIALS)
        wall.sets_cookie = wall.sets_cookie or bool(names)

    def _got_through(self, key: str) -> None:
        wall = self._walls[self._redirects[key].target]
        wall.waiting.pop(key, None)
        # At first every page gets another chance. After that, two for each that gets through keeps
        # the line moving, and costs little if the wall takes one page at a time.
        self._retry(wall, 2 if wall.has_let_through else len(wall.waiting))
        wall.has_let_through = True

    def _retry(self, wall: _Wall, count: int) -> None:
        keys = list(islice(wall.waiting, count))
        self._reopen(keys)
        for key in keys:
            del wall.waiting[key]
            self._redirects[key].count = 1
        self._add([msgspec.structs.replace(self._redirects[key].way_back) for key in keys])

    def _reopen(self, keys: list[str]) -> None:
        self._reopen_in_store(keys)
        for key in keys:
            self._redirects[key].is_reopened = True

    def _chain(self, key: str) -> list[str]:
        """The URLs that a page's redirect goes through, short of the page they lead back to."""
        chain: list[str] = []
        step = self._redirects[key].target
        while step != key and step not in chain and len(chain) < _LONGEST_CHAIN:
            redirect = self._redirects.get(step)
            if redirect is None or redirect.target in chain:
                break
            chain.append(step)
            step = redirect.target
        return chain

    def _remember(self, key: str, redirect: _Redirect) -> None:
        self._forget(key)
        if len(self._redirects) >= _MAX_REDIRECTS:
            self._forget(next(iter(self._redirects)))
        self._redirects[key] = redirect
        self._walls.setdefault(redirect.target, _Wall()).sources += 1

    def _forget(self, key: str) -> None:
        if redirect := self._redirects.pop(key, None):
            wall = self._walls[redirect.target]
            wall.waiting.pop(key, None)
            wall.sources -= 1
            # What is known of a real wall is kept for as long as its own redirect is.
            if not (wall.sources or (wall.has_let_through and redirect.target in self._redirects)):
                del self._walls[redirect.target]
            if (own := self._walls.get(key)) and not own.sources:
                del self._walls[key]
