"""Saves the waits that hosts ask for in the ledger, since a frontier ends with its run."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from heapq import nlargest
from operator import itemgetter
from typing import NamedTuple

from archivecrawl.common.recent import RecentSet
from archivecrawl.common.units import duration
from archivecrawl.frontier.politeness import delays
from archivecrawl.items import Capture
from archivecrawl.job.config.frontier import PolitenessConfig
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.database import select_rows
from archivecrawl.job.state.ledger import ledger_paths, read_only
from archivecrawl.runtime.context import CrawlContext

#: The status names a wait this long, which would look like a hang. A longer one is alerted.
_SHOWN_SECONDS = 10
_ALERT_SECONDS = 60
_HOSTS_NAMED = 3
_CACHE_SECONDS = 0.4

_SCHEMA = """
CREATE TABLE IF NOT EXISTS waits (
    host TEXT PRIMARY KEY, since REAL, crawl_delay REAL, retry_after REAL,
    until REAL AS (since + max(crawl_delay, retry_after))
) WITHOUT ROWID
"""
_ADD = f"""
INSERT INTO waits {select_rows(4)}
ON CONFLICT (host) DO UPDATE SET
    since = excluded.since, crawl_delay = excluded.crawl_delay, retry_after = excluded.retry_after
WHERE excluded.until > until
"""
_UNEXPIRED = "SELECT host, since, crawl_delay, retry_after FROM waits WHERE until > ?"


class _Wait(NamedTuple):
    since: float
    crawl_delay: float
    retry_after: float

    def until(self, rules: PolitenessConfig) -> float:
        """When the wait ends under the current caps, which let the operator shorten it."""
        crawl_delay = rules.honoured(self.crawl_delay)
        return self.since + max(crawl_delay, min(self.retry_after, rules.max_retry_after))

    @property
    def cause(self) -> str:
        return "Retry-After" if self.retry_after > self.crawl_delay else "Crawl-delay"


class SavedDelays:
    """Remembers each Crawl-delay and Retry-After across runs, and reports the long ones."""

    def __init__(self, context: CrawlContext) -> None:
        self._ledger, self._alert = context.store.ledger, context.control.alert
        self._ledger.database.define(_SCHEMA)
        self._earlier: dict[str, list[_Wait]] = {}
        #: The long waits, by host: when each ends, and its cause.
        self._long: dict[str, tuple[float, str]] = {}
        self._described, self._description = 0.0, ""
        self._alerted = RecentSet()
        for host, *values in _unexpired(context.job.folder):
            self._earlier.setdefault(host, []).append(wait := _Wait(*values))
            self._show(host, wait, context.job.config_for(f"http://{host}/").politeness)

    def keep(self, capture: Capture) -> None:
        """Saves the wait that follows a fetch, if its host asked for one."""
        retry_after = delays.retry_after(capture)
        if not (capture.crawl_delay or retry_after):
            return
        host, wait = capture.entry.host, _Wait(capture.ended, capture.crawl_delay, retry_after)
        self._ledger.stage(_ADD, (host, *wait))
        self._show(host, wait, capture.config.politeness)
        seconds = max(wait.crawl_delay, retry_after)
        if seconds >= _ALERT_SECONDS and self._alerted.add(f"{host} {wait.cause}"):
            self._alert(_announcement(capture, wait))

    def describe(self) -> str:
        """The long waits that are not over, for the crawl's status."""
        # The engine asks for the status whenever it is idle, and there may be thousands of waits.
        if abs((now := time.time()) - self._described) > _CACHE_SECONDS:
            self._described, self._description = now, self._describe(now)
        return self._description

    def _describe(self, now: float) -> str:
        self._long = {host: wait for host, wait in self._long.items() if wait[0] > now}
        named = [
            f"{host} ({cause}, {duration(until - now)} left)"
            for host, (until, cause) in nlargest(_HOSTS_NAMED, self._long.items(), itemgetter(1))
        ]
        others = len(self._long) - len(named)
        rest = f" and {others:,} more" if others else ""
        return f"Waiting for {', '.join(named)}{rest}." if named else ""

    def _show(self, host: str, wait: _Wait, rules: PolitenessConfig) -> None:
        if (until := wait.until(rules)) - wait.since > _SHOWN_SECONDS:
            self._long[host] = max(self._long.get(host, (0, "")), (until, wait.cause))

    def until(self, host: str, rules: PolitenessConfig) -> float:
        """When a wait from before this process ends, or 0. A long one is alerted, once."""
        if host not in self._earlier:
            return 0
        until = max(wait.until(rules) for wait in self._earlier[host])
        if (left := until - time.time()) > _ALERT_SECONDS and self._alerted.add(host):
            self._alert(
                f"{host} asked an earlier crawl to wait, and {duration(left)} of that is left. "
                "politeness.max_retry_after and max_crawl_delay set the longest waits."
            )
        return until


def _announcement(capture: Capture, wait: _Wait) -> str:
    host = capture.entry.host
    if wait.retry_after > wait.crawl_delay:
        return (
            f"{host} asks by Retry-After for a pause, in its {capture.status} for {capture.url}. "
            f"It is left alone for {duration(wait.retry_after)}, even if the crawl is stopped and "
            "resumed. politeness.max_retry_after sets the longest such wait."
        )
    return (
        f"{host} asks by Crawl-delay for a slow pace, and gets one request every "
        f"{duration(wait.crawl_delay)}. politeness.max_crawl_delay sets the longest such wait."
    )


def _unexpired(folder: JobFolder) -> Iterator[tuple[str, float, float, float]]:
    """Every worker's waits, as any may have had the host. Some ledgers have no such table."""
    for path in ledger_paths(folder):
        with suppress(sqlite3.DatabaseError), closing(read_only(path)) as ledger:
            yield from ledger.execute(_UNEXPIRED, (time.time(),))
