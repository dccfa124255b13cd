"""The links of one capture: each once, within the limits, and the weightiest first."""

from collections.abc import Iterable

from archivecrawl.common.urls import MAX_URL_LENGTH
from archivecrawl.items import Capture, Hop, Link

#: A reference as it was written, how it would be followed, and where it was.
Reference = tuple[str, Hop, str]

#: All the URLs of a document together may be this long for each of `extract.max_links`.
_CHARACTERS_PER_LINK = 100
_SCHEMES = ("http:", "https:", "ftp:")
#: The frontier keeps the first that it sees of a URL, and the scope lets embeds go furthest.
_RANK = {hop: rank for rank, hop in enumerate("PREIMSLX")}


class Links:
    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        self._room = capture.config.extract.max_links
        self._characters = max(self._room * _CHARACTERS_PER_LINK, 1_000_000)
        #: The URLs that have been found by each hop that is followed.
        self._found: dict[str, set[str]] = {hop: set() for hop in _followed_hops(capture)}
        for link in capture.links:
            self._found.get(link.hop, set()).add(link.url)

    def add(self, links: Iterable[tuple[str | None, Hop, str]], priority: float | None) -> bool:
        """False if there was no room for them all."""
        append = self._capture.links.append
        for url, hop, context in links:
            found = self._found.get(hop)
            if found is None or not url or url in found:
                continue
            if url.startswith(_SCHEMES) and len(url) <= MAX_URL_LENGTH:
                self._room -= 1
                self._characters -= len(url)
                if self._room < 0 or self._characters < 0:
                    return False
                found.add(url)
                append(Link(url, hop, context, priority))
        return True

    def finish(self) -> None:
        capture, links = self._capture, self._capture.links
        if self._found.pop(Hop.SPECULATIVE, None):
            # What is known to be a link is no guess.
            known = set[str]().union(*self._found.values())
            links = [link for link in links if link.hop != Hop.SPECULATIVE or link.url not in known]
        if "nofollow" in capture.robots_directives and capture.config.extract.obey_nofollow:
            links = [link for link in links if link.hop != Hop.LINK]
            capture.annotations.append("nofollow")
        capture.links[:] = sorted(links, key=lambda link: _RANK[link.hop])


def _followed_hops(capture: Capture) -> str:
    if capture.entry.is_prerequisite:
        return Hop.MANIFEST
    if capture.status >= 400:
        return Hop.EMBED
    return "PREIMSLX" if capture.config.extract.guess else "PREIMSL"
