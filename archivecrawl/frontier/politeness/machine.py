"""Has one user's jobs on a machine take turns at each host, so that together they keep its delay.

A frontier keeps the delays between the fetches of one queue. This keeps them between queues: those
of other processes, and that of a host whose robots.txt redirects to another.
"""

import logging
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from archivecrawl.common.urls import authority
from archivecrawl.frontier.politeness import delays
from archivecrawl.frontier.politeness.turns_file import Turn, TurnsFile, is_busy
from archivecrawl.items import Capture
from archivecrawl.job.config.frontier import PolitenessConfig

logger = logging.getLogger(__name__)

_T = TypeVar("_T")

#: The longest wait before a queue asks again, since the job that it waits for may be killed.
LONGEST_WAIT = 3.0
_SHORTEST_WAIT = 0.02
#: A queue keeps its place in line if it asks again no more than this late.
_GRACE_SECONDS = 2
#: A fetch is remembered for this long after its waits, for jobs whose delays are longer.
_KEPT_SECONDS = 300
#: A fetch that a killed job never ended is remembered for this long.
_FETCH_SECONDS = 86400
#: A file that stays locked for this long belongs to a suspended process, and is done without.
_PATIENCE_SECONDS = 2
_REOPEN_SECONDS = 5
_TIDY_SECONDS = 60
_HOSTS_NAMED = 3


class _Busy(Exception):
    """Another process is in a transaction."""


class MachineTurns:
    """This process's turns. While the file cannot be used, they hold within the process alone."""

    def __init__(self, job: Path, folder: Path, clock: Callable[[], float] = time.time) -> None:
        self._job, self._folder, self._clock = str(job), folder, clock
        #: By host, then by queue.
        self._own: dict[str, dict[str, Turn]] = {}
        self._unsaved: dict[tuple[str, str], Turn] = {}
        self._file: TurnsFile | None = None
        self._reopen_at = self._busy_since = self._tidied = 0.0
        self._has_warned = False
        #: By host: the other job that it was last shared with, and until when to say so.
        self._shared: dict[str, tuple[str, float]] = {}

    def take(self, capture: Capture) -> float:
        """Takes the host's turn and returns 0, or keeps a place in line and says when to ask again.

        The answer is in seconds. After a 0, `end` must follow.
        """
        turn = self._turn_of(capture)
        fetching = turn.fetching
        try:
            return self._with_file(lambda file: self._take(capture, turn, fetching, file), capture)
        except _Busy:
            turn.fetching = fetching
            return _SHORTEST_WAIT

    def end(self, capture: Capture) -> None:
        """Gives a turn back, whether or not it was used."""
        with self._changing(capture) as turn:
            turn.fetching -= 1
            _note_fetch(turn, capture)

    def record(self, capture: Capture) -> None:
        """Notes the waits after a fetch. Those of a robots.txt are known only after its turn."""
        if has_delay(capture) or delays.retry_after(capture):
            turn = self._turn_of(capture)
            if capture.ended > turn.ended or capture.crawl_delay != turn.crawl_delay:
                with self._changing(capture):
                    _note_fetch(turn, capture)

    def shorten_delays(self, rules_for: Callable[[str], PolitenessConfig]) -> None:
        """Lets other jobs go by this job's corrected settings at once."""
        for host, turns in self._own.items():
            for turn in turns.values():
                if (delay := delays.delay_for(turn.took, rules_for(host))) < turn.delay:
                    turn.delay = delay
                    self._unsaved[host, turn.queue] = turn

    def keep_up(self) -> None:
        """To be called every second or so: shows that the process runs, and tidies up."""
        now = self._clock()
        try:
            if self._file and not self._file.show_life():
                self._drop_file()
        except OSError as error:
            self._give_up_file(error)
        if is_time_to_tidy := abs(now - self._tidied) > _TIDY_SECONDS:
            self._tidied = now
            self._own = {
                host: turns
                for host, turns in self._own.items()
                if any(turn.fetching or turn.expires > now for turn in turns.values())
            }
        if self._unsaved or (self._file and is_time_to_tidy):
            self._save(lambda file: file.tidy(now) if file and is_time_to_tidy else None)

    def describe(self) -> str:
        """The hosts that have just had to wait for another job, for the crawl's status."""
        now = self._clock()
        self._shared = {host: each for host, each in self._shared.items() if each[1] > now}
        hosts = sorted(self._shared)
        named = [
            f"{host} (job {Path(self._shared[host][0]).name})" for host in hosts[:_HOSTS_NAMED]
        ]
        rest = f" and {len(hosts) - len(named):,} more" if len(hosts) > len(named) else ""
        return f"Taking turns with another job at {', '.join(named)}{rest}." if named else ""

    def close(self) -> None:
        if self._unsaved:
            self._save()
        self._drop_file()
        self._reopen_at = float("inf")

    def _take(self, capture: Capture, turn: Turn, fetching: int, file: TurnsFile | None) -> float:
        now, rules = self._clock(), capture.config.politeness
        rivals = [(each, True) for each in self._own[turn.host].values() if each is not turn]
        for other in file.others_at(turn.host) if file else ():
            is_running = bool(file and file.is_running(other.process))
            if file and (other.ended > now + 1 or (other.fetching and not is_running)):
                # The clock was put back, or the fetch was cut off at some time before now.
                other.fetching, other.ended = 0, now
                file.save([other])
            rivals.append((other, is_running))
        asked = max(
            [capture.crawl_delay, *(rules.honoured(each.crawl_delay) for each, _ in rivals)]
        )
        since = turn.waiting_since if turn.waiting_until > now else now
        wait = 0.0
        for other, is_running in rivals:
            left = _free_at(other, rules, asked, is_running=is_running) - now
            is_ahead = other.waiting_until > now and other.waiting_since < since
            if is_running and (other.fetching or is_ahead):
                # A delay will follow that turn, so nothing is lost by asking no sooner.
                left = max(left, rules.min_delay, asked, _SHORTEST_WAIT)
            wait = max(wait, min(left, LONGEST_WAIT))
            if left > 0 and other.job != self._job:
                self._shared[turn.host] = other.job, now + LONGEST_WAIT + _GRACE_SECONDS
        turn.fetching = fetching + (not wait)
        turn.waiting_since = since
        turn.waiting_until = now + wait + _GRACE_SECONDS if wait else 0
        turn.expires = max(turn.expires, now + (_FETCH_SECONDS if turn.fetching else _KEPT_SECONDS))
        if file:
            self._unsaved[turn.host, turn.queue] = turn
        return wait

    def _turn_of(self, capture: Capture) -> Turn:
        host, queue = authority(capture.url), capture.entry.host
        turns = self._own.setdefault(host, {})
        if queue not in turns:
            turns[queue] = Turn(host, queue, self._job)
        return turns[queue]

    @contextmanager
    def _changing(self, capture: Capture) -> Iterator[Turn]:
        yield (turn := self._turn_of(capture))
        if capture.config.politeness.across_jobs or turn.process:
            self._unsaved[turn.host, turn.queue] = turn
            self._save()

    def _save(self, work: Callable[[TurnsFile | None], None] = lambda file: None) -> None:
        """What cannot be saved now is saved with the next transaction."""
        with suppress(_Busy):
            self._with_file(work)

    def _with_file(
        self, work: Callable[[TurnsFile | None], _T], capture: Capture | None = None
    ) -> _T:
        """Does the work and saves the changed turns in one transaction, or works with no file."""
        if capture and not capture.config.politeness.across_jobs:
            return work(None)
        try:
            if file := self._opened():
                with file.transaction():
                    result = work(file)
                    for turn in self._unsaved.values():
                        turn.process = file.process
                    file.save(self._unsaved.values())
                self._unsaved.clear()
                self._busy_since = 0
                return result
        except (OSError, sqlite3.Error) as error:
            if is_busy(error):
                self._busy_since = self._busy_since or self._clock()
                if self._clock() - self._busy_since < _PATIENCE_SECONDS:
                    raise _Busy from None
            self._give_up_file(error)
        self._unsaved.clear()
        return work(None)

    def _opened(self) -> TurnsFile | None:
        if not self._file and self._clock() >= self._reopen_at:
            self._file = TurnsFile(self._folder)
            for turns in self._own.values():
                self._unsaved |= {(t.host, t.queue): t for t in turns.values() if t.process}
        return self._file

    def _drop_file(self) -> None:
        """The process then looks ended, so the turns that it could not give back hold up nobody."""
        if self._file:
            self._file.close()
        self._file = None

    def _give_up_file(self, error: Exception) -> None:
        self._drop_file()
        self._reopen_at = self._clock() + _REOPEN_SECONDS
        if not self._has_warned:
            self._has_warned = True
            logger.warning(
                "Delays are not shared with other jobs while %s cannot be used: %s",
                self._folder,
                error,
            )


