"""Adaptive revisiting, after Heritrix 1: a URL that changes is fetched more often."""

import math
import re
from collections.abc import Mapping
from hashlib import sha1
from typing import Any

from archivecrawl.frontier.order import MAY_BOUNCE, PriorityOrder
from archivecrawl.frontier.store import MAX_BOUNCES
from archivecrawl.items import Capture, Entry, Exchange, Hop, Status
from archivecrawl.items.status import REDIRECTS, TEMPORARY_REDIRECTS
from archivecrawl.job.config.frontier import RevisitConfig
from archivecrawl.urls import seen_key

#: Larger payloads are compared as they are, whatever `revisit.ignore` says.
_MAX_COMPARED = 8_000_000
_NOT_TEXT = ("audio/", "font/", "image/", "video/")


class RevisitOrder(PriorityOrder):
    """A host may have more due than it can serve, so only the operator's rules rank a revisit."""

    def priority(self, entry: Entry) -> int:
        return max(super().priority(entry), self._by_rules(entry))

    def revisit(self, capture: Capture) -> float | None:
        if capture.status == Status.OUT_OF_SCOPE:
            return None
        entry, exchange = capture.entry, capture.exchange
        rules, history = capture.config.revisit, entry.history or {}
        if entry.payload is None:
            entry.priority = self._by_rules(entry)
        if exchange is None or capture.status == 429 or capture.status >= 500:
            # A failure says nothing of how often the page changes.
            return _within(history.get("interval", rules.min), rules)
        cached = history.get("cached", history.get("version"))
        version = cached if capture.status == 304 else _version(exchange, rules)
        changed = not history or version != history["version"]
        interval = next_interval(history.get("interval"), changed, capture.mime, rules)
        visits, versions = history.get("visits", 0) + 1, history.get("versions", 0) + changed
        entry.history = {"version": version, "visits": visits, "versions": versions}
        if capture.status not in (200, 304) and cached:
            entry.history["cached"] = cached
        if (alias := _alias(capture)) or capture.status in TEMPORARY_REDIRECTS:
            entry.url = alias or entry.url
            entry.history |= _bouncing(history, capture.ended, rules)
            # A loop is given up, but not for long: all of a site may be behind it.
            interval = interval if entry.history[MAY_BOUNCE] else rules.min
        entry.history["interval"] = interval
        capture.annotations += [] if changed else ["unchanged"]
        capture.annotations += [f"wt:{round(interval, 1)}s", f"{visits}vis", f"{versions}ver"]
        return interval


def _alias(capture: Capture) -> str:
    """Where it redirects, if to what counts as the same URL: with a session id, say."""
    targets = (link.url for link in capture.accepted if link.hop is Hop.REDIRECT)
    aliases = (url for url in targets if seen_key(url) == capture.entry.key)
    return next(aliases, "") if capture.status in REDIRECTS else ""


def _bouncing(history: Mapping[str, Any], now: float, rules: RevisitConfig) -> dict[str, Any]:
    """Counts the redirects that have come sooner after one another than visits may."""
    is_early = now - history.get("redirected", -math.inf) < rules.min
    bounces = history["bounces"] + 1 if is_early else 0
    return {"redirected": now, "bounces": bounces, MAY_BOUNCE: bounces < MAX_BOUNCES}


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
