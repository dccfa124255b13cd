"""Adaptive revisiting, after Heritrix 1: a URL that changes is fetched more often."""

from functools import cache
from hashlib import sha1
from typing import Any

from archivecrawl.common.main_content import ContentKind
from archivecrawl.common.status import REDIRECTS, TEMPORARY_REDIRECTS
from archivecrawl.common.urls import target
from archivecrawl.common.urls.patterns import GIVEN_UP, BoundedPattern
from archivecrawl.frontier.news import News, news_in
from archivecrawl.frontier.order import BOUNCE, MAY_BOUNCE, PriorityOrder
from archivecrawl.frontier.stores.protocol import MAX_BOUNCES
from archivecrawl.items import LISTED_SITEMAP, Capture, Entry, Exchange, Hop, Status, is_from_seed
from archivecrawl.job.config.frontier import RevisitConfig

#: Larger payloads are compared as they are, whatever `revisit.ignore` says.
_MAX_BYTES = 8_000_000
_MEDIA = ("audio/", "image/", "video/")
_NOT_TEXT = (*_MEDIA, "font/")
_GONE_FOR_GOOD = (301, 308, 404, 410)
#: Starts a version that was taken of the main content.
_BY_CONTENT = "content "
#: The keys of a history that only a readable response renews.
_OF_CONTENT = ("kind", "stories", "newest", "news_at")
#: Starts the key of a single visit to a story that a feed says has been updated.
_UPDATED = "updated:"
_OF_ROBOTS = "robots/sitemap"
#: The priority of polls and new stories. It is the same, so that neither starves the other.
_AHEAD = 20
#: That of the recent stories in a feed at its first visit, which may be a thousand.
_RECENT = 15
#: A feed is polled no more often than this share of the time since its last story.
_SHARE_OF_QUIET = 0.02


class RevisitOrder(PriorityOrder):
    """Revisits each URL at an interval that adapts to how often it changes.

    A host may have more due than it can serve, so only the operator's rules rank a revisit.
    With `revisit.poll`, feeds, front pages and their new stories go ahead.
    """

    def priority(self, entry: Entry) -> int:
        # Only a fetch shows whether a sitemap is one of news, and that must not wait for a backlog.
        may_be_feed = entry.context == _OF_ROBOTS or (
            entry.context.startswith(LISTED_SITEMAP) and "news" in target(entry.url)
        )
        ahead = _AHEAD if may_be_feed and self.config.revisit.poll else 0
        return self._by_rules(entry) + max(self._by_discovery(entry), 0) + ahead

    def revisit(self, capture: Capture) -> float | None:
        if capture.status == Status.OUT_OF_SCOPE or capture.entry.key.startswith(_UPDATED):
            return None
        entry, exchange, rules = capture.entry, capture.exchange, capture.config.revisit
        history = entry.history or {}
        # The alias URL and MAY_BOUNCE applied only to this fetch.
        entry.url = history.pop("url", entry.url)
        history.pop(MAY_BOUNCE, None)
        was_urgent = bool(rules.poll) and entry.priority - self._by_rules(entry) > _AHEAD / 2
        self._rank(entry, rules)
        if exchange is None or capture.stand_in or capture.status == 429 or capture.status >= 500:
            # A failure says nothing of how often the page changes.
            if _is_polled(entry, rules):
                return max(_poll_interval(entry, capture.ended, rules), rules.min)
            return _within(history.get("interval", rules.min), rules)

        bounce = history.pop(BOUNCE, None)
        if bounce and capture.ended - bounce["at"] >= rules.min:
            bounce = None
        # A visit that bounces is one visit, and its last answer is what counts.
        earlier = bounce["earlier"] if bounce else history
        content = capture.main_content
        news = news_in(content, earlier, capture.ended) if content else None
        entry.history = now = _after_visit(earlier, capture, exchange, news)
        self._rank(entry, rules)
        capture.urgent = _urgent(capture, news, was_urgent=was_urgent)
        if _is_polled(entry, rules):
            now["interval"] = _poll_interval(entry, capture.ended, rules)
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
        retires = BOUNCE not in now and _is_finished(capture, now)
        capture.annotations.append("retired" if retires else f"wt:{round(interval, 1)}s")
        capture.annotations += [f"{now['visits']}vis", f"{now['versions']}ver"]
        return None if retires else interval

    def _rank(self, entry: Entry, rules: RevisitConfig) -> None:
        if entry.request_data is None:
            entry.priority = self._by_rules(entry) + _AHEAD * _is_polled(entry, rules)


