"""Recovers the files and the work of workers that died and have not come back."""

import time
from collections.abc import Iterator
from contextlib import closing, suppress

import msgspec

from archivecrawl.common.errors import JobError
from archivecrawl.frontier.queue_view import frontier_file
from archivecrawl.frontier.stores.leases import Leases
from archivecrawl.frontier.stores.sqlite import SqliteStore
from archivecrawl.job.state.layout import (
    launch_lock_file,
    ledger_path,
    worker_directories,
    worker_lock_file,
)
from archivecrawl.job.state.ledger import Ledger
from archivecrawl.job.state.lock import Lock, file_lock, is_locked
from archivecrawl.job.state.runs import Run
from archivecrawl.job.state.status import Tallies, status_file, worker_status, write_status
from archivecrawl.job.state.worker_slot import worker_lock
from archivecrawl.runtime.context import CrawlContext
from archivecrawl.write.recovery import recover_worker
from archivecrawl.write.warc.finalize import report_losses


async def adopt_absent_workers(context: CrawlContext) -> None:
    """Finalizes their WARCs. With SQLite, also applies their last changes and frees their hosts."""
    folder, run = context.job.folder, context.worker.run
    for name, lock in _absent(context):
        with (
            lock,
            closing(Ledger(ledger_path(folder, name), folder.path)) as ledger,
        ):
            closed = await recover_worker(
                folder, ledger, accept_losses=context.worker.accepts_losses
            )
            if frontier_file(run).exists():
                await _hand_in(run, name, ledger.get(run.state_key("frontier")))
            _correct_status(run, name, ledger.get(run.state_key("tallies")))
            report_losses(closed, context)


def _absent(context: CrawlContext) -> Iterator[tuple[str, Lock]]:
    folder = context.job.folder
    for name in (directory.name for directory in worker_directories(folder)):
        if name in (context.worker.name, *context.worker.peer_names):
            continue
        lock = None
        # The launch lock keeps out a worker that is starting, and might take this name.
        with file_lock(launch_lock_file(folder)), suppress(JobError):
            if not is_locked(worker_lock_file(folder, name)):
                lock = worker_lock(folder, name)
        if lock:
            yield name, lock


async def _hand_in(run: Run, name: str, changes: bytes | None) -> None:
    store = SqliteStore(frontier_file(run), name)
    try:
        leases = Leases(store)
        await leases.open(time.time())
        if changes:
            await leases.apply(changes)
        await leases.give_back(time.time())
    finally:
        await store.close()


def _correct_status(run: Run, name: str, tallies: bytes | None) -> None:
    """Corrects a dead worker's last status, which may count URLs that were never committed."""
    status = worker_status(run.folder, name)
    # The worker looks alive only because we hold its lock.
    if status and status.workers:
        status.set("stopped")
        status.workers = 0
        if status.run == run.id:
            status.tallies = msgspec.json.decode(tallies or b"{}", type=Tallies)
        write_status(status_file(run.folder, name), status)
