"""Changes to a run that is under way: a journal that anyone appends to, and the crawl follows."""

import fcntl
import logging
import os
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, Self

import msgspec

from archivecrawl.job.config.layers import Layer, merge
from archivecrawl.job.seeds.line import Schemeless
from archivecrawl.job.state.runs import Run

logger = logging.getLogger(__name__)


class Amendment(msgspec.Struct, kw_only=True, tag_field="do", tag=str.lower):
    """One line of the journal. Its class's name is stored as its tag."""

    at: datetime = msgspec.field(default_factory=lambda: datetime.now(UTC))


class ControlAmendment(Amendment):
    """An amendment for the running crawl only, which a resumed crawl ignores."""


class Pause(ControlAmendment):
    """Pauses the crawl."""


class Resume(ControlAmendment):
    """Ends the operator's pause."""


class Stop(ControlAmendment):
    """Stops the crawl, and leaves its run to be resumed."""

    reason: str = "stopped"


class Add(Amendment, omit_defaults=True):
    """More lines for the run's seeds, each as `read_seeds` returned it."""

    seeds: list[str]
    #: The seeds that were given without a scheme.
    schemeless: list[str] = []

    @classmethod
    def of(cls, seeds: list[str]) -> Self:
        return cls([*map(str, seeds)], [str(s) for s in seeds if isinstance(s, Schemeless)])


class Exclude(Amendment):
    """One more pattern for `scope.exclude`."""

    pattern: str


class Unexclude(Amendment):
    """Ends an `Exclude`."""

    pattern: str


class Requeue(Amendment):
    """Queues links, such as those that an exclusion had kept out, unless they have been seen."""

    #: Each with its URL, hops, referrer and seed.
    links: list[tuple[str, str, str, str]]


class Hold(Amendment):
    """Stops fetching from a host, whose URLs stay queued."""

    host: str


class Release(Amendment):
    """Ends a `Hold`."""

    host: str


class Leave(Amendment):
    """Leaves the links of one URL shape on a host, whatever they have yielded."""

    host: str
    shape: str


class BringBack(Amendment):
    """Fetches the links of one URL shape on a host, those that were left included."""

    host: str
    shape: str


class Change(Amendment):
    """New politeness, retry or limit settings, as checked tables of job.toml."""

    settings: dict[str, Any]


#: The amendments that give a run more to fetch.
MoreUrls = Add | Requeue | BringBack

_decoder = msgspec.json.Decoder(
    Pause | Resume | Stop | MoreUrls | Exclude | Unexclude | Hold | Release | Leave | Change
)


def exclusions(run: Run) -> list[str]:
    """The patterns that were excluded during a run, and still are."""
    made = Amendments(run).read_new()
    last = {each.pattern: each for each in made if isinstance(each, Exclude | Unexclude)}
    return [pattern for pattern, each in last.items() if isinstance(each, Exclude)]


def changed_settings(run: Run) -> Layer:
    """All of a run's `Change`s as one layer."""
    return merge(*(m.settings for m in Amendments(run).read_new() if isinstance(m, Change)))


class Amendments:
    """Appends to a run's `amendments.jsonl`, and reads the lines that are new."""

    def __init__(self, run: Run) -> None:
        self._path = run.path / "amendments.jsonl"
        self._offset = 0
        self._read: set[bytes] = set()

    def append(self, amendment: Amendment) -> None:
        with self._path.open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            # A writer that crashed may have left half a line, which must not swallow this line.
            torn = file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n"
            file.write((b"\n" if torn else b"") + msgspec.json.encode(amendment) + b"\n")
            file.flush()
            os.fsync(file.fileno())

    def append_once(self, amendment: Amendment) -> None:
        """Appends an amendment, unless it was read from this journal."""
        if msgspec.json.encode(amendment) not in self._read:
            self.append(amendment)

    def read_new(self) -> list[Amendment]:
        """The amendments appended since the last call. Identical lines count once."""
        if not self._path.exists():
            return []
        with self._path.open("rb") as file:
            file.seek(self._offset)
            lines = [line for line in file if line.endswith(b"\n")]
        self._offset += sum(map(len, lines))
        unread = [line for line in dict.fromkeys(map(bytes.strip, lines)) if line not in self._read]
        self._read.update(unread)
        return self.parse(unread)

    @staticmethod
    def parse(lines: Iterable[bytes | str]) -> list[Amendment]:
        amendments = []
        for line in lines:
            try:
                amendments.append(_decoder.decode(line))
            except msgspec.DecodeError as error:
                logger.warning("An amendment to the run was not understood: %s", error)
        return amendments
