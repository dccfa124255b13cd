"""Keeps the accounts of a host and its shapes, and says by them whether a link may be fetched.

A page yields if it has new text or media, or leads to a page or a file that has. If not, it is
barren. Barren pages run up a debt, for their shape and their host, and yields pay it off.

The links on pages that yield are as finite as the site's content, so far more of them may be
barren. They are left only where every page has one of their shape, as with "print this page", or
where their queries keep bringing nothing.
"""

from archivecrawl.frontier.traps.novelty import Novelty
from archivecrawl.frontier.traps.patience import (
    COMBINED,
    MONTH,
    NEXT_PAGE,
    USUAL,
    Account,
    patience_for,
)
from archivecrawl.frontier.traps.shapes import Learned, Shape
from archivecrawl.items import Entry

#: A shape is demoted at this part of its patience, and no sooner than after this many pages.
_DEMOTED_AT, _DEMOTED_AFTER = 1 / 8, 3
#: A page that yields earns its shape this. On a spent host it earns half the patience at most.
_EARNED = 20
#: What a shape may save up, as a multiple of its patience.
_MOST_SAVED = 2
#: Up to this multiple of its patience, a host goes on with one URL of each new shape.
_FIRST_LOOKS = 1.5
#: From this multiple of its patience, a host keeps only the shapes with this share of new pages.
_ONLY_RICH_SHAPES, _RICH = 1.25, 2 / 3
#: For `Shape.referrers`: its patience, as in `Patience`, and what a yield earns.
_REFERRERS, _REFERRER_EARNS = 2, 50
#: The patience of `Shape.days_of_empty_months`, as in `Patience`.
_EMPTY_MONTHS = 0.25
#: The links on pages that yield are sampled for ever, and at least this often.
_LONGEST_GAP = 64
#: An exact copy, far from any content, costs its host this many barren pages.
_COPY_COSTS = 4
#: A next page that says the same as another costs this many, as its listing has ended.
_REPEAT_COSTS = 5


class Accounting:
    """`unit` is the number of barren pages that a `Patience` of 1 stands for."""

    def __init__(self, unit: int, max_empty_months: int) -> None:
        self._unit = unit
        self._max_empty_months = max_empty_months

    def demotes(self, entry: Entry, shape: Shape) -> bool:
        if entry.is_demoted or shape.pages.debt < _DEMOTED_AFTER:
            return False
        return shape.pages.debt >= patience_for(entry).shape * self._unit * _DEMOTED_AT

    def allows(self, entry: Entry, shape: Shape, learned: Learned, *, is_listed: bool) -> bool:
        """Whether the link is within the patience, or is taken as a sample."""
        patience = patience_for(entry)
        if patience is MONTH and 0 < self._max_empty_months <= entry.barren_hops:
            return False
        most, most_for_host = patience.shape * self._unit, patience.host * self._unit
        host = learned.accounts.get(patience.account, Account())
        if not entry.barren_hops:
            # One long list of like pages may be a catalogue. Many lists of them are a program's.
            if is_listed and host.debt - max(shape.pages.debt, 0) < most_for_host:
                return True
            # A path's shape may take in several kinds of page, so its barren ones prove less.
            if "?" not in entry.url:
                return is_listed or self._allows_from_content(shape)
        is_poor = shape.new < shape.fetched * _RICH and shape.streak < 2
        is_last_in_line = is_poor and patience in (USUAL, COMBINED)
        if is_last_in_line and not host.allows(most_for_host * _ONLY_RICH_SHAPES):
            return False
        if not entry.barren_hops:
            if shape.pages.debt < patience.listed * self._unit:
                return is_listed or self._allows_from_content(shape)
            return shape.pages.allows(most, longest_gap=_LONGEST_GAP)
        if (days := shape.days_of_empty_months) and not days.allows(_EMPTY_MONTHS * self._unit):
            return False
        if shape.has_yielded or shape.pages.debt >= most:
            return shape.pages.allows(most)
        return host.allows(most_for_host * (1 if shape.fetched else _FIRST_LOOKS))

    def charge(self, entry: Entry, shape: Shape, learned: Learned, novelty: Novelty) -> None:
        """Counts a barren page."""
        patience = patience_for(entry)
        has_ended = patience is NEXT_PAGE and novelty is not Novelty.SELECTION
        shape.pages.debt += _REPEAT_COSTS if has_ended else 1
        host = learned.accounts.setdefault(patience.account, Account())
        host.debt += _COPY_COSTS if novelty is Novelty.COPY and entry.barren_hops > 1 else 1
        if not (entry.barren_hops or shape.counted.is_list(entry.via)):
            shape.referrers.debt += 1
        if entry.barren_hops and shape.days_of_empty_months:
            shape.days_of_empty_months.debt += 1

    def credit(self, entry: Entry, shape: Shape, learned: Learned) -> None:
        """Counts a page that yielded."""
        patience = patience_for(entry)
        most, referrers = patience.shape * self._unit, _REFERRERS * self._unit
        shape.has_yielded = True
        host = learned.accounts.get(patience.account, Account())
        is_spent = host.debt >= patience.host * self._unit
        earned = min(most / 2, _EARNED) if is_spent else _EARNED
        shape.pages.earn(earned, most, most * _MOST_SAVED)
        shape.referrers.earn(_REFERRER_EARNS, referrers, _REFERRER_EARNS * _MOST_SAVED)
        host.debt = max(host.debt - 1, 0)
        if entry.barren_hops and shape.days_of_empty_months:
            # Its month did not show it, so the days are searched as if there were no months.
            shape.days_of_empty_months = Account(debt=-most)

    def _allows_from_content(self, shape: Shape) -> bool:
        return shape.referrers.allows(_REFERRERS * self._unit, longest_gap=_LONGEST_GAP)
