"""Keeps a crawl that is logged in from following the links that would log it out."""

import re
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from archivecrawl.items import Refusal, Status, capture_of
from archivecrawl.job.config.fetch import FetchConfig
from archivecrawl.job.crawler import job_of
from archivecrawl.urls import target

#: The last segment of a path, or a parameter's name or value; but not a word in an article's slug.
_LOGOUT = re.compile(
    r"[/?&=:;.](?:(?:user|customer|do|j_spring_security)[-_]?)?(?:log|sign)[-_]?(?:out|off)"
    r"(?:\.(?:php|aspx?|jsp|do|action|cgi|cfm|html?))?/?(?:[?&=;]|$)",
    re.IGNORECASE,
)


def is_logout(url: str) -> bool:
    return bool(_LOGOUT.search(target(url)))


class LogoutMiddleware:
    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        config = job_of(crawler).config
        if not any(map(_has_session, [config.fetch, *(each.fetch for each in config.overrides)])):
            raise NotConfigured
        return cls()

    def process_request(self, request: Request) -> None:
        capture = capture_of(request)
        if capture is None or capture.entry.is_seed or capture.entry.is_prerequisite:
            return
        if _has_session(capture.config.fetch) and is_logout(capture.url):
            raise Refusal(Status.BLOCKED_BY_SETTING, "logout")


def _has_session(config: FetchConfig) -> bool:
    return bool(config.logins or config.cookie_file)
