"""The embedded store. Its tables, and the triggers that keep their counts, are in sqlite.sql."""

import math
import sqlite3
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec

from archivecrawl.frontier.stores import sqlite_cash, sqlite_domains
from archivecrawl.frontier.stores.packing import pack, unpack
from archivecrawl.frontier.stores.protocol import (
    MAX_BOUNCES,
    NEVER,
    Changes,
    DomainGrant,
    DomainRequest,
    HostState,
    LeaseGrant,
    LeaseRequest,
)
from archivecrawl.items import Entry, Hop
from archivecrawl.job.state.database import Database, as_json, damaged, select_rows
from archivecrawl.job.state.lock import file_lock

# Waking more entries than this at once would hold a checkpoint up.
_WAKE_AT_ONCE = 20_000
_ROWS_AT_ONCE = 2000
_HELD_SHOWN = 1000
#: A worker that has not been heard from for this long is left out when hosts are shared.
_SILENCE_SECONDS = 5

# Format 1 had no such column.
_HAS_CASH = "SELECT 1 FROM pragma_table_info('entries') WHERE name = 'cash'"
_ADD_CASH = "ALTER TABLE entries ADD COLUMN cash REAL NOT NULL DEFAULT 0"

_DONE = f"""
INSERT INTO entries (key, host, redirected) {select_rows(3)}
ON CONFLICT (key) DO UPDATE SET
    due = NULL, entry = NULL, cash = 0, redirected = excluded.redirected
"""
_QUEUE = f"""
INSERT INTO entries (key, host, priority, due, cash, entry) {select_rows(6)}
ON CONFLICT (key) DO UPDATE SET"""
_REPLACE = f"{_QUEUE} priority = excluded.priority, cash = excluded.cash, entry = excluded.entry"
_REQUEUE = f"{_REPLACE}, due = excluded.due"
# $[5] is `Entry.hops`.
_IS_GUESS = f"json_extract({{}}, '$[5]') GLOB '*{Hop.SPECULATIVE}'"
_IS_LEFT = "due IS NULL AND entry IS NOT NULL"
_ADD = f"""{_REQUEUE}
WHERE ({_IS_GUESS.format("entry")} OR {_IS_LEFT}) AND NOT {_IS_GUESS.format("excluded.entry")}"""
_LEAVE = f"{_REPLACE}, due = NULL, redirected = 0"
_RECALL_ALL = f"UPDATE entries INDEXED BY entries_left SET due = 0 WHERE {_IS_LEFT}"
_RECALL = f"{_RECALL_ALL} AND host IN (SELECT value FROM json_each(?))"
_DISMISSED = """
key IN (SELECT json_extract(value, '$[0]') FROM json_each(?1))
AND (key, json_extract(entry, '$[5]'))
    IN (SELECT json_extract(value, '$[0]'), json_extract(value, '$[2]') FROM json_each(?1))
"""
_DEQUEUE = f"UPDATE entries SET due = NULL WHERE {_DISMISSED}"
_FORGET = f"DELETE FROM entries WHERE {_DISMISSED}"
_BOUNCE = f"""{_REQUEUE}, bounces = bounces + 1, redirected = 0
WHERE due IS NULL AND redirected AND bounces < {MAX_BOUNCES}"""
_REOPEN = "UPDATE entries SET bounces = 0 WHERE key IN (SELECT value FROM json_each(?))"
# A new row is the last of its priority.
_TO_THE_BACK = f"""
REPLACE INTO entries (key, host, redirected) SELECT key, host, 1 FROM entries
WHERE key IN ({select_rows(1)}) AND redirected AND due IS NULL
"""
_WAKE_REDIRECTED = f"""{_QUEUE} due = 0, redirected = 0, priority = max(priority, excluded.priority)
WHERE redirected AND due > 0 AND due < {NEVER}"""
# Setting `due` has the trigger tell the host's worker.
_RAISE = """
UPDATE entries SET priority = wanted.priority, due = 0
FROM (SELECT json_extract(value, '$[0]') AS key, json_extract(value, '$[1]') AS priority
      FROM json_each(?)) AS wanted
WHERE entries.key = wanted.key AND entries.due = 0 AND entries.priority < wanted.priority
"""
_ADD_HOSTS = "INSERT OR IGNORE INTO hosts (name, due) SELECT value, ?2 FROM json_each(?1)"
_SAVE_HOSTS = """
UPDATE hosts SET
    due = max(due, coalesce(json_extract(value, '$.due'), 0)),
    delay = coalesce(json_extract(value, '$.delay'), 0),
    held = coalesce(json_extract(value, '$.held'), ''),
    host = value
FROM json_each(?) WHERE name = json_extract(value, '$.name')
"""
_SAVE_NOTES = f"INSERT OR REPLACE INTO notes {select_rows(3)}"
_SPEND = """
INSERT INTO seeds
SELECT key, json_extract(value, '$[0]'), json_extract(value, '$[1]'),
       (SELECT coalesce(max(version), 0) + 1 FROM seeds)
FROM json_each(?) WHERE true
ON CONFLICT (seed) DO UPDATE SET
    urls = urls + excluded.urls, bytes = bytes + excluded.bytes, version = excluded.version
"""
_RELEASE = f"""
UPDATE hosts SET held = '', due = 0
WHERE name IN (SELECT value FROM json_each(?)) AND (held != '' OR due >= {NEVER})
"""
_SHORTEN = """
UPDATE hosts SET delay = min(delay, ?2), due = iif(held = '', min(due, ?1 + ?2), due)
WHERE due > ?1 + ?2
"""
_WAKE = f"""
UPDATE entries SET due = 0
WHERE id IN (SELECT id FROM entries WHERE due > 0 AND due <= ? LIMIT {_WAKE_AT_ONCE})
"""
_FREE = """
UPDATE hosts SET worker = NULL, priority = coalesce(
    (SELECT max(priority) FROM entries WHERE entries.host = name AND entries.due = 0), 0)
WHERE worker = ? AND name NOT IN (SELECT value FROM json_each(?))
"""
_ADD_PEERS = """
INSERT INTO workers SELECT value, 0, ? FROM json_each(?) WHERE true
ON CONFLICT (name) DO UPDATE SET heard = excluded.heard
"""
_DUE_HOSTS = """
SELECT name FROM hosts INDEXED BY hosts_free
WHERE worker IS NULL AND ready > 0 AND due <= ? ORDER BY due - priority LIMIT ?
"""
_LEASE = "UPDATE hosts SET worker = ? WHERE name IN (SELECT value FROM json_each(?))"
_GIVE_UP_CLAIMS = """
DELETE FROM claims WHERE worker = ? AND address NOT IN (SELECT value FROM json_each(?))
"""
_CLAIM = "INSERT OR IGNORE INTO claims SELECT value, ? FROM json_each(?)"
_HOSTS = """
SELECT json_group_array(json_array(
    json_set(coalesce(host, '{}'), '$.name', name, '$.due', due, '$.held', held),
    json((SELECT json_group_object(notes.name, json(notes.value)) FROM notes
          WHERE notes.host = hosts.name))))
FROM hosts WHERE name IN (SELECT value FROM json_each(?))
"""
_FRONTS = """
SELECT '{' || group_concat(json_quote(value) || ':[' || coalesce((
    SELECT group_concat(printf('[%s,%d,%s,%s]', json_quote(key), priority, cash, entry)) FROM (
        SELECT key, priority, cash, entry FROM entries WHERE host = value AND due = 0
        ORDER BY priority DESC, id LIMIT ?2
    )), '') || ']') || '}'
FROM json_each(?1)
"""
_PENDING = f"""
SELECT EXISTS (SELECT 1 FROM hosts WHERE worker IS NOT NULL AND ready > 0 AND held = '')
    OR EXISTS (SELECT 1 FROM hosts INDEXED BY hosts_free
               WHERE worker IS NULL AND ready > 0 AND held = '')
    OR EXISTS (SELECT 1 FROM entries JOIN hosts ON name = entries.host
               WHERE entries.due > 0 AND entries.due < {NEVER} AND held = '')
"""
_HELD = f"""
SELECT json_group_object(name, held)
FROM (SELECT name, held FROM hosts WHERE held != '' AND queued > 0 LIMIT {_HELD_SHOWN})
"""
_SPENT = """
SELECT json_group_object(seed, json_array(urls, bytes)), max(version) FROM seeds WHERE version > ?
"""
_read_fronts = msgspec.json.Decoder(dict[str, list[tuple[str, int, float, msgspec.Raw]]]).decode


