"""Reads a run's queues for the reports and the console, whether or not it is running."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, starmap
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from archivecrawl.common.urls import UrlPattern
from archivecrawl.frontier.politeness.health import REFUSING
from archivecrawl.frontier.stores.packing import unpack
from archivecrawl.frontier.stores.protocol import BY_OPERATOR, NEVER, HostState
from archivecrawl.frontier.traps.shapes import SHAPES
from archivecrawl.items import Entry
from archivecrawl.job.state.amendments import exclusions
from archivecrawl.job.state.database import damaged
from archivecrawl.job.state.files import atomic_write
from archivecrawl.job.state.runs import Run

#: Why a host is held, as the operator is told.
HELD_FOR = {BY_OPERATOR: "held by the operator", REFUSING: "refusing us"}

_HOSTS = f"""
SELECT json_set(coalesce(host, '{{}}'), '$.name', name, '$.due', due, '$.held', held),
       queued, ready, coalesce(over_budget, 0), coalesce(soonest, 0)
FROM hosts LEFT JOIN (
    SELECT entries.host AS name, sum(due >= {NEVER}) AS over_budget, min(due) AS soonest
    FROM entries WHERE due > 0 GROUP BY 1
) USING (name)
WHERE queued > 0
"""
_TOTALS = """
SELECT count(*), coalesce(sum(queued), 0), coalesce(max(queued), 0),
       count(*) FILTER (WHERE held = '' AND ready > 0 AND due <= ?)
FROM hosts WHERE queued > 0
"""
_READY = "ready"


class QueueView(NamedTuple):
    """One host's queue, as the operator sees it."""

    host: str
    queued: int
    #: How many of the queued URLs a budget keeps from being fetched.
    over_budget: int
    #: In seconds since the epoch; None while it waits for the operator.
    next_fetch: float | None
    #: Why it waits, in a few words.
    reason: str
    #: A key of `HELD_FOR`, if it is held.
    held: str = ""


class QueueTotals(NamedTuple):
    """Totals over all of a run's queues."""

    queues: int = 0
    queued: int = 0
    longest: int = 0
    #: The queues that wait only for a connection.
    ready: int = 0


class Snapshot(msgspec.Struct):
    """A sample of a Redis frontier, saved in the job's folder."""

    #: Each host, its queued entries, whether any is ready, those over budget, and the soonest due.
    hosts: list[tuple[HostState, int, int, int, float]] = []
    entries: list[Entry] = []
    #: By host, its `Learned` as JSON.
    shapes: dict[str, str] = {}


def save_snapshot(run: Run, worker: str, snapshot: Snapshot) -> None:
    """Writes a worker's file. Its first line is the time, since copying can change an mtime."""
    with atomic_write(run.state / f"queues.{worker}.jsonl", durable=False) as file:
        file.write(b"%d\n%s\n" % (time.time_ns(), msgspec.json.encode(snapshot)))


def frontier_file(run: Run) -> Path:
    return run.state / "frontier.db"


def host_queues(run: Run) -> Iterator[QueueView]:
    """The hosts that have a queue, as of the last checkpoint."""
    for host, *counts in _rows(run, _HOSTS):
        yield _view(msgspec.json.decode(host, type=HostState), *counts)
    yield from (_view(*row) for row in _snapshot(run).hosts)


def queue_totals(run: Run) -> QueueTotals:
    """SQLite adds them up, since a million `host_queues` would hold a crawl up for seconds."""
    parts = [QueueTotals(), *_rows(run, _TOTALS, time.time())]
    for queue in (_view(*row) for row in _snapshot(run).hosts):
        parts.append(QueueTotals(1, queue.queued, queue.queued, queue.reason == _READY))
    queues, queued, longest, ready = zip(*parts, strict=True)
    return QueueTotals(sum(queues), sum(queued), max(longest), sum(ready))


def queued_count(run: Run) -> int | None:
    """As of the last checkpoint. None if the run's frontier is not in the job's folder."""
    return next((count for (count,) in _rows(run, "SELECT queued FROM totals")), None)


def queued_entries(run: Run) -> Iterator[Entry]:
    """The queued entries, except those that the operator has since excluded."""
    rows = _rows(run, "SELECT entry, host, priority, 0, key FROM entries WHERE due IS NOT NULL")
    excluded = [UrlPattern(pattern, if_given_up=True) for pattern in exclusions(run)]
    for entry in chain(starmap(unpack, rows), _snapshot(run).entries):
        if not any(pattern.search(entry.url) for pattern in excluded):
            yield entry


def learned_shapes(run: Run) -> Iterator[tuple[str, str]]:
    """Each host, in order, with its `Learned` as JSON."""
    yield from _rows(run, "SELECT host, value FROM notes WHERE name = ? ORDER BY host", SHAPES)
    yield from sorted(_snapshot(run).shapes.items())


def over_budget_reason(key: str) -> str:
    """In words for the operator. `key` is that of a domain's budget, or empty for any other."""
    return f"over budget (limits.{key})" if key else "over budget"


def _time_taken(snapshot: Path) -> bytes:
    with snapshot.open("rb") as file:
        return file.readline()


def _snapshot(run: Run) -> Snapshot:
    try:
        latest = max(run.state.glob("queues.*.jsonl"), key=_time_taken)
        return msgspec.json.decode(latest.read_bytes().partition(b"\n")[2], type=Snapshot)
    except (FileNotFoundError, ValueError):
        return Snapshot()


def _view(host: HostState, queued: int, ready: int, over_budget: int, soonest: float) -> QueueView:
    now = time.time()
    due = max(host.due, now if ready else soonest)
    if host.held:
        reason = HELD_FOR[host.held]
    elif over_budget == queued:
        reason = over_budget_reason(host.held_back_by)
    elif host.closed_until > now:
        reason = "Retry-After"
    elif not ready:
        reason = "waiting to retry or revisit"
    elif host.due <= now:
        reason = _READY
    elif host.streak:
        reason = "backing off after failures"
    else:
        reason = "Crawl-delay" if 0 < host.delay <= host.crawl_delay else "politeness delay"
    next_fetch = due if due < NEVER else None
    return QueueView(host.name, queued, over_budget, next_fetch, reason, host.held)


def _rows(run: Run, query: str, *values: Any) -> Iterator[Any]:
    """Nothing, if the run's frontier is gone or is not ours."""
    path = frontier_file(run)
    if not path.exists():
        return
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as db:
            # A crawl that has only just begun may have made the file, but not yet its tables.
            if db.execute("SELECT 1 FROM sqlite_schema").fetchone():
                yield from db.execute(query, values)
    except sqlite3.DatabaseError as error:
        raise damaged(path, error) from None
