"""The `importance` order: an online estimate of PageRank, in the manner of OPIC.

Each seed starts with one unit of cash, and a fetched page splits its cash among its links. The
store adds up what each queued URL is given, and ranks it by the logarithm of the sum.
"""

from archivecrawl.common.urls import seen_key
from archivecrawl.frontier.order import PriorityOrder
from archivecrawl.frontier.stores.protocol import DOUBLING, Changes, cash_priority
from archivecrawl.items import Capture, Entry, Hop

_SEED_CASH = 1.0
#: For a URL that no page gave any, such as a robots.txt or a spider's own request.
_UNLINKED_CASH = 2.0**-10
#: Keeps the priorities of a long chain of pages above those of demoted URLs.
_LEAST_CASH = 2.0**-40
#: By last hop, the doublings that put seeds ahead of links, and a page's parts ahead of both.
_AHEAD = {"": 32, Hop.EMBED: 64, Hop.REDIRECT: 64}


class ImportanceOrder(PriorityOrder):
    """Ranks URLs by their cash, which `Cash` adds. A point of the job's is worth a doubling."""

    point = DOUBLING
    demotion = 100 * DOUBLING

    def priority(self, entry: Entry) -> int:
        # A spider's request or a render comes with points of its own, which are scaled too.
        own = entry.priority * (self.point - 1)
        if entry.is_render:
            return own
        return own + (super().priority(entry) + _AHEAD.get(entry.hops[-1:], 0)) * self.point


class Cash:
    """Sums the cash that each URL is given between two checkpoints."""

    def __init__(self) -> None:
        self._given: dict[str, float] = {}
        #: The URLs that a link or a redirect gave to. No other hop moves a queued URL up.
        self._linked: set[str] = set()

    def split(self, capture: Capture) -> None:
        """Gives each of a page's distinct links an equal share of its cash."""
        urls = {link.url for link in capture.accepted} - {capture.url}
        if capture.requeued or not urls:
            return
        given = self._given
        share = max((capture.entry.cash or _UNLINKED_CASH) / len(urls), _LEAST_CASH)
        for url in urls:
            given[url] = given.get(url, 0) + share
        hops = (Hop.LINK, Hop.REDIRECT)
        self._linked |= urls.intersection(k.url for k in capture.accepted if k.hop in hops)

    def pay(self, changes: Changes) -> None:
        """Puts the sums into a checkpoint's changes.

        Only the store knows whether an added URL is new, so its sum goes both into its entry and
        into `credited`. The store credits before it adds, and so counts the sum once.
        """
        given, keys = self._given, {}
        for entry in changes.added:
            entry.cash = _SEED_CASH if entry.is_seed else given.get(entry.url, _UNLINKED_CASH)
            if entry.hops[-1:] not in _AHEAD and not entry.is_render:
                entry.priority += cash_priority(entry.cash)
            keys[entry.url] = entry.key
        for url in self._linked:
            key = keys.get(url) or seen_key(url)
            changes.credited[key] = changes.credited.get(key, 0) + given[url]
        self._given, self._linked = {}, set()
