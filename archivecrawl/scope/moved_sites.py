"""Follows a national site whose front page redirects permanently to another domain."""

import re

from msgspec.structs import replace

from archivecrawl.common.urls import authority, origin, target
from archivecrawl.items import Capture, Entry, Hop
from archivecrawl.scope import seed_redirects
from archivecrawl.scope.language_credit import is_front_page
from archivecrawl.scope.policy import Scope

#: Starts the context of each redirect of a move, so that the next hop knows it in any worker.
_MOVING = "moving "
_FRONT_PAGE = re.compile(r"/(?:(?:index|default)\.\w+)?", re.IGNORECASE)


def is_moving(entry: Entry) -> bool:
    return entry.context.startswith(_MOVING)


def mark_move(capture: Capture, scope: Scope) -> None:
    """Marks the redirect of a national front page, and the redirects that follow from it."""
    entry = capture.entry
    begins = is_front_page(capture.url) and not capture.is_outside
    if not (begins or is_moving(entry)):
        return
    for number, link in enumerate(capture.accepted):
        if link.hop is not Hop.REDIRECT or not link.context.startswith("Location:"):
            continue
        if _carries_on(capture, link.url):
            # The target may have been fetched as a probe already, and must be read again.
            is_outside = not scope.place_of(link.url, capture.url, entry.seed).accepted
            capture.accepted[number] = replace(
                link,
                context=_MOVING + link.context,
                is_provisional=link.is_provisional or is_outside,
            )


def _carries_on(capture: Capture, location: str) -> bool:
    """Whether a redirect is a step of a move.

    A platform sends a closed account's visitors to its front page or its login, and the site has
    not moved to those.
    """
    is_permanent = capture.status in seed_redirects.PERMANENT_REDIRECTS
    if not seed_redirects.is_same_site(capture.url, location):
        return is_permanent
    old, new = (target(url).partition("?")[0] for url in (capture.url, location))
    if not capture.is_outside or _FRONT_PAGE.fullmatch(old) or old.rstrip("/") in new:
        return True
    return is_permanent and not _FRONT_PAGE.fullmatch(new)


def new_home(capture: Capture) -> list[str]:
    """The `+` lines for where a move ends. A deep path brings in only what is under it."""
    is_site = 200 <= capture.status < 300 and not capture.stand_in
    if not (is_site and capture.is_outside and is_moving(capture.entry)):
        return []
    came_by_front = is_front_page(capture.via) and authority(capture.via) == capture.entry.host
    home = f"{origin(capture.url)}/" if came_by_front else capture.url
    return [f"+{prefix}" for prefix in seed_redirects.prefixes_under(home)]
