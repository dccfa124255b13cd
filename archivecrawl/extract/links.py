"""The links of one capture: each once, within the limits, and the weightiest first."""

from archivecrawl.items import Capture, Hop, Link

#: A reference as it was written, how it would be followed, and where it was.
Reference = tuple[str, Hop, str]

MAX_URL_LENGTH = 16_384
#: All the URLs of a document together may be this long for each of `extract.max_links`.
_CHARACTERS_PER_LINK = 160
_SCHEMES = ("http:", "https:", "ftp:")
#: The frontier keeps the first that it sees of a URL, and the scope lets embeds go furthest.
_RANK = {hop: rank for rank, hop in enumerate("PREIMSLX")}


class Links:
    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        self._hops = _followed_hops(capture)
        self._room = capture.config.extract.max_links
        self._characters = max(self._room * _CHARACTERS_PER_LINK, 1_000_000)
        #: The hops by which each URL has been found.
        self._found: dict[str, str] = {link.url: link.hop for link in capture.links}

    def add(self, url: str, hop: Hop, context: str, priority: float | None = None) -> bool:
        """False if there was no room for it."""
        known = self._found.get(url, "")
        if hop in known or hop not in self._hops:
            return True
        if url.startswith(_SCHEMES) and len(url) <= MAX_URL_LENGTH:
            self._room -= 1
            self._characters -= len(url)
            if self._room < 0 or self._characters < 0:
                return False
            self._found[url] = known + hop if known else hop
            self._capture.links.append(Link(url, hop, context, priority))
        return True

    def finish(self) -> None:
        capture, found = self._capture, self._found
        # What is known to be a link is no guess.
        links = [x for x in capture.links if x.hop != "X" or found.get(x.url, "X") == "X"]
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
