"""Keeps session ids in links from making a site endless."""

from msgspec.structs import replace

from archivecrawl.common.urls import authority, seen_key
from archivecrawl.common.urls.keys import may_have_session, session_of, without_session
from archivecrawl.items import Hop, Link

#: A site that takes cookies puts an id in its links only on the first page of each session.
_SESSIONS_PER_HOST = 8
_HOSTS_KEPT = 100_000


class SessionLinks:
    """Leaves a host's first few session ids in its links, and takes all later ones out.

    A link replays only if it was fetched as it is written. But a host that gives out a new id on
    every page would then never be done.
    """

    def __init__(self) -> None:
        self._sessions: dict[str, set[int]] = {}

    def limited(self, links: list[Link]) -> list[Link]:
        if not may_have_session(" ".join([link.url for link in links])):
            return links
        return [
            replace(link, url=without_session(link.url)) if self._is_surplus(link) else link
            for link in links
        ]

    def _is_surplus(self, link: Link) -> bool:
        # A site that redirects to add an id would answer the URL without one in the same way.
        if link.hop is Hop.REDIRECT or not may_have_session(link.url):
            return False
        # An id that the seen key overlooks makes no new URL.
        if not (session := session_of(link.url)) or seen_key(link.url) != link.url:
            return False
        if len(self._sessions) >= _HOSTS_KEPT:
            self._sessions.clear()
        known = self._sessions.setdefault(authority(link.url), set())
        if len(known) < _SESSIONS_PER_HOST:
            known.add(hash(session))
        return hash(session) not in known
