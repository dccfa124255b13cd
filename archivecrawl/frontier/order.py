"""Ordering policies: which URLs go first, and which come round again."""

from archivecrawl.common.urls import UrlPattern
from archivecrawl.items import Capture, Entry, Hop
from archivecrawl.job.config.model import JobConfig

# What a page needs in order to replay should be captured while it still matches the page.
_URGENT_HOPS = ("", Hop.EMBED, Hop.REDIRECT)

#: A key of `Entry.history`: the URL redirected, and a redirect back to it makes it due at once.
MAY_BOUNCE = "may_bounce"
#: A key of `Entry.history`: when and how often this visit redirected, and the history before it.
BOUNCE = "bounce"


class Order:
    """Breadth first, with seeds, embeds and redirects ahead. The base of every other policy."""

    #: The priority that a minor link loses.
    point = 1
    #: The priority that an entry loses when it is demoted, and each time that it is left.
    demotion = 10

    def __init__(self, config: JobConfig) -> None:
        self.config = config

    def priority(self, entry: Entry) -> int:
        """Higher goes first, and among equals the oldest.

        Between hosts, each point is a second's head start: enough to go first, but never to
        starve another.
        """
        return int(entry.hops[-1:] in _URGENT_HOPS)

    def revisit(self, capture: Capture) -> float | None:
        """Seconds until a finished URL is fetched again; None for never.

        What is put in `capture.entry.history` will be there at the next visit.
        """
        return None


class PriorityOrder(Order):
    """Ranks URLs by pattern, hop type and sitemap priority."""

    def __init__(self, config: JobConfig) -> None:
        super().__init__(config)
        self._rules = [(UrlPattern(rule.pattern), rule) for rule in config.frontier.priorities]

    def priority(self, entry: Entry) -> int:
        return self._by_rules(entry) + self._by_discovery(entry)

    def _by_discovery(self, entry: Entry) -> int:
        """The priority for an entry's hop, and from its sitemap."""
        priority = super().priority(entry)
        if entry.sitemap_priority is not None:
            # The protocol's default is 0.5, which should neither help nor harm.
            share = min(max(entry.sitemap_priority, 0), 1) - 0.5
            priority += round(share * self.config.frontier.sitemap_weight)
        return priority

    def _by_rules(self, entry: Entry) -> int:
        priority = 0
        for pattern, rule in self._rules:
            by_hop = not rule.hop or (entry.hops and entry.hops[-1] in rule.hop)
            if by_hop and pattern.search(entry.url):
                priority += rule.priority
        return priority
