"""Adaptive revisiting, after Heritrix 1: a URL that changes is fetched more often."""

import re
from hashlib import sha1

from archivecrawl.frontier.order import PriorityOrder
from archivecrawl.items import Capture, Exchange, Status
from archivecrawl.job.config.frontier import RevisitConfig

#: Larger payloads are compared as they are, whatever `revisit.ignore` says.
_MAX_COMPARED = 8_000_000
_NOT_TEXT = ("audio/", "font/", "image/", "video/")


class RevisitOrder(PriorityOrder):
    def revisit(self, capture: Capture) -> float | None:
        if capture.status == Status.OUT_OF_SCOPE:
            return None
        rules, history = capture.config.revisit, dict(capture.entry.history or {})
        exchange = capture.exchange
        if exchange is None or capture.status == 429 or capture.status >= 500:
            # A failure says nothing of how often the page changes.
            return _within(history.get("interval", rules.min), rules)
        version = history.get("version") if capture.status == 304 else _version(exchange, rules)
        changed = not history or version != history["version"]
        interval = next_interval(history.get("interval"), changed, capture.mime, rules)
        visits, versions = history.get("visits", 0) + 1, history.get("versions", 0) + changed
        capture.entry.history = {
            "interval": interval,
            "version": version,
            "visits": visits,
            "versions": versions,
        }
        capture.annotations += [] if changed else ["unchanged"]
        capture.annotations += [f"wt:{round(interval, 1)}s", f"{visits}vis", f"{versions}ver"]
        return interval


def next_interval(interval: float | None, changed: bool, mime: str, rules: RevisitConfig) -> float:
    if interval is not None:
        return _within(interval / rules.factor if changed else interval * rules.factor, rules)
    by_type = RevisitConfig().initial_by_type | rules.initial_by_type
    closest = max((start for start in by_type if mime.startswith(start.lower())), key=len)
    return _within(rules.initial or by_type[closest], rules)


def _within(interval: float, rules: RevisitConfig) -> float:
    return max(rules.min, min(interval, rules.max))


def _version(exchange: Exchange, rules: RevisitConfig) -> str:
    """What stays the same for as long as the page does. It is used for nothing else."""
    digest = exchange.payload.digest
    is_text = not exchange.mime.startswith(_NOT_TEXT) and exchange.payload.size <= _MAX_COMPARED
    # gzip carries a timestamp, so a compressed page is compared by what is inside.
    if is_text and (rules.ignore or exchange.header(b"content-encoding")):
        content = exchange.content(_MAX_COMPARED + 1)
        if len(content) <= _MAX_COMPARED:
            text = content.decode(errors="surrogateescape")
            for pattern in rules.ignore:
                text = re.sub(pattern, " ", text)
            digest = sha1(text.encode(errors="surrogateescape"), usedforsecurity=False).hexdigest()
    return f"{exchange.status} {exchange.header(b'location').decode('latin-1')} {digest}"
