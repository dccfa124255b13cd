"""Tries each crawled host's /sitemap.xml, and marks the links that a seed lists.

A seed that is a sitemap, an index or a feed brings in its host's pages. The mark that tells the
scope so is in a link's context, which is stored with its URL, so it holds in any worker and after
a resume.
"""

import re

from msgspec.structs import replace

from archivecrawl.common.urls import hostname, origin, target
from archivecrawl.items import (
    GUESSED_SITEMAP,
    LISTED_PAGES,
    LISTED_SITEMAP,
    Capture,
    Entry,
    Hop,
    Link,
    is_from_seed,
    is_part_of_page,
)
from archivecrawl.scope.policy import OF_SEED, SITEMAP_PATH, Scope
from archivecrawl.scope.seed_redirects import is_respelling

#: The key in `host_data` that says that the host's sitemap has been guessed.
_GUESSED = "sitemap-guessed"
_LISTED = (LISTED_SITEMAP, *LISTED_PAGES)
#: In the path or the query of a sitemap that /sitemap.xml redirects to.
_SITEMAP_WORD = re.compile("map|xml", re.IGNORECASE)


def guess_sitemap(capture: Capture, scope: Scope) -> None:
    """Adds /sitemap.xml to the links of a host's first page that is in scope for where it is."""
    entry = capture.entry
    if entry.context == GUESSED_SITEMAP:
        # Many sites answer any path with a page, whose links and embeds nobody asked for.
        if not any(link.context in _LISTED for link in capture.links):
            capture.links[:] = [link for link in capture.links if _is_followed(link, entry, scope)]
    elif (
        _GUESSED not in capture.host_data
        and _is_own_page(capture)
        and scope.prefixes.mode_of(entry.seed) != "page"
        and _is_in_scope(entry, scope)
    ):
        capture.host_data_updates[_GUESSED] = True
        capture.links.append(Link(origin(entry.url) + SITEMAP_PATH, Hop.INFERRED, GUESSED_SITEMAP))


def mark_listed(capture: Capture) -> None:
    """Marks a seed's listed pages, and the sitemaps and redirects that lead to more of them.

    The mark names the host that the seed's redirects ended at.
    """
    entry = capture.entry
    context, is_marked, host = entry.context.partition(OF_SEED)
    if is_from_seed(entry.hops):
        host = _site(entry.url)
    elif not is_marked or context in LISTED_PAGES:
        return
    hosts = (host, _site(entry.seed))
    for number, link in enumerate(capture.links):
        marked = link.context + OF_SEED + host
        if link.context in LISTED_PAGES and _site(link.url) in hosts:
            capture.links[number] = replace(link, hop=Hop.MANIFEST, context=marked)
        elif link.context == LISTED_SITEMAP or (is_marked and link.hop is Hop.REDIRECT):
            # robots.txt may have named this sitemap first, and then its pages have no mark.
            capture.links[number] = replace(link, context=marked, variant="of-seed:")


def _is_followed(link: Link, guess: Entry, scope: Scope) -> bool:
    """Many sites redirect any unknown path to a front page, which may lie outside the scope."""
    return link.hop is Hop.REDIRECT and bool(
        _SITEMAP_WORD.search(target(link.url))
        or scope.place_of(link.url, guess.url, guess.seed).accepted
    )


def _is_own_page(capture: Capture) -> bool:
    """Whether a site gave one of its pages, and not an error, a file or a part of another page."""
    exchange = capture.original or capture.exchange
    if not (exchange and 200 <= exchange.status < 300 and "html" in exchange.mime):
        return False
    is_page = not (capture.entry.is_prerequisite or is_part_of_page(capture.hops))
    return is_page and capture.from_frontier and not capture.stand_in and capture.url[:4] == "http"


def _is_in_scope(entry: Entry, scope: Scope) -> bool:
    """The seed `/news/` may redirect to `/news`, which is not under its prefix."""
    is_seeds = is_from_seed(entry.hops) and is_respelling(entry.seed, entry.url)
    return is_seeds or scope.place_of(entry.url, entry.via, entry.seed).accepted


def _site(url: str) -> str:
    return hostname(url).removeprefix("www.")
