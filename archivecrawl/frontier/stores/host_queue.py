"""A host's queue in memory, which spares `next_request` a call to the store."""

from dataclasses import dataclass, field
from typing import Any

from archivecrawl.frontier.stores.protocol import NEVER, HostState, Refill
from archivecrawl.frontier.traps.shapes import HostShapes
from archivecrawl.items import Entry

FIRST_BATCH = 8
_LARGEST_BATCH = 512


@dataclass(slots=True, eq=False)
class HostQueue:
    """The front of a leased host's queue, with its prerequisites and its fetches in flight."""

    host: HostState
    host_data: dict[str, Any]
    #: A stack, as one prerequisite may need another. Not stored: a resumed URL needs it anew.
    prerequisites: list[Entry] = field(default_factory=list)
    #: The prerequisite that is to show whether the host still serves us.
    probe: Entry | None = None
    #: Prerequisites required since a URL was last finished.
    prerequisite_count: int = 0
    in_flight: int = 0
    #: The keys that were handed out, and that the store still believes to be at the front.
    unacknowledged: set[str] = field(default_factory=set)
    #: URLs handed out since this worker leased the host.
    served: int = 0
    #: Nothing is handed out until the store has put a redirect's target at the front.
    awaits_redirect: bool = False
    #: Whether the queue is in `ReadyQueues`.
    is_scheduled: bool = False
    #: The lease is to be given back; or has run out already.
    is_leaving: bool = False
    is_lost: bool = False
    #: What is known of its URL shapes, once that is needed.
    shapes: HostShapes | None = None
    #: What was learned of the host is ahead of its host data, so the lease must be kept.
    has_unsaved_data: bool = False
    #: The host's registered domain, once that is needed.
    domain: str = ""
    _entries: list[Entry] = field(default_factory=list)  # the next one last
    _batch: int = FIRST_BATCH
    _more: bool = False

    def head(self) -> Entry | None:
        """The entry to hand out next, if one can be once politeness allows."""
        if self.is_lost or self.awaits_redirect or self.host.due >= NEVER:
            return None
        if self.prerequisites:
            return None if self.in_flight else self.prerequisites[-1]
        return self._entries[-1] if self._entries else None

    def take(self) -> Entry:
        """Takes the head. A prerequisite stays on its stack until it is finished."""
        if self.prerequisites:
            return self.prerequisites[-1]
        entry = self._entries.pop()
        self.unacknowledged.add(entry.key)
        self.served += 1
        return entry

    def put_back(self, entry: Entry) -> None:
        if not entry.is_prerequisite:
            self.unacknowledged.discard(entry.key)
            self._entries += [] if self.is_leaving else [entry]

    def require(self, prerequisite: Entry) -> None:
        if all(entry.url != prerequisite.url for entry in self.prerequisites):
            self.prerequisites.append(prerequisite)
            self.prerequisite_count += 1

    def mark_fetched(self, key: str) -> None:
        """Takes out a URL that was just fetched as a prerequisite, as a seed robots.txt is."""
        self._entries = [entry for entry in self._entries if entry.key != key]
        self.unacknowledged.add(key)

    def refill_wanted(self) -> Refill:
        """What to ask the store for. A queue that ran dry asks for more than it did before."""
        if self._more and not self._entries:
            self._batch = min(self._batch * 2, _LARGEST_BATCH)
        low = self._more and len(self._entries) <= self._batch // 2
        return Refill(self._batch + len(self.unacknowledged), anyway=low)

    def refill(self, front: list[Entry], asked: int) -> None:
        """Replaces what is in memory, so that new entries of a higher priority get ahead."""
        if self.is_leaving:
            return
        self._entries = [entry for entry in reversed(front) if entry.key not in self.unacknowledged]
        self._more = len(front) >= asked

    def leave(self) -> None:
        """Drops the entries, which remain in the store. Prerequisites are still fetched."""
        self._entries.clear()
        self._more = False
        self.is_leaving = True

    def lose(self) -> None:
        self.leave()
        self.is_lost = True

    @property
    def priority(self) -> int:
        """That of its head. A prerequisite is as urgent as the entry that waits for it."""
        head = self.head()
        if head and self.prerequisites and self._entries:
            return max(head.priority, self._entries[-1].priority)
        return head.priority if head else 0

    @property
    def has_entries(self) -> bool:
        return bool(self._entries or self.prerequisites)

    @property
    def is_ending(self) -> bool:
        """Whether the host is about to be given back, unless it gains entries."""
        return self.is_leaving or not (self.has_entries or self._more)

    @property
    def is_idle(self) -> bool:
        has_work = self.has_entries and not self.is_lost and self.host.due < NEVER
        is_unsettled = self.in_flight or self.unacknowledged or self.has_unsaved_data
        return not (has_work or self._more or is_unsettled)
