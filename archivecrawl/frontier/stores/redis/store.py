"""The Redis store. Its keys are listed in common.lua."""

import time
from base64 import b64encode
from functools import cache
from hashlib import blake2b
from importlib.resources import files
from typing import Any
from uuid import uuid4

import msgspec
from msgspec.structs import replace

from archivecrawl.frontier.stores.protocol import (
    DOUBLING,
    MAX_BOUNCES,
    NEVER,
    Changes,
    DomainGrant,
    DomainRequest,
    HostState,
    LeaseGrant,
    LeaseRequest,
)
from archivecrawl.items import Entry
from archivecrawl.job.state.database import as_json
from archivecrawl.job.state.redis_run import RedisRun

_entries = msgspec.json.Decoder(list[Entry])


class RedisStore:
    """A store whose every call is one Lua script, and so is atomic."""

    def __init__(self, shared: RedisRun, worker: str, lease: float) -> None:
        self.lease = lease
        self._shared = shared
        self._worker = worker
        #: Tells this process from any other that has the same worker's name.
        self._token = uuid4().hex
        self._applied = 0
        self._version = 0
        self._rewound = False
        #: The least and the most seconds by which Redis's clock is ahead of ours. Each
        #: conversion takes the one that makes a host wait longer.
        self._ahead = (0.0, 0.0)

    async def open(self, now: float) -> int:
        self._applied = int(await self._run("open", {"opening": True, "lease": self.lease}))
        before = time.time()
        seconds, microseconds = await self._shared.call(lambda client: client.time())
        self._set_clock(seconds + microseconds / 1e6, before)
        return self._applied

    async def wake_blocked(self, budgets: str, held: str) -> None:
        while await self._run("wake_blocked", {"budgets": budgets, "held": held}):
            pass

    async def shorten_delays(self, now: float, longest: float) -> None:
        given = {"cursor": "0", "longest": longest}
        while int(cursor := await self._run("shorten_delays", given)):
            given["cursor"] = str(int(cursor))

    async def apply(self, changes: Changes) -> None:
        given = {
            "number": changes.number,
            "max_bounces": MAX_BOUNCES,
            "done": [(_id(key), host, redirected) for key, host, redirected in changes.done],
            "dismissed": [(_id(key), host, hops) for key, host, hops in changes.dismissed],
            "requeued": [self._row(entry) for entry in changes.requeued],
            "left": [self._row(entry) for entry in changes.left],
            "reopened": [_id(key) for key in changes.reopened],
            "doubling": DOUBLING,
            "credited": [(_id(key), cash) for key, cash in changes.credited.items()],
            "added": [self._row(entry) for entry in changes.added],
            "raised": [(_id(key), priority) for key, priority in changes.raised],
            "hosts": [self._host_row(host) for host in changes.hosts],
            "notes": [(host, name, as_json(value)) for host, name, value in changes.notes],
            "spent": _spent_rows(changes.spent),
            "released": changes.released,
            "recalled": changes.recalled,
            "spent_by_domain": _spent_rows(changes.spent_by_domain),
            "domain_links": changes.domain_links,
            "held_back": [(_id(key), domain, links) for key, domain, links in changes.held_back],
        }
        self._rewound |= bool(await self._run("apply", given))
        self._applied = max(self._applied, changes.number)
        while changes.recalled and await self._run("recall", {"hosts": changes.recalled}):
            pass

    async def renew_leases(self, request: LeaseRequest) -> LeaseGrant:
        given = {
            "keep": [(name, *refill) for name, refill in request.keep.items()],
            "lease": request.lease,
            "lease_seconds": self.lease,
            "horizon": request.horizon - request.now,
            "size": request.size,
            "claims": list(request.claims),
            "version": self._version,
        }
        before = time.time()
        now, leased, fronts, lost, held, spent, granted, counts = await self._run("renew", given)
        waiting, queued, pending, workers, share, self._version, applied = counts
        self._set_clock(float(now), before)
        rewound, self._rewound = self._rewound or applied < self._applied, False
        self._applied = applied
        return LeaseGrant(
            leased=[self._lease(*row) for row in leased],
            fronts={host: _front(entries, ranks) for host, entries, ranks in fronts},
            crowded=waiting > request.lease * workers,
            queued=queued,
            pending=bool(pending),
            held=dict(held),
            spent={name: (urls, size) for name, urls, size in spent},
            workers=workers,
            share=share,
            granted=granted,
            lost=lost,
            rewound=rewound,
        )

    async def count_domains(self, request: DomainRequest) -> DomainGrant:
        return msgspec.convert(await self._run("count_domains", request._asdict()), DomainGrant)

    async def close(self) -> None:
        await self._shared.leave(self._worker)

    async def _run(self, script: str, given: dict[str, Any]) -> Any:
        return await self._shared.run_script(
            _source(script), self._worker, self._token, self._shared.run_id, as_json(given)
        )

    def _row(self, entry: Entry) -> tuple[Any, ...]:
        due = self._redis_time(entry.due)
        row = _id(entry.key), entry.host, entry.priority, due, as_json(entry), entry.hops[-1:]
        return (*row, entry.cash) if entry.cash else row

    def _host_row(self, host: HostState) -> tuple[Any, ...]:
        saved = as_json(_shifted(host, self._ahead[1]))
        return host.name, self._redis_time(host.due), host.delay, host.held, saved

    def _lease(
        self, name: str, saved: str, due: str, held: str, notes: list[str]
    ) -> tuple[HostState, dict[str, Any]]:
        host = msgspec.json.decode(saved, type=HostState) if saved else HostState(name)
        host = _shifted(host, -self._ahead[0])
        values = map(msgspec.json.decode, notes[1::2])
        ours = float(due) - self._ahead[0]
        return replace(host, due=ours, held=held), dict(zip(notes[::2], values, strict=True))

    def _set_clock(self, theirs: float, before: float) -> None:
        self._ahead = (theirs - time.time(), theirs - before)

    def _redis_time(self, due: float) -> float:
        return due + self._ahead[1] if 0 < due < NEVER else due


def _front(text: str, ranks: list[tuple[str, str]]) -> list[Entry]:
    """A credit leaves an entry's JSON as it is, so its priority and cash come beside it."""
    entries = _entries.decode(text)
    for entry, (priority, cash) in zip(entries, ranks, strict=False):
        entry.priority, entry.cash = int(priority), float(cash)
    return entries


def _spent_rows(spent: dict[str, tuple[int, int]]) -> list[tuple[str, str, str]]:
    """As text, because Lua would write a large number with an exponent."""
    return [(name, str(urls), str(size)) for name, (urls, size) in spent.items()]


def _shifted(host: HostState, seconds: float) -> HostState:
    """A host with the times that its waits are worked out from, by another clock."""
    last_ended, backoff_until = (t and t + seconds for t in (host.last_ended, host.backoff_until))
    return replace(host, last_ended=last_ended, backoff_until=backoff_until)


def _id(key: str) -> str:
    """Hashes a key to 96 bits: at a billion URLs, the odds of a collision are under 1 in 10^11."""
    return b64encode(blake2b(key.encode(), digest_size=12).digest()).decode()


@cache
def _source(script: str) -> str:
    parts = (files(__package__).joinpath(f"{name}.lua") for name in ("common", script))
    return "\n".join(part.read_text(encoding="utf-8") for part in parts)
