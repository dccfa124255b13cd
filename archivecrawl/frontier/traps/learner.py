"""Learns from each finished URL what its shape yields, and judges each link as it leaves its queue.

A barren shape is first demoted, then sampled, and at last left. The store keeps what is left, and
a sample that yields brings it back.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass

from archivecrawl.common.recent import RecentSet
from archivecrawl.common.status import GONE, REDIRECTS
from archivecrawl.common.urls import authority
from archivecrawl.common.urls.actions import is_file
from archivecrawl.common.urls.shapes import has_shape
from archivecrawl.frontier.stores.host_queue import HostQueue
from archivecrawl.frontier.stores.leases import Leases
from archivecrawl.frontier.traps import calendars, sessions
from archivecrawl.frontier.traps.accounting import Accounting
from archivecrawl.frontier.traps.novelty import Novelty, SeenContent, with_repeated
from archivecrawl.frontier.traps.patience import COMBINED, patience_for
from archivecrawl.frontier.traps.shapes import HostShapes, Shape
from archivecrawl.items import (
    HISTORY,
    RENDERED,
    RETRIED,
    TOOL,
    Capture,
    Entry,
    Hop,
    Link,
    hop_count,
    is_embed,
    is_from_seed,
)
from archivecrawl.job.job import Job
from archivecrawl.job.state.amendments import BringBack, Leave
from archivecrawl.job.state.logs import LEFT

logger = logging.getLogger(__name__)

#: What `Traps.judge` says of a URL that is to wait at the back of its queue.
DEMOTED = "demoted"

#: An exact copy counts as this many barren hops.
_COPY_HOPS = 100
#: After so many new pages in a row, a shape's pages are judged quickly.
_ESTABLISHED = 8
#: Text that only a browser shows is not measured, so its links are trusted for this many hops.
_BROWSER_HOPS = 20
#: A host is saved when its changes weigh this much, or are this old. A new page weighs 1.
_SAVE_WEIGHT, _SAVE_SECONDS, _BARREN_WEIGHT = 128, 20, 8


@dataclass(slots=True)
class _Unsaved:
    since: float
    weight: int = 0


class Traps:
    """A frontier's knowledge of traps and tools. A fault in it leaves no URL."""

    def __init__(self, job: Job, leases: Leases, clock: Callable[[], float]) -> None:
        self._config = config = job.config.scope
        self._is_learning = config.learn_traps and config.max_identical_pages > 0
        self._accounting = Accounting(config.max_identical_pages, config.max_empty_months)
        self._leases = leases
        self._clock = clock
        self._seen = SeenContent()
        #: The URLs that were left lately, as `_left_mark` writes them.
        self._left = RecentSet()
        #: By host, the latest first.
        self._rulings: dict[str, list[Leave | BringBack]] = {}
        self._unsaved: dict[HostQueue, _Unsaved] = {}

    @property
    def fingerprint(self) -> str:
        """A text that changes whenever a setting does that URLs are left by."""
        config = self._config
        patience = config.max_identical_pages, config.max_empty_months
        return repr((config.learn_traps, *patience, config.histories))

    def overrule(self, ruling: Leave | BringBack) -> None:
        self._rulings.setdefault(ruling.host, []).insert(0, ruling)
        if isinstance(ruling, BringBack):
            self._leases.changes.recalled.append(ruling.host)

    def judge(self, entry: Entry, queue: HostQueue) -> str:
        """The rule that leaves the URL, as scope.log has it; `DEMOTED`; or empty to fetch it."""
        try:
            rule = self._judge(entry, queue) if _is_link(entry) else ""
        except Exception:
            logger.exception("Could not tell whether %s is a trap", entry.url)
            return ""
        if rule.startswith(LEFT):
            self._left.add(_left_mark(entry.url, is_barren=entry.barren_hops > 0))
        return rule

    def would_leave_again(self, link: Link, capture: Capture) -> bool:
        """Whether the URL was lately left, and this link to it is no better than that one."""
        if link.hop is not Hop.LINK or not self._left:
            return False
        if _left_mark(link.url, is_barren=False) in self._left:
            return True
        is_barren = bool(capture.barren_hops or link.hint.startswith((TOOL, HISTORY)))
        return is_barren and _left_mark(link.url, is_barren=True) in self._left

    def is_wary_of(self, queue: HostQueue) -> bool:
        """Whether the host has so many barren pages that each should count before the next goes."""
        accounts = queue.shapes.learned.accounts.values() if queue.shapes else ()
        return any(account.debt >= self._config.max_identical_pages for account in accounts)

    def learn(self, capture: Capture, queue: HostQueue) -> None:
        """Counts a finished URL, and sets the `barren_hops` of its links."""
        entry = capture.entry
        is_telling = not (capture.requeued or capture.stand_in or entry.is_render)
        try:
            if self._is_learning and is_telling and not entry.is_prerequisite:
                self._learn(capture, queue)
        except Exception:
            logger.exception("Could not tell whether %s is new", entry.url)
        capture.text_blocks = None

    def save(self, *, everything: bool = False) -> None:
        """Puts what was learned into the host data. That is large, so each change waits a while."""
        overdue = self._clock() - _SAVE_SECONDS
        for queue, unsaved in list(self._unsaved.items()):
            is_due = unsaved.weight >= _SAVE_WEIGHT or unsaved.since < overdue
            if everything or is_due or queue.is_ending:
                self._leases.update_host_data(queue, _shapes_of(queue).as_host_data())
                queue.has_unsaved_data = False
                del self._unsaved[queue]

    def _judge(self, entry: Entry, queue: HostQueue) -> str:
        for ruling in self._rulings.get(entry.host, ()):
            if has_shape(entry.url, ruling.shape):
                return f"{LEFT}operator:{ruling.shape}" if isinstance(ruling, Leave) else ""
        if self._config.learn_traps and entry.hint.startswith((TOOL, HISTORY)):
            is_wanted = self._config.histories and entry.hint.startswith(HISTORY)
            return "" if is_wanted else LEFT + entry.hint
        if not self._is_learning or _is_trusted(entry):
            return ""
        host = _shapes_of(queue)
        entry.is_presumed_new = host.presumes_new(entry.url)
        # A host has no accounts until it has had a barren page.
        if not host.learned.accounts:
            return ""
        if parameter := sessions.repeated_by(host.learned.sessions, self._seen, entry):
            return f"{LEFT}session:{parameter}"
        name, shape = host.shape(entry.url)
        if shape.days_of_empty_months and calendars.is_in_month_with_events(self._seen, entry):
            entry.barren_hops = 0
        if self._accounting.demotes(entry, shape):
            return DEMOTED
        is_listed = not entry.barren_hops and self._is_listed(entry, queue, name, shape)
        if self._accounting.allows(entry, shape, host.learned, is_listed=is_listed):
            return ""
        shape.has_left = True
        shape.judged.has_left = not (entry.barren_hops or is_listed)
        self._changed(queue, 1)
        return f"{LEFT}barren:{name}"

    def _is_listed(self, entry: Entry, queue: HostQueue, name: str, shape: Shape) -> bool:
        """Whether the link is one of many. A list's first few are recalled once that shows."""
        listing = f"{entry.via} lists {name}"
        if not shape.judged.is_list(entry.via):
            return self._seen.has(entry.host, listing)
        if shape.judged.has_left and self._seen.add(entry.host, listing):
            self._recall(queue)
        return True

    def _learn(self, capture: Capture, queue: HostQueue) -> None:
        entry, exchange = capture.entry, capture.original or capture.exchange
        if (entry.history or {}).get("visits", 1) > 1:
            # A page that is unchanged since its last visit is not barren for that.
            capture.barren_hops = 0
        elif exchange and 200 <= exchange.status < 300:
            if capture.text_blocks is None or is_embed(entry.hops):
                self._learn_from_file(capture, queue)
            elif not capture.was_presumed_new:
                self._learn_from_page(capture, queue)
            else:
                capture.barren_hops = 0
                _shapes_of(queue).count_presumed(entry.url)
                self._changed(queue, 0)
                self._credit_referrer(entry, queue)
        elif _is_without_content(capture) and _is_link(entry):
            self._count(entry, queue, _shapes_of(queue).shape(entry.url)[1], Novelty.REPEAT)

    def _learn_from_file(self, capture: Capture, queue: HostQueue) -> None:
        """A new file counts for the page that has it, unless it may be an export of that page."""
        entry = capture.entry
        novelty = self._seen.judge(capture, is_quick=True)[0]
        if _is_link(entry) and not _is_static_file(entry.url):
            self._count(entry, queue, _shapes_of(queue).shape(entry.url)[1], novelty)
        if novelty is Novelty.NEW:
            if entry.hops.endswith((Hop.EMBED, Hop.REDIRECT)) or is_file(entry.url):
                self._credit_referrer(entry, queue)
            capture.barren_hops = 0

    def _learn_from_page(self, capture: Capture, queue: HostQueue) -> None:
        entry, host = capture.entry, _shapes_of(queue)
        learned, shape = host.learned, host.shape(entry.url)[1]
        self._seen.restore(entry.host, learned.template)
        is_quick = shape.streak >= _ESTABLISHED or entry.is_presumed_new
        novelty, repeated = self._seen.judge(capture, is_quick=is_quick)
        is_new = novelty is Novelty.NEW
        if repeated:
            learned.template = with_repeated(learned.template, repeated)
        if sessions.learn(learned.sessions, self._seen, capture, is_new=is_new):
            self._recall(queue)
        self._count(entry, queue, shape, novelty)
        if novelty is Novelty.NUMBERS and patience_for(entry) is not COMBINED:
            capture.barren_hops = 0
            return
        if not is_new:
            capture.barren_hops += _COPY_HOPS if novelty is Novelty.COPY else 1
            return
        # Among endless choices of options, some bring up a new word. That speaks for no links.
        is_by_chance = shape.new * 2 < shape.fetched and patience_for(entry) is COMBINED
        capture.barren_hops = int(is_by_chance)
        if shape.fetched > 1:
            calendars.learn(host, self._seen, capture)
        if shape.fetched > 1 or entry.hops.endswith(Hop.REDIRECT):
            self._credit_referrer(entry, queue)

    def _count(self, entry: Entry, queue: HostQueue, shape: Shape, novelty: Novelty) -> None:
        shape.fetched += 1
        _shapes_of(queue).count_in_streak(entry.url, is_new=novelty is Novelty.NEW)
        if novelty is not Novelty.NEW:
            shape.streak = 0
            self._accounting.charge(entry, shape, _shapes_of(queue).learned, novelty)
            self._changed(queue, _BARREN_WEIGHT)
            return
        shape.new, shape.streak = shape.new + 1, shape.streak + 1
        # A shape's first page is new for its template alone.
        if shape.fetched > 1:
            self._credit(entry, queue, shape)
        self._changed(queue, 1)

    def _credit(self, entry: Entry, queue: HostQueue, shape: Shape) -> None:
        self._accounting.credit(entry, shape, _shapes_of(queue).learned)
        if shape.has_left:
            self._recall(queue)

    def _credit_referrer(self, entry: Entry, queue: HostQueue) -> None:
        """A barren page or a redirect that leads to new content has yielded after all."""
        is_redirected = entry.hops.endswith(Hop.REDIRECT)
        for page in {entry.loaded_by, entry.via} if entry.barren_hops or is_redirected else ():
            if authority(page) == entry.host:
                # How that page was reached is not known any more.
                referrer = Entry("", entry.host, 0, 0, page, via=page, barren_hops=_COPY_HOPS)
                self._credit(referrer, queue, _shapes_of(queue).shape(page)[1])
                self._changed(queue, 1)

    def _recall(self, queue: HostQueue) -> None:
        """Queues the host's left URLs again, to be judged anew."""
        for shape in _shapes_of(queue).learned.shapes.values():
            shape.has_left = False
        if queue.host.name not in (recalled := self._leases.changes.recalled):
            recalled.append(queue.host.name)

    def _changed(self, queue: HostQueue, weight: int) -> None:
        if queue not in self._unsaved:
            self._unsaved[queue] = _Unsaved(self._clock())
            queue.has_unsaved_data = True
        self._unsaved[queue].weight += weight


def _shapes_of(queue: HostQueue) -> HostShapes:
    if queue.shapes is None:
        queue.shapes = HostShapes(queue.host_data)
    return queue.shapes


def _left_mark(url: str, *, is_barren: bool) -> str:
    return f"{url} from a barren page" if is_barren else url


def _is_link(entry: Entry) -> bool:
    """Whether only a link asks for the URL: not the operator, a spider, or a page that needs it."""
    is_asked_for = is_from_seed(entry.hops) or entry.request_data or entry.hint == RETRIED
    return not (is_asked_for or entry.hops.rstrip("R").endswith(("E", "I", "P")))


def _is_trusted(entry: Entry) -> bool:
    """Whether the URL is fetched whatever its shape has yielded."""
    if entry.attempts or entry.history or _is_static_file(entry.url):
        return True
    return entry.hint == RENDERED and hop_count(entry.hops) <= _BROWSER_HOPS


def _is_static_file(url: str) -> bool:
    return "?" not in url and is_file(url)


def _is_without_content(capture: Capture) -> bool:
    """Whether it is gone, or redirects within its host. A failure says nothing of its shape."""
    if capture.status not in REDIRECTS:
        return capture.status in GONE
    return all(authority(link.url) == capture.entry.host for link in capture.links)