def has_delay(capture: Capture) -> bool:
    """Whether a fetch needs a turn. One for another host's queue does, as delays differ by host."""
    entry, rules = capture.entry, capture.config.politeness
    if capture.is_lookup or entry.is_render:
        return False
    if rules.min_delay or (rules.delay_factor and rules.max_delay) or capture.crawl_delay:
        return True
    return entry.is_prerequisite and authority(capture.url) != entry.host


def _note_fetch(turn: Turn, capture: Capture) -> None:
    if not capture.started:
        return
    closed_until = max(turn.ended + turn.retry_after, capture.ended + delays.retry_after(capture))
    turn.ended, turn.took = max(turn.ended, capture.ended), delays.load_of(capture)
    turn.delay, turn.crawl_delay = delays.delay_after(capture), capture.crawl_delay
    turn.retry_after = closed_until - turn.ended
    if not turn.fetching:
        waits = max(turn.delay, turn.crawl_delay, turn.retry_after)
        turn.expires = turn.ended + waits + _KEPT_SECONDS


def _free_at(
    other: Turn, rules: PolitenessConfig, crawl_delay: float, *, is_running: bool
) -> float:
    """When the waits after another queue's fetch end. Its own delay counts only while it runs."""
    ours = max(delays.delay_for(other.took, rules), crawl_delay)
    theirs = max(other.delay, other.crawl_delay) if is_running else 0
    return other.ended + max(ours, theirs, min(other.retry_after, rules.max_retry_after))
