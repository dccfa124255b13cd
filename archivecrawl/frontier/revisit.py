"""Adaptive revisiting, after Heritrix 1: a URL that changes is fetched more often."""

from functools import cache
from hashlib import sha1
from typing import Any

from archivecrawl.common.status import REDIRECTS, TEMPORARY_REDIRECTS
from archivecrawl.common.urls.patterns import GIVEN_UP, BoundedPattern
from archivecrawl.frontier.order import BOUNCE, MAY_BOUNCE, PriorityOrder
from archivecrawl.frontier.stores.protocol import MAX_BOUNCES
from archivecrawl.items import Capture, Entry, Exchange, Hop, Status
from archivecrawl.job.config.frontier import RevisitConfig

#: Larger payloads are compared as they are, whatever `revisit.ignore` says.
_MAX_BYTES = 8_000_000
_NOT_TEXT = ("audio/", "font/", "image/", "video/")


class RevisitOrder(PriorityOrder):
    """Revisits each URL at an interval that adapts to how often it changes.

    A host may have more due than it can serve, so only the operator's rules rank a revisit.
    """

    def priority(self, entry: Entry) -> int:
        return self._by_rules(entry) + max(self._by_discovery(entry), 0)

    def revisit(self, capture: Capture) -> float | None:
        if capture.status == Status.OUT_OF_SCOPE:
            return None
        entry, exchange, rules = capture.entry, capture.exchange, capture.config.revisit
        history = entry.history or {}
        # The alias URL and MAY_BOUNCE applied only to this fetch.
        entry.url = history.pop("url", entry.url)
        history.pop(MAY_BOUNCE, None)
        if entry.request_data is None:
            entry.priority = self._by_rules(entry)
        if exchange is None or capture.stand_in or capture.status == 429 or capture.status >= 500:
            # A failure says nothing of how often the page changes.
            return _within(history.get("interval", rules.min), rules)

        bounce = history.pop(BOUNCE, None)
        if bounce and capture.ended - bounce["at"] >= rules.min:
            bounce = None
        # A visit that bounces is one visit, and its last answer is what counts.
        earlier = bounce["earlier"] if bounce else history
        entry.history = now = _after_visit(earlier, capture, exchange)
        if (alias := _alias(capture)) or capture.status in TEMPORARY_REDIRECTS:
            count = bounce["count"] + 1 if bounce else 0
            now[BOUNCE] = {"at": capture.ended, "count": count, "earlier": earlier}
            now[MAY_BOUNCE] = count < MAX_BOUNCES
            if not now[MAY_BOUNCE]:
                # A loop is given up, but not for long: all of a site may be behind it.
                now["interval"] = rules.min
            elif alias:
                now["url"], entry.url = entry.url, alias

        interval: float = now["interval"]
        capture.annotations += ["unchanged"] * (now["versions"] == earlier.get("versions"))
        capture.annotations.append(f"wt:{round(interval, 1)}s")
        capture.annotations += [f"{now['visits']}vis", f"{now['versions']}ver"]
        return interval


def _after_visit(history: dict[str, Any], capture: Capture, exchange: Exchange) -> dict[str, Any]:
    rules = capture.config.revisit
    cached = history.get("cached", history.get("version"))
    version = cached if capture.status == 304 else _version(capture, exchange)
    changed = not history or version != history["version"]
    after = {
        "interval": next_interval(history.get("interval"), changed, capture.mime, rules),
        "version": version,
        "visits": history.get("visits", 0) + 1,
        "versions": history.get("versions", 0) + changed,
    }
    # A later 304 will stand for the last 200.
    return after | {"cached": cached} if cached and capture.status not in (200, 304) else after


def _alias(capture: Capture) -> str:
    """The redirect's target, if that counts as the same URL: with a session id added, say."""
    redirects = (link for link in capture.accepted if link.hop is Hop.REDIRECT)
    aliases = (link.url for link in redirects if capture.entry.key_for(link) == capture.entry.key)
    return next(aliases, "") if capture.status in REDIRECTS else ""


def next_interval(interval: float | None, changed: bool, mime: str, rules: RevisitConfig) -> float:
    if interval is not None:
        return _within(interval / rules.factor if changed else interval * rules.factor, rules)
    by_type = RevisitConfig().initial_by_type | rules.initial_by_type
    closest = max((start for start in by_type if mime.startswith(start.lower())), key=len)
    return _within(rules.initial or by_type[closest], rules)


def _within(interval: float, rules: RevisitConfig) -> float:
    return max(rules.min, min(interval, rules.max))


def _version(capture: Capture, exchange: Exchange) -> str:
    """A fingerprint that stays the same while the page does. Only revisiting uses it."""
    rules, digest = capture.config.revisit, exchange.payload.digest
    is_text = not exchange.mime.startswith(_NOT_TEXT) and exchange.payload.size <= _MAX_BYTES
    # gzip carries a timestamp, so a compressed page is compared by what is inside.
    if is_text and (rules.ignore or exchange.header(b"content-encoding")):
        content = exchange.content(_MAX_BYTES + 1)
        if len(content) <= _MAX_BYTES:
            text = content.decode(errors="surrogateescape")
            try:
                for pattern in rules.ignore:
                    text = _ignored(pattern).sub(" ", text, capture.url)
            except TimeoutError:
                capture.annotations.append(f"ignore:{GIVEN_UP}")
            digest = sha1(text.encode(errors="surrogateescape"), usedforsecurity=False).hexdigest()
    return f"{exchange.status} {exchange.header(b'location').decode('latin-1')} {digest}"


@cache
def _ignored(pattern: str) -> BoundedPattern:
    return BoundedPattern(pattern, "Such pages are compared with nothing more left out.")
