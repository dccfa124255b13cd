"""The links of one capture: each once, within the limits, and the weightiest first."""

from bisect import bisect
from collections import defaultdict
from itertools import accumulate

from archivecrawl.items import Capture, Hop, Link

#: A reference as it was written, how it would be followed, and where it was.
Reference = tuple[str, Hop, str]

MAX_URL_LENGTH = 16_384
#: All the URLs of a document together may be this long for each of `extract.max_links`.
_CHARACTERS_PER_LINK = 100
_SCHEMES = ("http:", "https:", "ftp:")
#: The frontier keeps the first that it sees of a URL, and the scope lets embeds go furthest.
_RANK = {hop: rank for rank, hop in enumerate("PREIMSLX")}


class Links:
    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        self._hops = _followed_hops(capture)
        self._room = capture.config.extract.max_links
        self._characters = max(self._room * _CHARACTERS_PER_LINK, 1_000_000)
        #: The URLs that have been found by each hop.
        self._found: defaultdict[Hop, set[str]] = defaultdict(set)
        for link in capture.links:
            self._found[link.hop].add(link.url)

    def add(self, urls: list[str | None], hop: Hop, context: str, priority: float | None) -> bool:
        """False if there was no room for them all."""
        if hop not in self._hops:
            return True
        found = self._found[hop]
        new = [
            url
            for url in dict.fromkeys(urls)
            if url and url not in found and url.startswith(_SCHEMES) and len(url) <= MAX_URL_LENGTH
        ]
        characters = sum(map(len, new))
        has_room = len(new) <= self._room and characters <= self._characters
        if not has_room:
            del new[min(self._room, bisect([*accumulate(map(len, new))], self._characters)) :]
        self._room = self._room - len(new) if has_room else 0
        self._characters -= characters
        found.update(new)
        self._capture.links += [Link(url, hop, context, priority) for url in new]
        return has_room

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
