"""Notices a host that has begun to give one and the same page for every URL, in unknown words.

Many ordinary pages are alike, so likeness only calls for a probe. The page is taken for a stand-in
once a URL that had another page gives it too.
"""

from dataclasses import dataclass, field

from archivecrawl.common.stand_ins.outline import html_of, outline_of
from archivecrawl.common.status import PROBE
from archivecrawl.items import Capture, Entry

#: The key of such a page's fingerprint: in `host_data` once it is known, and in a probe's history.
REPEATED_TEXT = "repeated-text"

_MIN_DISTINCT_PAGES = 4
_MIN_REPEATS = 5
_MAX_DOUBLINGS = 8
_MAX_BYTES = 32_000
_MAX_LINKS = 15
_MIN_WORDS = 3
_MAX_HOSTS = 10_000


def is_repeated(capture: Capture) -> bool:
    """Whether this is the page that stands in for its host, or that its probe looks for."""
    sought = capture.entry.history if capture.entry.context == PROBE else None
    text = (sought or capture.host_data).get(REPEATED_TEXT)
    return text is not None and text == _fingerprint(capture)


@dataclass(slots=True)
class _Host:
    distinct_pages: int = 0
    #: The latest page's URL and its fingerprint or digest; and a URL that gave another page.
    url: str = ""
    text: str = ""
    witness: str = ""
    repeats: list[Entry] = field(default_factory=list)
    probes: int = 0


class Repeats:
    """Follows each host's run of like pages."""

    def __init__(self) -> None:
        self._hosts: dict[str, _Host] = {}

    def observe(self, capture: Capture) -> Entry | None:
        """Takes a finished attempt, and returns a probe if its archived page calls for one."""
        entry = capture.entry
        is_page = capture.status == 200 and capture.mime == "text/html" and not capture.stand_in
        is_ordinary = not (entry.request_data or entry.hops.endswith(("P", "I", "X", "R")))
        if not (is_page and is_ordinary and capture.record):
            return None
        if (host := self._hosts.get(entry.host)) is None:
            if len(self._hosts) >= _MAX_HOSTS:
                del self._hosts[next(iter(self._hosts))]
            host = self._hosts[entry.host] = _Host()
        text = _fingerprint(capture)
        if (text or capture.digest) != host.text:
            host.distinct_pages += 1
            host.witness, host.text, host.repeats = host.url, text or capture.digest, []
        host.url = entry.url
        if not text or host.distinct_pages <= _MIN_DISTINCT_PAGES or host.probes > _MAX_DOUBLINGS:
            return None
        host.repeats.append(entry)
        if len(host.repeats) != _MIN_REPEATS * 2**host.probes:
            return None
        host.probes += 1
        probe = entry.prerequisite(host.witness, PROBE)
        probe.history = {REPEATED_TEXT: text}
        return probe

    def take(self, host: str) -> list[Entry]:
        """The entries that got the repeated page before it was known."""
        return known.repeats if (known := self._hosts.pop(host, None)) else []


def _fingerprint(capture: Capture) -> str:
    """Empty unless the page is small, has some words, and links to one other page at most."""
    if not capture.exchange or capture.size > _MAX_BYTES or len(capture.links) > _MAX_LINKS:
        return ""
    if capture.links_to_pages(2):
        return ""
    outline = outline_of(html_of(capture.exchange), capture.url)
    if not outline or len(outline.links) > 1:
        return ""
    if len(f"{outline.headings} {outline.body}".split()) < _MIN_WORDS:
        return ""
    return outline.fingerprint(capture.url)
