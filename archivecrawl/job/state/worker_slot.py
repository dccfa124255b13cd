"""The four ways in which a process takes its locks and opens a run of a job."""

import logging
import secrets
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING

from archivecrawl.common.errors import JobError
from archivecrawl.job.archive.takedowns import refuse_during_erase
from archivecrawl.job.folder import JobFolder
from archivecrawl.job.job import Job
from archivecrawl.job.state import redis_join
from archivecrawl.job.state.amendments import Add, Amendments
from archivecrawl.job.state.database import require_sqlite
from archivecrawl.job.state.launch import create_job, record_settings
from archivecrawl.job.state.layout import (
    MAIN,
    check_format,
    launch_lock_file,
    local_workers,
    lock_file,
    worker_directories,
    worker_directory,
    worker_lock_file,
)
from archivecrawl.job.state.lock import Lock, file_lock, is_locked
from archivecrawl.job.state.machine import claim_for_this_machine, machine_name
from archivecrawl.job.state.runs import Run, begin_run, latest_run, make_run, new_run_id, open_run
from archivecrawl.job.state.status import status_file, worker_status

if TYPE_CHECKING:
    from archivecrawl.job.state.redis_run import RedisRun

logger = logging.getLogger(__name__)

#: The setting in which `--workers` tells each process its name, and its peers' names.
ASSIGNMENT = "ARCHIVECRAWL_ASSIGNMENT"
#: True in the processes of `--workers`, with Redis too. Their supervisor tells of their end.
SUPERVISED = "ARCHIVECRAWL_SUPERVISED"
#: The setting that holds the time at which a command was given `--paused`.
PAUSED_SINCE = "ARCHIVECRAWL_PAUSED_SINCE"


@dataclass
class WorkerSlot:
    """A worker's name, its run, and the locks that it holds while it crawls."""

    name: str
    run: Run
    locks: ExitStack
    #: The run was begun in another folder, and had no active worker.
    is_inherited: bool = False


def take_job(folder: JobFolder, *, shared: bool = False, to_erase: bool = False) -> Lock:
    """Locks a job, once it is sure that this machine, release and SQLite can use its state."""
    require_sqlite()
    folder.state.mkdir(exist_ok=True)
    with ExitStack() as undo:
        claim = undo.enter_context(claim_for_this_machine(folder.state))
        lock = undo.enter_context(Lock(lock_file(folder), f"The job {folder.path}", shared=shared))
        lock.on_release.enter_context(claim)
        check_format(folder)
        if not to_erase:
            refuse_during_erase(folder)
        undo.pop_all()
    return lock


def launch(job: Job, wanted: str, seeds: Iterable[str]) -> tuple[Lock, Run]:
    """Takes the whole job, for this process and any that it starts, and opens a run."""
    if wanted == "resume" and not latest_run(job.folder):
        raise JobError(f"{job.folder.path} has no run to resume.")
    _make_folder(job)
    with ExitStack() as undo:
        lock = undo.enter_context(take_job(job.folder))
        run = open_run(job.folder, wanted, seeds)
        _forget_later_statuses(run)
        record_settings(job, run)
        undo.pop_all()
    return lock, run


def open_single(job: Job, wanted: str, seeds: Iterable[str]) -> WorkerSlot:
    locks = ExitStack()
    lock, run = launch(job, wanted, seeds)
    locks.enter_context(lock)
    locks.enter_context(worker_lock(job.folder, MAIN))
    return WorkerSlot(MAIN, run, locks)


def open_supervised(job: Job, name: str) -> WorkerSlot:
    run = latest_run(job.folder)
    assert run
    locks = ExitStack()
    locks.enter_context(worker_lock(job.folder, name))
    return WorkerSlot(name, run, locks)


def open_record_only(job: Job) -> WorkerSlot:
    """Opens a new run for another project's spider, whose crawls may overlap."""
    folder = job.folder
    _make_folder(job)
    with ExitStack() as locks, file_lock(launch_lock_file(folder)):
        locks.enter_context(take_job(folder, shared=True))
        names = local_workers(len(worker_directories(folder)) + 1)
        name = next(name for name in names if not is_locked(worker_lock_file(folder, name)))
        locks.enter_context(worker_lock(folder, name))
        run = Run(folder, new_run_id(folder))
        if (latest := latest_run(folder)) and latest.has_queue:
            make_run(run, ())
            logger.warning(
                "Run %s of %s has URLs queued, which are kept. This crawl does not resume it, "
                "since its SCHEDULER is not archivecrawl's or a subclass.",
                latest.id,
                folder.path,
            )
        else:
            begin_run(run, ())
        record_settings(job, run)
        return WorkerSlot(name, run, locks.pop_all())


def open_distributed(job: Job, wanted: str, seeds: Iterable[str], shared: "RedisRun") -> WorkerSlot:
    folder = job.folder
    _make_folder(job)
    with ExitStack() as locks, file_lock(launch_lock_file(folder)):
        locks.enter_context(take_job(folder, shared=True))
        absent = _absent_from_this_machine(folder)
        theirs = shared.state(absent)
        if latest := latest_run(folder):
            wanted = redis_join.choose_run_action(job, wanted, latest, theirs, shared)
        is_inherited = not wanted and redis_join.is_inherited(job, theirs, shared)
        # Take an earlier worker's name, to recover its files, or else an unused name.
        name = absent[0] if absent else f"{machine_name()}-{secrets.token_hex(3)}"
        locks.enter_context(worker_lock(folder, name))
        shared.join_or_create(name, wanted, new_run_id(folder), absent)
        run = Run(folder, shared.run_id)
        begin_run(run, seeds, shared=True)
        _forget_later_statuses(run)
        for fresh in shared.pool_seeds(run.seeds()):
            if shared.joined:
                Amendments(run).append(Add(fresh))
        run.add_seeds(shared.seeds())
        record_settings(job, run)
        return WorkerSlot(name, run, locks.pop_all(), is_inherited)


def worker_lock(folder: JobFolder, name: str) -> Lock:
    worker_directory(folder, name).mkdir(parents=True, exist_ok=True)
    return Lock(worker_lock_file(folder, name), f"The worker {name} of {folder.path}")


def _forget_later_statuses(run: Run) -> None:
    """A job's status is its newest run's, and a patch is newer than the crawl that is resumed."""
    for directory in worker_directories(run.folder):
        status = worker_status(run.folder, directory.name)
        if status and status.run > run.id and not status.workers:
            status_file(run.folder, directory.name).unlink()


def _make_folder(job: Job) -> None:
    require_sqlite()
    if not job.folder.exists():
        create_job(job)
    job.folder.state.mkdir(exist_ok=True)


def _absent_from_this_machine(folder: JobFolder) -> list[str]:
    names = (directory.name for directory in worker_directories(folder))
    own = (name for name in names if name.rpartition("-")[0] == machine_name())
    return [name for name in own if not is_locked(worker_lock_file(folder, name))]
