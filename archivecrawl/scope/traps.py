"""The traps that show in a URL. `frontier/traps/` learns those that show only in the pages."""

import re
from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from archivecrawl.common.urls import authority, seen_key, target
from archivecrawl.common.urls.keys import may_have_session, session_of, without_session
from archivecrawl.items import MINOR, OWN_ID, Hop, Link, is_embed
from archivecrawl.job.config.scope import ScopeConfig
from archivecrawl.rules import Subject

TRAP = "trap:"

# A query that holds the URL before it, as a sign-in page's may, is escaped once more each time.
_PARAMETER = re.compile(
    r"(?:^|[&;?]|%(?:25)*(?:26|3F))([\w.\[\]-]*(?:%5[BD][\w.-]*)*)(?:=|%(?:25)*3D)"
    r"(?=([^&;?]{0,100}))",
    re.IGNORECASE,
)
#: A site that takes cookies puts an id in its links only on the first page of each session.
_SESSIONS_PER_HOST = 8
_IDS_IN_A_LIST = 3
_HOSTS_KEPT = 100_000


def url_trap(subject: Subject, config: ScopeConfig) -> str | None:
    """The kind of trap that a URL or its hop path shows, if any."""
    if 0 < config.max_url_length < len(subject.url):
        return "trap:long-url"
    if 0 < config.max_redirects < len(subject.hops) - len(subject.hops.rstrip("R")):
        return "trap:endless-redirects"
    path, _, query = target(subject.url).partition("?")
    if 0 < config.max_path_depth < path.count("/"):
        return "trap:deep-path"
    if most := config.max_repeats:
        embedded = is_embed(subject.hops)
        if path.count("/") > most and _path_repeats(path[1:].split("/"), most, embedded):
            return "trap:repeating-path"
        if query and _query_repeats(query, most, embedded):
            return "trap:repeating-query"
    return None


def _path_repeats(segments: list[str], most: int, is_embed: bool) -> bool:
    if len(segments) - len(set(segments)) < most:
        return False
    # Two relative links on one page make paths that grow without ever repeating a run.
    if not is_embed and _most_common(s for s in segments if not s.isdecimal()) > most:
        return True
    for length in range(1, len(segments) // (most + 1) + 1):
        streak = 0
        for segment, earlier in zip(segments[length:], segments, strict=False):
            # Image services take their arguments as segments, as in `/crop/0/0/0/0/`.
            streak = streak + 1 if segment == earlier and not (is_embed and segment == "0") else 0
            if streak >= length * most:
                return True
    return False


def _query_repeats(query: str, most: int, is_embed: bool) -> bool:
    if "amp;" * (most + 1) in query:
        return True
    if query.count("=") + query.count("%") <= most:
        return False
    # An embed may well list things, as fonts do with `family=`. It repeats only if values do.
    found = _PARAMETER.findall(query)
    return _most_common(found if is_embed else (name for name, _ in found)) > most


def _most_common(things: Iterable[object]) -> int:
    return max(Counter(things).values(), default=0)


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
        links = _with_own_ids(links)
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


def _with_own_ids(links: list[Link]) -> list[Link]:
    """A page has one session. Where it lists several ids for one URL, they name its pages."""
    keys = [seen_key(link.url) for link in links]
    counts = Counter(
        key for key, _ in {(key, link.url) for key, link in zip(keys, links, strict=True)}
    )
    return [
        replace(link, hint=OWN_ID)
        if counts[key] >= _IDS_IN_A_LIST and link.hint in ("", MINOR)
        else link
        for key, link in zip(keys, links, strict=True)
    ]
