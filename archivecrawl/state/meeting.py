"""Whether a folder may meet the run that Redis has under its job's name.

Either may have moved on without the other, and the name may be another job's.
"""

from collections.abc import Iterable
from contextlib import closing
from typing import TYPE_CHECKING

import msgspec

from archivecrawl.errors import JobError
from archivecrawl.job.job import Job
from archivecrawl.state.layout import worker_directories, worker_lock_file
from archivecrawl.state.ledger import Ledger
from archivecrawl.state.lock import is_locked
from archivecrawl.state.runs import Run

if TYPE_CHECKING:
    from archivecrawl.state.shared_run import SharedRun, Standing


class _Checkpoint(msgspec.Struct):
    number: int = 0


def terms(job: Job, wanted: str, latest: Run, theirs: "Standing", shared: "SharedRun") -> str:
    """What to ask of Redis in place of `wanted`. The caller holds the launch lock."""
    resumes = wanted == "resume" or (not wanted and not latest.is_finished)
    if resumes and not latest.is_shared:
        raise JobError(
            f"The latest run of {job.folder.path} is outside Redis. Unset frontier.redis to resume "
            "it, or use --new."
        )
    if theirs.run < latest.id:
        if resumes:
            raise shared.gone()
        return "new"
    if theirs.run == latest.id:
        _refuse_copy(latest, shared)
    is_over = theirs.run > latest.id or (theirs.is_finished and not wanted)
    if is_over and job.recalled:
        latest.mark_finished()
        raise JobError(
            f"Other workers have ended run {latest.id}, and the next would inherit its command "
            f"line: {', '.join(job.recalled)}. Start again, with those that you still want."
        )
    return wanted


def refuse_namesake(
    job: Job, seeds: Iterable[str], theirs: "Standing", shared: "SharedRun"
) -> None:
    """For a run that nobody is at work on, and that this folder has never seen."""
    own = set(seeds)
    if own and own != shared.seeds_of(theirs.run):
        raise JobError(
            f"Redis has an unfinished run of a job called {job.folder.name}, with other seeds. "
            "Use --resume to join it, --new to abandon it, or another name for this job."
        )


def _refuse_copy(run: Run, shared: "SharedRun") -> None:
    """Its WARC would be closed short here, under the name of the whole one."""
    for directory in worker_directories(run.folder):
        name, path = directory.name, directory / "ledger.db"
        if is_locked(worker_lock_file(run.folder, name)) or not path.exists():
            continue
        with closing(Ledger(path, run.folder.path)) as ledger:
            changes = ledger.get(run.fact_name("frontier")) if ledger.unclosed_files() else None
        own = (
            msgspec.json.decode(changes.partition(b"\n")[0], type=_Checkpoint) if changes else None
        )
        if own and shared.checkpoints_of(run.id, name) > own.number:
            raise JobError(
                f"{run.folder.path} is a copy, made while {name} was crawling. To add a machine, "
                "give it a folder with job.toml and its files, and without state, runs or warcs."
            )
