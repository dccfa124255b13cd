"""Says why a running crawl fetches nothing, which would otherwise look like a hang."""

import asyncio
import time
from contextlib import suppress
from itertools import islice

from archivecrawl.common.errors import JobError
from archivecrawl.common.units import duration
from archivecrawl.frontier.queue_view import QueueView, host_queues
from archivecrawl.job.state.runs import Run

#: A shorter pause between two fetches needs no explanation.
_QUIET_SECONDS = 2
_QUEUES_READ = 1000
_HOSTS_NAMED = 3
#: The queues are read for at most one part in this many of the time.
_REST_FACTOR = 20


class Standstill:
    """Reads the queues, in a thread, for as long as nothing is fetched."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._done = -1
        self._reading: asyncio.Task[None] | None = None
        self._reason = ""

    def reason(self, done: int, connections: int) -> str:
        """Call regularly, with the URLs finished so far and the fetches in flight."""
        if connections or done != self._done:
            self.close()
        elif not self._reading:
            self._reading = asyncio.create_task(self._read())
        self._done = done
        return self._reason

    def close(self) -> None:
        if self._reading:
            self._reading.cancel()
        self._reading, self._reason = None, ""

    async def _read(self) -> None:
        await asyncio.sleep(_QUIET_SECONDS)
        while True:
            began = time.monotonic()
            with suppress(JobError, OSError):
                queues = await asyncio.to_thread(self._some_queues)
                self._reason = described(queues, time.time())
            await asyncio.sleep(max(0.5, _REST_FACTOR * (time.monotonic() - began)))

    def _some_queues(self) -> list[QueueView]:
        return list(islice(host_queues(self._run), _QUEUES_READ))


def described(queues: list[QueueView], now: float) -> str:
    """The hosts that are due first, and what each waits for. Empty if one is due now."""
    queues = sorted(queues, key=lambda queue: (queue.next_fetch is None, queue.next_fetch))
    if not queues or (queues[0].next_fetch is not None and queues[0].next_fetch <= now):
        return ""
    named = [
        f"{queue.host} ({queue.reason}, {duration(queue.next_fetch - now)} left)"
        if queue.next_fetch
        else f"{queue.host} ({queue.reason})"
        for queue in queues[:_HOSTS_NAMED]
    ]
    return f"Waiting for {', '.join(named)}{' and others' if queues[_HOSTS_NAMED:] else ''}."
