"""Learns that a calendar's months show what their days hold, so that empty months' days are left.

Without that, each empty month would cost a fetch for every one of its days.
"""

from collections import Counter

from archivecrawl.common.urls import authority, target
from archivecrawl.frontier.traps.novelty import SeenContent
from archivecrawl.frontier.traps.patience import Account, is_dated
from archivecrawl.frontier.traps.shapes import HostShapes
from archivecrawl.items import Capture, Entry

_DAYS_IN_A_MONTH = 28


def learn(host: HostShapes, seen: SeenContent, capture: Capture) -> None:
    """Takes a page with new content, not the first of its shape. It may be a month with events."""
    entry = capture.entry
    if not is_dated(target(entry.url)):
        return
    links = {link.url for link in capture.accepted if authority(link.url) == entry.host}
    dated = [url for url in links if is_dated(target(url))]
    if len(dated) < _DAYS_IN_A_MONTH:
        return
    by_shape = Counter(host.shape(url)[0] for url in sorted(dated))
    name, days = by_shape.most_common(1)[0]
    shape = host.learned.shapes.get(name)
    if shape and days >= _DAYS_IN_A_MONTH and name != host.shape(entry.url)[0]:
        shape.days_of_empty_months = shape.days_of_empty_months or Account()
        for url in dated:
            seen.add(entry.host, _mark(url))


def is_in_month_with_events(seen: SeenContent, entry: Entry) -> bool:
    """A day may have been queued from its empty neighbour before its month was fetched."""
    return seen.has(entry.host, _mark(entry.url))


def _mark(url: str) -> str:
    return f"{url} has events in its month"
