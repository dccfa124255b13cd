"""Keeps a link that switches a site's skin or language from changing the rest of the crawl."""

from collections.abc import Mapping
from urllib.parse import unquote

from archivecrawl.common.recent import RecentSet
from archivecrawl.common.status import REDIRECTS
from archivecrawl.common.urls import resolve_header, target
from archivecrawl.fetch.cookies.preferences import (
    is_gate,
    is_preference,
    preferences_in,
    values_in,
)
from archivecrawl.items import Capture, Hop, is_from_seed, is_part_of_page

#: A preference is a word or a number. A longer value is more likely an id or a token.
_SHORT = 15
_LONGEST_NAMED = 100


class Switches:
    """Judges which requests go without the site's session, and which cookies are not kept."""

    def __init__(self) -> None:
        #: The preferences in the URLs of seeds and their redirects, which are the usual ones.
        self._usual = RecentSet()
        self._isolated = RecentSet()

    def isolates(self, capture: Capture) -> bool:
        """Whether the URL asks for another preference, which the server may keep in its session."""
        entry = capture.entry
        is_link = is_plain(capture) and not is_part_of_page(entry.hops.replace("X", "L"))
        if not (is_link and (named := preferences_in(entry.url))):
            return False
        named -= preferences_in(entry.seed)
        if all(f"{entry.host} {pair}" in self._usual for pair in named):
            return False
        # A redirect that leads back here is a cookie bounce, and needs its cookie.
        is_back = not self._isolated.add(entry.url) and entry.hops.endswith(Hop.REDIRECT)
        return not (is_back or is_gate(target(entry.url).partition("?")[0]))

    def note_seed(self, capture: Capture) -> None:
        for pair in preferences_in(capture.url):
            self._usual.add(f"{capture.entry.host} {pair}")


def is_plain(capture: Capture) -> bool:
    """Whether a page led to the URL. Seeds, logins and a spider's own requests are not judged."""
    entry = capture.entry
    is_asked_for = is_from_seed(entry.hops) or entry.is_prerequisite or entry.request_data
    return capture.from_frontier and not is_asked_for


def name_and_value(line: bytes) -> tuple[str, str]:
    name, _, value = line.decode("latin-1").partition(";")[0].partition("=")
    return name.strip(), value.strip()


def location_of(capture: Capture) -> str:
    if not capture.exchange or capture.status not in REDIRECTS:
        return ""
    return resolve_header(capture.exchange.header(b"location"), capture.url) or ""


def switching_cookies(
    capture: Capture, lines: list[bytes], held: Mapping[str, str], *, is_isolated: bool
) -> list[bytes]:
    """Those of a response's Set-Cookie lines that are a switch's. `held` is what the jar has."""
    entry, location = capture.entry, location_of(capture)
    is_redirected = entry.hops.endswith(Hop.REDIRECT)
    link = entry.via if is_redirected else entry.url
    is_bounce = location in (entry.url, link)
    is_needed = is_bounce or is_gate(target(entry.url))
    echoes, names_preference = values_in(link), bool(preferences_in(link))
    is_command = bool(location or "?" in entry.url) and not is_redirected

    def switches(name: str, value: str) -> bool:
        if is_gate(name) or held.get(name) == value:
            return False
        if is_preference(name) and len(value) <= _LONGEST_NAMED:
            return True
        if is_isolated:
            return True
        if is_needed:
            return False
        if unquote(value).strip('"').lower() in echoes and len(value) <= 2 * _SHORT:
            return True
        overwrites = is_command and name in held and len(held[name]) <= _SHORT
        return len(value) <= _SHORT and (names_preference or overwrites)

    return [line for line in lines if switches(*name_and_value(line))]


def without_session(header: bytes) -> bytes:
    """A Cookie header with only what a gate or a preference has set."""
    pairs = ((name_and_value(pair)[0], pair) for pair in header.split(b"; "))
    return b"; ".join(pair for name, pair in pairs if is_gate(name) or is_preference(name))
