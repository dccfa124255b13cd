"""The small grammars that markup and HTTP headers share."""

import re
from collections.abc import Iterator

from archivecrawl.common.robots_names import robots_names
from archivecrawl.items import Hop

MAX_TITLE = 1000

_CANDIDATE = re.compile(r"([^\s,]\S*+)(?:(?<=,)|(?:[^,(]++|\([^)]*+\)?)*+)", re.ASCII)
_REFRESH = re.compile(
    r"""\s*+[\d.]++(?=[\s;,])\s*+[;,]?\s*+(?:url\s*+=\s*+)?(?:"([^"]*)|'([^']*)|(.*))""",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)
_LANGUAGE = re.compile(r"\s*([a-zA-Z]{2,3}(?:[-_][a-zA-Z0-9]{1,8}){0,4})(?![\w-])")
_EMBEDDED = re.compile(
    r"stylesheet|icon|preload|prefetch|prerender|manifest|image_src|startup-image|\bimport\b"
)
#: These name a server to connect to, or an address to post to.
_NOT_FETCHED = {"dns-prefetch", "preconnect", "pingback", "webmention", "profile", "hub"}
_WITH_VALUE = ("unavailable_after", "max-snippet", "max-image-preview", "max-video-preview")
_WORD = re.compile(r"([a-z][\w-]*+)\s*+(:?)", re.ASCII)
_KNOWN = {
    *("all", "index", "follow", "noindex", "nofollow", "noarchive", "nocache", "nosnippet"),
    *("noimageindex", "notranslate", "indexifembedded", "noai", "noimageai"),
}
_MAX_LENGTH = 1000


def srcset_urls(value: str) -> Iterator[str]:
    """A URL runs up to white space, so it may have commas inside it."""
    return (candidate[1].rstrip(",") for candidate in _CANDIDATE.finditer(value))


def refresh_target(value: str) -> str:
    match = _REFRESH.match(value)
    return (match[1] or match[2] or match[3] or "").strip() if match else ""


def relation(rel: str) -> Hop | None:
    """How a link element or a Link header with this `rel` is followed, if it is."""
    words = set(rel.lower().split(maxsplit=20))
    if words and words <= _NOT_FETCHED:
        return None
    if _EMBEDDED.search(" ".join(words - _NOT_FETCHED)):
        return Hop.EMBED
    return Hop.MANIFEST if "sitemap" in words else Hop.LINK


def language_tag(value: str) -> str:
    """The first language named, as in `is` or `en-GB`; empty if it is nothing of the kind."""
    match = _LANGUAGE.match(value)
    return match[1].replace("_", "-") if match else ""


def title_text(value: str) -> str:
    return " ".join(value.split())[:MAX_TITLE]


def robots_directives(value: str, agent: str) -> frozenset[str]:
    """The directives for every robot, or after our name, as in `archivecrawl: nofollow`."""
    found: set[str] = set()
    is_for_us = True
    for word, colon in _WORD.findall(value[:_MAX_LENGTH].lower()):
        if colon and word not in _WITH_VALUE:
            is_for_us = word in robots_names(agent)
        elif is_for_us:
            found |= {"noindex", "nofollow"} if word == "none" else {word} & _KNOWN
    return frozenset(found)
