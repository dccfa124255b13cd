"""Keeps a logged-in crawl from changing the site."""

from functools import lru_cache

from scrapy import Request
from scrapy.crawler import Crawler

from archivecrawl.common.urls import UrlPattern
from archivecrawl.common.urls.actions import has_acting_verb, has_token, is_dashboard, is_logout
from archivecrawl.items import (
    MARKED,
    WITH_TOKEN,
    AttemptAborted,
    Entry,
    Hop,
    Status,
    capture_of,
    is_embed,
)
from archivecrawl.runtime.component import Component
from archivecrawl.runtime.secrets.tracker import Secrets

_SAFE_METHODS = ("GET", "HEAD", "OPTIONS")

_pattern = lru_cache(maxsize=1024)(UrlPattern)


class ActionsMiddleware(Component):
    """Refuses a URL that looks like an action, also for the browser and for a patch."""

    def __init__(self, crawler: Crawler) -> None:
        self._sites = Secrets.of(crawler).sites

    def process_request(self, request: Request) -> None:
        capture = capture_of(request) if self._sites else None
        if capture is None or capture.url not in self._sites:
            return
        entry = capture.entry
        # The operator asked for a seed, and so did a spider for a form that it submits.
        is_submitted = entry.request_data is not None and (
            request.method != "GET" or request.dont_filter
        )
        if entry.is_seed or entry.is_prerequisite or is_submitted:
            return
        patterns = capture.config.fetch.allow_actions
        reason = _reason_to_skip(entry, request.method)
        if reason and not any(_pattern(each).search(entry.url) for each in patterns):
            raise AttemptAborted(Status.BLOCKED_BY_SETTING, reason)


def _reason_to_skip(entry: Entry, method: str) -> str:
    """The annotation for crawl.log; empty if the URL only reads."""
    url, context = entry.url, entry.context
    if is_logout(url):
        return "logout"
    if has_token(url, is_embed=is_embed(entry.hops)) or context.endswith(WITH_TOKEN):
        return "action:token"
    if has_acting_verb(url):
        return "action:verb"
    if is_dashboard(url) and not is_dashboard(entry.seed):
        return "action:admin"
    if method not in _SAFE_METHODS or context.endswith(("/@action", "/@formaction")):
        return "action:form"
    if context.endswith(MARKED):
        return "action:marked"
    return "action:guess" if entry.hops.endswith(Hop.SPECULATIVE) else ""
