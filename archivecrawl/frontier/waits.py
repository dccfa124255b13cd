"""The waits that hosts have asked for. The ledger has them, since a frontier ends with its run."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import NamedTuple

from archivecrawl.figures import duration
from archivecrawl.frontier import politeness
from archivecrawl.items import Capture
from archivecrawl.job.config.frontier import PolitenessConfig
from archivecrawl.job.folder import JobFolder
from archivecrawl.reading.ledgers import ledger_paths, read_only
from archivecrawl.state.worker import Worker

#: A longer wait would look like a crawl that hangs.
_NOTICEABLE = 60

_SCHEMA = """
CREATE TABLE IF NOT EXISTS waits (
    host TEXT PRIMARY KEY, since REAL, crawl_delay REAL, retry_after REAL,
    until REAL AS (since + max(crawl_delay, retry_after))
) WITHOUT ROWID
"""
_ADD = """
INSERT INTO waits
SELECT json_extract(value, '$[0]'), json_extract(value, '$[1]'), json_extract(value, '$[2]'),
       json_extract(value, '$[3]')
FROM json_each(?) WHERE true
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
        """By today's caps, which are the operator's way to cut it short."""
        crawl_delay = min(self.crawl_delay, rules.max_crawl_delay) if rules.robots == "obey" else 0
        return self.since + max(crawl_delay, min(self.retry_after, rules.max_retry_after))


class Waits:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        worker.ledger.database.define(_SCHEMA)
        self._earlier: dict[str, list[_Wait]] = {}
        for host, *wait in _unexpired(worker.job.folder):
            self._earlier.setdefault(host, []).append(_Wait(*wait))

    def keep(self, capture: Capture) -> None:
        wait = capture.crawl_delay, politeness.retry_after(capture)
        if any(wait):
            self._worker.ledger.stage(_ADD, (capture.entry.host, capture.ended, *wait))

    def until(self, host: str, rules: PolitenessConfig) -> float:
        """When a wait from before this process ends; 0 if there is none."""
        return max((wait.until(rules) for wait in self._earlier.get(host, ())), default=0)

    def owed(self, host: str, rules: PolitenessConfig) -> float:
        """The same, but told only once, and with an alert if it is long."""
        if host not in self._earlier:
            return 0
        until = self.until(host, rules)
        del self._earlier[host]
        if (left := until - time.time()) > _NOTICEABLE:
            self._worker.alert(
                f"{host} asked an earlier crawl to wait, and {duration(left)} of that is left. "
                "politeness.max_retry_after and max_crawl_delay set the longest waits."
            )
        return until


def _unexpired(folder: JobFolder) -> Iterator[tuple[str, float, float, float]]:
    """Every worker's, as another may have had the host. Some ledgers have no such table."""
    for path in ledger_paths(folder):
        with suppress(sqlite3.DatabaseError), closing(read_only(path)) as ledger:
            yield from ledger.execute(_UNEXPIRED, (time.time(),))
