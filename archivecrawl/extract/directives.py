"""What a robots meta tag or an X-Robots-Tag header says."""

import re

_WITH_VALUE = ("unavailable_after", "max-snippet", "max-image-preview", "max-video-preview")
_WORD = re.compile(r"([a-z][\w-]*+)\s*+(:?)", re.ASCII)
_KNOWN = {
    *("all", "index", "follow", "noindex", "nofollow", "noarchive", "nocache", "nosnippet"),
    *("noimageindex", "notranslate", "indexifembedded", "noai", "noimageai"),
}
_MAX_LENGTH = 1000


def robots_directives(value: str, agent: str) -> frozenset[str]:
    """Those that are for every robot, or that follow our name, as in `archivecrawl: nofollow`."""
    found: set[str] = set()
    is_for_us = True
    for word, colon in _WORD.findall(value[:_MAX_LENGTH].lower()):
        if colon and word not in _WITH_VALUE:
            is_for_us = word == agent.lower()
        elif is_for_us:
            found |= {"noindex", "nofollow"} if word == "none" else {word} & _KNOWN
    return frozenset(found)
