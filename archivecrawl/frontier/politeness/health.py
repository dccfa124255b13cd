"""Tells a host that refuses us, or has died, from a few bad pages; and both from a lost network.

After a streak of bad outcomes a host is probed: a URL that it did serve is fetched again.
"""

from archivecrawl.common.stand_ins.kinds import KINDS, PARKED, REFUSING_KINDS
from archivecrawl.common.stand_ins.recognition import recognise
from archivecrawl.common.status import PROBE, REFUSALS, TRY_LATER, UNANSWERED
from archivecrawl.frontier.stores.protocol import HostState
from archivecrawl.items import Capture, Entry

#: Why a host that refuses us is held, and how long until it is tried again.
REFUSING = "refusing"
REFUSING_SECONDS = 3600
#: How long the URLs of a dead host fail untried.
DEAD_SECONDS = 600

_MIN_STREAK = 8
_MIN_SUSPECTS = 3
_MAX_DOUBLINGS = 4
_MAX_PROBE_BYTES = 1_000_000
_SILENT_HOSTS = 5
_SAMPLE_EVERY = 4
_MAX_SAMPLE_BYTES = 4000


def is_refusal(capture: Capture) -> bool:
    return capture.status in REFUSALS or capture.stand_in in REFUSING_KINDS


def is_bad(capture: Capture) -> bool:
    return is_refusal(capture) or capture.status in UNANSWERED


def may_run_ahead(host: HostState, capture: Capture, unfinished: int) -> bool:
    """Whether a host may be fetched from again before this capture has been read.

    With no delay, dozens of checks could be fetched before the first is known for one. So while
    a host's responses pile up, a few of its small pages are looked at here.
    """
    if host.streak:
        return False
    is_sampled = unfinished % _SAMPLE_EVERY == 0 and capture.size <= _MAX_SAMPLE_BYTES
    exchange = capture.exchange if is_sampled else None
    return not (exchange and recognise(exchange, capture.url) in REFUSING_KINDS)


def streak_for_probe(host: HostState) -> int:
    return _MIN_STREAK << min(host.false_alarms, _MAX_DOUBLINGS)


def observe(host: HostState, capture: Capture) -> Entry | None:
    """Counts an attempt. Returns a probe if one is called for."""
    entry = capture.entry
    if not is_bad(capture):
        # A page waits for extraction, so it may finish after a refusal that came later.
        if capture.ended >= host.failed_at:
            host.streak, host.suspects = 0, []
            if host.held == REFUSING and not entry.is_prerequisite:
                host.held = ""
        repeatable = entry.request_data is None and capture.size < _MAX_PROBE_BYTES
        # A block often spares robots.txt, so any other URL makes a better probe.
        if repeatable and not (entry.is_prerequisite and host.last_good):
            host.last_good = entry.url
        return None
    if entry.is_prerequisite:
        return None
    host.streak, host.failed_at = host.streak + 1, capture.started
    if all(suspect.key != entry.key for suspect in host.suspects):
        host.suspects.append(entry)
    needed = streak_for_probe(host)
    if host.streak >= needed and len(host.suspects) >= _MIN_SUSPECTS and host.last_good:
        return entry.prerequisite(host.last_good, PROBE)
    del host.suspects[:-needed]
    return None


def deserves_alert(capture: Capture) -> bool:
    """Whether a URL's last attempt says something of its host that the operator can act on."""
    is_parked_seed = capture.stand_in == PARKED and capture.settles_seed
    return capture.status in TRY_LATER or capture.stand_in in REFUSING_KINDS or is_parked_seed


def given_up(capture: Capture) -> str:
    """The alert for a URL whose last attempt got "try later", or a stand-in."""
    if kind := KINDS.get(capture.stand_in):
        return (
            f"{capture.entry.host} gave {kind.noun} in place of {capture.url}, which is not "
            f"captured, as others may not be. {kind.advice}"
        )
    if capture.status == 429:
        advice = "It limits our rate: raise politeness.min_delay for it or ask its owner, and then"
    else:
        advice = "It is down or overloaded, or keeps crawlers out. Once it answers,"
    return (
        f"{capture.entry.host} answered {capture.status} to the last attempt at {capture.url}, "
        f"which has failed, as others may. {advice} run `archivecrawl patch` to fetch them."
    )


class Network:
    """The network is away while many hosts that had been answering are silent, and none answers."""

    def __init__(self) -> None:
        self._silent: set[str] = set()
        self._since = 0.0
        #: A probe has failed too, so the silent hosts do not just each have a bad page.
        self.is_confirmed = False

    def observe(self, host: HostState, capture: Capture) -> None:
        if capture.is_answered:
            self._silent.clear()
            self._since, self.is_confirmed = 0, False
        elif capture.status in UNANSWERED and host.last_good and not self._since:
            self._silent.add(host.name)
            if len(self._silent) >= _SILENT_HOSTS:
                self._since = capture.ended

    def is_away(self, now: float, max_seconds: float) -> bool:
        return bool(self._since) and now - self._since < max_seconds
