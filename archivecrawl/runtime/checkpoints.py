"""The beat of durability: fsync, commit the ledger, then tell those who were waiting for it."""

import asyncio
import os
import time
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from archivecrawl.job.state.ledger import Ledger

INTERVAL = 0.25
#: After a checkpoint that took longer than this, the crawl gets as long again to itself.
_SLOW = 0.03

Step = Callable[[], Awaitable[None]]


class Checkpoints:
    """A checkpoint is a cut through the crawl at one instant of the event loop.

    A URL's records, log line and outcome are all produced without waiting in between, so each cut
    has either all of them or none.
    """

    def __init__(self, ledger: Ledger, on_error: Callable[[Exception], None]) -> None:
        #: Awaited first, for work that the cut needs and that would hold the event loop up.
        self.before_cut: list[Step] = []
        #: Called at the instant of the cut, to put into the ledger what belongs to it.
        self.before_commit: list[Callable[[], None]] = []
        #: Called once the cut is durable. One that fails is called again before the next cut.
        self.after_commit: list[Step] = []
        self._ledger = ledger
        self._on_error = on_error
        self._steps: deque[Step] = deque()
        self._lock = asyncio.Lock()
        self._wanted = asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self._is_running = False
        self._abandoned = False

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
                for step in self.before_cut:
                    await step()
                for prepare in self.before_commit:
                    prepare()
                self._steps.extend([self._ledger.prepare(), *self.after_commit])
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
            elif self._is_running and (took := time.monotonic() - started) > _SLOW:
                await asyncio.sleep(min(took, INTERVAL))
            with suppress(TimeoutError):
                async with asyncio.timeout(INTERVAL):
                    await self._wanted.wait()


class LogFile:
    """Lines wait in memory for the next checkpoint, so that logging one can never fail."""

    def __init__(self, path: Path, ledger: Ledger, checkpoints: Checkpoints) -> None:
        self._file = ledger.open_file(path)
        self._lines: list[str] = []
        # Half a line, which a restored ledger does not cut, must not swallow the next one.
        if self._file.length and os.pread(self._file.fileno(), 1, self._file.length - 1) != b"\n":
            self._lines.append("\n")
        # First, so that if the disk is full nobody has yet given up what belongs to the cut.
        checkpoints.before_commit.insert(0, self._flush)

    def write(self, line: str) -> None:
        self._lines.append(line + "\n")

    def _flush(self) -> None:
        if self._lines:
            with self._file.extending():
                self._file.write("".join(self._lines).encode(errors="backslashreplace"))
            self._lines.clear()
