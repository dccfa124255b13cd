"""Commits a crawl four times a second, so that a crash loses nothing and stores nothing twice."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from enum import IntEnum, auto
from typing import NamedTuple

from archivecrawl.job.state.ledger import Ledger

INTERVAL = 0.25
#: After a checkpoint that took longer than this, the next one waits for as long again.
_SLOW_SECONDS = 0.03

Step = Callable[[], Awaitable[None]]


class Phase(IntEnum):
    """The order in which components are called, both before a commit and after it.

    Search for a member, such as `Phase.FRONTIER`, to find what is registered for it.
    """

    #: Writing a log can fail on a full disk, and later phases empty their buffers when called.
    #: Failing first lets the checkpoint be tried again with nothing lost.
    LOGS = auto()
    #: Puts the frontier's changes in the ledger. Afterwards applies them, and leases hosts.
    FRONTIER = auto()
    #: Right after the frontier, as another worker may have widened the scope for the URLs leased.
    AMENDMENTS = auto()
    #: Finalizes the full WARC files whose last record has been committed.
    WARCS = auto()
    #: Makes the committed records available as originals, to other workers too.
    DEDUP = auto()
    STATS = auto()


class _Hooks(NamedTuple):
    phase: Phase
    prepare: Step | None
    before: Callable[[], None] | None
    after: Step | None


class Checkpoints:
    """Commits the crawl as it stands at one step of the event loop.

    A URL's records, log line and outcome are produced in a single step, so a checkpoint has all of
    them or none. `Ledger.prepare` gives the step that syncs the files and commits their lengths.
    """

    def __init__(self, ledger: Ledger, on_error: Callable[[Exception], None]) -> None:
        self._hooks: list[_Hooks] = []
        self._ledger = ledger
        self._on_error = on_error
        self._steps: deque[Step] = deque()
        self._lock = asyncio.Lock()
        self._wanted = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self._is_running = False
        self._abandoned = False

    def register(
        self,
        phase: Phase,
        *,
        prepare: Step | None = None,
        before: Callable[[], None] | None = None,
        after: Step | None = None,
    ) -> None:
        """Has every checkpoint call a component.

        `prepare` is awaited first, for work too long for one step of the event loop. `before` puts
        into the ledger what is to be committed. `after` is awaited once the commit is durable, and
        if it fails, again before the next commit.
        """
        hooks = _Hooks(phase, prepare, before, after)
        self._hooks = sorted([*self._hooks, hooks], key=lambda each: each.phase)

    def unregister(self, phase: Phase) -> None:
        self._hooks = [hooks for hooks in self._hooks if hooks.phase is not phase]

    def start(self) -> None:
        self._is_running = True
        self._task = asyncio.create_task(self._run_periodically())

    async def stop(self) -> None:
        self._is_running = False
        self._wanted.set()
        if self._task:
            await self._task

    def abandon(self) -> None:
        """Commits nothing more, so that the next start goes back to the last good checkpoint."""
        self._abandoned = True

    def request_commit(self) -> None:
        self._wanted.set()

    async def commit(self) -> bool:
        """Makes all that has happened so far durable, and says whether it could."""
        async with self._lock:
            if self._abandoned:
                return False
            try:
                await self._take_steps()
                for prepare in filter(None, (hooks.prepare for hooks in self._hooks)):
                    await prepare()
                for before in filter(None, (hooks.before for hooks in self._hooks)):
                    before()
                self._steps.append(self._ledger.prepare())
                self._steps.extend(hooks.after for hooks in self._hooks if hooks.after)
                await self._take_steps()
            except Exception as error:
                self._on_error(error)
                return False
            return True

    async def _take_steps(self) -> None:
        while self._steps:
            await self._steps[0]()
            self._steps.popleft()

    async def _run_periodically(self) -> None:
        while self._is_running:
            self._wanted.clear()
            started = time.monotonic()
            if not await self.commit():
                await asyncio.sleep(INTERVAL)
            elif self._is_running and (took := time.monotonic() - started) > _SLOW_SECONDS:
                await asyncio.sleep(min(took, INTERVAL))
            with suppress(TimeoutError):
                async with asyncio.timeout(INTERVAL):
                    await self._wanted.wait()
