"""Decides what a finished attempt means for its URL, its host and the network."""

import logging
from collections.abc import Callable

from msgspec.structs import replace

from archivecrawl.common.stand_ins.kinds import KINDS, REPEATED
from archivecrawl.common.status import PROBE, REDIRECTS, UNANSWERED
from archivecrawl.frontier.order import MAY_BOUNCE, Order
from archivecrawl.frontier.politeness import delays, health
from archivecrawl.frontier.politeness.repeats import REPEATED_TEXT, Repeats
from archivecrawl.frontier.stores.host_queue import HostQueue
from archivecrawl.frontier.stores.leases import Leases
from archivecrawl.items import DEAD_UNTIL, Capture, Disposition, Entry, Hop, Status

logger = logging.getLogger(__name__)

#: While the network is away, each host is tried at least this often.
_OUTAGE_RETRY_SECONDS = 30
#: More prerequisites in a row than this, and a plug-in must be keeping them from being met.
_MAX_PREREQUISITES = 50


class Outcomes:
    """Marks each URL as done, to be retried or to be revisited, and probes failing hosts."""

    def __init__(
        self, leases: Leases, order: Order, alert: Callable[[str], None], clock: Callable[[], float]
    ) -> None:
        self._leases = leases
        self._order = order
        self._alert = alert
        self._clock = clock
        self._network = health.Network()
        self._repeats = Repeats()

    def settle(self, capture: Capture, queue: HostQueue) -> None:
        """Finishes the URL, or requeues it and arranges for another attempt."""
        if capture.prerequisite and queue.prerequisite_count > _MAX_PREREQUISITES:
            capture.status = Status.OTHER_PREREQUISITE_FAILED
        if capture.status == Status.DEFERRED:
            self._put_back(capture, queue)
        elif not capture.started:
            self._complete(capture, queue)
        elif self._is_network_away(capture, queue):
            self._wait_for_network(capture, queue)
        else:
            self._count_attempt(capture, queue)

    def _is_network_away(self, capture: Capture, queue: HostQueue) -> bool:
        if not capture.is_lookup:
            self._network.observe(queue.host, capture)
        is_away = self._network.is_away(capture.ended, capture.config.retry.outage)
        return is_away and capture.status in UNANSWERED

    def _wait_for_network(self, capture: Capture, queue: HostQueue) -> None:
        """Only a URL that the host did serve can show that the network is there."""
        entry, host = capture.entry, queue.host
        self._put_back(capture, queue)
        wait = min(capture.config.retry.delay * 2 + 1, _OUTAGE_RETRY_SECONDS)
        host.back_off(capture.ended + wait)
        if not entry.is_prerequisite:
            if host.last_good and not queue.prerequisites:
                queue.prerequisites.append(entry.prerequisite(host.last_good, PROBE))
        elif not self._network.is_confirmed:
            self._network.is_confirmed = True
            self._alert("Many hosts fell silent at once. Waiting for the network to return.")

    def _count_attempt(self, capture: Capture, queue: HostQueue) -> None:
        entry, is_probe = capture.entry, capture.entry is queue.probe
        entry.attempts += 1
        # A probe with a history looks for a repeated page, and has no streak to end.
        seeks_repeat = is_probe and entry.history is not None
        ends_streak = is_probe and not seeks_repeat
        retry = delays.is_worth_retrying(capture) or (ends_streak and health.is_bad(capture))
        if retry and entry.attempts < capture.config.retry.attempts:
            self._retry(capture, queue)
        else:
            self._complete(capture, queue)
        if is_probe:
            capture.annotations.append(PROBE)
            if seeks_repeat:
                self._conclude_repeat(capture, queue)
            elif not capture.requeued:
                self._conclude_probe(capture, queue)
        elif not capture.is_lookup:
            host = queue.host
            probe = health.observe(host, capture) or self._repeats.observe(capture)
            if capture.stand_in:
                share = host.streak / health.streak_for_probe(host)
                host.back_off(capture.ended + delays.pause_after_refusal(capture, share))
            if probe and not queue.probe:
                queue.probe = probe
                queue.prerequisites.append(probe)

    def _put_back(self, capture: Capture, queue: HostQueue) -> None:
        capture.disposition = Disposition.REQUEUED
        queue.put_back(capture.entry)
        if capture.prerequisite:
            queue.require(capture.prerequisite)

    def _retry(self, capture: Capture, queue: HostQueue) -> None:
        entry = capture.entry
        capture.disposition = Disposition.REQUEUED
        due = capture.ended + delays.backoff(entry.attempts, capture.config.retry)
        if delays.holds_up_host(capture):
            queue.host.back_off(due)
        if not entry.is_prerequisite:
            self._leases.changes.requeued.append(replace(entry, due=due))

    def _complete(self, capture: Capture, queue: HostQueue) -> None:
        entry, changes = capture.entry, self._leases.changes
        wait = None
        if entry.is_prerequisite:
            queue.prerequisites = [other for other in queue.prerequisites if other is not entry]
            queue.probe = None if entry is queue.probe else queue.probe
            if entry.key and capture.is_answered:
                queue.mark_fetched(entry.key)
        else:
            queue.prerequisite_count = queue.prerequisite_count if capture.prerequisite else 0
            wait = None if entry.is_render else self._revisit(capture)
        if wait is not None:
            if (entry.history or {}).get(MAY_BOUNCE):
                changes.done.append((entry.key, entry.host, True))
            else:
                # Dismissing the entry first requeues it behind the URLs that are waiting.
                changes.dismissed.append((entry.key, entry.host, entry.hops))
            changes.requeued.append(replace(entry, attempts=0, due=self._clock() + wait))
        elif _may_come_again(capture):
            changes.dismissed.append((entry.key, entry.host, entry.hops))
        elif entry.key:
            changes.done.append((entry.key, entry.host, capture.status in REDIRECTS))

    def _revisit(self, capture: Capture) -> float | None:
        try:
            return self._order.revisit(capture)
        except Exception as error:
            logger.exception("The ordering policy failed on %s", capture.url)
            capture.annotations.append(f"err={type(error).__name__}")
            return None

    def _conclude_repeat(self, capture: Capture, queue: HostQueue) -> None:
        """From now on the page is known. The URLs that got it are fetched, and logged, again."""
        if capture.stand_in == REPEATED and (sought := capture.entry.history):
            self._leases.update_host_data(queue, {REPEATED_TEXT: sought[REPEATED_TEXT]})
        if capture.stand_in:
            self._requeue(self._repeats.take(queue.host.name))

    def _requeue(self, entries: list[Entry]) -> None:
        self._leases.changes.requeued += [replace(entry, attempts=0, due=0) for entry in entries]

    def _conclude_probe(self, capture: Capture, queue: HostQueue) -> None:
        host, is_refusal = queue.host, health.is_refusal(capture)
        if capture.status in UNANSWERED:
            self._leases.update_host_data(queue, {DEAD_UNTIL: capture.ended + health.DEAD_SECONDS})
            self._alert(
                f"{host.name} has stopped answering. Its queue fails untried. "
                "Once it is back, `archivecrawl patch` fetches what failed."
            )
        elif is_refusal or capture.entry.attempts > 1:
            # The host was at fault, so what it refused deserves another chance.
            self._requeue(host.suspects)
        else:
            host.false_alarms += 1
        host.streak, host.suspects = 0, []
        if is_refusal:
            self._leases.hold(queue, health.REFUSING, capture.ended + health.REFUSING_SECONDS)
            how = KINDS[capture.stand_in].noun if capture.stand_in in KINDS else capture.status
            self._alert(
                f"{host.name} has begun refusing us ({how}). Its queue is kept. "
                "Raise politeness.min_delay or ask its owner to let the crawler in, and then "
                "release the host or resume the job."
            )


def _may_come_again(capture: Capture) -> bool:
    """Whether a URL was rejected for how it was reached, so that another link may bring it in."""
    is_guess = capture.hops.endswith(Hop.SPECULATIVE)
    is_outside = capture.status == Status.OUT_OF_SCOPE and not capture.entry.is_seed
    return not capture.started and (is_guess or is_outside)
