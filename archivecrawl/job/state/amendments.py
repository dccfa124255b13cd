"""Changes to a run that is under way: a journal that anyone appends to, and the crawl follows."""

import fcntl
import logging
import os
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, Self

import msgspec

from archivecrawl.job.seeds.line import Schemeless
from archivecrawl.job.state.runs import Run

logger = logging.getLogger(__name__)


class Amendment(msgspec.Struct, kw_only=True, tag_field="do", tag=str.lower):
    at: datetime = msgspec.field(default_factory=lambda: datetime.now(UTC))


class ControlAmendment(Amendment):
    """Meant for the crawl that is running now, and not for one that resumes it."""


class Pause(ControlAmendment):
    pass


class Resume(ControlAmendment):
    pass


class Stop(ControlAmendment):
    reason: str = "stopped"


class Add(Amendment, omit_defaults=True):
    """More lines for the run's seeds, each as `read_seeds` returned it."""

    seeds: list[str]
    #: Those of them that were given without a scheme.
    schemeless: list[str] = []

    @classmethod
    def of(cls, seeds: list[str]) -> Self:
        return cls([*map(str, seeds)], [str(s) for s in seeds if isinstance(s, Schemeless)])


class Exclude(Amendment):
    """One more pattern for `scope.exclude`."""

    pattern: str


class Hold(Amendment):
    host: str


class Release(Amendment):
    host: str


class Change(Amendment):
    """New politeness, retry or limit settings, as checked tables of job.toml."""

    settings: dict[str, Any]


_decoder = msgspec.json.Decoder(Pause | Resume | Stop | Add | Exclude | Hold | Release | Change)


class Amendments:
    def __init__(self, run: Run) -> None:
        self._path = run.path / "amendments.jsonl"
        self._offset = 0
        self._read: set[bytes] = set()

    def append(self, amendment: Amendment) -> None:
        with self._path.open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            # A writer that crashed may have left half a line, which must not swallow this one.
            torn = file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n"
            file.write((b"\n" if torn else b"") + msgspec.json.encode(amendment) + b"\n")
            file.flush()
            os.fsync(file.fileno())

    def append_once(self, amendment: Amendment) -> None:
        """For one that may have come from this very journal."""
        if msgspec.json.encode(amendment) not in self._read:
            self.append(amendment)

    def read_new(self) -> list[Amendment]:
        """Those appended since the last call. One that several workers appended counts once."""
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