class SqliteStore:
    """A store that several processes may share. They stop together, so its leases never run out."""

    lease = math.inf

    def __init__(self, path: Path, worker: str, peer_names: Sequence[str] = ()) -> None:
        """`peer_names` are starting too, and their shares of the hosts are kept for them."""
        schema = files(__package__).joinpath("sqlite.sql").read_text(encoding="utf-8")
        # SQLite fails at once, and does not wait, if another is switching the file to WAL mode.
        with file_lock(path.with_suffix(".turn")):
            self._database = Database(path, schema)
            if not self._database.query(_HAS_CASH):
                self._database.query(_ADD_CASH)
        self._worker = worker
        self._peer_names = peer_names
        self._seeds_version = 0

    async def open(self, now: float) -> int:
        return await self._database.transact(partial(self._open, now))

    async def wake_blocked(self, budgets: str, held: str) -> None:
        await self._database.transact(partial(self._wake_blocked, budgets, held))

    async def shorten_delays(self, now: float, longest: float) -> None:
        await self._database.transact(lambda db: db.execute(_SHORTEN, (now, longest)).close())

    async def apply(self, changes: Changes) -> None:
        await self._database.transact(partial(self._apply, changes))

    async def renew_leases(self, request: LeaseRequest) -> LeaseGrant:
        grant, version = await self._database.transact(partial(self._renew_leases, request))
        # Only once it is committed, since a renewal that meets a full disk is made again.
        self._seeds_version = version or self._seeds_version
        return grant

    async def count_domains(self, request: DomainRequest) -> DomainGrant:
        return await self._database.transact(partial(sqlite_domains.count_domains, request))

    async def close(self) -> None:
        gone = "UPDATE workers SET heard = 0 WHERE name = ?"
        try:
            await self._database.transact(lambda db: db.execute(gone, (self._worker,)).close())
        finally:
            self._database.close()

    def _open(self, now: float, db: sqlite3.Connection) -> int:
        db.execute(
            "UPDATE hosts SET due = max(due, ? + delay) WHERE worker = ?", (now, self._worker)
        )
        db.execute("INSERT OR IGNORE INTO workers VALUES (?, 0, 0)", (self._worker,))
        db.execute(_ADD_PEERS, (now, as_json(self._peer_names)))
        return self._applied(db)

    def _applied(self, db: sqlite3.Connection) -> int:
        return int(_value(db, "SELECT applied FROM workers WHERE name = ?", self._worker))

    def _wake_blocked(self, budgets: str, held: str, db: sqlite3.Connection) -> None:
        db.execute("UPDATE hosts SET due = 0 WHERE held != '' AND held = ?", (held,))
        if db.execute("UPDATE totals SET budgets = ?1 WHERE budgets != ?1", (budgets,)).rowcount:
            db.execute("UPDATE entries SET due = 0 WHERE due > 0 AND due >= ?", (NEVER,))
            db.execute("DELETE FROM held_back")
            db.execute(_RECALL_ALL)

    def _apply(self, changes: Changes, db: sqlite3.Connection) -> None:
        applied = self._applied(db)
        if changes.number <= applied:
            return
        if changes.number > applied + 1:
            raise damaged(self._database.path, "it is older than the ledger")
        db.execute("UPDATE workers SET applied = ? WHERE name = ?", (changes.number, self._worker))
        hosts = list(dict.fromkeys(entry.host for entry in changes.added))
        db.execute(_ADD_HOSTS, (as_json(hosts), time.time()))
        redirects = [entry for entry in changes.added if entry.hops.endswith(Hop.REDIRECT)]
        _execute(
            db,
            (_DONE, changes.done),
            (_DEQUEUE, changes.dismissed),
            (_FORGET, changes.dismissed),
            (_TO_THE_BACK, changes.requeued),
            (_REQUEUE, changes.requeued),
            (_LEAVE, changes.left),
            (_REOPEN, changes.reopened),
        )
        for part in _parts(list(changes.credited.items())):
            sqlite_cash.credit(part, db)
        _execute(
            db,
            (_WAKE_REDIRECTED, redirects),
            (_BOUNCE, redirects),
            (_ADD, changes.added),
            (_RAISE, changes.raised),
            (_SAVE_HOSTS, changes.hosts),
            (_SAVE_NOTES, [(host, name, as_json(value)) for host, name, value in changes.notes]),
            (_SPEND, changes.spent),
            (_RELEASE, changes.released),
            (_RECALL, changes.recalled),
            (sqlite_domains.SPEND, changes.spent_by_domain),
            (sqlite_domains.LINK, changes.domain_links),
            (sqlite_domains.HOLD_BACK, changes.held_back),
        )
        sqlite_domains.wake_grown(changes, db)

    def _renew_leases(
        self, request: LeaseRequest, db: sqlite3.Connection
    ) -> tuple[LeaseGrant, int | None]:
        db.execute(_WAKE, (request.now,))
        db.execute(_FREE, (self._worker, as_json(list(request.keep))))
        workers = self._count_workers(request.now, db)
        due = _names(db, _DUE_HOSTS, request.horizon, request.lease * workers + 1)
        taken = _value(db, "SELECT count(*) FROM hosts WHERE worker IS NOT NULL")
        share = math.ceil((taken + len(due)) / workers)
        leased = due[: max(0, min(request.lease, share - len(request.keep)))]
        db.execute(_GIVE_UP_CLAIMS, (self._worker, as_json(request.claims)))
        db.execute(_CLAIM, (self._worker, as_json(request.claims)))
        db.execute(_LEASE, (self._worker, as_json(leased)))
        spent, version = db.execute(_SPENT, (self._seeds_version,)).fetchone()
        hosts = _value(db, _HOSTS, as_json(leased))
        grant = LeaseGrant(
            leased=self._decode(hosts, list[tuple[HostState, dict[str, Any]]]),
            fronts=self._fronts(request, leased, db),
            crowded=len(due) > request.lease * workers,
            queued=_value(db, "SELECT queued FROM totals"),
            pending=bool(_value(db, _PENDING)),
            held=msgspec.json.decode(_value(db, _HELD)),
            spent=self._decode(spent, dict[str, tuple[int, int]]),
            workers=workers,
            share=share,
            granted=_names(db, "SELECT address AS name FROM claims WHERE worker = ?", self._worker),
        )
        return grant, version

    def _count_workers(self, now: float, db: sqlite3.Connection) -> int:
        # Only once a second, so that most renewals of an idle crawl write nothing.
        heard = "UPDATE workers SET heard = ?1 WHERE name = ?2 AND heard NOT BETWEEN ?1 - 1 AND ?1"
        db.execute(heard, (now, self._worker))
        since = now - _SILENCE_SECONDS
        return int(_value(db, "SELECT count(*) FROM workers WHERE heard > ?", since))

    def _fronts(
        self, request: LeaseRequest, leased: list[str], db: sqlite3.Connection
    ) -> dict[str, list[Entry]]:
        fresh = set(_names(db, "SELECT name FROM hosts WHERE worker = ? AND fresh", self._worker))
        db.execute("UPDATE hosts SET fresh = 0 WHERE worker = ? AND fresh", (self._worker,))
        # A LIMIT cannot vary from row to row, so hosts are read in groups by a rounded size.
        groups: defaultdict[int, list[str]] = defaultdict(list)
        for name in leased:
            groups[request.size].append(name)
        for name, refill in request.keep.items():
            if refill.anyway or name in fresh:
                groups[1 << (refill.size - 1).bit_length()].append(name)
        fronts: dict[str, list[Entry]] = {}
        for size, names in groups.items():
            text = _value(db, _FRONTS, as_json(names), size)
            with self._reading():
                for host, rows in _read_fronts(text).items():
                    fronts[host] = [
                        unpack(packed, host, priority, cash, key)
                        for key, priority, cash, packed in rows
                    ]
        return fronts

    def _decode(self, text: str, kind: Any) -> Any:
        with self._reading():
            return msgspec.json.decode(text, type=kind)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except msgspec.DecodeError as error:
            raise damaged(self._database.path, error) from None


def _execute(db: sqlite3.Connection, *steps: tuple[str, Any]) -> None:
    for statement, rows in steps:
        for part in _parts(rows):
            if isinstance(part, list) and isinstance(part[0], Entry):
                part = [*map(_row, part)]
            db.execute(statement, (as_json(part),))


def _row(entry: Entry) -> tuple[Any, ...]:
    packed = msgspec.Raw(pack(entry, entry.key))
    return entry.key, entry.host, entry.priority, entry.due, entry.cash, packed


def _parts(rows: Any) -> list[Any]:
    """Splits rows into small arrays, as SQLite needs several times an array's size to read it."""
    if isinstance(rows, dict):
        return [rows] if rows else []
    return [rows[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE)]


def _value(db: sqlite3.Connection, query: str, *values: Any) -> Any:
    return db.execute(query, values).fetchone()[0]


def _names(db: sqlite3.Connection, query: str, *values: Any) -> list[str]:
    names = _value(db, f"SELECT json_group_array(name) FROM ({query})", *values)
    return msgspec.json.decode(names, type=list[str])
