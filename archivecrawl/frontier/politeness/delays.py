"""How long to wait: between fetches from a host, and before another attempt at a URL."""

from email.utils import mktime_tz, parsedate_tz

from archivecrawl.common.stand_ins.kinds import REFUSING_KINDS
from archivecrawl.common.status import NOT_TLS, RETRIED
from archivecrawl.frontier.stores.protocol import HostState
from archivecrawl.items import Capture, Status
from archivecrawl.job.config.frontier import PolitenessConfig, RetryConfig

#: These failures delay the whole host. After any other, only the URL waits.
_HOST_WAITS = frozenset({Status.DNS_FAILED, Status.CONNECT_FAILED, 429})


def delay_after(capture: Capture) -> float:
    return delay_for(load_of(capture), capture.config.politeness)


def load_of(capture: Capture) -> float:
    """How long a fetch kept its server busy. We chose how long a stream's sample took."""
    return 0 if capture.exchange and capture.exchange.is_sample else capture.ended - capture.started


def due_under(rules: PolitenessConfig, host: HostState) -> float:
    """When a host's waits end by today's settings, whichever held at its last fetch."""
    delay = max(delay_for(host.last_took, rules), rules.honoured(host.crawl_delay))
    return max(host.last_ended and host.last_ended + delay, host.closed_until, host.backoff_until)


def delay_for(took: float, rules: PolitenessConfig) -> float:
    """Heritrix's delay: a multiple of the fetch's duration, within bounds."""
    return max(rules.min_delay, min(took * rules.delay_factor, rules.max_delay))


def retry_after(capture: Capture) -> float:
    """The wait that a 429 or a 503 asked for, up to the cap."""
    if capture.status not in (429, 503) or not capture.exchange:
        return 0
    value = capture.exchange.header(b"retry-after").decode("latin-1")
    if value.isdecimal():
        asked = float(value)
    elif (until := _timestamp(value)) is not None:
        # By the server's own clock, if it says what that shows.
        date = capture.exchange.header(b"date").decode("latin-1")
        asked = until - (_timestamp(date) or capture.ended)
    else:
        return 0
    return max(0, min(asked, capture.config.politeness.max_retry_after))


def pause_after_refusal(capture: Capture, share: float) -> float:
    """The wait after a check, a block or a maintenance page; 0 after any other answer.

    `share` is how far the host's streak is on its way to a probe. The wait grows with it, but only
    by `retry.delay` in all, since a site may guard a great many URLs and serve the rest.
    """
    if capture.stand_in not in REFUSING_KINDS:
        return 0
    return delay_after(capture) + capture.config.retry.delay * min(share, 1)


def is_worth_retrying(capture: Capture) -> bool:
    # Such a port will not start to speak TLS, and its `http:` URLs wait in the same queue.
    if capture.status == Status.CONNECT_FAILED and f"err={NOT_TLS}" in capture.annotations:
        return False
    # Any 5xx for robots.txt closes its whole host, so each deserves another try.
    server_error = capture.entry.is_prerequisite and 500 <= capture.status < 600
    return capture.status in RETRIED or server_error


def holds_up_host(capture: Capture) -> bool:
    return capture.status in _HOST_WAITS or capture.entry.is_prerequisite


def backoff(failures: int, rules: RetryConfig) -> float:
    return min(rules.delay * 2.0 ** min(failures - 1, 40), max(rules.max_delay, rules.delay))


def _timestamp(http_date: str) -> float | None:
    try:
        parsed = parsedate_tz(http_date)
        return mktime_tz(parsed) if parsed else None
    except (ValueError, OverflowError):
        return None