def _after_visit(
    history: dict[str, Any], capture: Capture, exchange: Exchange, news: News | None
) -> dict[str, Any]:
    rules, content = capture.config.revisit, capture.main_content
    cached = history.get("cached", history.get("version"))
    by_content = _content_version(capture, exchange)
    # An earlier version that was taken of the bytes can only be compared with the bytes.
    if by_content and str(history.get("version")).startswith(_BY_CONTENT):
        has_stories = bool(news and news.new and "stories" in history)
        version, changed = by_content, by_content != history["version"] or has_stories
    else:
        by_bytes: Any = cached if capture.status == 304 else _version(capture, exchange)
        version, changed = by_content or by_bytes, not history or by_bytes != history["version"]
    after = {
        "interval": next_interval(history.get("interval"), changed, capture.mime, rules),
        "version": version,
        "visits": history.get("visits", 0) + 1,
        "versions": history.get("versions", 0) + changed,
        "unchanged": 0 if changed else history.get("unchanged", 0) + 1,
    }
    if content and news:
        after |= {"kind": _kind(capture.entry, content.kind, news).value, **news.memory}
        if news.memory:
            after["news_at"] = _news_at(history, news, capture.ended)
    elif capture.status != 200:
        # A feed that is missing for a while is still a feed.
        after |= {name: history[name] for name in _OF_CONTENT if name in history}
    # A later 304 will stand for the last 200.
    return after | {"cached": cached} if cached and capture.status not in (200, 304) else after


def _kind(entry: Entry, kind: ContentKind, news: News) -> ContentKind:
    """A page's feed that has never had an item is that of its comments, and is part of it.

    WordPress has one for each post, and polling them all would leave no time for the stories.
    """
    is_of_page = not (_is_sites_own(entry) or entry.context.startswith(LISTED_SITEMAP))
    is_unused = kind is ContentKind.FEED and not news.memory["stories"]
    return ContentKind.ARTICLE if is_unused and is_of_page else kind


def _is_sites_own(entry: Entry) -> bool:
    """Whether it is a seed, or is named by a seed's page or by robots.txt."""
    is_next_to_seed = is_from_seed(entry.hops.rstrip(Hop.REDIRECT)[:-1])
    is_listed = entry.context.startswith(LISTED_SITEMAP)
    return entry.context == _OF_ROBOTS or (is_next_to_seed and not is_listed)


def _news_at(history: dict[str, Any], news: News, now: float) -> float:
    """When a page last had a new story. At its first visit, only a feed's dates can tell."""
    if "news_at" not in history:
        return min(float(news.memory["newest"]), now) or now
    return now if news.new or news.updated else float(history["news_at"])


def _is_polled(entry: Entry, rules: RevisitConfig) -> bool:
    kind = (entry.history or {}).get("kind")
    is_front = kind == ContentKind.LIST and is_from_seed(entry.hops)
    return bool(rules.poll) and (kind == ContentKind.FEED or is_front)


def _poll_interval(entry: Entry, now: float, rules: RevisitConfig) -> float:
    """A site may have a feed for each of thousands of tags, so the quiet ones are asked less.

    Its front page and main feeds are few, and must bring a weekly paper's next story soon too.
    """
    quiet: float = now - (entry.history or {}).get("news_at", now)
    longest = rules.min if _is_sites_own(entry) else rules.max
    return max(rules.poll, min(quiet * _SHARE_OF_QUIET, longest))


def _is_finished(capture: Capture, history: dict[str, Any]) -> bool:
    """Whether the URL retires. Lists and feeds never do, nor what the operator asked for."""
    entry, limit = capture.entry, capture.config.revisit.retire_after
    if (
        not 0 < limit <= history["unchanged"]
        or is_from_seed(entry.hops)
        or target(entry.url) == "/"
    ):
        return False
    if kind := history.get("kind"):
        return bool(kind == ContentKind.ARTICLE)
    return capture.mime.startswith(_MEDIA) or capture.status in _GONE_FOR_GOOD


def _urgent(capture: Capture, news: News | None, *, was_urgent: bool) -> list[Entry]:
    """New stories, a front page's feeds, and one more visit to each story with a newer date."""
    content, new, updated = capture.main_content, set[str](), set[str]()
    feeds: list[str] = []
    is_first = bool(news) and (capture.entry.history or {}).get("visits") == 1
    if was_urgent and capture.status in REDIRECTS:
        new = {link.url for link in capture.accepted if link.hop is Hop.REDIRECT}
    elif content and news and capture.config.revisit.poll:
        feeds = content.feeds if is_from_seed(capture.hops) else []
        new = {*feeds, *(news.new if _is_polled(capture.entry, capture.config.revisit) else ())}
    if news and (capture.config.revisit.poll or capture.config.revisit.retire_after):
        updated = set(news.updated)
    entries = []
    for link in capture.accepted if new or updated else ():
        if link.url in new or link.url in updated:
            entries.append(entry := capture.follow(link))
            entry.priority = _RECENT if is_first and link.url not in feeds else _AHEAD
        if link.url in updated:
            # It has a key of its own, since a retired URL stays in the seen-set.
            entry.key = f"{_UPDATED}{capture.ended:.0f}:{entry.key}"
            # The learner of traps must not take a second visit for a copy of another page.
            entry.history = {"visits": 2}
            updated.remove(link.url)
    return entries


def _content_version(capture: Capture, exchange: Exchange) -> str:
    """Empty if the response is to be compared by its bytes."""
    rules, content = capture.config.revisit, capture.main_content
    if rules.ignore or rules.compare == "bytes":
        return ""
    if exchange.status >= 400:
        return f"{_BY_CONTENT}{exchange.status}"
    return _BY_CONTENT + content.digest if content and content.digest else ""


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
