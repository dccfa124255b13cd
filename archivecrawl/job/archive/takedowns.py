"""A job's audit log of take-downs, and the rule for which URLs it withholds.

The log is the only state. A URL is known by its index key, so a take-down covers every spelling
under which replay would serve the capture.
"""

import re
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

import msgspec

from archivecrawl.common.errors import JobError
from archivecrawl.common.urls import index_key
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.state.files import append_line

#: A crawl looks at the log at most this often, since a busy one asks a thousand times a second.
_LOOK_SECONDS = 0.02


class Event(msgspec.Struct, kw_only=True, omit_defaults=True, frozen=True):
    """A line of the audit log."""

    #: As in `2026-03-01T10:00:05.120Z`.
    time: str
    action: Literal["takedown", "undo", "erase"]
    url: str
    prefix: bool = False
    reason: str = ""
    #: Who did it: the user's name, or "console".
    by: str = ""
    #: How many captures it withheld, released or erased, and the WARCs that had them.
    captures: int = 0
    warcs: tuple[str, ...] = ()
    #: The uploaded WARCs and the packages that may hold those captures.
    copies: tuple[str, ...] = ()
    #: For an erase: the WARCs that it needed, and that were not in the job's folder.
    unreached: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        datetime.fromisoformat(self.time)  # so that a line with a bad time is refused when read

    @property
    def when(self) -> datetime:
        return datetime.fromisoformat(self.time)

    @property
    def target(self) -> tuple[str, bool]:
        """Equal for the events of one take-down."""
        return index_key(self.url), self.prefix

    @property
    def pattern(self) -> str:
        """Matches the index keys of the URLs that it covers, from their start.

        A prefix ends between two segments, so `/news` covers `/news/1` and `/news?page=2`, and not
        `/newsletter`. One with a query covers its path with those parameters, and any others.
        """
        key = index_key(self.url)
        path, _, query = key.partition("?")
        if not self.prefix:
            return rf"{re.escape(key)}\Z"
        if query:
            each = (rf"(?=(?:.*&)?{re.escape(part)}(?:&|\Z))" for part in query.split("&"))
            return rf"{re.escape(path)}\?{''.join(each)}"
        return re.escape(path) + ("" if path.endswith("/") else r"(?:[/?;]|\Z)")


class UrlSet:
    """The URLs that any of some events cover."""

    def __init__(self, events: Iterable[Event]) -> None:
        self.events = list(events)
        #: A regular expression for the start of an index key. With no events it matches none.
        self.pattern = "|".join(event.pattern for event in self.events) or "(?!)"
        self._match = re.compile(self.pattern).match

    def __bool__(self) -> bool:
        return bool(self.events)

    def __contains__(self, url: str) -> bool:
        return bool(self.events and self._match(index_key(url)))

    def last_event(self, url: str) -> Event | None:
        """The latest of the events that cover a URL."""
        if url not in self:
            return None
        key = index_key(url)
        near = (event for path, event in self._paths if key.startswith(path))
        return max((e for e in near if re.match(e.pattern, key)), key=lambda e: e.time)

    @cached_property
    def _paths(self) -> list[tuple[str, Event]]:
        """How each event's keys start, which spares compiling the patterns of all the others."""
        return [(event.target[0].partition("?")[0], event) for event in self.events]


class Takedowns:
    """What the events of an audit log add up to."""

    def __init__(self, events: Sequence[Event] = ()) -> None:
        self.events = events

    @cached_property
    def withheld(self) -> UrlSet:
        """The URLs of the take-downs that have not been undone."""
        standing = {}
        for event in self.events:
            if event.action == "takedown":
                standing[event.target] = event
            elif event.action == "undo":
                standing.pop(event.target, None)
        return UrlSet(standing.values())

    def was_erased(self, url: str, time: str) -> bool:
        """Whether a capture, made at a time in the form of `Event.time`, was later erased."""
        erase = self._erased.last_event(url)
        return bool(erase and time[:19] <= erase.time[:19])

    @cached_property
    def _erased(self) -> UrlSet:
        return UrlSet(event for event in self.events if event.action == "erase")


_NONE = Takedowns()


def takedowns_of(folder: JobFolder) -> Takedowns:
    """As the log is now. It is read only if it has changed, so a crawl can ask for each URL."""
    path = folder.takedowns_file
    try:
        stat = path.stat()
    except (FileNotFoundError, NotADirectoryError):
        return _NONE
    return _read(path, (stat.st_ino, stat.st_size, stat.st_mtime_ns))


@lru_cache(maxsize=32)
def _read(path: Path, stamp: object) -> Takedowns:
    events = []
    for number, line in enumerate(path.read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines(), 1):
        try:
            events += [msgspec.json.decode(line, type=Event)] if line.strip() else []
        except ValueError as error:
            # Going on without the line might hand out what a court has forbidden.
            raise JobError(
                f"{path}, line {number}: this is no event of the audit log ({error}). "
                "Mend the line, or restore the file from a backup."
            ) from None
    return Takedowns(events)


class FollowedTakedowns:
    """For a crawl, which a damaged log keeps from starting, but does not cost any URL later on."""

    def __init__(self, folder: JobFolder) -> None:
        self._folder = folder
        self._last = takedowns_of(folder)
        self._next_look = 0.0

    def now(self) -> Takedowns:
        if (now := time.monotonic()) < self._next_look:
            return self._last
        self._next_look = now + _LOOK_SECONDS
        with suppress(JobError, OSError):
            self._last = takedowns_of(self._folder)
        return self._last


def log_event(folder: JobFolder, event: Event) -> None:
    append_line(folder.takedowns_file, msgspec.json.encode(event))


def refuse_during_erase(folder: JobFolder, *, only_reading: bool = False) -> None:
    """Raises JobError until an erase has ended. Captures can be read until it swaps the files."""
    if (folder.erase_swap_file if only_reading else folder.erase_file).exists():
        raise JobError(
            f"An erase in {folder.path} is under way, or was interrupted. If it was, run the same "
            "`archivecrawl takedown --erase` again, or `archivecrawl recover`."
        )
