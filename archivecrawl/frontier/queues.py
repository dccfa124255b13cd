"""A look into a run's queues from outside, whether or not it is running."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from archivecrawl.frontier.health import REFUSING
from archivecrawl.frontier.store import BY_OPERATOR, NEVER, Host
from archivecrawl.items import Entry
from archivecrawl.state.database import damaged
from archivecrawl.state.runs import Run

_HOSTS = f"""
SELECT json_set(coalesce(host, '{{}}'), '$.name', name, '$.due', due, '$.held', held),
       queued, ready, coalesce(over_budget, 0), coalesce(soonest, 0)
FROM hosts LEFT JOIN (
    SELECT entries.host AS name, sum(due >= {NEVER}) AS over_budget, min(due) AS soonest
    FROM entries WHERE due > 0 GROUP BY 1
) USING (name)
WHERE queued > 0
"""


class QueueView(NamedTuple):
    host: str
    queued: int
    #: How many of the queued URLs a budget keeps from being fetched.
    over_budget: int
    #: In seconds since the epoch; None while it waits for the operator.
    next_fetch: float | None
    #: Why it waits, in a few words.
    reason: str


def frontier_file(run: Run) -> Path:
    return run.state / "frontier.db"


def host_queues(run: Run) -> list[QueueView]:
    """The hosts that have a queue, as of the last checkpoint: the longest first."""
    views = [
        _view(msgspec.json.decode(host, type=Host), *counts) for host, *counts in _rows(run, _HOSTS)
    ]
    return sorted(views, key=lambda view: (-view.queued, view.host))


def queued_entries(run: Run) -> Iterator[Entry]:
    decoder = msgspec.json.Decoder(Entry)
    for (entry,) in _rows(run, "SELECT entry FROM entries WHERE due IS NOT NULL"):
        yield decoder.decode(entry)


def _view(host: Host, queued: int, ready: int, over_budget: int, soonest: float) -> QueueView:
    now = time.time()
    due = max(host.due, now if ready else soonest)
    if host.held:
        reason = {BY_OPERATOR: "held by the operator", REFUSING: "refusing us"}[host.held]
    elif over_budget == queued:
        reason = "over budget"
    elif not ready:
        reason = "waiting to retry or revisit"
    elif host.due <= now:
        reason = "ready"
    elif host.streak:
        reason = "backing off after failures"
    else:
        reason = "Crawl-delay" if 0 < host.delay <= host.crawl_delay else "politeness delay"
    return QueueView(host.name, queued, over_budget, due if due < NEVER else None, reason)


def _rows(run: Run, query: str) -> Iterator[Any]:
    """Nothing, if the run's frontier is gone or is not ours."""
    path = frontier_file(run)
    if not path.exists():
        return
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as db:
            # A crawl that has only just begun may have made the file, but not yet its tables.
            if db.execute("SELECT 1 FROM sqlite_schema").fetchone():
                yield from db.execute(query)
    except sqlite3.DatabaseError as error:
        raise damaged(path, error) from None
