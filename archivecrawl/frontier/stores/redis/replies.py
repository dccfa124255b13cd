"""What the scripts answer. Lua has one kind of empty table, so pairs stand in for mappings."""

from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from archivecrawl.frontier.stores.packing import unpack
from archivecrawl.frontier.stores.protocol import DomainCounts, HostState
from archivecrawl.items import Entry


class StoredEntry(Struct, array_like=True, gc=False):
    """A packed entry, with the fields that scripts change."""

    host: str
    priority: int
    cash: float
    packed: str

    def entry(self) -> Entry:
        return unpack(self.packed, self.host, self.priority, self.cash)


class StoredHost(Struct, array_like=True, gc=False):
    """A host's state as JSON, with the fields that scripts change. Times are the server's."""

    name: str
    saved: str
    due: float
    held: str

    def state(self) -> HostState:
        host = msgspec.json.decode(self.saved, type=HostState) if self.saved else HostState("")
        return replace(host, name=self.name, due=self.due, held=self.held)


class Renewal(Struct):
    """One shard's part of a `LeaseGrant`."""

    fronts: list[tuple[str, list[StoredEntry]]] = []
    lost: list[str] = []
    #: The ranks of the best hosts that are free and due: the lowest goes first.
    offers: list[float] = []
    held: list[tuple[str, str]] = []
    spent: list[tuple[str, int, int]] = []
    #: The names of the journals here: this worker's, and those of workers that have died.
    journals: list[str] = []
    abandoned: list[str] = []
    #: See domains.lua.
    notices: list[str] = []
    queued: int = 0
    pending: bool = True
    has_had_entries: bool = False
    #: How many hosts are free and due, and how many are leased.
    free: int = 0
    leased: int = 0
    #: Goes up with each change.
    version: int = 0
    #: How many of the run's amendments a worker must know before it judges these entries.
    amendments: int = 0


class Leased(Struct):
    """Newly leased hosts, each with the names and values of its host data."""

    hosts: list[tuple[StoredHost, list[str]]]
    fronts: list[tuple[str, list[StoredEntry]]]
    amendments: int


class Claims(NamedTuple):
    """How many workers the run has, and the addresses that are this one's."""

    workers: int
    granted: list[str]


class Domains(NamedTuple):
    """One shard's part of a `DomainGrant`."""

    counts: list[tuple[str, DomainCounts]]
    numbers: list[tuple[str, int]]
    unreported: list[str]


class Sample(NamedTuple):
    """One shard's part of a `Snapshot`."""

    hosts: list[tuple[StoredHost, int, int, int]]
    entries: list[StoredEntry]
    shapes: list[tuple[str, str]]
