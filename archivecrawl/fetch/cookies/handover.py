"""Keeps a host's cookies in its host data, so that they go with it to another worker.

A logged-in site's cookies do not go. They are secrets, which Redis would hold in clear, and the
worker that logged in ends its session when it stops.
"""

from typing import Any

from scrapy.crawler import Crawler

from archivecrawl.common.urls import authority, hostname
from archivecrawl.fetch.cookies.jars import Jar
from archivecrawl.fetch.cookies.set_cookie import new_cookie
from archivecrawl.frontier.scheduler import frontier_of
from archivecrawl.items import COOKIES, Capture
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.runtime.secrets.tracker import Secrets

_FIELDS = ("domain", "path", "name", "value", "secure", "expires")


class Handover:
    """The host data has the cookies, and the name of the worker whose jar they are in."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        worker = CrawlContext.of(crawler).worker
        self._worker, self._has_peers = worker.name, bool(worker.redis or worker.peer_names)

    def take(self, capture: Capture, jar: Jar) -> None:
        """Puts into the jar what the host's last worker had, if that was another."""
        saved = capture.host_data[COOKIES]
        if saved["worker"] == self._worker or not self._may_travel(capture):
            return
        cookies = [
            new_cookie(
                **dict(zip(_FIELDS, row, strict=True)),
                domain_specified=row[0].startswith("."),
                domain_initial_dot=False,
                path_specified=True,
                discard=False,
            )
            for row in saved["cookies"]
        ]
        jar.take_over(hostname(capture.url), cookies)
        self._save(capture, saved["cookies"])

    def leave(self, capture: Capture, jar: Jar) -> None:
        """Brings the host data up to date with the jar."""
        saved = capture.host_data.get(COOKIES)
        if (saved or self._has_peers) and self._may_travel(capture):
            cookies = jar.for_host(hostname(capture.url))
            rows = [[getattr(cookie, field) for field in _FIELDS] for cookie in cookies]
            if rows != (saved["cookies"] if saved else []):
                self._save(capture, rows)

    def _may_travel(self, capture: Capture) -> bool:
        is_own_host = capture.from_frontier and authority(capture.url) == capture.entry.host
        return is_own_host and capture.url not in Secrets.of(self._crawler).sites

    def _save(self, capture: Capture, rows: list[list[Any]]) -> None:
        """At once, as the jar is, since even an attempt that is made again may set a cookie."""
        saved = {"worker": self._worker, "cookies": rows}
        frontier_of(self._crawler).update_host_data(capture.entry.host, {COOKIES: saved})
